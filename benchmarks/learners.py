"""CPU seconds to fit 4,500 samples of 40 covariates and to predict one tile, beside a peer, on one thread.

Run `python -m benchmarks.learners`. It needs the extra `cubist`, and Rscript with earth (r-cran-earth).
"""

import subprocess
import tracemalloc
import warnings

import click
import cubist
import numpy as np
import pandas as pd
from sklearn.linear_model import RidgeCV
from sklearn.svm import SVR
from threadpoolctl import threadpool_limits

from benchmarks.peers import on_threads, require_r
from benchmarks.timing import timed
from soilscape import Context, Registry, Samples

SAMPLES, CELLS = 4500, 65_536
EARTH = f"""
d <- read.csv(file("stdin")); cells <- d[-(1:{SAMPLES}), ]; invisible(loadNamespace("earth"))
cat(system.time(m <- earth::earth(y ~ ., d[1:{SAMPLES}, ], degree = 2))[1], "")
cat(system.time(for (i in 1:10) p <- predict(m, cells))[1] / 10, sqrt(mean((p - cells$y)^2)))
"""


def made(count, rng):
    x = np.asfortranarray(rng.normal(size=(count, 40)))
    target = np.sin(x[:, 0]) * x[:, 1] + np.abs(x[:, 2]) + 0.3 * x[:, 3:9].sum(axis=1)
    return Samples.of(rng.random((count, 2)), (target + rng.normal(0, 0.5, count)) / 1.3, x)


def rmse(predicted, cells):
    return np.sqrt(np.mean((predicted - cells.target) ** 2))


def ours(method, samples, tile, context):
    method.fit(samples.take(slice(50)), context).predict(tile.places.take(slice(5)))  # loads compiled code
    model, fitting = timed(method.fit, samples, context)
    prediction, predicting = timed(model.predict, tile.places)
    tracemalloc.start()
    model.predict(tile.places)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return fitting, predicting, rmse(prediction.mean, tile), peak / 1e6


def theirs(estimator, samples, tile):
    if estimator is None:
        rows = [np.column_stack([one.target, one.values]) for one in (samples, tile)]
        table = pd.DataFrame(np.vstack(rows), columns=["y", *samples.names]).to_csv(index=False)
        printed = subprocess.check_output(["Rscript", "-e", EARTH], input=table, text=True, env=on_threads(1))
        fitting, predicting, error = map(float, printed.split())
    else:
        fitting = timed(estimator.fit, samples.values, samples.target)[1]
        predicted, predicting = timed(estimator.predict, tile.values)
        error = rmse(predicted, tile)
    return fitting, predicting, error


@click.command(help=__doc__)
def main():
    require_r("earth")
    warnings.filterwarnings("ignore", "X does not have valid feature names")
    rng, context = np.random.default_rng(0), Context(Registry.discover())
    samples, tile = made(SAMPLES, rng), made(CELLS, rng)
    pairs = [
        (context.method("linear"), RidgeCV()),
        (context.method("svm"), SVR()),
        (context.method("mars", degree=2), None),
        (context.method("cubist"), cubist.Cubist(100, n_committees=20, extrapolation=0.1)),
    ]
    with threadpool_limits(1):
        rows = {m.name: (*ours(m, samples, tile, context), *theirs(peer, samples, tile)) for m, peer in pairs}
    columns = ["fit", "tile", "RMSE", "MB", "peer fit", "peer tile", "peer RMSE"]
    print(pd.DataFrame.from_dict(rows, orient="index", columns=columns).round(3))


if __name__ == "__main__":
    main()
