"""A forest's mean and three quantiles: Soilscape beside quantile-forest and R's ranger, on one thread.

Run `python -m benchmarks.forest`. It needs Rscript with ranger (Debian's r-cran-ranger).
"""

import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import click
import numpy as np
import pandas as pd
from quantile_forest import RandomForestQuantileRegressor
from rich.console import Console
from rich.table import Table
from scipy.signal import lfilter
from sklearn.ensemble import RandomForestRegressor
from threadpoolctl import threadpool_limits

from benchmarks.peers import on_threads, require_r
from benchmarks.timing import REPEATS, race, timed
from soilscape import Context, Places, Registry, Samples
from soilscape.core.contracts.prediction import SPREAD_LEVELS
from soilscape.core.trees.features import magnitude

SIDE = 512


@dataclass(frozen=True)
class Run:
    answers: np.ndarray
    """The mean and the three quantiles of each cell."""
    fit: float
    predict: float
    quantiles_alone: float | None = None
    """The peers need one call for the quantiles and another for the mean."""


def rough_layer(correlation, rng):
    """A field of unit variance with this correlation between adjacent cells."""
    field = rng.normal(size=(SIDE, SIDE))
    fresh = np.sqrt(1 - correlation**2)
    for _ in range(2):
        field[0] /= fresh
        field = lfilter([fresh], [1, -correlation], field, axis=0).T
    return field


def landscape(count, layers, tile):
    """Samples all over a grid, and the cells of one tile.

    Adjacent cells correlate from 0.7 to 0.995, by layer. The rasters of Ebergötzen and Edgeroi lie
    between 0.8 and 0.999.
    """
    rng = np.random.default_rng(0)
    correlations = rng.permutation(1 - np.geomspace(0.3, 0.005, layers))
    values = np.column_stack([rough_layer(correlation, rng).ravel() for correlation in correlations])
    values = values.astype(np.float32).astype(np.float64)
    xy = 100.0 * np.indices((SIDE, SIDE)).reshape(2, -1).T
    chosen = rng.choice(len(xy), count, replace=False)
    at = values[chosen]
    signal = np.tanh(at) @ (1 / np.arange(1, layers + 1)) + 0.3 * at[:, 0] * at[:, -1]
    target = 30 + 8 * (signal + rng.normal(0, signal.std(), count))
    samples = Samples.of(xy[chosen], target, at)
    inside = (xy < 100 * tile).all(axis=1)
    return samples, Places(xy=xy[inside], values=values[inside], covariates=samples.covariates)


def run_python(samples, cells, trees):
    """Soilscape, and quantile-forest's own prediction from the same forest."""
    context = Context(Registry.discover())
    method = context.method("qrf", trees=trees)
    model, our_fit = timed(lambda: method.fit(samples, context))
    model.predict(cells.take(slice(1)))  # Loads the compiled code.

    matrix, rows = model.features(samples), model.features(cells)
    stock = RandomForestQuantileRegressor(**method.arguments(samples, context))
    their_fit = timed(lambda: stock.fit(matrix, samples.target))[1]
    forest = method.grow(matrix, samples, method.arguments(samples, context))
    (ours, seconds), (quantiles, alone), (mean, further) = race(
        lambda: model.predict(cells),
        lambda: forest.predict(rows, list(SPREAD_LEVELS)),
        lambda: RandomForestRegressor.predict(forest, rows),
    )
    return (
        Run(np.column_stack([ours.mean, ours.quantiles]), our_fit, seconds),
        Run(
            np.column_stack([mean, quantiles]) * magnitude(samples.target), their_fit, alone + further, alone
        ),
    )


def run_ranger(samples, cells, trees):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table = pd.DataFrame(samples.values, columns=samples.names)
        table.insert(0, "target", samples.target)
        table.to_csv(folder / "samples.csv", index=False)
        pd.DataFrame(cells.values, columns=cells.names).to_csv(folder / "cells.csv", index=False)
        command = ["Rscript", Path(__file__).with_suffix(".R"), folder, str(trees), str(REPEATS)]
        fit, mean, quantiles = map(float, subprocess.check_output(command, env=on_threads(1)).split())
        return Run(pd.read_csv(folder / "answers.csv").to_numpy(), fit, mean + quantiles, quantiles)


def check_agreement(ours, library, ranger, samples, trees):
    np.testing.assert_allclose(ours.answers, library.answers, rtol=1e-9)
    # ranger grows another forest, so the answers differ as two means or quantiles of so many draws do.
    gaps = np.sqrt(np.mean((ours.answers - ranger.answers) ** 2, axis=0)) / samples.target.std()
    # A normal sample's 5 % quantile and median vary 2.11 and 1.25 times as much as its mean.
    chance = np.array([1, 2.11, 1.25, 2.11]) * np.sqrt(2 / trees)
    if not (gaps <= 1.5 * chance).all():
        raise click.ClickException(f"ranger differs by {gaps} SDs of the target; chance gives {chance}.")
    return (
        "quantile-forest gives the same answers to 1e-9. ranger's own forest differs by "
        f"{', '.join(f'{gap:.3f}' for gap in gaps)} SDs of the target (RMS; mean and quantiles), "
        f"where chance gives {', '.join(f'{gap:.3f}' for gap in chance)}."
    )


@click.command(help=__doc__, context_settings={"show_default": True})
@click.option("--samples", "count", default=3375)
@click.option("--layers", default=40)
@click.option("--trees", default=500)
@click.option("--tile", default=256, type=click.IntRange(1, SIDE), help="The side of the predicted tile.")
def main(count, layers, trees, tile):
    require_r("ranger")
    samples, cells = landscape(count, layers, tile)
    with threadpool_limits(1):
        ours, library = run_python(samples, cells, trees)
    ranger = run_ranger(samples, cells, trees)
    agreement = check_agreement(ours, library, ranger, samples, trees)

    title = f"{trees} trees, {count:,} samples, {layers} layers, {len(cells):,} cells; CPU time"
    header = ["", "fit, s", "predict, s", "ns per tree and cell", "ratio", "ratio, its quantiles alone"]
    table = Table(*header, title=title)
    for name, run in {"Soilscape": ours, "quantile-forest": library, "ranger": ranger}.items():
        figures = [run.fit, run.predict, 1e9 * run.predict / trees / len(cells), run.predict / ours.predict]
        alone = f"{run.quantiles_alone / ours.predict:.1f}" if run.quantiles_alone else ""
        table.add_row(name, *(f"{figure:.{2 if figure < 1 else 1}f}" for figure in figures), alone)
    Console(width=110).print(table, agreement)


if __name__ == "__main__":
    main()
