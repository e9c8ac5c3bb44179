"""Leaf activation: the training rows behind a forest's prediction."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from geoxai_app.methods.trees.forest import Forest
from geoxai_app.threads import chunks, map_threads


@dataclass(frozen=True)
class LeafMates:
    """Per row, training rows in order of shared leaves, then weight. -1 pads a row that has too few."""

    rows: np.ndarray
    shared: np.ndarray  # trees in which the two end in one leaf: the count of Stadtler et al. (2022)
    weights: np.ndarray  # in-bag count over the leaf's total, averaged over trees


@dataclass(frozen=True)
class LeafIndex:
    """The training rows that end in node k are `members[starts[k]:starts[k + 1]]`."""

    starts: np.ndarray
    members: np.ndarray

    @classmethod
    def build(cls, forest: Forest, training_leaves: np.ndarray) -> "LeafIndex":
        starts, members = np.zeros(len(forest.value) + 1, np.int64), np.empty(training_leaves.size, np.int32)
        _sort_by_leaf(training_leaves, starts, members)
        return cls(starts, members)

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
        map_threads(
            lambda part: _collect(
                self.starts, self.members, forest.in_bag, forest.cover, leaves[part], trees[part], homes, barred[part],
                mates.rows[part], mates.shared[part], mates.weights[part],
            ),
            chunks(len(leaves), 1024),
        )  # fmt: skip
        return mates


@njit(nogil=True, cache=True)
def _sort_by_leaf(leaves: np.ndarray, starts: np.ndarray, members: np.ndarray) -> None:
    """A counting sort. Each leaf fills from its end, so that `starts` finishes at its start."""
    for leaf in leaves.flat:
        starts[leaf] += 1
    for node in range(1, len(starts)):
        starts[node] += starts[node - 1]
    for tree in range(leaves.shape[1]):
        for row in range(len(leaves) - 1, -1, -1):
            starts[leaves[row, tree]] -= 1
            members[starts[leaves[row, tree]]] = row


@njit(nogil=True, cache=True, error_model="numpy")
def _collect(
    starts: np.ndarray,
    members: np.ndarray,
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
    n_trees, n_training = in_bag.shape
    count, weight = np.zeros(n_training, np.int64), np.zeros(n_training)
    met = np.empty(n_training, np.int64)
    most = mates.shape[1]
    for row in range(len(leaves)):
        n_met, n_usable = 0, 0
        for tree in range(n_trees):
            if not usable[row, tree]:
                continue
            n_usable += 1
            leaf = leaves[row, tree]
            for k in range(starts[leaf], starts[leaf + 1]):
                mate = members[k]
                if places[mate] != own[row]:
                    if count[mate] == 0:
                        met[n_met] = mate
                        n_met += 1
                    count[mate] += 1
                    weight[mate] += in_bag[tree, mate] / cover[leaf]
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
