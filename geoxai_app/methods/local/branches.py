"""One row's prediction by each of many small forests, without keeping their trees.

A search for a bandwidth wants millions of such predictions. With few columns and no gaps, following the row down each
tree takes half of the general grower's time. The trees are the grower's, but for cuts that tie within rounding.
"""

import numpy as np
from numba import njit

from geoxai_app.methods.trees.draws import advance, below
from geoxai_app.methods.trees.forest import as_float32
from geoxai_app.methods.trees.primitives import ONE, ZERO, Index, choose, step

MOST_TRIED = 4  # columns at a split; beyond, the grower is quicker, as it searches several at once


def follow_branches(
    X: np.ndarray,
    y: np.ndarray,
    in_bag: np.ndarray,
    seeds: np.ndarray,
    tried: int,
    min_node_size: int,
    rows: np.ndarray,
) -> np.ndarray:
    """X is forests × training rows × columns, and `rows` has one for each forest."""
    values = as_float32(X.transpose(0, 2, 1))
    order = np.argsort(values).astype(np.uint32)
    sums, y = np.zeros(len(rows)), np.array(y, float)
    _add_leaves(values, order, y, in_bag, seeds, min(tried, X.shape[2]), min_node_size, as_float32(rows), sums)
    return sums / seeds.shape[1]


@njit(nogil=True, cache=True, error_model="numpy")
def _add_leaves(
    values: np.ndarray,
    order: np.ndarray,
    targets: np.ndarray,
    in_bag: np.ndarray,
    seeds: np.ndarray,
    tried: int,
    min_node_size: int,
    rows: np.ndarray,
    sums: np.ndarray,
) -> None:
    _, n_columns, n_rows = values.shape
    weights, shuffled = np.empty(n_rows, np.uint32), np.empty(n_columns, np.uint64)
    members = np.empty((n_columns, n_rows + 1), np.uint32)
    for forest in range(len(rows)):
        x, ordered, y, row = values[forest], order[forest], targets[forest], rows[forest]
        for tree in range(seeds.shape[1]):
            total, offset = 0.0, 0.0
            for k in range(n_rows):
                weights[k] = in_bag[forest, tree, k]
                total, offset = total + weights[k], offset + weights[k] * (y[k] - y[0])
            root = y[0] + offset / total, total, seeds[forest, tree]
            sums[forest] += _leaf(x, ordered, y, row, weights, members, shuffled, root, tried, min_node_size)


@step
def _leaf(
    x: np.ndarray,
    order: np.ndarray,
    y: np.ndarray,
    row: np.ndarray,
    weights: np.ndarray,
    members: np.ndarray,
    shuffled: np.ndarray,
    root: tuple[float, float, Index],
    tried: int,
    min_node_size: int,
) -> float:
    """The mean of the leaf that the row ends in. The training rows that it parts from lose their weight."""
    mean, total, state = root
    while total > min_node_size:
        j, size, cut = ZERO, ZERO, (-1.0, ZERO, 0.0, 0.0)
        for k in range(len(shuffled)):
            shuffled[k] = k
        for attempt in range(len(shuffled)):
            state, bits = advance(state)
            pick = np.uint64(attempt + below(bits, len(shuffled) - attempt))
            column, size = shuffled[pick], ZERO
            shuffled[pick] = shuffled[attempt]
            for k in range(len(y)):
                members[column, size] = order[column, k]
                size += np.uint64(weights[order[column, k]] > 0)
            candidate = _best_cut(x[column], y, weights, members[column, :size], mean, total)
            if candidate[0] > max(cut[0] * (1 + 1e-12), -1.0):
                j, cut = column, candidate
            if attempt + 1 >= tried and cut[0] >= 0:
                break
        gain, divide, left_weight, left_sum = cut
        if gain < 0:
            break
        is_left = row[j] <= (np.float64(x[j, members[j, divide - ONE]]) + x[j, members[j, divide]]) / 2
        for at in range(choose(is_left, divide, ZERO), choose(is_left, size, divide)):
            weights[members[j, at]] = 0
        total = choose(is_left, left_weight, total - left_weight)
        mean += choose(is_left, left_sum, -left_sum) / total
        state, left_seed = advance(state)
        state = choose(is_left, left_seed, advance(state)[1])
    return mean


@step
def _best_cut(
    x: np.ndarray, y: np.ndarray, weights: np.ndarray, members: np.ndarray, mean: float, total: float
) -> tuple[float, Index, float, float]:
    """Its gain, or -1; then the members, the weight and the sum of deviations on its left."""
    best, divide, best_weight, best_sum, left_weight, left_sum = -1.0, ZERO, 0.0, 0.0, 0.0, 0.0
    for at in range(ONE, np.uint64(len(members))):
        member = members[at - ONE]
        left_weight, left_sum = left_weight + weights[member], left_sum + weights[member] * (y[member] - mean)
        gain = choose(x[members[at]] > x[member], left_sum * left_sum / (left_weight * (total - left_weight)), -1.0)
        better = gain > best
        divide, best = choose(better, at, divide), choose(better, gain, best)
        best_weight, best_sum = choose(better, left_weight, best_weight), choose(better, left_sum, best_sum)
    return best, divide, best_weight, best_sum
