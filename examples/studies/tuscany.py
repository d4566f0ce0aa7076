"""Quantile forests over a region, by zone and with a legacy map, as in the Tuscany study.

Unlike the study: folds are matched to the map, and do not keep the extremes for training; chained
properties see only held-out predictions of each other; and skill is the model efficiency.
"""

from pathlib import Path

from study import MEUSE, inputs, meuse_layers, parse, parser, step

options = parser(__doc__, repeats=5, trees=2000)
options.add_argument("--then", nargs="+", default=[], help="more columns, each mapped with those before")
options.add_argument("--horizons", action="store_true", help="the points are horizons: average 0-30 cm")
options.add_argument("--legacy", type=Path, help="a legacy map, tried as a covariate and alone")
options.add_argument("--zone", help="the class covariate whose zones each get a forest")
options.add_argument("--region", help="a column whose regions are left out in turn")
options.add_argument("--mtry", type=int, help="covariates a split; the study took 10")
options.add_argument("--texture", nargs=3, default=[], metavar=("SAND", "SILT", "CLAY"), help="columns, %%")
options.add_argument("--carbon", help="the target that is organic carbon in g/kg, for its ratio to clay")
given = parse(
    options,
    **meuse_layers("dist", "ffreq"),
    target="zinc",
    then=["lead"],
    legacy=MEUSE / "soil.tif",
    categorical=["soil"],
    zone="ffreq",
    region="soil",
)
out, targets, texture, carbon = given.out, [given.target, *given.then], given.texture, given.carbon
samples, layers = inputs(given, "points", "crs"), inputs(given, "covariates", "categorical", "legends")
if carbon and not (texture and carbon in targets):
    options.error("--carbon needs --texture, and must be one of --target and --then")

if given.horizons:
    columns = list(dict.fromkeys(targets + texture))
    topsoil = step(out / "topsoil", "harmonize", **samples, target=columns, depths=[0, 30], method="weighted")
    samples["points"] = topsoil["points"]
    targets, texture = ([f"{name}_0_30" for name in names] for names in (targets, texture))
    carbon = carbon and f"{carbon}_0_30"

step(out / "explore", "explore", **samples, target=targets, model=["spherical", "spherical"])

forest = {"name": "qrf", "trees": given.trees, "covariates_per_split": given.mtry}
methods = [forest, {"name": "zoned", "method": forest, "zone": given.zone}] if given.zone else [forest]
contest = {"target": targets[0], "methods": methods}
if given.legacy:
    stems = [path.stem for path in given.covariates]
    sets = {"without legacy": stems, "with legacy": [*stems, given.legacy.stem]}
    contest |= {"legacy": given.legacy, "covariate_sets": sets}
    layers["covariates"] = [*given.covariates, given.legacy]
step(out / "compare", "compare", **samples, **layers, **contest, validation={"repeats": given.repeats})
if given.region:
    by_region = {"scheme": "folds", "column": given.region}
    step(out / "regions", "compare", **samples, **layers, **contest, validation=by_region)

mapping = samples | layers | {"method": methods[-1]}
maps = step(out / "maps", "predict", **mapping, target=targets, chain=len(targets) > 1)
step(out / "applicability", "uncertainty", **layers, model=maps["model"])
step(out / "next-samples", "sample", **samples, uncertainties=maps["uncertainty"], count=20)

if texture:
    closed = {"target": texture, "task": "values", "units": "%", "composition": "log-ratio"}
    parts = step(out / "texture", "predict", **mapping, **closed)
if carbon:
    step(
        out / "carbon-to-clay",
        "indicators",
        predictions=[maps["prediction"], parts["prediction"]],
        uncertainties=[maps["uncertainty"], parts["uncertainty"]],
        residuals=[maps["residuals"], parts["residuals"]],
        units={carbon: "g/kg"},
        carbon=carbon,
        clay=texture[2],
    )
