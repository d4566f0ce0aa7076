"""Do the 90 % intervals hold 90 % of independent values? Prints the table of docs/uncertainty.md.

python -m benchmarks.intervals ../shared
"""

import sys
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

import soilscape
from soilscape.core.validation.scores import interval_scores
from tests.made import gaussian_field

METHODS = ("kriging", "idw", "qrf", "xgboost", "knn")
METALS = ["Cd", "Co", "Cr", "Cu", "Ni", "Pb", "Zn"]
EBERGOETZEN = ["PRMGEO6", "DEMSRT6", "TWISRT6", "TIRAST6", "LNCCOR6", "DEMTOPx", "TWITOPx", "NVILANx"]
SIDE = 128


def lognormal_field(seed, log_sd, count):
    """Samples of a field whose log is part covariate, part spatial pattern and part nugget."""
    rng = np.random.default_rng(seed)
    reach = rng.uniform(5, 20)
    covariate, pattern = gaussian_field(rng, SIDE, reach), gaussian_field(rng, SIDE, reach)
    logs = np.sqrt([0.4, 0.4, 0.2]) @ [covariate.ravel(), pattern.ravel(), rng.normal(size=SIDE**2)]
    cells = rng.choice(SIDE**2, count, replace=False)
    y, x = np.divmod(cells, SIDE)
    value = np.exp(2 + log_sd * logs[cells])
    return pd.DataFrame({"x": 10.0 * x, "y": 10.0 * y, "covariate": covariate.ravel()[cells], "value": value})


def _inputs(method, columns):
    return {"method": method} if method in ("kriging", "idw") else {"method": method, "columns": columns}


def simulated(run, method, fields=10):
    """Pooled over 10 skewed fields, each with 400 samples and 1,000 independent values."""
    covered = []
    for seed in range(fields):
        table = lognormal_field(seed, np.linspace(0.5, 1.1, fields)[seed], 1400)
        inputs = _inputs(method, ["covariate"])
        position = {"position": "xy"} if "columns" in inputs else {}
        result = run(
            "predict", points=table[:400], at=table[400:], target="value", crs="local", **inputs, **position
        )
        predicted = pd.read_csv(result["predictions"])
        covered.append(
            np.mean(
                (predicted.q05 <= table.value[400:].to_numpy())
                & (table.value[400:].to_numpy() <= predicted.q95)
            )
        )
    return np.mean(covered)


def ebergoetzen(run, method, shared):
    """The scores of sand on the stored folds."""
    table = pd.read_csv(shared / "reference/forest/ebergoetzen_table.csv")
    inputs = _inputs(method, EBERGOETZEN)
    return run(
        "predict",
        points=table,
        at=table[:1],
        target="sand",
        crs="EPSG:31467",
        bounds=[0, 100],
        validation={"scheme": "folds", "column": "fold"},
        categorical=["PRMGEO6", "LNCCOR6"] if "columns" in inputs else [],
        **inputs,
    )


def uncalibrated_forest(result, shared):
    """The interval score of the forest's own quantiles, on the same folds."""
    from soilscape.core.contracts.process import Job
    from soilscape.core.data.files import File
    from soilscape.core.mapping.model import ModelFile

    registry = soilscape.Registry.discover()
    model = ModelFile.load(File.at(result["model"]), Job(shared, registry))
    samples, method = model.predictors[0].samples, model.predictors[0].fitted.method
    low, _, high = soilscape.Context(registry, model.seed).held_out(method, samples).quantiles.T
    return interval_scores(samples.target, low, high, 0.9)["interval_score"]


def jura(run, method, shared):
    """Pooled over the seven metals of the published validation set."""
    folder = shared / "data/jura"
    inputs = _inputs(method, ["Rock", "Landuse"])
    result = run(
        "predict",
        points=folder / "train.csv",
        test_points=folder / "validation.csv",
        at=folder / "validation.csv",
        target=METALS,
        x="Xloc",
        y="Yloc",
        crs="local",
        position="xy" if "columns" in inputs else None,
        **inputs,
    )
    return np.mean([result.metrics["scores"][metal]["coverage90"] for metal in METALS])


def mean_after_log(run, fields=50):
    """Over lognormal fields with 500 samples and a log SD of 1: our mean, and the plain exponential of the
    kriged logs, each over the true mean."""
    ours, plain = [], []
    for seed in range(fields):
        table = lognormal_field(100 + seed, 1.0, 4500)
        table["log"], truth = np.log(table.value), table.value[500:].mean()
        inputs = {"points": table[:500], "at": table[500:], "crs": "local", "method": "kriging"}
        result = run("interpolate", target="value", transform="log", **inputs)
        ours.append(pd.read_csv(result["predictions"]).predicted.mean() / truth)
        result = run("interpolate", target="log", bounds=[None, None], validation="none", **inputs)
        plain.append(np.exp(pd.read_csv(result["predictions"]).predicted).mean() / truth)
    return np.mean(ours), np.mean(plain)


def main(shared):
    # Nobody sees the reports, and drawing them would take most of the time.
    with tempfile.TemporaryDirectory() as folder, patch("soilscape.core.reports.page._image", lambda _: ""):

        def run(process, **inputs):
            return soilscape.run(process, out=tempfile.mkdtemp(dir=folder), **inputs)

        print("| Method | Simulated fields | Ebergötzen sand | Jura validation set |\n|---|---|---|---|")
        for method in METHODS:
            sand = ebergoetzen(run, method, shared)
            shares = simulated(run, method), sand.metrics["scores"]["coverage90"], jura(run, method, shared)
            print(
                f"| `{method}` | " + " | ".join(f"{100 * share:.1f} %" for share in shares) + " |", flush=True
            )
            if method == "qrf":
                scores = sand.metrics["scores"]["interval_score90"], uncalibrated_forest(sand, shared)
        print("\nInterval score of qrf on sand: {:.1f} calibrated, {:.1f} as it comes.".format(*scores))
        print(
            "Mean over truth: {:.3f} with transform log, {:.3f} for the plain exponential.".format(
                *mean_after_log(run)
            )
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
