"""The kernel that grows trees. A node's rows stay sorted by every predictor, and are partitioned in place.

Most nodes are small, and there that costs more than it saves. A small node sorts its rows only by the predictors
that it tries, and stops trying once a split is as good as any can be. The tree is the same either way.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from geoxai_app.methods.trees.class_cuts import best_class_cut
from geoxai_app.methods.trees.cuts import (
    ONE,
    SMALL,
    ZERO,
    Cut,
    Node,
    Row,
    Table,
    best_cut,
    best_possible,
    is_constant,
    partition,
    random_cut,
    sort_members,
    step,
)
from geoxai_app.methods.trees.draws import advance, below
from geoxai_app.methods.trees.forest import LEAF, goes_left


class Rules(NamedTuple):
    tried: int  # columns at each split
    min_node_size: int
    random_cuts: bool


class Nodes(NamedTuple):
    """A Forest's node arrays, and a stack of the leaves that may yet be split."""

    left: np.ndarray
    right: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray
    value: np.ndarray
    cover: np.ndarray
    drawn: np.ndarray  # each class's part of the cover, counted so that no rounding takes a share beyond 0 or 1
    pending: np.ndarray  # each one's number, start, stop, a column whose order is current, and seed

    @classmethod
    def empty(cls, room: int, n_rows: int, n_classes: int) -> "Nodes":
        types = (np.int32, np.int32, np.int32, np.float64, np.bool_, np.float64, np.float64)
        drawn, pending = np.zeros((room, n_classes)), np.empty((n_rows + 1, 5), np.uint64)
        return cls._make([*(np.empty(room, dtype) for dtype in types), drawn, pending])


@njit(nogil=True, cache=True, error_model="numpy", _nrt=False)
def grow_trees(
    values: np.ndarray,
    order: np.ndarray,
    targets: np.ndarray,
    counts: np.ndarray,
    seeds: np.ndarray,
    rules: Rules,
    toward: np.ndarray,
    table: Table,
    roots: np.ndarray,
    nodes: Nodes,
) -> None:
    n_forests, n_columns, n_rows = values.shape
    used = ZERO
    for forest in range(n_forests):
        for k in range(n_rows):
            table.y[k] = targets[forest, k]
            for j in range(n_columns):
                table.x[j, k], table.rank[j, order[forest, j, k]] = values[forest, j, k], k
        for tree in range(counts.shape[1]):
            bag = _take_bag(table, order[forest], counts[forest, tree])
            used = _grow_tree(table, nodes, rules, bag, used, seeds[forest, tree], toward, forest)
            roots[forest * counts.shape[1] + tree + 1] = used


@step
def _take_bag(table: Table, order: np.ndarray, counts: np.ndarray) -> Node:
    """Lists the drawn rows in each column's order, and gives the root."""
    y, weight = table.y, table.weight
    drawn, total, offset = ZERO, 0.0, 0.0
    for k in range(len(counts)):
        weight[k] = counts[k]
        total += weight[k]
        offset += weight[k] * (y[k] - y[0])
    for j in range(len(order)):
        drawn = ZERO
        for k in range(len(counts)):
            table.rows[j, drawn] = order[j, k]
            drawn += np.uint64(weight[order[j, k]] > 0)
    return Node(ZERO, drawn, y[0] + offset / total, total)


@step
def _grow_tree(
    table: Table, nodes: Nodes, rules: Rules, bag: Node, root: Row, seed: Row, toward: np.ndarray, forest: int
) -> Row:
    """Writes a tree's nodes from `root` on, and gives the number after its last."""
    pending, used = nodes.pending, root + ONE
    waiting = np.int64(_add_leaf(table, nodes, rules, np.int64(0), root, bag, ZERO, seed))
    while waiting:
        waiting -= 1
        number, current = pending[waiting, 0], pending[waiting, 3]
        node = Node(pending[waiting, 1], pending[waiting, 2], nodes.value[number], nodes.cover[number])
        if _is_pure(table, current, node):
            nodes.value[number] = table.y[table.rows[current, node.start]]
            continue
        best, cut, state = _choose_cut(table, rules, node, current, pending[waiting, 4])
        if cut.gain < 0:
            continue
        threshold, missing, left, right = _divide(table, best, node, cut)
        nodes.left[number], nodes.right[number] = used - root, used - root + ONE
        nodes.column[number], nodes.threshold[number], nodes.missing_left[number] = best, threshold, missing

        # Each node has its own seed, so a branch is the same whether or not its sibling is grown.
        state, left_seed = advance(state)
        state, right_seed = advance(state)
        want_left = len(toward) == 0 or goes_left(toward[forest, best], threshold, missing)
        want_right = len(toward) == 0 or not want_left
        before = waiting
        waiting += want_right & _add_leaf(table, nodes, rules, waiting, used + ONE, right, best, right_seed)
        waiting += want_left & _add_leaf(table, nodes, rules, waiting, used, left, best, left_seed)
        used += ONE + ONE
        # The other columns' order is read only below a further split. A constant column stays constant.
        largest = max(left.stop - left.start if want_left else ZERO, right.stop - right.start if want_right else ZERO)
        if waiting > before and largest > SMALL:
            for other in range(np.uint64(len(table.x))):
                if other != best and not is_constant(table, other, node):
                    partition(table, other, node)
    return used


