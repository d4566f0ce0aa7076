"""The random forest (Breiman 2001)."""

import numpy as np

from soilscape import Context, Method, Samples, hookimpl
from soilscape.core.trees.features import Features, magnitude
from soilscape.core.trees.flat import Tree, Trees
from soilscape.core.trees.forest import ForestMethod
from soilscape.core.trees.models import TreeModel


class RandomForest(ForestMethod):
    """Random forest, for values or classes: the mean of many trees, each grown on a bootstrap sample."""

    name = "rf"
    tasks = ("values", "classes")
    stored_as = TreeModel

    def fit(self, samples: Samples, context: Context) -> TreeModel:
        from soilscape.core.trees.growers import ClassForest, ValueForest

        features, arguments = Features.of(samples), self.arguments(samples, context)
        if samples.classes:
            forest = ClassForest(**arguments).fit(features(samples), samples.labels)
            trees = (Tree.from_sklearn(tree.tree_, forest.classes_) for tree in forest.estimators_)
        else:
            unit = magnitude(samples.target)
            forest = ValueForest(**arguments).fit(features(samples), samples.target / unit)
            trees = (Tree.from_sklearn(tree.tree_, np.array([0]), unit) for tree in forest.estimators_)
        return TreeModel(
            features=features,
            trees=Trees.of(trees),
            start=np.zeros(len(samples.classes) or 1),
            link="shares" if samples.classes else "mean",
            settings=self.settings(samples),
            remarks=self.remarks(samples),
        )


@hookimpl
def soilscape_methods() -> list[type[Method]]:
    return [RandomForest]
