"""The compiled predictor. It checks no index: `Trees` and the models have done so.

One tree at a time is walked by a whole block of places, so that its nodes stay in the processor's cache.
Indices are unsigned throughout, which spares numba's test for negative ones.
"""

import numpy as np
from numpy.typing import NDArray

from soilscape.core.arrays import Floats, Ints, kernel

type Indices = NDArray[np.uint32]
type Nodes = tuple[Indices, Indices, Indices]
"""`feature`, `threshold` and `child` of `Trees`."""
type Leaves = tuple[Indices, Indices, Floats]
"""`entries`, `column` and `amount` of `Trees`."""

LANES = 8
"""Places that walk side by side. A step waits for two loads, and the others' steps fill the wait."""
BLOCK = 4000
"""Not a power of two, which would put all of a place's ranks in the same few cache lines."""
RANKS_HELD = 2_000_000
"""A block shrinks so that its leaves' ranks number no more than this."""


@kernel
def add_leaves(keys: Indices, roots: Indices, nodes: Nodes, leaves: Leaves, sums: Floats) -> None:
    """Add to each place's row of `sums` the amounts of the leaves that it falls in."""
    entries, column, amount = leaves
    found = np.empty(BLOCK, np.uint32)
    for start in range(0, len(keys), BLOCK):
        groups, block = _in_lanes(keys[start : start + BLOCK]), sums[start : start + BLOCK]
        for root in roots:
            _find_leaves(groups, nodes, root, found)
            for place in range(len(block)):
                leaf = found[place]
                for entry in range(entries[leaf], entries[leaf + np.uint32(1)]):
                    block[place, column[entry]] += amount[entry]


@kernel
def sum_and_select(
    keys: Indices, roots: Indices, nodes: Nodes, leaves: Leaves, rank: Indices, samples: int, positions: Ints
) -> tuple[Floats, Indices]:
    """For each place, the sum of its leaves' amounts, and their sorted ranks at the rising `positions`."""
    entries, _, amount = leaves
    size = LANES * max(1, min(BLOCK, len(keys) + LANES, RANKS_HELD // len(roots)) // LANES)
    sums, selected = np.zeros(len(keys)), np.empty((len(keys), len(positions)), np.uint32)
    found, ranks = np.empty(size, np.uint32), np.empty((len(roots), size), np.uint32)
    for start in range(0, len(keys), size):
        groups, block = _in_lanes(keys[start : start + size]), sums[start : start + size]
        for tree in range(len(roots)):
            _find_leaves(groups, nodes, roots[tree], found)
            for place in range(len(block)):
                entry = entries[found[place]]
                block[place] += amount[entry]
                ranks[tree, place] = rank[entry]
        _select(ranks, samples, positions, selected[start : start + size])
    return sums, selected


@kernel
def _in_lanes(keys: Indices) -> Indices:
    """A row for each `LANES` places, feature by feature. The last place fills any spare lanes."""
    count, width = keys.shape
    groups = np.empty(((count + LANES - 1) // LANES, width * LANES), np.uint32)
    for place in range(len(groups) * LANES):
        for feature in range(width):
            groups[place // LANES, feature * LANES + place % LANES] = keys[min(place, count - 1), feature]
    return groups


@kernel
def _find_leaves(groups: Indices, nodes: Nodes, root: np.uint32, found: Indices) -> None:
    feature, threshold, child = nodes

    def step(keys: Indices, lane: int, node: np.uint64) -> np.uint64:
        key = keys[feature[node] * np.uint64(LANES) + np.uint64(lane)]
        return child[node] + np.uint64(key > threshold[node])

    for group in range(len(groups)):
        keys = groups[group]
        # Eight variables stay in registers, as an array would not.
        a = b = c = d = e = f = g = h = np.uint64(root)
        while True:
            before = a + b + c + d + e + f + g + h
            a, b, c, d = step(keys, 0, a), step(keys, 1, b), step(keys, 2, c), step(keys, 3, d)
            e, f, g, h = step(keys, 4, e), step(keys, 5, f), step(keys, 6, g), step(keys, 7, h)
            # Steps only lead onward, so the total stands still once all eight are in leaves.
            if a + b + c + d + e + f + g + h == before:
                break
        for lane, leaf in enumerate((a, b, c, d, e, f, g, h)):
            found[np.uint64(group * LANES + lane)] = leaf


@kernel
def _select(ranks: Indices, samples: int, positions: Ints, selected: Indices) -> None:
    """Order statistics of each column without a sort: count the ranks, in wide bins and one by one."""
    shift = np.uint64(np.log2(samples) / 2)
    coarse, fine = (
        np.zeros((np.uint64(samples) >> shift) + np.uint64(1), np.uint32),
        np.zeros(samples, np.uint32),
    )
    for place in range(len(selected)):
        for tree in range(len(ranks)):
            coarse[ranks[tree, place] >> shift] += 1
            fine[ranks[tree, place]] += 1
        wide, below = 0, 0
        for which, position in enumerate(positions):
            while below + coarse[wide] <= position:
                below += coarse[wide]
                wide += 1
            rank = wide << shift
            seen = below + fine[rank]
            while seen <= position:
                rank += 1
                seen += fine[rank]
            selected[place, which] = rank
        coarse[:] = 0
        for tree in range(len(ranks)):
            fine[ranks[tree, place]] = 0