@step
def _add_leaf(
    table: Table, nodes: Nodes, rules: Rules, slot: int, number: Row, node: Node, current: Row, seed: Row
) -> bool:
    """Writes a leaf, and says whether it is worth trying to split."""
    size, pending = node.stop - node.start, nodes.pending
    nodes.value[number] = table.y[table.rows[current, node.start]] if size == ONE else node.mean
    nodes.cover[number], nodes.threshold[number], nodes.missing_left[number] = node.total, 0.0, False
    nodes.left[number], nodes.right[number], nodes.column[number] = LEAF, LEAF, LEAF
    if nodes.drawn.size:
        for at in range(node.start, node.stop):
            row = table.rows[current, at]
            nodes.drawn[number, np.uint64(table.y[row])] += table.weight[row]
    pending[slot, 0], pending[slot, 1], pending[slot, 2] = number, node.start, node.stop
    pending[slot, 3], pending[slot, 4] = current, seed
    return (node.total > rules.min_node_size) & (size > ONE)


@step
def _is_pure(table: Table, j: Row, node: Node) -> bool:
    alike = node.start + ONE
    while alike < node.stop and table.y[table.rows[j, alike]] == table.y[table.rows[j, node.start]]:
        alike += ONE
    return alike == node.stop


@step
def _choose_cut(table: Table, rules: Rules, node: Node, current: Row, state: Row) -> tuple[Row, Cut, Row]:
    """The best of some columns drawn at random, its cut, and the state of the draws."""
    best, chosen = current, Cut(-1.0, node.start, node.start, 0, 0.0, 0.0, 0.0, np.nan)
    shuffled, is_small, enough = table.shuffled, node.stop - node.start <= SMALL, np.inf
    if is_small:
        for at in range(node.start, node.stop):
            table.members[at - node.start] = table.rows[current, at]
        enough = best_possible(table, node) if rules.tried > 3 and not table.tally.size else enough
    for j in range(len(shuffled)):
        shuffled[j] = j
    for attempt in range(len(shuffled)):
        if attempt >= rules.tried and chosen.gain >= 0:
            break
        state, bits = advance(state)
        if chosen.gain >= enough:
            continue  # the draws go on, as they seed the children
        pick = np.uint64(attempt + below(bits, len(shuffled) - attempt))
        candidate = shuffled[pick]
        shuffled[pick] = shuffled[attempt]
        if is_small:
            sort_members(table, candidate, node)
        if is_constant(table, candidate, node):
            continue
        if table.tally.size:
            cut = best_class_cut(table, candidate, node)
        elif rules.random_cuts:  # the column took the draw's high bits
            cut = random_cut(table, candidate, node, np.uint32(bits) * 2.0**-32)
        else:
            cut = best_cut(table, candidate, node)
        # Equal gains differ only by rounding: the column drawn first keeps the split.
        if cut.gain > chosen.gain * (1 + 1e-12):
            best, chosen = candidate, cut
    return best, chosen, state


@step
def _divide(table: Table, j: Row, node: Node, cut: Cut) -> tuple[float, bool, Node, Node]:
    """Marks each row's side. Gives the threshold, whether a gap goes left, and the two children."""
    threshold, middle = cut.threshold, cut.divide
    if np.isnan(threshold):
        above = np.float64(table.x[j, table.rows[j, cut.divide]]) if cut.divide < cut.known else np.inf
        threshold = (np.float64(table.x[j, table.rows[j, cut.divide - ONE]]) + above) / 2
    # With none missing here, a missing value later follows the majority.
    missing = cut.missing_side == 1 if cut.known < node.stop else 2 * cut.left_weight > node.total
    for at in range(node.start, node.stop):
        table.to_left[table.rows[j, at]] = (at < cut.divide) | ((at >= cut.known) & missing)
    if cut.missing_side:
        middle += node.stop - cut.known
        partition(table, j, node)
    right_weight = node.total - cut.left_weight
    left = Node(node.start, middle, node.mean + cut.left_sum / cut.left_weight, cut.left_weight)
    right = Node(middle, node.stop, node.mean + cut.right_sum / right_weight, right_weight)
    return threshold, missing, left, right
