"""The compiled predictor. It checks no index: `Trees` and the models have done so."""

import numpy as np
from numpy.typing import NDArray

from soilscape.core.arrays import Floats, Ints, kernel

type Indices = NDArray[np.uint32]
type Nodes = tuple[Indices, Indices, Indices]

LANES = 16
BLOCK = 512


@kernel
def _in_lanes(keys: Indices) -> Indices:
    count, width = keys.shape
    groups = np.empty(((count + LANES - 1) // LANES, width * LANES), np.uint32)
    for place in range(len(groups) * LANES):
        for feature in range(width):
            groups[place // LANES, feature * LANES + place % LANES] = keys[min(place, count - 1), feature]
    return groups


@kernel
def _find_leaves(groups: Indices, nodes: Nodes, root: np.uint32, leaves: Indices) -> None:
    feature, threshold, child = nodes
    leaves[:] = root
    for group in range(len(groups)):
        moved = True
        while moved:
            moved = False
            for lane in range(LANES):
                place = np.uint64(group * LANES + lane)
                node = leaves[place]
                key = groups[group, np.uint64(feature[node] * LANES + lane)]
                onward = child[node] + np.uint32(key > threshold[node])
                leaves[place] = onward
                moved |= onward != node


@kernel
def add_leaves(
    keys: Indices,
    roots: Indices,
    nodes: Nodes,
    entries: Indices,
    column: Indices,
    amount: Floats,
    sums: Floats,
) -> None:
    leaves = np.empty(BLOCK, np.uint32)
    for start in range(0, len(keys), BLOCK):
        groups, block = _in_lanes(keys[start : start + BLOCK]), sums[start : start + BLOCK]
        for root in roots:
            _find_leaves(groups, nodes, root, leaves)
            for place in range(len(block)):
                leaf = leaves[place]
                for entry in range(entries[leaf], entries[leaf + np.uint32(1)]):
                    block[place, column[entry]] += amount[entry]


@kernel
def sum_and_select(
    keys: Indices,
    roots: Indices,
    nodes: Nodes,
    entries: Indices,
    amount: Floats,
    rank: Indices,
    positions: Ints,
    size: int,
) -> tuple[Floats, Indices]:
    sums, selected = np.zeros(len(keys)), np.empty((len(keys), len(positions)), np.uint32)
    leaves, ranks = np.empty(BLOCK, np.uint32), np.empty((len(roots), BLOCK), np.uint32)
    for start in range(0, len(keys), BLOCK):
        groups, block = _in_lanes(keys[start : start + BLOCK]), sums[start : start + BLOCK]
        for tree in range(len(roots)):
            _find_leaves(groups, nodes, roots[tree], leaves)
            for place in range(len(block)):
                entry = entries[leaves[place]]
                block[place] += amount[entry]
                ranks[tree, place] = rank[entry]
        _select(ranks, positions, size, selected[start : start + BLOCK])
    return sums, selected


@kernel
def _select(ranks: Indices, positions: Ints, size: int, selected: Indices) -> None:
    below = np.empty(len(selected), np.uint32)
    for which in range(len(positions)):
        found = np.zeros(len(selected), np.uint32)
        bit = 1
        while 2 * bit < size:
            bit *= 2
        while bit:
            found += np.uint32(bit)
            below[:] = 0
            for tree in range(len(ranks)):
                for place in range(len(found)):
                    below[place] += ranks[tree, place] < found[place]
            for place in range(len(found)):
                found[place] -= bit * (below[place] > positions[which])
            bit //= 2
        selected[:, which] = found
