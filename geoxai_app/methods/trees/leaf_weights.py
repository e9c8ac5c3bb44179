"""Leaf activation: the training rows behind a forest's prediction.

Rows that end in the same leaf of every tree, as identical rows do, are twins. They are equally close to any row, so the
search for the closest reads only the first few, however many there are.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from geoxai_app.methods.trees.forest import Forest
from geoxai_app.threads import chunks, map_threads

TWINS_COMPARED = 32


@dataclass(frozen=True)
class LeafMates:
    """Per row, training rows in order of shared leaves, then weight. -1 pads a row that has too few."""

    rows: np.ndarray
    shared: np.ndarray  # trees in which the two end in one leaf: the count of Stadtler et al. (2022)
    weights: np.ndarray  # in-bag count over the leaf's total, averaged over trees


@dataclass(frozen=True)
class LeafIndex:
    """The training rows that end in node k are `members[starts[k]:starts[k + 1]]`, and their later twins."""

    starts: np.ndarray
    members: np.ndarray
    next_twin: np.ndarray  # of each training row; -1 for the last

    @classmethod
    def build(cls, forest: Forest, training_leaves: np.ndarray) -> "LeafIndex":
        multipliers = np.random.SeedSequence(0).generate_state(forest.n_trees, np.uint64).view(np.int64)
        hashes = np.einsum("rt,t->r", training_leaves, multipliers)
        order, next_twin = np.argsort(hashes, kind="stable"), np.full(len(hashes), -1, np.int32)
        repeats = hashes[order[1:]] == hashes[order[:-1]]
        next_twin[order[:-1][repeats]] = order[1:][repeats]
        firsts = np.delete(np.arange(len(hashes)), order[1:][repeats])
        starts, members = np.zeros(len(forest.value) + 1, np.int64), np.empty(len(firsts) * forest.n_trees, np.uint32)
        _sort_by_leaf(training_leaves, firsts, starts, members)
        return cls(starts, members, next_twin)

    def mates(
        self,
        forest: Forest,
        leaves: np.ndarray,
        usable: np.ndarray | None = None,
        places: np.ndarray | None = None,
        own: np.ndarray | None = None,
        most: int | None = None,
    ) -> LeafMates:
        """The `most` closest leaf mates of each row, or all of them in no order, whose weights then sum to 1.

        A training row whose place is the row's `own` is never its mate.
        """
        n_training = forest.in_bag.shape[1]
        trees = np.ones(leaves.shape, bool) if usable is None else usable
        barred = np.full(len(leaves), -1) if own is None else np.array(own)
        homes = np.zeros(n_training, np.int64) if places is None else np.array(places)
        shape = (len(leaves), most or n_training + 1)
        mates = LeafMates(np.full(shape, -1, np.int64), np.zeros(shape, np.int64), np.zeros(shape))
        most_twins = max(most, TWINS_COMPARED) if most else n_training
        map_threads(
            lambda part: _collect(
                self.starts, self.members, self.next_twin, most_twins, forest.in_bag, forest.cover, leaves[part],
                trees[part], homes, barred[part], mates.rows[part], mates.shared[part], mates.weights[part],
            ),
            chunks(len(leaves), max(1024, n_training // 64)),  # each task first passes over the training rows
        )  # fmt: skip
        return mates


@njit(nogil=True, cache=True)
def _sort_by_leaf(leaves: np.ndarray, rows: np.ndarray, starts: np.ndarray, members: np.ndarray) -> None:
    """A counting sort. Each leaf fills from its end, so that `starts` finishes at its start."""
    for row in rows:
        for tree in range(leaves.shape[1]):
            starts[leaves[row, tree]] += 1
    for node in range(1, len(starts)):
        starts[node] += starts[node - 1]
    for tree in range(leaves.shape[1]):
        for row in rows[::-1]:
            starts[leaves[row, tree]] -= 1
            members[starts[leaves[row, tree]]] = row


@njit(nogil=True, cache=True, error_model="numpy")
def _collect(
    starts: np.ndarray,
    members: np.ndarray,
    next_twin: np.ndarray,
    most_twins: int,
    in_bag: np.ndarray,
    cover: np.ndarray,
    leaves: np.ndarray,
    usable: np.ndarray,
    places: np.ndarray,
    own: np.ndarray,
    mates: np.ndarray,
    shared: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Shared leaves are counted first, which is quick, and only the rows that may be listed are then weighed."""
    (n_trees, n_training), most = in_bag.shape, mates.shape[1]
    together, tally = np.empty(n_training, np.uint32), np.empty(n_trees + 1, np.uint32)
    count, weight = np.empty(n_training, np.uint32), np.empty(n_training)
    firsts, met = np.empty(n_training + 1, np.uint32), np.empty(n_training, np.uint32)
    elsewhere = np.empty(n_training, np.int32)  # the next twin at another place
    for k in range(n_training - 1, -1, -1):
        twin, together[k], count[k], weight[k] = next_twin[k], 0, 0, 0.0
        elsewhere[k] = elsewhere[twin] if twin >= 0 and places[twin] == places[k] else twin
    for row in range(len(leaves)):
        n_firsts, n_met, n_usable = np.uint64(0), 0, 0
        for tree in range(n_trees):
            tally[tree + 1] = 0
            if usable[row, tree]:
                for at in range(starts[leaves[row, tree]], starts[leaves[row, tree] + 1]):
                    first = firsts[n_firsts] = members[at]
                    n_firsts += np.uint64(together[first] == 0)
                    together[first] += 1
        least, enough = 1, 0  # so many rows share at least so many leaves
        for at in range(n_firsts):
            first = firsts[at]
            if together[first] >= least and (places[first] != own[row] or elsewhere[first] >= 0):
                tally[together[first]] += 1
                enough += 1
                while enough - tally[least] >= most:
                    least, enough = least + 1, enough - tally[least]
        for tree in range(n_trees):
            if not usable[row, tree]:
                continue
            n_usable += 1
            leaf = leaves[row, tree]
            for at in range(starts[leaf], starts[leaf + 1]):
                if together[members[at]] < least:
                    continue
                mate, room = np.int64(members[at]), most_twins
                while mate >= 0 and room:
                    if places[mate] == own[row]:
                        mate = elsewhere[mate]
                        continue
                    if count[mate] == 0:
                        met[n_met] = mate
                        n_met += 1
                    count[mate] += 1
                    weight[mate] += in_bag[tree, mate] / cover[leaf]
                    mate, room = next_twin[mate], room - 1
        for at in range(n_firsts):
            together[firsts[at]] = 0
        for k in range(n_met):
            mate = met[k]
            times, share = count[mate], weight[mate] / n_usable
            count[mate], weight[mate] = 0, 0.0
            # Insertion into the short list. A weight is at most 1, so it only breaks ties between counts.
            slot = min(k, most)
            while (
                most <= n_training
                and slot > 0
                and shared[row, slot - 1] + weights[row, slot - 1] / 2 < times + share / 2
            ):
                if slot < most:
                    mates[row, slot], shared[row, slot] = mates[row, slot - 1], shared[row, slot - 1]
                    weights[row, slot] = weights[row, slot - 1]
                slot -= 1
            if slot < most:
                mates[row, slot], shared[row, slot], weights[row, slot] = mate, times, share
