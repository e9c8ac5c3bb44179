"""Grows forests, one large or many small."""

from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from geoxai_app.methods.classes import as_prediction
from geoxai_app.methods.trees.draws import bootstrap, tree_seeds
from geoxai_app.methods.trees.forest import Forest, as_float32
from geoxai_app.methods.trees.splitting import Earlier, Nodes, Rules, grow_trees
from geoxai_app.methods.trees.table import Table
from geoxai_app.threads import OnProgress, chunks, ignore, map_threads

CELLS_PER_TASK = 1_500_000  # rows × columns × trees: enough work to be worth a thread


@dataclass(frozen=True)
class Tables:
    """The equally sized training tables of some forests, each predictor sorted once."""

    values: np.ndarray  # forests × columns × rows
    ranks: np.ndarray  # forests × rows × orderings, as `Table` has them
    with_gaps: np.ndarray  # the columns that have a second ordering
    y: np.ndarray

    @classmethod
    def sort(cls, X: np.ndarray, y: np.ndarray) -> "Tables":
        values = as_float32(X.transpose(0, 2, 1))
        with_gaps = np.flatnonzero(np.isnan(values).any(axis=(0, 2)))
        ranks = np.empty((*X.shape[:2], X.shape[2] + len(with_gaps)), np.uint32)
        _rank(values, np.argsort(values), with_gaps, ranks)
        return cls(values, ranks, with_gaps, np.array(y, dtype=np.float64))

    def grow(
        self,
        in_bag: np.ndarray,
        seeds: np.ndarray,
        columns_per_split: int | None,
        min_node_size: int,
        toward: np.ndarray | None = None,
        random_cuts: bool = False,
        n_classes: int = 0,
        earlier: Earlier | None = None,
    ) -> Forest:
        """All the forests' trees, end to end.

        With `toward` (a row of predictors per forest) only the branch that the row takes is grown. It is
        the same branch as in the whole tree, and all that the row's prediction needs.
        """
        _, n_columns, n_rows = self.values.shape
        roots = np.zeros(seeds.size + 1, np.int64)
        table = Table.empty(n_columns, n_rows, self.with_gaps, n_classes)
        nodes = Nodes.empty(2 * int(np.count_nonzero(in_bag)), n_rows, n_classes)
        rows = as_float32(np.empty((0, n_columns)) if toward is None else toward)
        rules = Rules(int(min(columns_per_split or n_columns, n_columns)), int(min_node_size), random_cuts)
        order = np.argsort(self.y, kind="stable") if n_classes > 2 else np.indices(self.y.shape)[1]
        order = order.astype(np.uint32)
        earlier = earlier or Earlier.of(None)
        grow_trees(self.values, self.ranks, self.y, order, in_bag, seeds, rules, rows, earlier, table, roots, nodes)
        counts = in_bag.reshape(seeds.size, -1).astype(np.min_scalar_type(in_bag.max()))
        # Copies, as a view would hold on to all the room.
        forest = Forest(roots, *(array[: roots[-1]].copy() for array in nodes[:-2]), in_bag=counts)  # type: ignore[misc]
        if not n_classes:
            return forest
        return replace(forest, value=as_prediction(nodes.drawn[: roots[-1]] / forest.cover[:, None]).copy())


def grow_forest(
    X: np.ndarray,
    y: np.ndarray,
    *,
    n_classes: int = 0,
    n_trees: int = 100,
    columns_per_split: int | None = None,
    min_node_size: int = 1,
    random_cuts: bool = False,
    places: np.ndarray | None = None,
    weights: np.ndarray | None = None,
    most_draws: int | None = None,
    in_bag: np.ndarray | None = None,
    earlier: Forest | None = None,
    seed: int = 0,
    threads: int | None = None,
    on_progress: OnProgress = ignore,
) -> Forest:
    """A random forest by squared error, or with `n_classes` by Gini impurity. X may hold NaN.

    Nodes of `min_node_size` draws or fewer are not split. Rows that share a value of `places` are
    bootstrapped together, with chances in proportion to `weights`. A tree draws about `most_draws` rows at
    most. `in_bag` (trees × rows) replaces the bootstrap. With `random_cuts` the trees are extremely randomised.
    An `earlier` forest, of the same draws, keeps its splits down to the nodes whose column is LEAF.
    """
    tables, seeds = Tables.sort(X[None], y[None]), tree_seeds(seed, n_trees, np.zeros(1))
    _, place_of_row, sizes = np.unique(
        np.arange(len(y)) if places is None else places, return_inverse=True, return_counts=True
    )
    chances = np.bincount(place_of_row, weights) / sizes

    draws = len(sizes) if not most_draws or most_draws >= len(y) else max(len(sizes) * most_draws // len(y), 1)

    def grow(trees: slice) -> Forest:
        own = seeds[:, trees].copy()
        if in_bag is None:
            counts = bootstrap(own, chances[None], np.array([draws]), place_of_row[None])
        else:
            counts = in_bag[None, trees].astype(np.uint32)
        return tables.grow(
            counts, own, columns_per_split, min_node_size, None, random_cuts, n_classes, Earlier.of(earlier, trees)
        )

    return Forest.joined(map_threads(grow, chunks(n_trees, max(4, CELLS_PER_TASK // X.size)), on_progress, threads))


@njit(nogil=True, cache=True)
def _rank(values: np.ndarray, order: np.ndarray, with_gaps: np.ndarray, ranks: np.ndarray) -> None:
    """`order` sorts each column, with its gaps last."""
    n_forests, n_columns, n_rows = values.shape
    for forest in range(n_forests):
        for j in range(n_columns):
            rank, previous = 0, values[forest, j, order[forest, j, 0]]
            for k in range(n_rows):
                row = order[forest, j, k]
                x = values[forest, j, row]
                rank += (x != previous) & (previous == previous)
                ranks[forest, row, j], previous = rank, x
        for k in range(len(with_gaps)):
            j = with_gaps[k]
            for row in range(n_rows):
                is_gap = values[forest, j, row] != values[forest, j, row]
                ranks[forest, row, n_columns + k] = 0 if is_gap else ranks[forest, row, j] + 1
