"""Where to cut a node. Its rows are added up by rank, and eight orderings are then searched at once."""

from typing import NamedTuple

import numpy as np

from geoxai_app.methods.trees.forest import goes_left
from geoxai_app.methods.trees.lanes import LANES, add_pair, load, repeated, store, unzip, where_greater
from geoxai_app.methods.trees.primitives import ONE, Index, choose, step
from geoxai_app.methods.trees.table import Node, Table


class Cut(NamedTuple):
    gain: float  # negative if there is no cut
    ordering: Index
    last_left: float  # a rank; for a random or a kept cut, a value


@step
def _gain(left_sum: float, left_weight: float, total: float) -> float:
    return left_sum * left_sum / (left_weight * (total - left_weight))


@step
def _deviation(table: Table, at: Index, node: Node) -> float:
    """Of a row from its node's mean, times its weight."""
    return table.members[at].weight * (table.members[at].y - node.mean)


@step
def best_cuts(table: Table, node: Node, n_lanes: int) -> None:
    """Fills `table.best`, by squared error, which for two classes is Gini impurity. An unused lane has no cut."""
    by_rank, tried = table.by_rank, table.tried
    orderings = tried[0], tried[1], tried[2], tried[3], tried[4], tried[5], tried[6], tried[7]  # held in registers
    for at in range(node.start, node.stop):
        slot, weight, deviation = table.members[at].slot, table.members[at].weight, _deviation(table, at, node)
        for lane in range(LANES):  # of known length, so that it is unrolled
            if lane < n_lanes:
                add_pair(by_rank, LANES * table.ranks[slot, orderings[lane]] + lane, deviation, weight)
    left_sum = left_weight = last_left = position = repeated(0.0, by_rank)
    best = repeated(-1.0, by_rank)
    for rank in range(np.int64(node.span)):
        deviations, weights = unzip(load(by_rank, 2 * rank), load(by_rank, 2 * rank + 1))
        store(by_rank, 2 * rank, 0.0)
        store(by_rank, 2 * rank + 1, 0.0)
        left_sum, left_weight = left_sum + deviations, left_weight + weights
        both = left_weight * (node.total - left_weight)
        gain = where_greater(both, 0.0, left_sum * left_sum / both, -1.0)
        last_left, best = where_greater(gain, best, position, last_left), where_greater(gain, best, gain, best)
        position += 1.0
    store(table.best, 0, best)
    store(table.best, 1, last_left)


@step
def best_class_cuts(table: Table, node: Node, n_lanes: int) -> None:
    """By Gini impurity, which is squared error summed over the classes. The rows of a class are together.

    For each rank, `by_rank` holds lanes of one class's weight, and then lanes of all classes'.
    """
    by_rank, squares, members, span = table.by_rank, table.squares, table.members, np.int64(node.span)
    for at in range(node.start, node.stop):
        _add_weight(table, at, n_lanes, LANES)
    of_class = 0.0
    for at in range(node.start, node.stop):
        _add_weight(table, at, n_lanes, 0)
        of_class += members[at].weight
        if at + ONE == node.stop or members[at].y != members[at + ONE].y:
            # The class's excess on the left, times the total: a whole number, so that ties are exact.
            excess = repeated(0.0, by_rank)
            for rank in range(span):
                excess += node.total * load(by_rank, 2 * rank) - of_class * load(by_rank, 2 * rank + 1)
                store(by_rank, 2 * rank, 0.0)
                store(squares, rank, load(squares, rank) + excess * excess)
            of_class = 0.0
    left_weight = last_left = repeated(0.0, by_rank)
    best = repeated(-1.0, by_rank)
    for rank in range(span):
        left_weight += load(by_rank, 2 * rank + 1)
        both = left_weight * (node.total - left_weight)
        gain = where_greater(both, 0.0, load(squares, rank) / both, -1.0)
        last_left, best = where_greater(gain, best, rank, last_left), where_greater(gain, best, gain, best)
        store(by_rank, 2 * rank + 1, 0.0)
        store(squares, rank, 0.0)
    store(table.best, 0, best)
    store(table.best, 1, last_left)


