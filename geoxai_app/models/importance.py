"""Impurity importance and out-of-bag permutation importance.

Each function takes forests of equally many trees laid end to end, with X as forests × rows × columns.
"""

import numpy as np
from numba import njit

from geoxai_app.models.draws import advance, below, tree_seeds
from geoxai_app.models.forest import LEAF, Forest, as_float32, goes_left


def impurity_importance(forest: Forest, n_forests: int, n_columns: int) -> np.ndarray:
    """Forests × columns: the fall in the sum of squares that a column's splits bring, per tree."""
    sums = np.zeros((n_forests, n_columns))
    _add_gains(forest.roots, forest.left, forest.right, forest.column, forest.value, forest.cover, sums)
    return sums * n_forests / forest.n_trees


def permutation_importance(forest: Forest, X: np.ndarray, y: np.ndarray, seed: int = 0) -> np.ndarray:
    """Forests × trees × columns: the rise in a tree's out-of-bag squared error when a column is shuffled.

    NaN for a tree that drew every row.
    """
    seeds = tree_seeds(seed, forest.n_trees, np.ones(1))[0]
    rises = np.empty((forest.n_trees, X.shape[2]))
    _shuffle_columns(*forest.splits, forest.value, forest.in_bag, as_float32(X), np.array(y, float), seeds, rises)
    return rises.reshape(len(X), -1, X.shape[2])


@njit(nogil=True, cache=True, error_model="numpy")
def _add_gains(
    roots: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    column: np.ndarray,
    value: np.ndarray,
    cover: np.ndarray,
    sums: np.ndarray,
) -> None:
    per_forest = (len(roots) - 1) // len(sums)
    for tree in range(len(roots) - 1):
        root, forest = roots[tree], tree // per_forest
        for node in range(root, roots[tree + 1]):
            # A leaf points at the root and adds nothing, which is quicker than a branch on the data.
            a, b = np.uint64(root + max(left[node], 0)), np.uint64(root + max(right[node], 0))
            step = value[a] - value[b]
            sums[forest, np.uint64(max(column[node], 0))] += step * step * cover[a] * cover[b] / cover[node]


@njit(nogil=True, cache=True, error_model="numpy")
def _shuffle_columns(
    roots: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
    value: np.ndarray,
    in_bag: np.ndarray,
    X: np.ndarray,
    y: np.ndarray,
    seeds: np.ndarray,
    rises: np.ndarray,
) -> None:
    per_forest = len(in_bag) // len(X)
    rows, donors = np.empty(X.shape[1], np.int64), np.empty(X.shape[1], np.int64)
    for tree in range(len(in_bag)):
        root, forest, state, n_out = roots[tree], tree // per_forest, seeds[tree], 0
        for row in range(X.shape[1]):
            if in_bag[tree, row] == 0:
                rows[n_out] = donors[n_out] = row
                n_out += 1
        unshuffled = 0.0
        for shuffled in range(-1, X.shape[2]):
            error = 0.0
            for k in range(n_out):
                state, bits = advance(state)
                pick = k + below(bits, n_out - k)
                donors[k], donors[pick] = donors[pick], donors[k]
                node = root
                while left[node] != LEAF:
                    x = X[forest, donors[k] if column[node] == shuffled else rows[k], column[node]]
                    node = root + (left[node] if goes_left(x, threshold[node], missing_left[node]) else right[node])
                error += (y[forest, rows[k]] - value[node]) ** 2
            if shuffled < 0:
                unshuffled = error
            else:
                rises[tree, shuffled] = (error - unshuffled) / n_out
