"""The kernel behind `forest_shap`, whose docstring has the mathematics.

Each tree is walked once for a block of rows, whose lanes take one point of the quadrature at a time. Where there are
very few rows, a block is one row, and the lanes hold a group of points instead.
"""

from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numba import njit

from geoxai_app.methods.trees.forest import LEAF
from geoxai_app.methods.trees.lanes import (
    LANES,
    aligned_zeros,
    as_lanes,
    load,
    repeated,
    store,
    where_at_most,
    where_greater,
)
from geoxai_app.methods.trees.primitives import ONE, ZERO, Index, choose, step

BLOCK = 32  # rows
LEFT, RIGHT, NEITHER = 0, 1, 2


class Trees(NamedTuple):
    """A Forest's arrays."""

    roots: np.ndarray
    left: np.ndarray
    right: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    value: np.ndarray  # nodes × outputs; several are classes' probabilities
    cover: np.ndarray
    owner: np.ndarray


class Rules(NamedTuple):
    n_groups: np.ndarray  # of each tree
    points: np.ndarray  # the number of groups × groups, as lanes
    weights: np.ndarray
    held: int  # the predictor that is held at one point, or -1
    held_at: float


class Room(NamedTuple):
    """Where the kernel works."""

    # Lanes of a block:
    x: np.ndarray  # columns
    passed: np.ndarray  # predictors: 1 while the row has passed all of the predictor's splits
    gained: np.ndarray  # predictors × outputs
    passed_before: np.ndarray  # levels
    passed_left: np.ndarray
    reach: np.ndarray  # levels × groups
    expected: np.ndarray  # levels × sides × outputs × groups, after one level's room for leaves
    # Lanes of points, levels × groups:
    slopes: np.ndarray
    scales: np.ndarray
    # Plain numbers:
    x_by_lane: np.ndarray
    gained_by_lane: np.ndarray
    share: np.ndarray  # of each predictor: z
    share_before: np.ndarray  # at each level
    left_share: np.ndarray  # r
    path: np.ndarray  # nodes
    side: np.ndarray  # taken from each
    outputs: np.ndarray
    members: np.ndarray  # the rows that may use the trees in hand
    columns: np.ndarray  # that those trees test
    is_listed: np.ndarray
    rows_per_block: int

    @classmethod
    def empty(cls, X: np.ndarray, n_predictors: int, n_outputs: int, levels: int, points: np.ndarray) -> "Room":
        (n_rows, n_columns), by_level, is_one_row = X.shape, levels * points.shape[1], points.itemsize > 8
        counts = n_columns, n_predictors, n_predictors * n_outputs, levels, levels, by_level
        ends, width = list(accumulate([0, *counts, 4 * by_level * n_outputs])), LANES if is_one_row else BLOCK
        numbers = aligned_zeros(ends[-1] * width).reshape(-1, width)
        x, passed, gained, *others = (numbers[start:stop] for start, stop in pairwise(ends))
        passed[:] = 1
        return cls._make([
            *(as_lanes(array, width) for array in (x, passed, gained, *others)), *np.empty((2, by_level), points.dtype),
            x, gained, np.ones(n_predictors), *np.empty((2, levels)), *np.empty((2, levels), np.uint32),
            *(np.empty(count + 1, np.uint32) for count in (n_outputs, n_rows, n_columns)),
            np.zeros(n_columns, np.bool_), 1 if is_one_row else BLOCK,
        ])  # fmt: skip


@njit(nogil=True, cache=True, error_model="numpy", _nrt=False)
def add_trees(
    trees: Trees, rules: Rules, first: int, last: int, X: np.ndarray, usable: np.ndarray, room: Room, sums: np.ndarray
) -> None:
    """Adds to rows × predictors × outputs. If `usable` has no columns, all rows use all trees."""
    together = 1 if usable.shape[1] else last - first
    for start in range(first, last, together):
        n_members = 0
        for row in range(len(X)):
            room.members[n_members] = row
            n_members += usable[row, start] if usable.shape[1] else True
        if not n_members:
            continue
        tested = trees.column[trees.roots[start] : trees.roots[start + together]]
        columns = room.columns[: _list_columns(tested, room)]
        for at in range(0, n_members, room.rows_per_block):
            rows = room.members[at : min(at + room.rows_per_block, n_members)]
            _take_rows(X, rows, columns, room)
            for tree in range(start, start + together):
                root = np.uint64(trees.roots[tree])
                if trees.left[root] != LEAF:
                    _walk(trees, rules, root, rules.n_groups[tree], sums.shape[2], room)
            _hand_over(trees.owner, rows, columns, room, sums)


@step
def _list_columns(tested: np.ndarray, room: Room) -> int:
    """Lists those that some nodes test, and gives their count. Many nodes are taken to test them all."""
    count = 0
    if len(tested) > 16 * len(room.is_listed):
        for j in range(len(room.is_listed)):
            room.columns[j] = j
        return len(room.is_listed)
    for column in tested:
        j = room.columns[count] = max(column, 0)
        count += not room.is_listed[j]
        room.is_listed[j] = True
    for j in room.columns[:count]:
        room.is_listed[j] = False
    return count


@step
def _take_rows(X: np.ndarray, rows: np.ndarray, columns: np.ndarray, room: Room) -> None:
    for j in columns:
        store(room.x, j, X[rows[0], j])
        for k in range(1, len(rows)):
            room.x_by_lane[j, k] = X[rows[k], j]


