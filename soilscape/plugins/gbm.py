"""Stochastic gradient boosting, fitted by scikit-learn."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from pydantic import Field

from soilscape import Method, Samples, hookimpl
from soilscape.core.trees.boosting import BoostingMethod, Response
from soilscape.core.trees.features import Matrix
from soilscape.core.trees.flat import Tree


class GradientBoosting(BoostingMethod):
    """Gradient boosting machine, for values or classes: small trees that each correct those before."""

    name = "gbm"

    leaf_size: int = Field(5, ge=1, le=1_000_000)
    """The fewest samples in a leaf (n.minobsinnode)."""

    def space(self, samples: Samples) -> Mapping[str, Sequence[Any]]:
        return {**super().space(samples), "leaf_size": [2, 5, 10, 20]}

    def grow(self, matrix: Matrix, response: Response, seed: int) -> Any:
        from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor

        library = GradientBoostingClassifier if response.classes else GradientBoostingRegressor
        return library(
            n_estimators=self.rounds(response.classes),
            learning_rate=self.learning_rate,
            max_depth=self.depth,
            min_samples_leaf=self.leaf_size,
            subsample=self.sample_share,
            max_features=self.covariate_share,
            random_state=seed,
        ).fit(matrix, response.target)

    def read(self, grown: Any) -> Iterator[Tree]:
        # Two classes share one tree a round, which adds to the log odds of the second.
        first = int(len(getattr(grown, "classes_", ())) == 2)
        for trees in grown.estimators_:
            for column, tree in enumerate(trees, first):
                yield Tree.from_sklearn(tree.tree_, np.array([column]), self.learning_rate)


@hookimpl
def soilscape_methods() -> list[type[Method]]:
    return [GradientBoosting]
