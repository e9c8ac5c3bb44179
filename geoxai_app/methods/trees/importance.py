"""Impurity importance and out-of-bag permutation importance."""

import numpy as np
from numba import njit

from geoxai_app.methods.classes import perfect_prediction
from geoxai_app.methods.trees.draws import advance, below, tree_seeds
from geoxai_app.methods.trees.forest import Forest
from geoxai_app.methods.trees.swapping import BLOCK, Swaps, empty_swaps, walk_swaps
from geoxai_app.methods.trees.walking import as_keys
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
    seeds, keys, owner = tree_seeds(seed, forest.n_trees, np.ones(1))[0], as_keys(X), np.array(owners, np.uint32)
    packed, value = forest.packed, forest.value.reshape(len(forest.value), -1)
    perfect = np.array(perfect_prediction(y, value.shape[1]), float).reshape(len(y), -1)
    rises = np.zeros((forest.n_trees, owner.max() + 1))
    map_threads(
        lambda trees: _shuffle_predictors(
            packed, forest.roots[trees], value, forest.in_bag[trees], owner, keys.ravel(), perfect, seeds[trees],
            empty_swaps(rises.shape[1]), rises[trees],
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
    packed: np.ndarray,
    roots: np.ndarray,
    value: np.ndarray,
    in_bag: np.ndarray,
    owner: np.ndarray,
    keys: np.ndarray,
    perfect: np.ndarray,
    seeds: np.ndarray,
    swaps: Swaps,
    rises: np.ndarray,
) -> None:
    """The out-of-bag rows stand in a ring in random order, and each predictor moves round it by a random step."""
    n_rows, n_columns = len(perfect), len(owner)
    ring, starts = np.empty(n_rows + 1, np.uint32), np.empty(2 * n_rows, np.uint32)
    steps, shifts = np.empty(rises.shape[1], np.uint32), np.empty(n_columns, np.uint32)
    for tree in range(len(roots)):
        state, n_out = seeds[tree], 0
        for row in range(n_rows):
            ring[n_out] = row
            n_out += in_bag[tree, row] == 0
        for k in range(n_out):
            state, bits = advance(state)
            other = below(bits, k + 1)
            ring[k], ring[other] = ring[other], ring[k]
        for k in range(n_out):
            starts[k] = starts[n_out + k] = ring[k] * n_columns
        for predictor in range(len(steps)):
            state, bits = advance(state)
            steps[predictor] = 1 + below(bits, max(n_out - 1, 0))
        for j in range(n_columns):
            shifts[j] = steps[owner[j]]
        for first in range(0, n_out, BLOCK):
            count = min(BLOCK, n_out - first)
            n_swaps = walk_swaps(packed, roots[tree], owner, keys, starts[first:], count, shifts, swaps)
            for output in range(value.shape[1]):
                for swap in range(n_swaps):
                    k = swaps.place[swap]
                    observed = perfect[ring[np.uint64(first) + k], output]
                    own, turned = value[swaps.own.node[k], output], value[swaps.turned.node[swap], output]
                    rises[tree, swaps.turned.predictor[swap]] += (observed - turned) ** 2 - (observed - own) ** 2
        for predictor in range(len(steps)):
            rises[tree, predictor] /= n_out
