"""The libraries' forests, made quick on small tables and reproducible on threads.

Importing this module imports scikit-learn, so import it only to fit.
"""

from copy import copy
from typing import Any

import numpy as np
from quantile_forest import RandomForestQuantileRegressor
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

from soilscape.core.arrays import Floats, Ints
from soilscape.core.trees.features import Matrix


class _CopiesItsTrees:
    """Cloning and seeding a tree the usual way takes several times as long as growing a small one."""

    def _make_estimator(self: Any, append: bool, random_state: np.random.RandomState) -> Any:
        tree = copy(self.estimator_)
        vars(tree).update({name: getattr(self, name) for name in self.estimator_params})
        tree.random_state = np.random.RandomState(np.random.SFC64(random_state.randint(2**31)))
        return tree


class ValueForest(_CopiesItsTrees, RandomForestRegressor):  # type: ignore[misc]
    pass


class ClassForest(_CopiesItsTrees, RandomForestClassifier):  # type: ignore[misc]
    pass


class QuantileForest(_CopiesItsTrees, RandomForestQuantileRegressor):  # type: ignore[misc]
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
