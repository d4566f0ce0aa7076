"""Methods so simple that a test can tell what a wrapper around them must give."""

import sys
from functools import cache
from typing import Literal

import numpy as np
from scipy.spatial import KDTree

import soilscape
from soilscape import Covariate, Method, Model, Prediction, Samples

FOREST = {"name": "rf", "trees": 20}
QUANTILE_FOREST = {"name": "qrf", "trees": 20}


class Answers(Model):
    def __init__(self, answer):
        self.answer = answer

    def predict(self, places):
        return self.answer(places)


class Echo(Method):
    """Predicts one covariate, times a factor; nothing where it is above `up_to`."""

    name = "echo"
    column: str = "c0"
    factor: float = 1
    up_to: float = 1e300
    sd: float | None = None

    def check(self, samples):
        samples.index(self.column)

    def space(self, samples):
        return {"factor": [0.5, 1, 2, 4]}

    def fit(self, samples, context):
        def answer(places):
            values = places.values[:, places.index(self.column)]
            mean = np.where(values > self.up_to, np.nan, self.factor * values)
            return Prediction(mean, None if self.sd is None else np.full(len(mean), self.sd))

        return Answers(answer)


class Average(Method):
    """The mean of the samples, or their class shares."""

    name = "average"
    tasks = ("values", "classes")
    needs_covariates = False
    fewest: int = 1

    def fit(self, samples, context):
        if len(samples) < self.fewest:
            raise soilscape.InputError(f"It needs {self.fewest} samples.")
        response = np.eye(len(samples.classes))[samples.labels] if samples.classes else samples.target
        return Answers(lambda places: Prediction(np.array([response.mean(axis=0)] * len(places))))


class Nearest(Method):
    """The value of the nearest sample: no error at all on its own samples."""

    name = "nearest"
    needs_covariates = False
    by: Literal["xy", "values"] = "xy"

    def fit(self, samples, context):
        tree = KDTree(getattr(samples, self.by))
        return Answers(lambda places: Prediction(samples.target[tree.query(getattr(places, self.by))[1]]))


@soilscape.hookimpl
def soilscape_methods():
    return [Echo, Average, Nearest]


@cache
def registry():
    found = soilscape.Registry.discover()
    found.register(sys.modules[__name__])
    return found


def method(name, **parameters):
    return registry().method({"name": name, **parameters})


def fit(samples, name, seed=1, **parameters):
    chosen = method(name, **parameters)
    chosen.check(samples)
    return soilscape.Context(registry(), seed).fit(chosen, samples)


def echo(column, **parameters):
    return {"name": "echo", "column": column, **parameters}


def table(target, *columns, levels=None, **fields):
    """Samples at random places in five folds. `levels` makes the last column one of classes."""
    count = len(target)
    covariates = [Covariate(name=f"c{number}") for number in range(len(columns))]
    if levels:
        covariates[-1] = Covariate(name="zone", levels=levels)
    xy = np.random.default_rng(0).uniform(0, 1000, (count, 2))
    values = np.column_stack(columns) if columns else None
    return Samples.of(xy, target, values, covariates=covariates, **({"folds": np.arange(count) % 5} | fields))


def normals(rows, count=200):
    return np.random.default_rng(3).normal(size=(rows, count))
