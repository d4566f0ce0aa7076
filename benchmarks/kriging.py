"""Kriging with its variance: Soilscape beside R's gstat and PyKrige, on one thread; and a large job's memory.

Run `python -m benchmarks.kriging speed`, which needs Rscript with gstat (Debian's r-cran-gstat), or
`python -m benchmarks.kriging memory`.
"""

import json
import resource
import subprocess
import sys
import tempfile
from itertools import product
from pathlib import Path

import click
import numpy as np
import pandas as pd
from pykrige import OrdinaryKriging
from rich.console import Console
from rich.table import Table
from threadpoolctl import threadpool_limits

from benchmarks.peers import on_threads, require_r
from benchmarks.timing import REPEATS, race
from soilscape import Context, Places, Prediction, Registry, Samples

EXTENT = 150_000
NUGGET, PARTIAL_SILL = 0.2, 0.8
MODELS = {"spherical": ("Sph", 40_000), "exponential": ("Exp", 15_000)}
TILE = 256


def survey(count):
    """Random samples of a field of waves with noise. Their values have no bearing on the time."""
    rng = np.random.default_rng(0)
    xy = rng.uniform(0, EXTENT, (count, 2))
    waves = (np.cos(xy @ rng.normal(0, 1 / 15_000, 2) + rng.uniform(0, 7)) for _ in range(30))
    return Samples.of(xy, 10 + sum(waves) / 4 + rng.normal(0, NUGGET**0.5, count))


def tiles(side):
    """The cells of a square grid over the samples, in tiles as the workflow passes them."""
    centres = (np.arange(side) + 0.5) * EXTENT / side
    parts = np.split(centres, range(TILE, side, TILE))
    cells = [np.dstack(np.meshgrid(xs, ys)).reshape(-1, 2) for ys in parts for xs in parts]
    return [Places(xy=xy, values=np.empty((len(xy), 0))) for xy in cells]


def run_soilscape(samples, cells, model, neighbors):
    """The predictions and variances, and the least CPU seconds for fitting and predicting."""
    context = Context(Registry.discover())
    structure = {"model": model, "partial_sill": PARTIAL_SILL, "range": MODELS[model][1]}
    variogram = {"nugget": NUGGET, "structures": [structure]}
    method = context.method("kriging", variogram=variogram, neighbors=neighbors)

    def krige():
        if cells:
            return Prediction.join(list(map(method.fit(samples, context).predict, cells)))
        return method.leave_one_out(samples, context)

    [(prediction, seconds)] = race(krige)
    return np.array([prediction.mean, prediction.sd**2]), seconds


def run_gstat(samples, cells, model, neighbors):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.column_stack([samples.xy, samples.target]).tofile(folder / "samples.bin")
        if cells:
            np.vstack([tile.xy for tile in cells]).tofile(folder / "cells.bin")
        family, reach = MODELS[model]
        arguments = [
            folder,
            "map" if cells else "loo",
            family,
            NUGGET,
            PARTIAL_SILL,
            reach,
            neighbors or "Inf",
            REPEATS,
        ]
        seconds, blas = subprocess.check_output(
            ["Rscript", Path(__file__).with_suffix(".R"), *map(str, arguments)],
            env=on_threads(1),
            text=True,
        ).splitlines()
        return np.fromfile(folder / "answers.bin").reshape(2, -1), float(seconds), blas


def run_pykrige(samples, cells, model, neighbors):
    """With its fastest backend for each case. Only predicting is timed, since setting up also fits lags."""
    # PyKrige's exponential takes the practical range.
    reach = MODELS[model][1] * (3 if model == "exponential" else 1)
    variogram = {"psill": PARTIAL_SILL, "range": reach, "nugget": NUGGET}
    kriging = OrdinaryKriging(*samples.xy.T, samples.target, model, variogram)
    xy = np.vstack([tile.xy for tile in cells])
    # Each local call builds the matrix of all samples; a global one holds several of cells by samples.
    parts, backend = ([xy], "C") if neighbors else (np.array_split(xy, 8), "vectorized")
    options = {"backend": backend, "n_closest_points": neighbors}
    [(answers, seconds)] = race(lambda: [kriging.execute("points", *part.T, **options) for part in parts])
    return np.hstack([np.array(answer) for answer in answers]), seconds


def largest_gap(ours, theirs, what):
    gaps = np.abs(ours - theirs).max(axis=0)
    if not gaps.max() <= 1e-9:
        raise click.ClickException(f"{what}: {(~(gaps <= 1e-9)).sum()} answers differ.")
    return gaps.max()


@click.group(help=__doc__, context_settings={"show_default": True})
def main():
    pass


@main.command()
@click.option("--side", default=512, help="Cells along the grid. A finer grid favours Soilscape locally.")
@click.option("--model", "models", type=click.Choice(list(MODELS)), multiple=True, default=list(MODELS))
def speed(side, models):
    """Ordinary kriging with a given variogram: local, global, and leave-one-out."""
    require_r("gstat")
    cases = {
        "local, 32 of 4,500": (survey(4500), tiles(side), 32),
        "global, 418": (survey(418), tiles(side // 2), None),
        "leave-one-out, 418": (survey(418), None, None),
    }
    header = [
        "samples",
        "model",
        "places",
        "Soilscape, µs",
        "peer",
        "peer, µs",
        "ratio",
        "largest difference",
    ]
    table = Table(*header, title="Kriging with variance; CPU time per place")
    for (name, (samples, cells, neighbors)), model in product(cases.items(), models):
        with threadpool_limits(1):
            ours, own_seconds = run_soilscape(samples, cells, model, neighbors)
            *gstat, blas = run_gstat(samples, cells, model, neighbors)
            # PyKrige has no leave-one-out.
            peers = {"gstat": gstat} | (
                {"PyKrige": run_pykrige(samples, cells, model, neighbors)} if cells else {}
            )
        places = ours.shape[1]
        for peer, (theirs, seconds) in peers.items():
            gap = largest_gap(ours, theirs, f"{name}, {model}, against {peer}")
            own, other = (f"{1e6 * spent / places:,.2f}" for spent in (own_seconds, seconds))
            table.add_row(
                name, model, f"{places:,}", own, peer, other, f"{seconds / own_seconds:.1f}", f"{gap:.0e}"
            )
    Console(width=120).print(table, f"R's BLAS: {blas}")


@main.command()
@click.option("--samples", "count", default=100_000)
@click.option("--side", default=1000, help="Cells along the grid.")
def memory(count, side):
    """A whole `interpolate` job with its defaults, from a CSV file to the maps and the report."""
    samples = survey(count)
    with tempfile.TemporaryDirectory() as name:
        points, out = Path(name) / "samples.csv", Path(name) / "out"
        pd.DataFrame({"x": samples.xy[:, 0], "y": samples.xy[:, 1], "z": samples.target}).to_csv(
            points, index=False
        )
        inputs = ["--points", points, "--target", "z", "--crs", "local", "--resolution", str(EXTENT / side)]
        command = [sys.executable, "-m", "soilscape", "run", "interpolate", *inputs, "--out", out]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        rmse = json.loads((out / "metrics.json").read_text())["scores"]["rmse"]
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    megabytes = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e6 / 1024)
    click.echo(
        f"{count:,} samples, {side**2:,} cells: peak memory {megabytes:,.0f} MB, "
        f"{usage.ru_utime + usage.ru_stime:.1f} CPU seconds, RMSE {rmse:.3f} (the noise is {NUGGET**0.5:.3f})"
    )


if __name__ == "__main__":
    main()
