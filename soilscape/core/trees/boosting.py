"""What the two kinds of gradient boosting share (Friedman 2002)."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from pydantic import Field

from soilscape.core.arrays import Floats, Ints
from soilscape.core.contracts.context import Context
from soilscape.core.contracts.method import Method
from soilscape.core.contracts.samples import Samples
from soilscape.core.trees.features import Features, Matrix, magnitude
from soilscape.core.trees.flat import Tree, Trees
from soilscape.core.trees.forest import library_seed
from soilscape.core.trees.models import TreeModel


@dataclass(frozen=True)
class Response:
    """The target as a library gets it: values centred and in `unit`s, or classes numbered without gaps."""

    target: Floats | Ints
    present: Ints
    """The column of each class that the samples have; a single 0 for values."""
    start: Floats
    """The prediction before any tree: the mean, or the log of each class's share."""
    unit: float | Floats = 1.0

    @classmethod
    def of(cls, samples: Samples) -> Self:
        if not samples.classes:
            mean = samples.target.mean(keepdims=True)
            unit = magnitude(samples.target - mean)
            return cls((samples.target - mean) / unit, np.array([0]), mean, unit)
        present, labels = np.unique(samples.labels, return_inverse=True)
        shares = np.bincount(samples.labels, minlength=len(samples.classes)) / len(samples)
        # A class without samples starts at minus infinity, and so keeps a probability of zero.
        with np.errstate(divide="ignore"):
            return cls(labels, present, np.log(shares))

    @property
    def classes(self) -> int:
        """How many classes the samples have; 0 for values."""
        return len(self.present) if self.target.dtype.kind == "i" else 0


class BoostingMethod(Method):
    """Many small trees, each fitted to what those before it left unexplained."""

    tasks = ("values", "classes")
    stored_as = TreeModel

    trees: int | None = Field(None, ge=1, le=10_000)
    """The number of boosting rounds. By default 300; for classes 100, each with a tree per class."""
    learning_rate: float = Field(0.03, gt=0, le=1)
    """The share of each tree's correction that is kept (shrinkage, eta). A lower rate needs more trees."""
    depth: int = Field(5, ge=1, le=20)
    """The most splits from a tree's root to a leaf."""
    sample_share: float = Field(0.6, ge=0.1, le=1)
    """The share of the samples drawn for each tree (bag.fraction, subsample)."""
    covariate_share: float = Field(0.5, gt=0, le=1)
    """The share of the covariates drawn for each split."""

    @abstractmethod
    def grow(self, matrix: Matrix, response: Response, seed: int) -> Any:
        """The library's fitted model."""

    @abstractmethod
    def read(self, grown: Any) -> Iterator[Tree]:
        """Its trees, each of which adds to one class of the `Response`."""

    def rounds(self, classes: int) -> int:
        return self.trees or (100 if classes else 300)

    def space(self, samples: Samples) -> Mapping[str, Sequence[Any]]:
        rounds = self.rounds(len(samples.classes))
        return {
            "trees": sorted({max(1, rounds // 2), rounds, min(2 * rounds, 10_000)}),
            "learning_rate": [0.01, 0.03, 0.1],
            "depth": [2, 3, 5, 8],
            "covariate_share": [0.25, 0.5, 1.0],
        }

    def fit(self, samples: Samples, context: Context) -> TreeModel:
        features, response = Features.of(samples), Response.of(samples)
        if np.ptp(samples.target):
            trees = list(self.read(self.grow(features(samples), response, library_seed(context))))
        else:
            trees = [Tree.blank()]
        return TreeModel(
            features=features,
            trees=Trees.of(
                replace(tree, weight=tree.weight * response.unit, columns=response.present[tree.columns])
                for tree in trees
            ),
            start=response.start,
            link="softmax" if samples.classes else "sum",
            settings={"trees": self.rounds(response.classes)},
        )
