"""The kernel that grows trees.

Searching a node takes time in proportion to the span of its rows' ranks, so they are ranked afresh when that has become
much more than their number. A small node stops trying columns once a split is as good as any can be. The tree is the
same either way. A tree can also start from the splits of an earlier one, and search only where those end.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

from geoxai_app.methods.trees.cuts import Cut, best_class_cuts, best_cuts, best_possible, divide, random_cut
from geoxai_app.methods.trees.draws import advance, below, skip
from geoxai_app.methods.trees.forest import LEAF, Forest, goes_left
from geoxai_app.methods.trees.lanes import LANES
from geoxai_app.methods.trees.primitives import ONE, ZERO, Index, choose, step
from geoxai_app.methods.trees.table import Node, Table, is_pure, rank_afresh

TINY, SMALL = 3, 8  # rows
UNGUIDED = np.uint64(2**63)  # or more, in place of an earlier node's number
ROUNDING = 1e-12  # gains that differ by less than this share are equal, and the column drawn first keeps the split


class Rules(NamedTuple):
    tried: int  # columns at each split
    min_node_size: int
    random_cuts: bool


class Earlier(NamedTuple):
    """As a Forest's arrays: the splits to keep, down to where the column is LEAF. Without roots, there are none."""

    roots: np.ndarray
    left: np.ndarray
    column: np.ndarray
    threshold: np.ndarray
    missing_left: np.ndarray

    @classmethod
    def of(cls, forest: Forest | None, trees: slice = slice(None)) -> "Earlier":
        if forest is None:
            return cls._make(np.empty(0, dtype) for dtype in (np.int64, np.int32, np.int32, np.float64, np.bool_))
        return cls(forest.roots[trees], forest.left, forest.column, forest.threshold, forest.missing_left)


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
    pending: np.ndarray  # each one's number, start, stop, span, first free slot, seed and earlier node

    @classmethod
    def empty(cls, room: int, n_rows: int, n_classes: int) -> "Nodes":
        types = (np.int32, np.int32, np.int32, np.float64, np.bool_, np.float64, np.float64)
        drawn, pending = np.zeros((room, n_classes)), np.empty((n_rows + 1, 7), np.uint64)
        return cls._make([*(np.empty(room, dtype) for dtype in types), drawn, pending])


@njit(nogil=True, cache=True, error_model="numpy", _nrt=False)
def grow_trees(
    values: np.ndarray,
    ranks: np.ndarray,
    targets: np.ndarray,
    order: np.ndarray,
    counts: np.ndarray,
    seeds: np.ndarray,
    rules: Rules,
    toward: np.ndarray,
    earlier: Earlier,
    table: Table,
    roots: np.ndarray,
    nodes: Nodes,
) -> None:
    """`order` is that in which a node keeps each forest's rows."""
    n_forests, n_columns, n_rows = values.shape
    used = ZERO
    for forest in range(n_forests):
        highest = ZERO
        for k in range(n_rows):
            for j in range(ranks.shape[2]):
                table.ranks[k, j], highest = ranks[forest, k, j], max(highest, ranks[forest, k, j])
        for j in range(n_columns):
            for k in range(n_rows):
                table.x[j, k] = values[forest, j, k]
        for tree in range(counts.shape[1]):
            bag = _take_bag(table, targets[forest], order[forest], counts[forest, tree], highest + ONE)
            guide = np.uint64(earlier.roots[tree]) if len(earlier.roots) else UNGUIDED
            used = _grow_tree(table, nodes, rules, bag, used, seeds[forest, tree], toward, forest, earlier, guide)
            roots[forest * counts.shape[1] + tree + 1] = used


@step
def _take_bag(table: Table, y: np.ndarray, order: np.ndarray, counts: np.ndarray, span: Index) -> Node:
    """Lists the drawn rows, and gives the root."""
    drawn, total, offset = ZERO, 0.0, 0.0
    for row in order:
        member = table.members[drawn]
        member.row, member.slot, member.weight, member.y = row, row, counts[row], y[row]
        drawn += np.uint64(counts[row] > 0)
        total += counts[row]
        offset += counts[row] * (y[row] - y[0])
    return Node(ZERO, drawn, y[0] + offset / total, total, span, np.uint64(len(y)))


