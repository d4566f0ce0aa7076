"""The quantile regression forest (Meinshausen 2006)."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from soilscape import Context, Method, Samples, hookimpl
from soilscape.core.trees.features import Features, Matrix, magnitude
from soilscape.core.trees.flat import Tree, Trees
from soilscape.core.trees.forest import ForestMethod
from soilscape.core.trees.models import QuantileModel


class QuantileRegressionForest(ForestMethod):
    """Quantile regression forest: a random forest whose intervals widen where the samples disagree.

    The mean is that of the leaf means. Quantiles come from one sample drawn in each leaf, as in R's ranger.
    """

    name = "qrf"
    stored_as = QuantileModel

    def grow(self, matrix: Matrix, samples: Samples, arguments: dict[str, Any]) -> Any:
        from soilscape.core.trees.growers import QuantileForest

        return QuantileForest(**arguments).fit(matrix, samples.target / magnitude(samples.target))

    def fit(self, samples: Samples, context: Context) -> QuantileModel:
        features, ranks = Features.of(samples), []

        def grown() -> Iterator[Tree]:
            for forest in self.batches(features(samples), samples, context):
                drawn = np.asarray(forest.forest_.y_train_leaves)[:, :, 0, 0]
                for tree, of_nodes in zip(self.read(forest, samples), drawn, strict=True):
                    ranks.append(of_nodes[tree.leaves] - 1)
                    yield tree

        trees = Trees.of(grown())
        return QuantileModel(
            features=features,
            trees=trees,
            observed=np.sort(samples.target),
            rank=np.concatenate(ranks),
            settings=self.settings(samples),
            remarks=self.remarks(samples),
        )


@hookimpl
def soilscape_methods() -> list[type[Method]]:
    return [QuantileRegressionForest]
