"""Exact path-dependent SHAP values of a forest, by Gauss–Legendre quadrature.

Let each predictor be known with probability t. A row then leaves a node to the left with probability
r + δ·t/p. Here r is the share of training weight going left; z is the share that passed the predictor's
earlier splits, and p = z + t(1 − z); δ is (row goes left) − r, or 0 if the row failed one of those splits.
With `reach` the probability of arriving at the node and `expected` a subtree's expected value, the node
gives its predictor δ ∫ reach · (expected left − expected right) · z/p² dt over t in [0, 1].
Summed over a tree that is a polynomial of degree below d, for d predictors on a path, so ⌈d/2⌉ points
are exact. Every step is a convex combination, which keeps deep trees stable.

GeoShapley holds the location at t = 0 or t = 1, and weights the integral by 2(1 − t) or 2t.
"""

from functools import cache

import numpy as np
from numba import njit

from geoxai_app.methods.trees.forest import LEAF, Forest, as_float32, goes_left
from geoxai_app.threads import OnProgress, chunks, ignore, map_threads

BLOCK = 64  # rows on the vectorised axis
ROWS_PER_TASK = 960
MIN_TASKS = 16


def forest_shap(
    forest: Forest,
    X: np.ndarray,
    *,
    owners: np.ndarray | None = None,
    usable: np.ndarray | None = None,
    paths: np.ndarray | None = None,
    on_progress: OnProgress = ignore,
    threads: int | None = None,
    last_known: bool | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Contributions (rows × predictors) and each row's base value.

    `owners` gives each column's predictor, so that a category's columns play as one. `usable`
    (rows × trees) restricts each row to some trees. `paths` saves calling `measure_paths` again.
    With `last_known`, only the orders count in which the last predictor comes before the one credited, or if False
    after it; its own column is then meaningless.
    """
    rows = as_float32(X)
    owner = np.arange(rows.shape[1]) if owners is None else np.array(owners, dtype=np.int64)
    mask = np.ones((len(rows), forest.n_trees), np.bool_) if usable is None else np.ascontiguousarray(usable)
    n_predictors = int(owner.max()) + 1
    measured = measure_paths(forest, owner) if paths is None else paths
    depth, widths = int(measured[0]), measured[1:]
    n_points = (np.maximum(widths, 1) + 1) // 2
    points, weights = _quadrature(int(n_points.max()), last_known)
    held = -1 if last_known is None else n_predictors - 1

    def explain(task: tuple[slice, slice]) -> np.ndarray:
        part, trees = task
        sums = np.zeros((part.stop - part.start, n_predictors))
        _add_trees(
            *forest.splits, forest.value, forest.cover, owner, depth, n_points, points, weights,
            held, float(last_known or 0), trees.start, trees.stop, rows[part], mask[part], sums,
        )  # fmt: skip
        return sums

    # With few rows, the trees are shared out as well, if there are enough nodes to be worth it.
    parts, shares = chunks(len(rows), ROWS_PER_TASK), min(MIN_TASKS, 1 + len(forest.value) * (8 + len(rows)) // 100_000)
    groups = chunks(forest.n_trees, -(-forest.n_trees * len(parts) // shares))
    tasks = [(part, trees) for part in parts for trees in groups]
    values = np.zeros((len(rows), n_predictors))
    for (part, _), sums in zip(tasks, map_threads(explain, tasks, on_progress, threads), strict=True):
        values[part] += sums
    base_values = forest.average(np.broadcast_to(forest.roots[:-1], mask.shape), mask)
    return values / mask.sum(axis=1, keepdims=True), base_values


def measure_paths(forest: Forest, owners: np.ndarray) -> np.ndarray:
    """The greatest depth, then for each tree the most distinct predictors on one path."""
    depth, widths = _measure_paths(forest.roots, forest.left, forest.right, forest.column, np.array(owners, np.int64))
    return np.append(depth, widths)


@cache
def _quadrature(most: int, last_known: bool | None) -> tuple[np.ndarray, np.ndarray]:
    """Row n holds the n-point rule on [0, 1], under the weight 1, 2t or 2(1 − t)."""
    points, weights = np.zeros((2, most + 1, most))
    for n in range(1, most + 1):
        x, w = np.polynomial.legendre.leggauss(n) if last_known is None else _sloped_rule(n, last_known)
        points[n, :n], weights[n, :n] = (x + 1) / 2, w / 2
    return points, weights


def _sloped_rule(n: int, rising: bool) -> tuple[np.ndarray, np.ndarray]:
    from scipy.special import roots_jacobi

    return roots_jacobi(n, int(not rising), int(rising))


@njit(nogil=True, cache=True)
def _measure_paths(
    roots: np.ndarray, left: np.ndarray, right: np.ndarray, column: np.ndarray, owner: np.ndarray
) -> tuple[int, np.ndarray]:
    widths = np.empty(len(roots) - 1, np.int64)
    uses = np.zeros(len(owner), np.int64)
    stack = np.empty(len(left) + 2, np.int64)
    deepest = 0
    for tree in range(len(widths)):
        root = roots[tree]
        stack[0], waiting, depth, width, widths[tree] = root, 1, 0, 0, 0
        while waiting:
            waiting -= 1
            node = stack[waiting]
            if node < 0:  # a marker: leaving a split on this predictor
                uses[~node] -= 1
                width -= uses[~node] == 0
                depth -= 1
            elif left[node] != LEAF:
                predictor = owner[column[node]]
                width += uses[predictor] == 0
                uses[predictor] += 1
                depth += 1
                deepest, widths[tree] = max(deepest, depth), max(widths[tree], width)
                stack[waiting], stack[waiting + 1] = ~predictor, root + left[node]
                stack[waiting + 2] = root + right[node]
                waiting += 3
    return deepest, widths


@njit(nogil=True, cache=True, error_model="numpy", fastmath={"contract"})
def _add_trees(
    roots: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    column: np.ndarray,
    threshold: np.ndarray,
    missing_left: np.ndarray,
    value: np.ndarray,
    cover: np.ndarray,
    owner: np.ndarray,
    max_depth: int,
    n_points: np.ndarray,
    points: np.ndarray,
    weights: np.ndarray,
    held: int,
    held_at: float,
    first_tree: int,
    last_tree: int,
    X: np.ndarray,
    usable: np.ndarray,
    sums: np.ndarray,
) -> None:
    n_predictors, levels, most = sums.shape[1], max_depth + 2, points.shape[1]
    members = np.empty(len(X), np.uint32)
    block = np.empty((X.shape[1], BLOCK), np.float32)
    gained = np.zeros((n_predictors, BLOCK))
    passed = np.ones((n_predictors, BLOCK))
    share = np.ones(n_predictors)
    reach = np.ones((levels, most, BLOCK))
    expected = np.empty((2 * levels, most, BLOCK))  # a left and a right slot per level
    delta, passed_before, passed_left = (
        np.empty((levels, BLOCK)),
        np.empty((levels, BLOCK)),
        np.empty((levels, BLOCK)),
    )
    slopes, scales = np.empty((levels, most)), np.empty((levels, most))
    columns, is_listed = np.empty(X.shape[1], np.int64), np.zeros(X.shape[1], np.bool_)
    share_before = np.empty(levels)
    path, visits = np.empty(levels, np.int64), np.zeros(levels, np.int64)

    for tree in range(first_tree, last_tree):
        root, n = roots[tree], n_points[tree]
        if left[root] == LEAF:
            continue
        n_members = 0
        for row in range(len(X)):
            if usable[row, tree]:
                members[n_members] = row
                n_members += 1
        n_columns = _list_columns(column[root : roots[tree + 1]], columns, is_listed)
        for start in range(0, n_members, BLOCK):
            size = min(BLOCK, n_members - start)
            for tested in columns[:n_columns]:
                for b in range(size):
                    block[tested, b] = X[members[start + b], tested]

            level, path[0], visits[0] = 0, root, 0
            while level >= 0:
                node, visit = path[level], visits[level]
                visits[level] += 1
                j = owner[column[node]]
                r = cover[root + left[node]] / cover[node]
                if visit == 0:
                    tested, cut, missing = column[node], threshold[node], missing_left[node]
                    z = share_before[level] = share[j]
                    for b in range(size):
                        before = passed[j, b]
                        to_left = before if goes_left(block[tested, b], cut, missing) else 0.0
                        passed_before[level, b], passed_left[level, b] = before, to_left
                        delta[level, b] = to_left - before * r
                    for q in range(n):
                        t = held_at if j == held else points[n, q]
                        inverse = 1 / (z + t * (1 - z)) if t else 0.0
                        slopes[level, q], scales[level, q] = t * inverse, weights[n, q] * z * inverse**2

                if visit < 2:
                    child = root + (right[node] if visit else left[node])
                    if left[child] == LEAF:
                        continue
                    fraction, sign = (1 - r, -1.0) if visit else (r, 1.0)
                    share[j] = share_before[level] * fraction
                    for b in range(size):
                        passed[j, b] = visit * passed_before[level, b] + sign * passed_left[level, b]
                    for q in range(n):
                        slope = sign * slopes[level, q]
                        for b in range(size):
                            reach[level + 1, q, b] = reach[level, q, b] * (fraction + slope * delta[level, b])
                    level += 1
                    path[level], visits[level] = child, 0
                    continue

                share[j] = share_before[level]
                slot = 2 * level + (visits[level - 1] - 1 if level else 0)
                left_leaf, left_value = left[root + left[node]] == LEAF, value[root + left[node]]
                right_leaf, right_value = left[root + right[node]] == LEAF, value[root + right[node]]
                for q in range(n):
                    slope, scale = slopes[level, q], scales[level, q]
                    for b in range(size):
                        on_right = right_value if right_leaf else expected[2 * level + 3, q, b]
                        step = (left_value if left_leaf else expected[2 * level + 2, q, b]) - on_right
                        moved = step * delta[level, b]
                        gained[j, b] += scale * reach[level, q, b] * moved
                        expected[slot, q, b] = on_right + r * step + slope * moved
                for b in range(size):
                    passed[j, b] = passed_before[level, b]
                level -= 1

            for tested in columns[:n_columns]:
                j = owner[tested]
                for b in range(size):
                    sums[members[start + b], j] += gained[j, b]
                    gained[j, b] = 0.0


@njit(inline="always")
def _list_columns(tested: np.ndarray, columns: np.ndarray, is_listed: np.ndarray) -> int:
    """Lists those that a tree's nodes test, and gives their count. A large tree is taken to test them all."""
    if len(tested) > 16 * len(columns):
        for j in range(len(columns)):
            columns[j] = j
        return len(columns)
    count = 0
    for j in tested:
        if j >= 0 and not is_listed[j]:
            columns[count], is_listed[j] = j, True
            count += 1
    for j in columns[:count]:
        is_listed[j] = False
    return count
