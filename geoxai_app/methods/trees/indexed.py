"""A forest that can be clicked: with its leaves' training rows, and at a bounded cost however long the table is."""

from dataclasses import replace

import numpy as np

from geoxai_app.methods.samples import sample_of
from geoxai_app.methods.trees.forest import Forest
from geoxai_app.methods.trees.leaf_weights import LeafIndex
from geoxai_app.methods.trees.training import Training
from geoxai_app.threads import OnProgress, ignore

MOST_GROWN_ROWS = 200_000  # trees stop at a few thousand leaves, which more rows would hardly move


def grown_rows(count: int) -> np.ndarray:
    """All of them, or a fixed random sample."""
    return sample_of(np.arange(count), MOST_GROWN_ROWS)


def grow_indexed(
    sample: Training,
    rows: np.ndarray,
    places: np.ndarray,
    seed: int,
    on_progress: OnProgress = ignore,
    kept: np.ndarray | None = None,
) -> tuple[Forest, LeafIndex]:
    """`sample` holds these `rows` of a table whose rows are at `places`. The results number the table's rows.

    A row outside the sample is in no leaf, but counts as drawn wherever its place was, so that it is still held out.
    """
    forest = sample.grow(seed, kept, on_progress)
    index = LeafIndex.build(forest, forest.leaves(sample.X))
    if len(rows) == len(places):
        return forest, index
    by_place = np.zeros((forest.n_trees, places.max() + 1), np.min_scalar_type(forest.in_bag.max()))
    by_place[:, sample.places] = forest.in_bag
    row_of, next_twin = np.append(rows, -1).astype(np.int32), np.full(len(places), -1, np.int32)
    next_twin[rows] = row_of[index.next_twin]
    return replace(forest, in_bag=by_place.take(places, axis=1)), LeafIndex(
        index.starts, row_of[index.members], next_twin
    )
