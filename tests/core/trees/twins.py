"""Plain numpy statements of what the compiled predictor computes, and random trees to try it on."""

import numpy as np

from soilscape.core.trees.flat import Tree


def random_tree(rng, splits, features=3, columns=1):
    """Splits random leaves, so that neither depth nor node order is regular."""
    left, right = np.full((2, 2 * splits + 1), -1)
    for count in range(1, 2 * splits, 2):
        parent = rng.choice(np.flatnonzero(left[:count] < 0))
        left[parent], right[parent] = rng.permutation([count, count + 1])
    amounts = rng.normal(size=(len(left), columns)) * rng.integers(2, size=(len(left), columns))
    thresholds = rng.normal(size=len(left)).round(1)
    return Tree(left, right, rng.integers(features, size=len(left)), thresholds, amounts, np.arange(columns))


def leaves_of(tree, matrix):
    nodes = np.zeros(len(matrix), int)
    while (inner := tree.left[nodes] >= 0).any():
        values = matrix[np.arange(len(matrix)), tree.feature[nodes]].astype(np.float64)
        onward = np.where(values <= tree.threshold[nodes], tree.left[nodes], tree.right[nodes])
        nodes = np.where(inner, onward, nodes)
    return nodes
