"""Learners on distance fields against kriging, as in the Minas Gerais study. It needs the extra `cubist`.

Unlike the study: the variogram is chosen inside each split; the ranking allows for the overlap between
splits; and the spread between refits is called stability, beside true prediction intervals.
"""

from pathlib import Path

from study import MEUSE, inputs, parse, parser, step

options = parser(__doc__, repeats=100, covariates=False)
options.add_argument("--area", type=Path, help="polygons to map; by default the samples' hull")
options.add_argument("--resolution", type=float, help="the cell size in metres")
options.add_argument("--positions", nargs="+", default=["xy", "corners", "5x5", "7x7", "10x10"])
given = parse(options, required=(), target="zinc", area=MEUSE / "area.geojson", resolution=40)
samples, place = inputs(given, "points", "target", "crs"), inputs(given, "area", "resolution")

# The variogram and Moran's I.
step(given.out / "explore", "explore", **samples)

compared = step(
    given.out / "compare",
    "compare",
    **samples,
    methods=[{"name": "rf", "trees": given.trees}, "cubist", "mars", "svm", "idw", "kriging"],
    positions=given.positions,
    validation={"scheme": "holdout", "fraction": 0.25, "repeats": given.repeats},
)

best = next(row for row in compared.metrics["ranking"] if row["name"] != "null model")
mapped = step(given.out / "map", "interpolate", **samples, **place, method=best["method"])
refits = min(max(given.repeats, 2), 200)
step(given.out / "stability", "uncertainty", model=mapped["model"], grid=mapped["prediction"], refits=refits)
