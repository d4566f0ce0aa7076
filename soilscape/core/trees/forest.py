"""What the random forest and the quantile forest share."""

import math
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import Field

from soilscape.core.contracts.context import Context
from soilscape.core.contracts.method import Method
from soilscape.core.contracts.samples import Samples
from soilscape.core.errors import counted
from soilscape.core.trees.features import Matrix, magnitude
from soilscape.core.trees.flat import Tree

DISTINCT_SHARE = 1 - 1 / math.e
"""The share of a bootstrap's draws that are distinct samples."""
BATCH = 100
"""Trees grown at a time. In scikit-learn's own form they take many times the memory of flat ones."""


class ForestMethod(Method):
    """The parameters of a forest, with the meanings and defaults that they have in R's ranger."""

    trees: int = Field(500, ge=1, le=10_000)
    """The number of trees. More give a steadier map, and take longer in proportion."""
    covariates_per_split: int | None = Field(None, ge=1)
    """How many covariates are drawn for each split (mtry). By default the square root of their number."""
    node_size: int | None = Field(None, ge=1, le=1_000_000)
    """A node with this many samples or fewer is not split (min.node.size). By default 5, or 1 for classes."""

    @abstractmethod
    def grow(self, matrix: Matrix, samples: Samples, arguments: dict[str, Any]) -> Any:
        """The library's forest, fitted to the classes, or to the values over their `magnitude`."""

    def space(self, samples: Samples) -> Mapping[str, Sequence[Any]]:
        count = max(1, len(samples.covariates))
        drawn = {math.isqrt(count), *(math.ceil(share * count) for share in (0.1, 1 / 3, 2 / 3))}
        return {
            "covariates_per_split": sorted(drawn),
            "node_size": [1, 5, 10] if samples.classes else [2, 5, 10, 20],
        }

    def settings(self, samples: Samples) -> dict[str, int]:
        count = len(samples.covariates)
        return {
            "covariates_per_split": min(self.covariates_per_split or math.isqrt(count), count),
            "node_size": self.node_size or (1 if samples.classes else 5),
        }

    def remarks(self, samples: Samples) -> list[str]:
        # Not an error, since a selection of covariates may leave fewer than were given.
        count = len(samples.covariates)
        if (self.covariates_per_split or 0) <= count:
            return []
        return [
            f"`covariates_per_split` is {self.covariates_per_split}, but the forest has "
            f"{counted(count, 'covariate')}, so every split considered all that it has."
        ]

    def arguments(self, samples: Samples, context: Context) -> dict[str, Any]:
        """The parameters under scikit-learn's names."""
        settings = self.settings(samples)
        return {
            "n_estimators": self.trees,
            "max_features": settings["covariates_per_split"],
            # ranger counts a node's draws, and scikit-learn its distinct samples.
            "min_samples_split": max(2, round(DISTINCT_SHARE * (settings["node_size"] + 1))),
            "random_state": np.random.RandomState(library_seed(context)),
            "n_jobs": context.threads,
        }

    def batches(self, matrix: Matrix, samples: Samples, context: Context) -> Iterator[Any]:
        """Small forests that share one random stream, and so hold the very trees of one large forest."""
        arguments = self.arguments(samples, context)
        for done in range(0, self.trees, BATCH):
            yield self.grow(matrix, samples, arguments | {"n_estimators": min(BATCH, self.trees - done)})

    def read(self, forest: Any, samples: Samples) -> list[Tree]:
        columns, unit = (
            (forest.classes_, 1.0) if samples.classes else (np.array([0]), magnitude(samples.target))
        )
        return [Tree.from_sklearn(tree.tree_, columns, unit) for tree in forest.estimators_]


def library_seed(context: Context) -> int:
    """The job's seed within the 31 bits that every library takes."""
    return int(np.random.default_rng(context.seed).integers(2**31))
