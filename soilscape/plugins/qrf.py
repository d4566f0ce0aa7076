"""The quantile regression forest (Meinshausen 2006)."""

from typing import Any

import numpy as np

from soilscape import Context, Method, Samples, hookimpl
from soilscape.core.trees.features import Features, magnitude
from soilscape.core.trees.flat import Tree, Trees
from soilscape.core.trees.forest import ForestMethod
from soilscape.core.trees.models import QuantileModel


class QuantileRegressionForest(ForestMethod):
    """Quantile regression forest: a random forest whose intervals widen where the samples disagree.

    The mean is that of the leaf means. Quantiles come from one sample drawn in each leaf, as in R's ranger.
    """

    name = "qrf"
    stored_as = QuantileModel

    def fit(self, samples: Samples, context: Context) -> QuantileModel:
        features, unit = Features.of(samples), magnitude(samples.target)
        forest = self.grow(samples, context, features, unit)
        trees = [Tree.from_sklearn(tree.tree_, np.array([0]), unit) for tree in forest.estimators_]
        drawn = np.asarray(forest.forest_.y_train_leaves)[:, :, 0, 0]
        ranks = [row[tree.leaves] - 1 for tree, row in zip(trees, drawn, strict=True)]
        return QuantileModel(
            features=features,
            trees=Trees.of(trees),
            observed=np.sort(samples.target),
            rank=np.concatenate(ranks),
            settings=self.settings(samples),
            remarks=self.remarks(samples),
        )

    def grow(self, samples: Samples, context: Context, features: Features, unit: Any) -> Any:
        from soilscape.core.trees.growers import QuantileForest

        return QuantileForest(**self.arguments(samples, context)).fit(
            features(samples), samples.target / unit
        )


@hookimpl
def soilscape_methods() -> list[type[Method]]:
    return [QuantileRegressionForest]
