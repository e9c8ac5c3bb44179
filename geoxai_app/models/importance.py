"""Impurity importance and out-of-bag permutation importance."""

import numpy as np
from numba import njit

from geoxai_app.models.draws import advance, below, tree_seeds
from geoxai_app.models.forest import LEAF, Forest, as_float32, goes_left
from geoxai_app.threads import chunks, map_threads

ROWS_PER_TASK = 40_000  # rows × trees


def impurity_importance(forest: Forest, n_forests: int, n_columns: int) -> np.ndarray:
    """For forests laid end to end, forests × columns: the fall in the sum of squares at a column's splits, per tree."""
    sums = np.zeros((n_forests, n_columns))
    _add_gains(forest.roots, forest.left, forest.right, forest.column, forest.value, forest.cover, sums)
    return sums * n_forests / forest.n_trees


def permutation_importance(forest: Forest, X: np.ndarray, y: np.ndarray, owners: np.ndarray, seed: int) -> np.ndarray:
    """Trees × predictors: the rise in a tree's out-of-bag squared error when a predictor is shuffled.

    NaN for a tree that drew every row.
    """
    seeds, rows, owner = tree_seeds(seed, forest.n_trees, np.ones(1))[0], as_float32(X), np.array(owners, np.int64)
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
    """A row takes the value of a random out-of-bag row. That matters only from its first split on the predictor."""
    out, met_in = np.empty(len(X), np.int64), np.full(rises.shape[1], -1)
    met, met_at = np.empty(rises.shape[1], np.int64), np.empty(rises.shape[1], np.int64)
    for tree in range(len(roots)):
        root, state, n_out = roots[tree], seeds[tree], 0
        for row in range(len(X)):
            out[n_out] = row
            n_out += in_bag[tree, row] == 0
        for row in out[:n_out]:
            node, n_met, walk = root, 0, tree * len(X) + row
            while left[node] != LEAF:
                predictor = owner[column[node]]
                if met_in[predictor] != walk:
                    met_in[predictor], met[n_met], met_at[n_met] = walk, predictor, node
                    n_met += 1
                passes = goes_left(X[row, column[node]], threshold[node], missing_left[node])
                node = root + (left[node] if passes else right[node])
            for k in range(n_met):
                state, bits = advance(state)
                donor, other = out[below(bits, n_out)], met_at[k]
                while left[other] != LEAF:
                    x = X[donor if owner[column[other]] == met[k] else row, column[other]]
                    other = root + (
                        left[other] if goes_left(x, threshold[other], missing_left[other]) else right[other]
                    )
                rises[tree, met[k]] += (y[row] - value[other]) ** 2 - (y[row] - value[node]) ** 2
        for predictor in range(rises.shape[1]):
            rises[tree, predictor] /= n_out
