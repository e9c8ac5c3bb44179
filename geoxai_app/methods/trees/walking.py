"""Walking rows down a tree. Many walks advance in turn, with no branch on the data, so the processor overlaps them.

Values and thresholds become whole numbers in the same order, with NaN the greatest. Adding 1 wraps that one round to
the least, which sends a gap left in a single comparison.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from geoxai_app.methods.trees.primitives import ZERO, Index, choose, step

COLUMN, WRAP, LIMIT, LEFT, RIGHT, FIELDS = np.arange(6, dtype=np.uint64)  # of a packed node
STRIDE = 3  # steps between looks at which walks have ended


class Walks(NamedTuple):
    node: np.ndarray  # where each has got to
    row: np.ndarray  # where its row starts among the keys
    donor: np.ndarray  # likewise, the row from which it takes one predictor
    predictor: np.ndarray
    live: np.ndarray  # the walks that have not ended


def empty_walks(count: int) -> Walks:
    return Walks(*np.empty((5, count + 1), np.uint32))


def as_keys(X: np.ndarray) -> np.ndarray:
    keys = np.array(X, dtype=np.float32, order="C")
    _to_keys(keys.ravel(), keys.ravel().view(np.uint32))
    return keys.view(np.uint32)


@step
def _key(x: np.float32) -> np.uint32:
    bits = np.float32(x + np.float32(0)).view(np.int32)  # −0 becomes 0
    return np.uint32(-1 if x != x else bits ^ ((bits >> 31) | 0x80000000))


@njit(nogil=True, cache=True)
def _to_keys(values: np.ndarray, keys: np.ndarray) -> None:
    for k in range(len(keys)):
        keys[k] = _key(values[k])


@njit(nogil=True, cache=True)
def pack(
    roots: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
    packed: np.ndarray,
) -> None:
    """Children are numbered within the forest, and a leaf leads to itself."""
    for tree in range(len(roots) - 1):
        root = roots[tree]
        for node in range(np.uint64(root), np.uint64(roots[tree + 1])):
            at, nearest, leaf = FIELDS * node, np.float32(threshold[node]), left[node] >> 31  # all ones at a leaf
            packed[at + COLUMN], packed[at + WRAP] = column[node] & ~leaf, missing_left[node]
            packed[at + LIMIT] = _key(nearest) - (nearest > threshold[node]) + missing_left[node]
            packed[at + LEFT] = (root + left[node]) & ~leaf | np.int64(node) & leaf
            packed[at + RIGHT] = (root + right[node]) & ~leaf | np.int64(node) & leaf


@step
def column_at(packed: np.ndarray, node: Index) -> Index:
    return packed[FIELDS * node + COLUMN]


@step
def is_inner(packed: np.ndarray, node: Index) -> Index:
    return np.uint64(packed[FIELDS * node + LEFT] != node)


@step
def next_node(packed: np.ndarray, node: Index, key: Index) -> Index:
    at = FIELDS * node
    return packed[at + LEFT + np.uint64(np.uint32(key + packed[at + WRAP]) > packed[at + LIMIT])]


@step
def finish_walks(packed: np.ndarray, keys: np.ndarray, walks: Walks, count: Index, owner: np.ndarray) -> None:
    """Takes the first `count` to their leaves. With each column's `owner`, they take a predictor from their donor."""
    live = walks.live
    for k in range(count):
        live[k] = k
    while count:
        for _ in range(STRIDE):
            for at in range(count):
                k = live[at]
                node, row = walks.node[k], walks.row[k]
                j = column_at(packed, node)
                if len(owner):
                    row = choose(owner[j] == walks.predictor[k], walks.donor[k], row)
                walks.node[k] = next_node(packed, node, keys[row + j])
        walking, count = count, ZERO
        for at in range(walking):
            k = live[count] = live[at]
            count += is_inner(packed, walks.node[k])


def find_leaves(packed: np.ndarray, roots: np.ndarray, X: np.ndarray, leaves: np.ndarray) -> None:
    """Fills rows × trees. With few rows, several trees are walked at once."""
    together = max(1, 256 // len(X))
    walks, no_owners = empty_walks(together * len(X)), np.empty(0, np.uint32)
    walks.row[:-1] = np.tile(np.arange(len(X)) * X.shape[1], together)
    _find_leaves(packed, roots, as_keys(X).ravel(), together, walks, no_owners, leaves)


@njit(nogil=True, cache=True, _nrt=False)
def _find_leaves(
    packed: np.ndarray,
    roots: np.ndarray,
    keys: np.ndarray,
    together: int,
    walks: Walks,
    no_owners: np.ndarray,
    leaves: np.ndarray,
) -> None:
    n_rows, n_trees = leaves.shape
    for first in range(0, n_trees, together):
        count = min(together, n_trees - first)
        for tree in range(count):
            for row in range(n_rows):
                walks.node[tree * n_rows + row] = roots[first + tree]
        finish_walks(packed, keys, walks, np.uint64(count * n_rows), no_owners)
        for tree in range(count):
            for row in range(n_rows):
                leaves[row, first + tree] = walks.node[tree * n_rows + row]
