"""Impurity importance and out-of-bag permutation importance."""

import numpy as np
from numba import njit

from geoxai_app.methods.trees.draws import advance, below, tree_seeds
from geoxai_app.methods.trees.forest import Forest, as_float32
from geoxai_app.methods.trees.swapping import BLOCK, swapped_leaves
from geoxai_app.threads import chunks, map_threads

ROWS_PER_TASK = 40_000  # rows × trees


def impurity_importance(forest: Forest, n_forests: int, n_columns: int) -> np.ndarray:
    """For forests laid end to end, forests × columns: the fall in the sum of squares at a column's splits, per tree."""
    sums = np.zeros((n_forests, n_columns))
    for output in forest.by_output():
        _add_gains(forest.roots, forest.left, forest.right, forest.column, output.value, forest.cover, sums)
    return sums * n_forests / forest.n_trees


def permutation_importance(forest: Forest, X: np.ndarray, y: np.ndarray, owners: np.ndarray, seed: int) -> np.ndarray:
    """Trees × predictors: the rise in a tree's out-of-bag squared error when a predictor is shuffled.

    NaN for a tree that drew every row. For classes, that error is the Brier score.
    """
    if forest.value.ndim > 1:
        by_class = enumerate(forest.by_output())
        return np.sum([permutation_importance(output, X, y == k, owners, seed) for k, output in by_class], axis=0)
    seeds, rows, owner = tree_seeds(seed, forest.n_trees, np.ones(1))[0], as_float32(X), np.array(owners, np.uint32)
    rises = np.zeros((forest.n_trees, owner.max() + 1))
    map_threads(
        lambda trees: _shuffle_predictors(
            forest.roots[trees], *forest.splits[1:], forest.value, forest.in_bag[trees], owner, rows,
            np.array(y, float), seeds[trees], rises[trees],
        ),
        chunks(forest.n_trees, max(1, ROWS_PER_TASK // len(X))),
    )  # fmt: skip
    return rises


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
def _shuffle_predictors(
    roots: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
    value: np.ndarray,
    in_bag: np.ndarray,
    owner: np.ndarray,
    X: np.ndarray,
    y: np.ndarray,
    seeds: np.ndarray,
    rises: np.ndarray,
) -> None:
    """The out-of-bag rows stand in a ring in random order, and each predictor moves round it by a random step."""
    ring, shifts = np.zeros(2 * len(X), np.uint32), np.empty(rises.shape[1], np.uint32)
    for tree in range(len(roots)):
        state, n_out = seeds[tree], 0
        for row in range(len(X)):
            ring[n_out] = row
            n_out += in_bag[tree, row] == 0
        for k in range(n_out):
            state, bits = advance(state)
            other = below(bits, k + 1)
            ring[k], ring[other] = ring[other], ring[k]
        for k in range(n_out):
            ring[n_out + k] = ring[k]
        for predictor in range(len(shifts)):
            state, bits = advance(state)
            shifts[predictor] = 1 + below(bits, max(n_out - 1, 0))
        for start in range(0, n_out, BLOCK):
            rows = ring[start : min(start + BLOCK, n_out)]
            leaves, swaps = swapped_leaves(
                roots[tree], left, right, column, threshold, missing_left, owner, X, rows, ring[start:], shifts
            )
            for swap in range(len(swaps)):
                observed, own = y[rows[swaps[swap, 0]]], value[leaves[swaps[swap, 0]]]
                rises[tree, swaps[swap, 1]] += (observed - value[swaps[swap, 2]]) ** 2 - (observed - own) ** 2
        for predictor in range(len(shifts)):
            rises[tree, predictor] /= n_out
