"""The quantile regression forest (Meinshausen 2006)."""

from typing import Any

import numpy as np

from soilscape import Context, Method, Samples, hookimpl
from soilscape.core.trees.features import Features, Matrix, magnitude
from soilscape.core.trees.flat import Trees
from soilscape.core.trees.forest import ForestMethod
from soilscape.core.trees.models import QuantileModel


class QuantileRegressionForest(ForestMethod):
    """Quantile regression forest: a random forest whose intervals widen where the samples disagree.

    The mean is that of the leaf means. Quantiles come from one sample drawn in each leaf, as in R's ranger.
    """

    name = "qrf"
    stored_as = QuantileModel

    def grow(self, matrix: Matrix, samples: Samples, context: Context) -> Any:
        from soilscape.core.trees.growers import QuantileForest

        forest = QuantileForest(**self.arguments(samples, context))
        return forest.fit(matrix, samples.target / magnitude(samples.target))

    def fit(self, samples: Samples, context: Context) -> QuantileModel:
        features = Features.of(samples)
        forest = self.grow(features(samples), samples, context)
        trees = self.read(forest, samples)
        drawn = np.asarray(forest.forest_.y_train_leaves)[:, :, 0, 0]
        return QuantileModel(
            features=features,
            trees=Trees.of(trees),
            observed=np.sort(samples.target),
            rank=np.concatenate([ranks[tree.leaves] - 1 for tree, ranks in zip(trees, drawn, strict=True)]),
            settings=self.settings(samples),
            remarks=self.remarks(samples),
        )


@hookimpl
def soilscape_methods() -> list[type[Method]]:
    return [QuantileRegressionForest]
