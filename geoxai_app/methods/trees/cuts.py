"""Where to cut a node's rows by one column. They are `table.rows[j, node.start:node.stop]`, sorted by column j.

Row positions are unsigned, which spares numba its test for negative indices.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

Row = Any  # an unsigned integer
ZERO, ONE = np.uint64(0), np.uint64(1)
SMALL = np.uint64(10)  # rows

# A step of the kernel allocates nothing, so it need not count references to its arrays, which would double its time.
step = njit(error_model="numpy", forceinline=True, _nrt=False, no_cpython_wrapper=True, no_cfunc_wrapper=True)


class Table(NamedTuple):
    """One tree's training rows, and room to rearrange them."""

    x: np.ndarray  # columns × rows
    y: np.ndarray
    weight: np.ndarray  # times drawn
    rows: np.ndarray  # for each column, the drawn rows in its order, with gaps last
    rank: np.ndarray  # columns × rows
    members: np.ndarray  # a small node's rows
    keys: np.ndarray
    spill: np.ndarray
    to_left: np.ndarray
    shuffled: np.ndarray  # the columns, as they are drawn
    tally: np.ndarray  # of three or more classes, each one's weight on either side of a cut

    @classmethod
    def empty(cls, n_columns: int, n_rows: int, n_classes: int) -> "Table":
        return cls(
            x=np.empty((n_columns, n_rows), np.float32),
            y=np.empty(n_rows),
            weight=np.empty(n_rows),
            rows=np.empty((n_columns, n_rows + 1), np.uint32),
            rank=np.empty((n_columns, n_rows), np.int32),
            members=np.empty(SMALL, np.uint32),
            keys=np.empty(SMALL, np.int32),
            spill=np.empty(n_rows + 1, np.uint32),
            to_left=np.empty(n_rows, np.uint8),
            shuffled=np.empty(n_columns, np.uint64),
            tally=np.empty((2, n_classes if n_classes > 2 else 0)),
        )


class Node(NamedTuple):
    start: Row
    stop: Row
    mean: float
    total: float  # weight


class Cut(NamedTuple):
    gain: float  # negative if there is no cut
    divide: Row  # where the known values divide
    known: Row  # where they end
    missing_side: int  # 1 if gaps go left
    left_weight: float
    left_sum: float  # of deviations from the node's mean
    right_sum: float
    threshold: float  # NaN for halfway between the values on either side


@step
def is_constant(table: Table, j: Row, node: Node) -> bool:
    lowest = table.x[j, table.rows[j, node.start]]
    return (lowest != lowest) | (lowest == table.x[j, table.rows[j, node.stop - ONE]])


@step
def _gain(left_sum: float, left_weight: float, total: float) -> float:
    return left_sum * left_sum / (left_weight * (total - left_weight))


@step
def gaps_in(table: Table, j: Row, node: Node) -> tuple[Row, float, float]:
    """Where the gaps start, their weight and their sum."""
    known, missing_weight, missing_sum = node.stop, 0.0, 0.0
    while np.isnan(table.x[j, table.rows[j, known - ONE]]):
        known -= ONE
        row = table.rows[j, known]
        missing_weight += table.weight[row]
        missing_sum += table.weight[row] * (table.y[row] - node.mean)
    return known, missing_weight, missing_sum


@step
def best_cut(table: Table, j: Row, node: Node) -> Cut:
    x, y, weight, rows = table.x, table.y, table.weight, table.rows
    start, stop, mean, total = node
    known, missing_weight, missing_sum = gaps_in(table, j, node)
    gain, divide, side, chosen_weight, chosen_sum, whole = -1.0, known, 0, 0.0, 0.0, 0.0
    for missing_side in range(2 if known < stop else 1):
        left_weight, left_sum = missing_side * missing_weight, missing_side * missing_sum
        row, before = rows[j, start], gain
        for at in range(start + ONE, known):
            left_weight += weight[row]
            left_sum += weight[row] * (y[row] - mean)
            previous = x[j, row]
            row = rows[j, at]
            # Written as selections, as a branch on the data would often be mispredicted.
            here = _gain(left_sum, left_weight, total) if x[j, row] > previous else -1.0
            better = here > gain
            divide, gain = at if better else divide, here if better else gain
            chosen_weight, chosen_sum = left_weight if better else chosen_weight, left_sum if better else chosen_sum
        side = missing_side if gain > before else side
        whole = left_sum + weight[row] * (y[row] - mean) + (1 - missing_side) * missing_sum
    apart = _gain(missing_sum, missing_weight, total) if known < stop else -1.0
    if apart > gain:
        gain, divide, side, chosen_weight, chosen_sum = apart, known, 0, total - missing_weight, whole - missing_sum
    return Cut(gain, divide, known, side, chosen_weight, chosen_sum, whole - chosen_sum, np.nan)


@step
def random_cut(table: Table, j: Row, node: Node, fraction: float) -> Cut:
    """The cut at this fraction of the column's range in the node (Geurts et al. 2006). Gaps take the better side."""
    x, y, weight, rows = table.x, table.y, table.weight, table.rows
    known, missing_weight, missing_sum = gaps_in(table, j, node)
    lowest, highest = np.float64(x[j, rows[j, node.start]]), np.float64(x[j, rows[j, known - ONE]])
    threshold: float = lowest + fraction * (highest - lowest)
    if not threshold < highest:  # one known value, which is parted from the gaps
        threshold = lowest if lowest < highest else np.inf
    divide, left_weight, left_sum = node.start, 0.0, 0.0
    while divide < known and x[j, rows[j, divide]] <= threshold:
        row = rows[j, divide]
        left_weight += weight[row]
        left_sum += weight[row] * (y[row] - node.mean)
        divide += ONE
    gain, side = _gain(left_sum, left_weight, node.total), 0
    if divide < known < node.stop:
        with_gaps = _gain(left_sum + missing_sum, left_weight + missing_weight, node.total)
        if with_gaps > gain:
            gain, side, left_weight, left_sum = with_gaps, 1, left_weight + missing_weight, left_sum + missing_sum
    return Cut(gain, divide, known, side, left_weight, left_sum, -left_sum, threshold)


@step
def best_possible(table: Table, node: Node) -> float:
    """For a small node: no split gains more than the best cut through the target itself."""
    y, members, most = table.y, table.members, 0.0
    for k in range(node.stop - node.start):
        lower, lower_sum = 0.0, 0.0
        for other in range(node.stop - node.start):
            share = table.weight[members[other]] * (y[members[other]] < y[members[k]])
            lower, lower_sum = lower + share, lower_sum + share * (y[members[other]] - node.mean)
        most = max(most, _gain(lower_sum, lower, node.total) if lower else 0.0)
    return most * (1 - 1e-13)


@step
def sort_members(table: Table, j: Row, node: Node) -> None:
    """Puts a small node's rows in column j's order."""
    size, keys = node.stop - node.start, table.keys
    for k in range(size):
        keys[k] = table.rank[j, table.members[k]]
    for k in range(size):
        at = node.start
        for other in range(size):
            at += np.uint64(keys[other] < keys[k])
        table.rows[j, at] = table.members[k]


@step
def partition(table: Table, j: Row, node: Node) -> None:
    """Moves the rows marked `to_left` to the front. Stable, and with no branch on the data."""
    rows, spill = table.rows, table.spill
    kept, spilled = node.start, ZERO
    for at in range(node.start, node.stop):
        row = rows[j, at]
        side = np.uint64(table.to_left[row])
        rows[j, kept] = row
        spill[spilled] = row
        kept += side
        spilled += ONE - side
    for at in range(spilled):
        rows[j, kept + at] = spill[at]
