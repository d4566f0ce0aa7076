"""The libraries' forests, made quick on small tables and reproducible on threads.

Importing this module imports scikit-learn, so import it only to fit.
"""

from typing import Any

import numpy as np
from quantile_forest import RandomForestQuantileRegressor
from sklearn import config_context
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.ensemble._forest import ForestRegressor

from soilscape.core.arrays import Floats, Ints
from soilscape.core.engine import side_by_side
from soilscape.core.trees.features import Matrix


def _grow(forest: Any, features: Matrix, target: Floats | Ints) -> Any:
    """Give a forest its trees, each grown by scikit-learn on a bootstrap sample.

    scikit-learn's own loop takes far longer to clone and seed a small tree than to grow it. It also resets
    the process's warning filters around each tree, which on threads loses them for good.
    """
    settings = {name: getattr(forest, name) for name in forest.estimator_params}
    count = len(target)

    def grow_tree(seed: int) -> Any:
        rng = np.random.RandomState(np.random.SFC64(seed))
        draws = np.bincount(rng.randint(count, size=count), minlength=count).astype(np.float64)
        tree = type(forest.estimator)(**settings | {"random_state": rng})
        with config_context(skip_parameter_validation=True, assume_finite=True):
            return tree.fit(features, target, sample_weight=draws, check_input=False)

    seeds = forest.random_state.randint(2**31, size=forest.n_estimators, dtype=np.int64)
    forest.estimators_ = side_by_side(grow_tree, seeds, forest.n_jobs)
    forest.n_features_in_, forest.n_outputs_ = features.shape[1], 1
    return forest


class _Growing(ForestRegressor):  # type: ignore[misc]
    def fit(self, features: Matrix, target: Floats, sample_weight: None = None) -> Any:
        return _grow(self, features, target)


class ValueForest(RandomForestRegressor, _Growing):  # type: ignore[misc]
    pass


class ClassForest(RandomForestClassifier):  # type: ignore[misc]
    def fit(self, features: Matrix, labels: Ints) -> Any:
        self.classes_ = np.unique(labels)
        self.n_classes_ = len(self.classes_)
        return _grow(self, features, labels)


class QuantileForest(RandomForestQuantileRegressor, _Growing):  # type: ignore[misc]
    """quantile-forest leaves the growing of its trees to the next class in line, here `_Growing`."""

    def _get_y_train_leaves(self, features: Matrix, _: Floats, sorter: Ints, sample_weight: None) -> Ints:
        """For each tree and leaf, the rank (from 1) of one sample drawn from all that fall in the leaf.

        The library's own draw is a Python loop on the global generator, which threads share.
        """
        by_target = features[sorter[:, 0]]
        nodes = max(tree.tree_.node_count for tree in self.estimators_)
        ranks = np.zeros((len(self.estimators_), nodes), np.int64)
        for tree, drawn in zip(self.estimators_, ranks, strict=True):
            shuffled = tree.random_state.permutation(len(features))
            drawn[tree.tree_.apply(by_target)[shuffled]] = shuffled + 1
        return ranks[:, :, None, None]