@step
def _add_weight(table: Table, at: Index, n_lanes: int, offset: int) -> None:
    slot, weight = table.members[at].slot, table.members[at].weight
    for lane in range(LANES):
        if lane < n_lanes:
            table.by_rank[np.uint64(2 * LANES * table.ranks[slot, table.tried[lane]] + offset + lane)] += weight


@step
def random_cut(table: Table, j: Index, node: Node, fraction: float) -> Cut:
    """The cut at this fraction of the column's range in the node (Geurts et al. 2006). Gaps take the better side."""
    lowest, highest = np.inf, -np.inf
    for at in range(node.start, node.stop):
        x = np.float64(table.x[j, table.members[at].row])
        lowest, highest = x if x < lowest else lowest, x if x > highest else highest
    threshold = lowest + fraction * (highest - lowest)
    if not threshold < highest:  # one known value, which is parted from the gaps
        threshold = lowest if lowest < highest else np.inf
    left_weight, left_sum, missing_weight, missing_sum = 0.0, 0.0, 0.0, 0.0
    for at in range(node.start, node.stop):
        x, weight, deviation = table.x[j, table.members[at].row], table.members[at].weight, _deviation(table, at, node)
        left_weight, left_sum = left_weight + (x <= threshold) * weight, left_sum + (x <= threshold) * deviation
        if x != x:
            missing_weight, missing_sum = missing_weight + weight, missing_sum + deviation
    gain = _gain(left_sum, left_weight, node.total) if 0 < left_weight < node.total else -1.0
    if missing_weight and left_weight + missing_weight < node.total:
        with_gaps = _gain(left_sum + missing_sum, left_weight + missing_weight, node.total)
        if with_gaps > gain:
            return Cut(with_gaps, table.gaps_first[j], threshold)
    return Cut(gain, j, threshold)


@step
def best_possible(table: Table, node: Node) -> float:
    """For a small node: no split gains more than the best cut through the target itself."""
    most = 0.0
    for at in range(node.start, node.stop):
        lower, lower_sum = 0.0, 0.0
        for other in range(node.start, node.stop):
            is_lower = table.members[other].y < table.members[at].y
            lower += is_lower * table.members[other].weight
            lower_sum += is_lower * _deviation(table, other, node)
        most = max(most, _gain(lower_sum, lower, node.total) if lower else 0.0)
    return most * (1 - 1e-13)


@step
def divide(table: Table, node: Node, cut: Cut, by_value: bool) -> tuple[float, bool, Node, Node]:
    """The threshold, whether a gap goes left, and the children, which are filled from either end with no branch."""
    j, members, half = table.column_of[cut.ordering], table.members, np.uint64(len(table.members) // 2)
    start = node.start + half if node.start < half else node.start - half
    middle, last, last_left = start, start + node.stop - node.start - ONE, np.int64(0 if by_value else cut.last_left)
    below, above, has_gaps = -np.inf, np.inf, False
    left_weight, left_sum, whole = 0.0, 0.0, 0.0
    for at in range(node.start, node.stop):
        x, weight, deviation = np.float64(table.x[j, members[at].row]), members[at].weight, _deviation(table, at, node)
        if by_value:
            is_left = goes_left(x, cut.last_left, cut.ordering != j)
        else:
            is_left = table.ranks[members[at].slot, cut.ordering] <= last_left
        members[choose(is_left, middle, last)] = members[at]
        middle, last = middle + np.uint64(is_left), last - np.uint64(not is_left)
        left_weight, left_sum = left_weight + is_left * weight, left_sum + is_left * deviation
        low, high = choose(is_left, x, -np.inf), choose(is_left, np.inf, x)
        below, above = low if low > below else below, high if high < above else above
        whole, has_gaps = whole + deviation, has_gaps | (x != x)
    right_weight, stop = node.total - left_weight, start + node.stop - node.start
    left = Node(start, middle, node.mean + left_sum / left_weight, left_weight, node.span, node.free)
    right = Node(middle, stop, node.mean + (whole - left_sum) / right_weight, right_weight, node.span, node.free)
    # With none missing here, a missing value later follows the majority.
    missing_left = cut.ordering != j if has_gaps else left_weight > right_weight
    return cut.last_left if by_value else (below + above) / 2, missing_left, left, right
