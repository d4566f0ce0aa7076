"""What each covariate contributes: permutation importance and partial dependence."""

from dataclasses import dataclass

import numpy as np

from soilscape.core.arrays import Floats
from soilscape.core.contracts.fitted import Predicts
from soilscape.core.contracts.samples import Covariate, Places, Samples
from soilscape.core.validation.scores import squared_errors

SHUFFLES = 3
BATCH_VALUES = 2_000_000
DEPENDENCE_SAMPLES = 100
DEPENDENCE_STEPS = 15


def shuffled_losses(fitted: Predicts, held: Samples, donors: Places, rng: np.random.Generator) -> Floats:
    """Per held-out sample and covariate, how much its loss rises with that value taken from a random donor.

    Drawing from the training samples instead of permuting works for folds of any size, even one sample.
    """
    held = held.take(np.tile(np.arange(len(held)), SHUFFLES if len(donors) < 1000 else 1))
    count, width = held.values.shape
    drawn = donors.values[rng.integers(len(donors), size=count)]
    losses = []
    for columns in np.array_split(np.arange(width), min(width, 1 + count * width**2 // BATCH_VALUES)):
        rows = np.tile(np.arange(count), len(columns))
        batch = held.places.take(rows)
        changed = np.repeat(columns, count)
        batch.values[np.arange(len(rows)), changed] = drawn[rows, changed]
        losses.append(squared_errors(held.target[rows], fitted.predict(batch).mean).reshape(-1, count))
    return (np.concatenate(losses) - squared_errors(held.target, fitted.predict(held.places).mean)).T


@dataclass(frozen=True)
class Dependence:
    covariate: Covariate
    steps: Floats
    """Values of the covariate, or indices into its levels."""
    means: Floats
    """The mean prediction at each step; for classes, one column each."""


def partial_dependence(fitted: Predicts, places: Places, column: int) -> Dependence:
    """The mean prediction over the samples with one covariate set to each step (Friedman 2001)."""
    covariate, values = places.covariates[column], places.values[:, column]
    if covariate.levels:
        steps = np.sort(
            np.argsort(-np.bincount(values.astype(int)), kind="stable")[:DEPENDENCE_STEPS]
        ).astype(float)
    else:
        steps = np.unique(np.quantile(values, np.linspace(0.02, 0.98, DEPENDENCE_STEPS)))
    rows = np.unique(np.linspace(0, len(places) - 1, DEPENDENCE_SAMPLES).astype(int))
    batch = places.take(np.tile(rows, len(steps)))
    batch.values[:, column] = np.repeat(steps, len(rows))
    mean = fitted.predict(batch).mean
    return Dependence(
        covariate, steps, np.nanmean(mean.reshape(len(steps), len(rows), *mean.shape[1:]), axis=1)
    )
