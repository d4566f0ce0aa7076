"""The accuracy and CPU time of `auto` beside `qrf`: python -m benchmarks.auto ../shared"""

import json
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

import soilscape

SEEDS = (1, 2, 3)
METALS = ["Cd", "Co", "Cr", "Ni", "Pb", "Zn"]
STORED_FOLDS = {"scheme": "folds", "column": "fold"}


@dataclass(frozen=True)
class Case:
    process: str
    inputs: dict
    reference: dict | None = None
    """With several targets, the RMSE that each one's is divided by."""

    def error(self, metrics):
        scores = metrics["scores"]
        if not self.reference:
            return scores["rmse"]
        return np.mean([scores[target]["rmse"] / rmse for target, rmse in self.reference.items()])


def cases(shared):
    def table(name, target, crs, columns, classes):
        points = shared / "reference" / "forest" / f"{name}_table.csv"
        inputs = {"points": points, "target": target, "crs": crs, "columns": columns + classes}
        return Case("predict", inputs | {"categorical": classes, "validation": STORED_FOLDS})

    gstat = json.loads((shared / "reference" / "validation" / "accuracy.json").read_text())["jura"]
    kriging = {metal: gstat[f"{metal}_ok"]["rmse"] for metal in METALS}
    folder = shared / "data" / "jura"
    jura = {"points": folder / "train.csv", "test_points": folder / "validation.csv", "target": METALS}
    jura |= {"x": "Xloc", "y": "Yloc", "crs": "local", "at": folder / "validation.csv"}
    terrain = ["DEMSRT6", "TWISRT6", "TIRAST6", "DEMTOPx", "TWITOPx", "NVILANx"]

    folder = shared / "data" / "edgeroi"
    topsoil = pd.read_csv(folder / "horizons.csv").sort_values("top").groupby("id").first()
    edgeroi = {
        "points": topsoil,
        "target": "ph",
        "crs": 28355,
        "at": folder / "sites.csv",
        "x": "x",
        "y": "y",
    }
    edgeroi |= {"covariates": sorted(folder.glob("*.tif")), "categorical": ["PMTGEO5", "LNUABS6"]}
    return {
        "Meuse zinc": table("meuse", "zinc", 28992, ["dist"], ["soil", "ffreq"]),
        "Ebergötzen sand": table("ebergoetzen", "sand", 31467, terrain, ["PRMGEO6", "LNCCOR6"]),
        "Jura": Case("interpolate", jura, kriging),
        "Edgeroi pH": Case("predict", edgeroi),
    }


def measure(case, method, seed):
    """The error and the CPU seconds of a whole job."""
    with tempfile.TemporaryDirectory() as out:
        start = time.process_time()
        result = soilscape.run(case.process, out=out, method=method, seed=seed, threads=1, **case.inputs)
        return case.error(result.metrics), time.process_time() - start


def main(shared, *chosen):
    every = cases(Path(shared))
    # Imports and compiled kernels are loaded once, and belong to neither method.
    measure(every["Edgeroi pH"], {"name": "regression-kriging", "method": {"name": "qrf", "trees": 5}}, 1)
    print("| Data | `auto` | by seed | `qrf` | CPU s, `auto` | `qrf` | Ratio |\n" + "|---" * 7 + "|")
    for name in chosen or every:
        auto = np.array([measure(every[name], "auto", seed) for seed in SEEDS])
        (error, seconds), (rival, its_seconds) = auto.mean(axis=0), measure(every[name], "qrf", SEEDS[0])
        seeds = ", ".join(f"{one:.4g}" for one in auto[:, 0])
        times = f"{seconds:.1f} | {its_seconds:.1f} | {seconds / its_seconds:.1f}"
        print(f"| {name} | {error:.4g} | {seeds} | {rival:.4g} | {times} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