@step
def _hand_over(owner: np.ndarray, rows: np.ndarray, columns: np.ndarray, room: Room, sums: np.ndarray) -> None:
    for j in columns:
        for output in range(sums.shape[2]):
            at = np.uint64(owner[j] * sums.shape[2] + output)
            for k in range(len(rows)):
                sums[rows[k], owner[j], output] += room.gained_by_lane[at, k]
            for point in range(1, LANES if room.rows_per_block == 1 else 0):
                sums[rows[0], owner[j], output] += room.gained_by_lane[at, point]
            store(room.gained, at, 0.0)


@njit(inline="always")  # as a step, it would all be compiled once more
def _walk(trees: Trees, rules: Rules, root: Index, groups: int, outputs: int, room: Room) -> None:
    """Depth first, over the nodes that split."""
    for q in range(groups):
        store(room.reach, q, 1.0)
    level, node = ZERO, root
    while True:
        _enter(trees, rules, root, node, level, groups, room)
        left, right = _children(trees, root, node)
        side = choose(trees.left[left] != LEAF, LEFT, choose(trees.left[right] != LEAF, RIGHT, NEITHER))
        while side == NEITHER:
            _leave(trees, root, node, level, groups, outputs, room)
            if not level:
                return
            level -= ONE
            node = np.uint64(room.path[level])
            left, right = _children(trees, root, node)
            side = choose((room.side[level] == LEFT) & (trees.left[right] != LEAF), RIGHT, NEITHER)
        _descend(trees.owner[np.uint64(trees.column[node])], side, level, groups, room)
        level, node = level + ONE, choose(side == LEFT, left, right)


@step
def _children(trees: Trees, root: Index, node: Index) -> tuple[Index, Index]:
    return root + np.uint64(trees.left[node]), root + np.uint64(trees.right[node])


@step
def _enter(trees: Trees, rules: Rules, root: Index, node: Index, level: Index, groups: int, room: Room) -> None:
    column, threshold = np.uint64(trees.column[node]), trees.threshold[node]
    j, here, rule = trees.owner[column], np.int64(level) * groups, groups * rules.points.shape[1]
    z = room.share_before[level] = room.share[j]
    room.path[level], room.left_share[level] = node, trees.cover[_children(trees, root, node)[0]] / trees.cover[node]
    x, before = load(room.x, column), load(room.passed, j)
    if_not_below = where_greater(x, threshold, 0.0, before * np.float64(trees.missing_left[node]))
    store(room.passed_before, level, before)
    store(room.passed_left, level, where_at_most(x, threshold, before, if_not_below))
    for q in range(groups):
        t = repeated(rules.held_at, rules.points) if j == rules.held else load(rules.points, rule + q)
        inverse = where_greater(t, 0.0, 1.0 / (z + t * (1 - z)), 0.0)
        store(room.slopes, here + q, t * inverse)
        store(room.scales, here + q, load(rules.weights, rule + q) * z * inverse * inverse)


@step
def _descend(j: Index, side: int, level: Index, groups: int, room: Room) -> None:
    r, sign, here = room.left_share[level], 1.0 - 2 * side, np.int64(level) * groups
    before, to_left = load(room.passed_before, level), load(room.passed_left, level)
    fraction, delta = side + sign * r, sign * (to_left - before * r)
    room.side[level], room.share[j] = side, room.share_before[level] * fraction
    store(room.passed, j, side * before + sign * to_left)
    for at in range(here, here + groups):
        store(room.reach, at + groups, load(room.reach, at) * (fraction + load(room.slopes, at) * delta))


@step
def _leave(trees: Trees, root: Index, node: Index, level: Index, groups: int, outputs: int, room: Room) -> None:
    """Credits the node's predictor, and gives its parent the subtree's expected value."""
    j, r, here = trees.owner[np.uint64(trees.column[node])], room.left_share[level], np.int64(level) * groups
    slot, own_side = 2 * np.int64(level) + 2, room.side[level - ONE] if level else LEFT
    left, right = _children(trees, root, node)
    delta = load(room.passed_left, level) - load(room.passed_before, level) * r
    room.share[j] = room.share_before[level]
    store(room.passed, j, load(room.passed_before, level))
    # A branch that holds none of a class is a leaf to it.
    n_present = np.int64(outputs == 1)
    for output in range(outputs if outputs > 1 else 0):
        room.outputs[n_present] = output
        n_present += trees.value[node, output] != 0
    for k in range(n_present):
        output, total = room.outputs[k] if outputs > 1 else 0, repeated(0.0, room.gained)
        from_left, left_stride = _expected_at(trees, left, output, slot + 2, groups, outputs, room)
        from_right, right_stride = _expected_at(trees, right, output, slot + 3, groups, outputs, room)
        to_parent = ((slot + own_side) * outputs + output) * groups
        for q in range(groups):
            on_right = load(room.expected, from_right + right_stride * q)
            change = load(room.expected, from_left + left_stride * q) - on_right
            total += load(room.scales, here + q) * load(room.reach, here + q) * change
            store(room.expected, to_parent + q, on_right + (r + load(room.slopes, here + q) * delta) * change)
        store(room.gained, j * outputs + output, load(room.gained, j * outputs + output) + total * delta)


@step
def _expected_at(
    trees: Trees, child: Index, output: int, slot: int, groups: int, outputs: int, room: Room
) -> tuple[int, int]:
    """Where a child's expected values are, and the step between them. A leaf has only one."""
    value = trees.value[child, output]
    is_leaf = (trees.left[child] == LEAF) | ((outputs > 1) & (value == 0))
    store(room.expected, slot % 2, value)
    return choose(is_leaf, slot % 2, (slot * outputs + output) * groups), 1 - is_leaf