@njit(inline="always")  # as a step, it would all be compiled once more
def _grow_tree(
    table: Table,
    nodes: Nodes,
    rules: Rules,
    bag: Node,
    root: Index,
    seed: Index,
    toward: np.ndarray,
    forest: int,
    earlier: Earlier,
    earlier_root: Index,
) -> Index:
    """Writes a tree's nodes from `root` on, and gives the number after its last."""
    pending, used = nodes.pending, root + ONE
    waiting = np.int64(_add_leaf(table, nodes, rules, np.int64(0), root, bag, seed, earlier_root))
    while waiting:
        waiting -= 1
        number, start, stop = pending[waiting, 0], pending[waiting, 1], pending[waiting, 2]
        node = Node(start, stop, nodes.value[number], nodes.cover[number], pending[waiting, 3], pending[waiting, 4])
        if is_pure(table, node):
            nodes.value[number] = table.members[start].y
            continue
        guide, state, left_guide = pending[waiting, 6], pending[waiting, 5], UNGUIDED
        is_kept = guide < UNGUIDED and earlier.column[guide] != LEAF
        if is_kept:
            cut, left_guide = _kept_cut(table, earlier, guide), earlier_root + np.uint64(earlier.left[guide])
        else:
            if _is_worth_ranking(table, rules, node):
                node = rank_afresh(table, node)
            cut, state = _choose_cut(table, rules, node, state)
        if cut.gain < 0:
            continue
        column = table.column_of[cut.ordering]
        threshold, missing, left, right = divide(table, node, cut, rules.random_cuts or is_kept)
        nodes.left[number], nodes.right[number] = used - root, used - root + ONE
        nodes.column[number], nodes.threshold[number], nodes.missing_left[number] = column, threshold, missing

        # Each node has its own seed, so a branch is the same whether or not its sibling is grown.
        state, left_seed = advance(state)
        state, right_seed = advance(state)
        want_left = len(toward) == 0 or goes_left(toward[forest, column], threshold, missing)
        want_right = len(toward) == 0 or not want_left
        waiting += want_right & _add_leaf(table, nodes, rules, waiting, used + ONE, right, right_seed, left_guide + ONE)
        waiting += want_left & _add_leaf(table, nodes, rules, waiting, used, left, left_seed, left_guide)
        used += ONE + ONE
    return used


@step
def _add_leaf(
    table: Table, nodes: Nodes, rules: Rules, slot: int, number: Index, node: Node, seed: Index, guide: Index
) -> bool:
    """Writes a leaf, and says whether it is worth trying to split."""
    size, pending = node.stop - node.start, nodes.pending
    nodes.value[number] = choose(size == ONE, table.members[node.start].y, node.mean)
    nodes.cover[number], nodes.threshold[number], nodes.missing_left[number] = node.total, 0.0, False
    nodes.left[number], nodes.right[number], nodes.column[number] = LEAF, LEAF, LEAF
    if nodes.drawn.size:
        for at in range(node.start, node.stop):
            nodes.drawn[number, np.uint64(table.members[at].y)] += table.members[at].weight
    pending[slot, 0], pending[slot, 1], pending[slot, 2] = number, node.start, node.stop
    pending[slot, 3], pending[slot, 4], pending[slot, 5], pending[slot, 6] = node.span, node.free, seed, guide
    return (node.total > rules.min_node_size) & (size > ONE)


@step
def _kept_cut(table: Table, earlier: Earlier, guide: Index) -> Cut:
    j = np.uint64(earlier.column[guide])
    ordering = table.gaps_first[j] if earlier.missing_left[guide] and table.gaps_first[j] else j
    return Cut(0.0, ordering, earlier.threshold[guide])


@step
def _is_worth_ranking(table: Table, rules: Rules, node: Node) -> bool:
    """The span must fall by a third at least, which bounds the slots that a tree needs."""
    size, span = float(node.stop - node.start), float(node.span)
    if rules.random_cuts or size <= TINY or 2 * span < 3 * size:
        return False
    lanes = -(-rules.tried // LANES) * LANES
    return (span - size) * lanes > size * (len(table.column_of) + LANES / 2)


@step
def _choose_cut(table: Table, rules: Rules, node: Node, state: Index) -> tuple[Cut, Index]:
    """The best cut of some columns drawn at random, and the state of the draws. Without one, more are drawn."""
    chosen, shuffled, enough = Cut(-1.0, ZERO, 0.0), table.shuffled, np.inf
    if node.stop - node.start <= SMALL and rules.tried > 2 * LANES and not table.squares.size:
        enough = best_possible(table, node)
    for j in range(len(shuffled)):
        shuffled[j] = j
    n_lanes, room = np.int64(0), LANES - (len(table.column_of) > len(shuffled))  # a column with gaps takes two lanes
    for attempt in range(len(shuffled)):
        state, bits = advance(state)
        pick = np.uint64(attempt + below(bits, len(shuffled) - attempt))
        column = np.uint64(shuffled[pick])
        shuffled[pick] = shuffled[attempt]
        if rules.random_cuts:  # the column took the draw's high bits
            chosen = _better(chosen, random_cut(table, column, node, np.uint32(bits) * 2.0**-32))
        else:
            table.tried[n_lanes], table.tried[n_lanes + 1] = column, table.gaps_first[column]
            n_lanes += 2 if table.gaps_first[column] else 1
            if n_lanes < room and attempt + 1 < rules.tried:
                continue
            if table.squares.size:
                best_class_cuts(table, node, n_lanes)
            else:
                best_cuts(table, node, n_lanes)
            chosen, n_lanes = _better(chosen, _best_lane(table)), np.int64(0)
        if chosen.gain >= (enough if attempt + 1 < rules.tried else 0.0):
            return chosen, skip(state, max(rules.tried - attempt - 1, 0))  # as the draws seed the children
    return chosen, state


@step
def _best_lane(table: Table) -> Cut:
    gains, most, first = table.best, -1.0, 0
    for lane in range(LANES):
        most = gains[lane] if gains[lane] > most else most
    for lane in range(LANES - 1, -1, -1):
        first = choose(gains[lane] >= most - ROUNDING * abs(most), lane, first)
    return Cut(gains[first], table.tried[first], table.best[LANES + first])


@step
def _better(earlier: Cut, later: Cut) -> Cut:
    return choose(later.gain > earlier.gain + ROUNDING * abs(earlier.gain), later, earlier)
