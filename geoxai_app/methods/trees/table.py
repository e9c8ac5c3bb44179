"""What a growing tree knows of its rows. A node's are `table.members[node.start:node.stop]`.

Rows are never sorted. Each has a rank in every ordering: one ordering for each column, with its gaps last, and a
second, with its gaps first, for a column that has any. Equal values share a rank.
"""

from typing import NamedTuple

import numpy as np

from geoxai_app.methods.trees.lanes import LANES, aligned_zeros
from geoxai_app.methods.trees.primitives import ONE, ZERO, Index, count_bits, step

WORD = np.uint64(64)  # bits
FEW_WORDS = 4
# A drawn row, the slot that holds its current ranks, the times that it was drawn, and its target.
MEMBER = np.dtype([("row", np.uint32), ("slot", np.uint32), ("weight", np.float64), ("y", np.float64)], align=True)


class Table(NamedTuple):
    """One tree's training rows, and room to work on them."""

    x: np.ndarray  # columns × rows
    members: np.ndarray  # two halves: a node's children are in the one that it is not in
    ranks: np.ndarray  # slots × orderings: those in the whole table, and after them those within some nodes
    column_of: np.ndarray  # each ordering's
    gaps_first: np.ndarray  # each column's second ordering, or 0
    # Of the orderings that are being tried, a lane each:
    shuffled: np.ndarray  # the columns, as they are drawn
    tried: np.ndarray
    by_rank: np.ndarray  # for each rank and lane, a sum and a weight; all 0 between uses
    squares: np.ndarray  # of three or more classes, lanes for each rank; also 0 between uses
    best: np.ndarray  # lanes of gains, then of the last rank to go left
    # For `rank_afresh`, words × orderings:
    present: np.ndarray  # a bit for each rank
    before: np.ndarray  # bits set in earlier words

    @classmethod
    def empty(cls, n_columns: int, n_rows: int, with_gaps: np.ndarray, n_classes: int) -> "Table":
        n_orderings, gaps_first = n_columns + len(with_gaps), np.zeros(n_columns, np.uint64)
        gaps_first[with_gaps] = np.arange(n_columns, n_orderings)
        width = -(-n_orderings // LANES) * LANES  # so that a vectorised loop leaves none over
        return cls(
            x=np.empty((n_columns, n_rows), np.float32),
            members=np.empty(2 * n_rows, MEMBER),
            ranks=np.zeros((3 * n_rows, width), np.uint32),
            column_of=np.append(np.arange(n_columns), with_gaps).astype(np.uint64),
            gaps_first=gaps_first,
            shuffled=np.empty(n_columns, np.uint32),
            tried=np.empty(LANES + 1, np.uint64),
            by_rank=aligned_zeros(2 * LANES * (n_rows + 1)),
            squares=aligned_zeros(LANES * (n_rows + 1) if n_classes > 2 else 0),
            best=np.empty(2 * LANES),
            present=np.empty((n_rows // 64 + 1, width), np.uint64),
            before=np.empty((n_rows // 64 + 2, width), np.uint32),
        )


class Node(NamedTuple):
    start: Index
    stop: Index
    mean: float
    total: float  # weight
    span: Index  # all its ranks are below this
    free: Index  # the first slot that neither it nor a waiting node uses


@step
def is_pure(table: Table, node: Node) -> bool:
    alike = node.start + ONE
    while alike < node.stop and table.members[alike].y == table.members[node.start].y:
        alike += ONE
    return alike == node.stop


@step
def rank_afresh(table: Table, node: Node) -> Node:
    """Ranks a node's rows among themselves, in new slots: by the count of the ranks present below."""
    ranks, present, before, size = table.ranks, table.present, table.before, node.stop - node.start
    n_words, span = (node.span + WORD - ONE) // WORD, ZERO
    # A pass for each word is vectorised, and so is quicker for a few than one pass that looks up each rank's word,
    # unless there are too few orderings to fill a vector.
    by_word = n_words <= min(FEW_WORDS, max(len(table.column_of) // 3, 1))
    n_orderings = np.uint64(ranks.shape[1] if by_word else len(table.column_of))
    for word in range(n_words):
        for j in range(n_orderings):
            present[word, j], before[0, j] = 0, 0
    for word in range(n_words if by_word else ONE):
        for k in range(size):
            slot = table.members[node.start + k].slot
            if by_word:
                for j in range(n_orderings):
                    present[word, j] |= _bit(ranks[slot, j]) if ranks[slot, j] // WORD == word else ZERO
            else:
                for j in range(n_orderings):
                    present[ranks[slot, j] // WORD, j] |= _bit(ranks[slot, j])
    for word in range(n_words):
        for j in range(n_orderings):
            before[word + ONE, j] = before[word, j] + count_bits(present[word, j])
    for word in range(n_words if by_word else ONE):
        for k in range(size):
            slot, new = table.members[node.start + k].slot, node.free + k
            if by_word:
                for j in range(n_orderings):
                    rank = _new_rank(table, word, j, ranks[slot, j])
                    ranks[new, j] = rank if ranks[slot, j] // WORD == word else ranks[new, j]
            else:
                for j in range(n_orderings):
                    ranks[new, j] = _new_rank(table, ranks[slot, j] // WORD, j, ranks[slot, j])
    for j in range(n_orderings):
        span = max(span, np.uint64(before[n_words, j]))
    for k in range(size):
        table.members[node.start + k].slot = node.free + k
    return Node(node.start, node.stop, node.mean, node.total, span, node.free + size)


@step
def _bit(rank: Index) -> Index:
    return ONE << (rank % WORD)


@step
def _new_rank(table: Table, word: Index, j: Index, rank: Index) -> Index:
    return np.uint32(table.before[word, j] + count_bits(table.present[word, j] & (_bit(rank) - ONE)))
