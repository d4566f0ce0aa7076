"""Layers as coordinates of the space in which cells are compared."""

import numpy as np

from soilscape.core.contracts.pattern import Planes, Stack
from soilscape.core.patterns.reading import check_size

STEPS_PER_SD = 128
"""Standardised values are rounded to this, so that the rounding in a change of units decides no tie."""


def features_of(stack: Stack, standardize: bool) -> tuple[Planes, int]:
    """A plane for each layer of values and each class of the others, and the number of layers that vary.

    Standardised, a layer has a variance of 1. It starts at 0, since a divergence takes no negative values.
    """
    valid = stack.valid
    varying = sum(np.nanmin(plane) < np.nanmax(plane) for plane in stack.values)
    codes = [
        None if layer.labels is None else np.unique(plane[valid])
        for layer, plane in zip(stack.layers, stack.values, strict=True)
    ]
    if not standardize and all(classes is None for classes in codes):
        return stack.values, int(varying)
    widths = [1 if classes is None else len(classes) for classes in codes]
    check_size(stack.grid, sum(widths), "Supercells take each class as a layer; segments do not.")
    features = np.full((sum(widths), *valid.shape), np.nan, np.float32)
    for plane, classes, own in zip(
        stack.values, codes, np.split(features, np.cumsum(widths)[:-1]), strict=True
    ):
        values = plane[valid].astype(np.float64)
        if classes is None:
            own[0][valid] = _in_sds(values - values.min(), values.std()) if standardize else values
            continue
        impurity = 1 - ((np.unique_counts(values).counts / len(values)) ** 2).sum()
        for indicator, code in zip(own, classes, strict=True):
            indicator[valid] = _in_sds(values == code, np.sqrt(impurity)) if standardize else values == code
    return features, int(varying)


def _in_sds(values: np.ndarray, sd: float) -> np.ndarray:
    return np.rint(values * (STEPS_PER_SD / sd if sd else 0)) / STEPS_PER_SD
