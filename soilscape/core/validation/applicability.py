"""The dissimilarity index and the area of applicability (Meyer and Pebesma 2021).

The index is the distance, in scaled and weighted covariate space, to the nearest training sample, over the
mean distance between training samples. Validation speaks for the places whose index is no larger than was
usual between its folds.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist

from soilscape.core.arrays import Floats, Ints, Mask
from soilscape.core.contracts.encoding import Encoding
from soilscape.core.contracts.samples import UNSEEN, Places, Samples

EXACT_SAMPLES = 5000
"""Past this many samples, the mean distance and the threshold are estimated from this many."""
BLOCK_PAIRS = 2_000_000
TREE_DIMENSIONS = 6
TREE_FOLDS = 20
ROUNDING = 1e-9
"""An importance below this share of the target's variance is that of a covariate that the model ignores."""


@dataclass(frozen=True)
class Applicability:
    by_position: bool
    """Where there are no covariates, or the model uses none, places differ by their coordinates."""
    encoding: Encoding
    centre: Floats
    factor: Floats
    training: Floats
    mean_distance: float
    training_index: Floats
    threshold: float

    @classmethod
    def of(cls, samples: Samples, weights: Floats | None = None, folds: Ints | None = None) -> Self:
        """`weights` are the covariates' importances; with none above zero, all count alike.

        A training sample's own index is its distance to the nearest sample in another of `folds`.
        """
        is_unused = weights is not None and bool((np.abs(weights) <= ROUNDING * samples.target.var()).all())
        if by_position := is_unused or not samples.covariates:
            samples, weights = _positions(samples), None
        encoding = Encoding.one_hot(samples)
        matrix = encoding(samples)
        weights = (
            np.maximum(weights, 0)
            if weights is not None and (weights > 0).any()
            else np.ones(len(samples.covariates))
        )
        spread = matrix.std(axis=0, ddof=1)
        per_column = np.repeat(weights, [1 if table is None else table.shape[1] for table in encoding.tables])
        factor = np.divide(per_column, spread, out=np.zeros(len(spread)), where=np.ptp(matrix, axis=0) > 0)
        centre = matrix.mean(axis=0)
        training = (matrix - centre) * factor
        probed = np.unique(np.linspace(0, len(samples) - 1, EXACT_SAMPLES).astype(int))
        mean_distance = _mean_distance(training[probed]) or 1.0
        folds = np.arange(len(samples)) if folds is None else folds
        index = _nearest(training[probed], training, (folds[probed], folds)) / mean_distance
        lower, upper = np.quantile(index, [0.25, 0.75])
        return cls(
            by_position,
            encoding,
            centre,
            factor,
            training,
            mean_distance,
            index,
            min(upper + 1.5 * (upper - lower), index.max()),
        )

    def index(self, places: Places) -> Floats:
        matrix = self.encoding(_positions(places) if self.by_position else places)
        return _nearest((matrix - self.centre) * self.factor, self.training) / self.mean_distance

    def inside(self, places: Places, index: Floats) -> Mask:
        """A place with a class that no sample has is outside, whatever its index."""
        return (index <= self.threshold) & ~has_unseen_class(places).any(axis=1)

    def share_outside(self, places: Places) -> float:
        return float(1 - self.inside(places, self.index(places)).mean())


def _positions[P: Places](places: P) -> P:
    return places.select([]).extend(["x", "y"], places.xy)


def has_unseen_class(places: Places) -> Mask:
    """By place and covariate."""
    return (places.values == UNSEEN) & np.array([c.levels is not None for c in places.covariates], bool)


def _mean_distance(points: Floats) -> float:
    step = max(1, BLOCK_PAIRS // len(points))
    total = sum(
        pdist(points[start : start + step]).sum()
        + cdist(points[start : start + step], points[start + step :]).sum()
        for start in range(0, len(points), step)
    )
    return total / (len(points) * (len(points) - 1) / 2)


def _nearest(points: Floats, training: Floats, folds: tuple[Ints, Ints] | None = None) -> Floats:
    """The distance to the nearest training point; with `folds` of both, to the nearest in another fold."""
    if training.shape[1] <= TREE_DIMENSIONS and len(training) > EXACT_SAMPLES:
        if folds is None:
            return KDTree(training, balanced_tree=False).query(points)[0]
        if len(labels := np.unique(folds[0])) <= TREE_FOLDS:
            distances = np.empty(len(points))
            for fold in labels:
                distances[folds[0] == fold] = _nearest(points[folds[0] == fold], training[folds[1] != fold])
            return distances
    # One matrix product finds the nearest sample; the distance to it is then taken exactly.
    half_norms = 0.5 * (training**2).sum(axis=1)
    nearest = np.empty(len(points), np.int64)
    step = max(1, BLOCK_PAIRS // len(training))
    for start in range(0, len(points), step):
        block = slice(start, start + step)
        closeness = points[block] @ training.T
        closeness -= half_norms
        if folds:
            closeness[folds[0][block, None] == folds[1]] = -np.inf
        nearest[block] = closeness.argmax(axis=1)
    return np.linalg.norm(points - training[nearest], axis=1)
