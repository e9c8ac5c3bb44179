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

from geoxai_app.methods.shap.quadrature_kernel import Room, Rules, Trees, add_trees
from geoxai_app.methods.trees.forest import LEAF, Forest, as_float32
from geoxai_app.methods.trees.lanes import LANES, as_lanes
from geoxai_app.methods.trees.primitives import ONE, choose
from geoxai_app.threads import OnProgress, chunks, ignore, map_threads

FEW_ROWS = 2  # up to which the lanes hold points of the quadrature, and not rows
ROWS_PER_TASK = 960
MIN_TASKS = 16
WORK_PER_TASK = 1_000_000  # nodes × rows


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
    """Contributions (rows × predictors) and each row's base value. Each has a last axis of classes if the forest has.

    `owners` gives each column's predictor, so that a category's columns play as one. `usable`
    (rows × trees) restricts each row to some trees. `paths` saves calling `measure_paths` again.
    With `last_known`, only the orders count in which the last predictor comes before the one credited, or if False
    after it; its own column is then meaningless.
    """
    rows = as_float32(X)
    owner = np.array(np.arange(rows.shape[1]) if owners is None else owners, np.uint32)
    mask = np.empty((len(rows), 0), np.bool_) if usable is None else np.array(usable, order="C")
    trees = Trees._make([*forest.splits, forest.value.reshape(len(forest.value), -1), forest.cover, owner])
    shape = int(owner.max()) + 1, max(trees.value.shape[1] - 1, 1)  # probabilities sum to 1, which gives the last
    measured = measure_paths(forest, owner) if paths is None else paths
    # A click has `usable`, and would gain less than it once had to wait for a second kernel to compile.
    per_group = LANES if len(rows) <= FEW_ROWS and usable is None else 1
    n_groups = -(-np.maximum(measured[1:], 1) // (2 * per_group))
    held = -1 if last_known is None else shape[0] - 1
    points, weights = _quadrature(int(n_groups.max()), per_group, last_known)
    rules = Rules(n_groups, points, weights, held, float(last_known or 0))

    def explain(task: tuple[slice, slice]) -> np.ndarray:
        part, some = task
        sums, room = np.zeros((len(rows[part]), *shape)), Room.empty(rows[part], *shape, int(measured[0]) + 1, points)
        add_trees(trees, rules, some.start, some.stop, rows[part], mask[part], room, sums)
        return sums

    # With few rows, the trees are shared out as well, if there are enough nodes to be worth it.
    parts = chunks(len(rows), ROWS_PER_TASK)
    shares = min(MIN_TASKS, 1 + len(forest.value) * (8 + len(rows)) // WORK_PER_TASK)
    tasks = [
        (part, some) for part in parts for some in chunks(forest.n_trees, -(-forest.n_trees * len(parts) // shares))
    ]
    values = np.zeros((len(rows), *shape))
    for (part, _), sums in zip(tasks, map_threads(explain, tasks, on_progress, threads), strict=True):
        values[part] += sums
    values /= forest.n_trees if usable is None else mask.sum(axis=1)[:, None, None]
    roots = np.broadcast_to(forest.roots[:-1], (len(rows), forest.n_trees))
    values = np.dstack([values, -values.sum(axis=2)]) if forest.value.ndim > 1 else values[..., 0]
    return values, forest.average(roots, True if usable is None else mask)


def measure_paths(forest: Forest, owners: np.ndarray) -> np.ndarray:
    """The greatest depth, then for each tree a bound on the distinct predictors of one path."""
    measured, owner = np.zeros(forest.n_trees + 1, np.int64), np.array(owners, np.uint32)
    size = np.diff(forest.roots).max() + 1
    above = np.empty(size, np.uint64), np.empty(size, np.int32), np.empty(size, np.int32)
    _measure_paths(*forest.splits[:4], owner, np.zeros(len(owner), np.uint64), *above, measured)
    return measured


@cache
def _quadrature(most: int, per_group: int, last_known: bool | None) -> tuple[np.ndarray, np.ndarray]:
    """Row n holds the rule of n groups of points on [0, 1], under the weight 1, 2t or 2(1 − t)."""
    points, weights = np.zeros((2, most + 1, most, per_group))
    for n in range(1, most + 1):
        count = n * per_group
        x, w = np.polynomial.legendre.leggauss(count) if last_known is None else _sloped_rule(count, last_known)
        points[n, :n], weights[n, :n] = (x.reshape(n, -1) + 1) / 2, w.reshape(n, -1) / 2
    return as_lanes(points, per_group), as_lanes(weights, per_group)


def _sloped_rule(n: int, rising: bool) -> tuple[np.ndarray, np.ndarray]:
    from scipy.special import roots_jacobi

    return roots_jacobi(n, int(not rising), int(rising))


@njit(nogil=True, cache=True)
def _measure_paths(
    roots: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    column: np.ndarray,
    owner: np.ndarray,
    bit_of: np.ndarray,
    bits: np.ndarray,
    depth: np.ndarray,
    width: np.ndarray,
    measured: np.ndarray,
) -> None:
    """Children come after their parent. The first 64 predictors met get a bit each; any other counts at each split."""
    next_bit, deepest = ONE, 0
    for tree in range(len(roots) - 1):
        root, size, widest = np.uint64(roots[tree]), np.uint64(roots[tree + 1] - roots[tree]), 0
        for node in range(size):
            bits[node], depth[node], width[node] = 0, 0, 0
        for node in range(size):
            predictor = owner[np.uint64(max(column[root + node], 0))]
            if next_bit and not bit_of[predictor]:
                bit_of[predictor], next_bit = next_bit, next_bit << ONE
            deepest, widest = max(deepest, depth[node]), max(widest, width[node])
            below = bits[node] | bit_of[predictor], depth[node] + 1, width[node] + (not bits[node] & bit_of[predictor])
            for child in (left[root + node], right[root + node]):
                at = choose(left[root + node] != LEAF, np.uint64(child), size)  # a leaf writes beyond the tree
                bits[at], depth[at], width[at] = below
        measured[0], measured[tree + 1] = deepest, widest
