"""Several predictions for the same places as one."""

from collections.abc import Sequence

import numpy as np
from scipy.special import ndtri

from soilscape.core.arrays import Floats
from soilscape.core.contracts.prediction import SPREAD_LEVELS, Prediction

NORMAL = ndtri(SPREAD_LEVELS)


def offsets(prediction: Prediction) -> Floats | None:
    """How far the quantiles lie from the mean, if the method gives a spread."""
    if prediction.quantiles is not None:
        return prediction.quantiles - prediction.mean[:, None]
    return None if prediction.sd is None else prediction.sd[:, None] * NORMAL


def means_of(predictions: Sequence[Prediction]) -> Floats:
    """One row per member. Where a member cannot predict, the mean of the others stands in for it."""
    return _filled(np.array([prediction.mean for prediction in predictions]))


def weighted(rows: Floats, weights: Floats) -> Floats:
    # Not a matrix product, whose rounding depends on the number of places.
    return np.sum([weight * row for weight, row in zip(weights, rows, strict=True)], axis=0)


def pooled(predictions: Sequence[Prediction], weights: Floats, mean: Floats | None = None) -> Prediction:
    """The weighted mean, unless another is given, with quantiles for values.

    The members' quantiles are averaged about their means (Vincent's method). Their disagreement then widens
    each side, as the variance of the means adds to that of a mixture.
    """
    means = means_of(predictions)
    mean = weighted(means, weights) if mean is None else mean
    if mean.ndim > 1:
        return Prediction(mean)
    none = np.zeros((len(mean), len(SPREAD_LEVELS)))
    spreads = np.array([none if (own := offsets(one)) is None else own for one in predictions])
    low, middle, high = weighted(_filled(spreads), weights).T
    disagreement = NORMAL[-1] * np.sqrt(weighted((means - mean) ** 2, weights))
    below, above = np.hypot(middle - low, disagreement), np.hypot(high - middle, disagreement)
    return Prediction(mean, quantiles=(mean + middle)[:, None] + np.column_stack([-below, none[:, 0], above]))


def _filled(rows: Floats) -> Floats:
    known = np.isfinite(rows)
    if known.all():
        return rows
    with np.errstate(invalid="ignore"):
        return np.where(known, rows, np.where(known, rows, 0).sum(axis=0) / known.sum(axis=0))
