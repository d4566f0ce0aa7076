"""The random forest (Breiman 2001)."""

from typing import Any

import numpy as np

from soilscape import Context, Method, Samples, hookimpl
from soilscape.core.trees.features import Features, Matrix, magnitude
from soilscape.core.trees.flat import Trees
from soilscape.core.trees.forest import ForestMethod
from soilscape.core.trees.models import TreeModel


class RandomForest(ForestMethod):
    """Random forest, for values or classes: the mean of many trees, each grown on a bootstrap sample."""

    name = "rf"
    tasks = ("values", "classes")
    stored_as = TreeModel

    def grow(self, matrix: Matrix, samples: Samples, arguments: dict[str, Any]) -> Any:
        from soilscape.core.trees.growers import ClassForest, ValueForest

        if samples.classes:
            return ClassForest(**arguments).fit(matrix, samples.labels)
        return ValueForest(**arguments).fit(matrix, samples.target / magnitude(samples.target))

    def fit(self, samples: Samples, context: Context) -> TreeModel:
        features = Features.of(samples)
        forests = self.batches(features(samples), samples, context)
        return TreeModel(
            features=features,
            trees=Trees.of(tree for forest in forests for tree in self.read(forest, samples)),
            start=np.zeros(len(samples.classes) or 1),
            link="shares" if samples.classes else "mean",
            settings=self.settings(samples),
            remarks=self.remarks(samples),
        )


@hookimpl
def soilscape_methods() -> list[type[Method]]:
    return [RandomForest]
