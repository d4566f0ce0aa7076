"""Stored models made of trees."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import model_validator
from scipy.special import softmax

from soilscape.core.arrays import Floats
from soilscape.core.contracts.method import StoredModel
from soilscape.core.contracts.prediction import SPREAD_LEVELS, Prediction
from soilscape.core.contracts.records import FloatArray
from soilscape.core.contracts.samples import Places
from soilscape.core.trees.features import Features
from soilscape.core.trees.flat import IndexArray, Trees, keys
from soilscape.core.trees.walk import add_leaves, sum_and_select


class _TreesOnFeatures(StoredModel):
    features: Features
    trees: Trees
    settings: dict[str, int] = {}  # noqa: RUF012
    """The parameters whose values were taken from the samples."""
    remarks: tuple[str, ...] = ()

    @model_validator(mode="after")
    def _check_features(self) -> Self:
        if self.trees.feature.max() >= len(self.features.origin):
            raise ValueError("A tree splits on a covariate that the model does not have.")
        return self

    def notes(self) -> list[str]:
        return list(self.remarks)

    def details(self) -> dict[str, Any]:
        return dict(self.settings)


class TreeModel(_TreesOnFeatures):
    """Adds up the leaves that a place falls in: one sum for values, or one for each class."""

    start: FloatArray
    """What each sum starts from."""
    link: Literal["mean", "sum", "shares", "softmax"]
    """How sums become a prediction: the first two give values, the others probabilities."""

    @model_validator(mode="after")
    def _check_columns(self) -> Self:
        if self.start.ndim != 1 or self.trees.column.max(initial=0) >= len(self.start):
            raise ValueError("A leaf holds a class that the model does not have.")
        return self

    def predict(self, places: Places) -> Prediction:
        trees, sums = self.trees, np.tile(self.start, (len(places), 1))
        add_leaves(keys(self.features(places)), trees.roots, trees.nodes, trees.leaves, sums)
        return Prediction(self._linked(sums))

    def _linked(self, sums: Floats) -> Floats:
        match self.link:
            case "mean":
                return sums[:, 0] / len(self.trees)
            case "sum":
                return sums[:, 0]
            case "shares":
                return sums / sums.sum(axis=1, keepdims=True)
        return softmax(sums, axis=1)


class QuantileModel(_TreesOnFeatures):
    """A forest whose leaves each hold their mean and one of their samples."""

    observed: FloatArray
    """The training targets, sorted."""
    rank: IndexArray
    """For each leaf, its sample as an index into `observed`."""

    @model_validator(mode="after")
    def _check_ranks(self) -> Self:
        trees = self.trees
        is_leaf = trees.child == np.arange(len(trees.child), dtype=np.uint32)
        if (np.diff(trees.entries) != is_leaf).any() or self.rank.shape != trees.amount.shape:
            raise ValueError("Each leaf must hold one mean and one sample.")
        if self.observed.ndim != 1 or self.rank.max() >= len(self.observed):
            raise ValueError("A leaf holds a sample that the model does not have.")
        return self

    def predict(self, places: Places) -> Prediction:
        trees = self.trees
        # Quantiles interpolate between two order statistics, as numpy and R do by default.
        exact = np.array(SPREAD_LEVELS) * (len(trees) - 1)
        positions, columns = np.unique(np.append(np.floor(exact), np.ceil(exact)), return_inverse=True)
        rows, samples = keys(self.features(places)), len(self.observed)
        sums, ranks = sum_and_select(
            rows, trees.roots, trees.nodes, trees.leaves, self.rank, samples, positions.astype(np.int64)
        )
        lower, upper = np.hsplit(self.observed[ranks[:, columns]], 2)
        return Prediction(sums / len(trees), quantiles=lower + (exact % 1) * (upper - lower))
