"""Another library's trees as a Forest, with the recoding of inputs that makes it split exactly as they do.

A Forest compares in float32, by `<=`. A library that compares in float64 has each value replaced by its rank among
the thresholds. Each set of categories that a split tests becomes a column of its own, which plays as its source.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from geoxai_app.methods.trees.forest import LEAF, Forest
from geoxai_app.threads import chunks

CELLS_PER_STEP = 20_000_000
INVERSE_LINKS: dict[str, Callable[[np.ndarray], np.ndarray]] = {"identity": np.asarray, "log": np.exp, "logit": expit}


class NotConvertible(Exception):
    """Its message is the reason, worded to follow “as”."""


@dataclass(frozen=True)
class CategorySets:
    source: int
    codes: np.ndarray  # sorted; those in any set
    members: np.ndarray  # codes × sets, then a row for any other code and one for a gap

    def indicators(self, values: np.ndarray) -> np.ndarray:
        rows = pd.Index(self.codes).get_indexer(np.trunc(values))
        return self.members[np.where(np.isnan(values), -1, np.where(rows < 0, -2, rows))]


@dataclass(frozen=True)
class Converted:
    """The forest's prediction is the model's on the scale of its link."""

    forest: Forest
    n_inputs: int
    link: str = "identity"
    # The library's own reading of a table, as numbers with categories coded.
    read: Callable[[Any], np.ndarray] = lambda X: as_numbers(X, {})
    categories: tuple[int, ...] = ()  # the inputs that are
    thresholds: dict[int, np.ndarray] = field(default_factory=dict)  # of the inputs that are ranked
    zero_is_gap: tuple[int, ...] = ()
    sets: tuple[CategorySets, ...] = ()
    # A booster of many classes has trees for each. Its link is "softmax", and only `of_class` can be used.
    class_of_tree: np.ndarray | None = None
    class_offsets: Any = 0.0

    @property
    def sources(self) -> np.ndarray:
        """The input behind each of the forest's columns."""
        further = [np.full(sets.members.shape[1], sets.source) for sets in self.sets]
        return np.concatenate([np.arange(self.n_inputs), *further])

    @property
    def has_classes(self) -> bool:
        """Whether it has an output for each class. A booster of two has only one."""
        return self.class_of_tree is not None or self.forest.value.ndim > 1

    def of_class(self, k: int) -> "Converted":
        """A forest's probability of the class, or a booster's score before the softmax."""
        if self.class_of_tree is None:
            return replace(self, forest=self.forest.of_class(k).cut_back())
        own = self.forest.with_trees(self.class_of_tree == k)
        offset = np.broadcast_to(self.class_offsets, self.class_of_tree.max() + 1)[k]
        forest = replace(own, value=offset + own.value * own.n_trees / self.forest.n_trees)
        return replace(self, forest=forest, link="identity", class_of_tree=None)

    def columns(self, numbers: np.ndarray) -> np.ndarray:
        """The forest's columns, from what `read` gives."""
        plain = numbers.astype(np.float32)
        for j, thresholds in self.thresholds.items():
            is_gap = np.isnan(numbers[:, j])
            if j in self.zero_is_gap:
                is_gap |= np.abs(numbers[:, j]) <= 1e-35
            plain[:, j] = np.where(is_gap, np.nan, np.searchsorted(thresholds, numbers[:, j]))
        return np.hstack([plain, *(sets.indicators(numbers[:, sets.source]) for sets in self.sets)])

    def in_steps(self, numbers: np.ndarray) -> Iterator[np.ndarray]:
        """The forest's columns for some rows at a time, as there may be thousands."""
        size = max(1, CELLS_PER_STEP // max(len(self.sources), self.forest.n_trees))
        return (self.columns(numbers[part]) for part in chunks(len(numbers), size))

    def output(self, raw: np.ndarray) -> np.ndarray:
        return INVERSE_LINKS[self.link](raw)

    def predict(self, numbers: np.ndarray) -> np.ndarray:
        return self.output(np.concatenate([self.forest.predict(rows) for rows in self.in_steps(numbers)]))

    def with_ranks(self) -> "Converted":
        """For a library that compares in float64."""
        ranks, thresholds = self.forest.threshold.copy(), {}
        for j in np.unique(self.forest.column).tolist():
            if 0 <= j < self.n_inputs:
                nodes = self.forest.column == j
                thresholds[j], ranks[nodes] = np.unique(ranks[nodes], return_inverse=True)
        return replace(self, forest=replace(self.forest, threshold=ranks), thresholds=thresholds)

    def with_sets(self, codes_by_node: dict[int, tuple[int, ...]], *, go_left: bool) -> "Converted":
        """For splits that test whether a category's code is in a set, and if so `go_left` or right."""
        forest, nodes, by_source = self.forest, np.array(list(codes_by_node), int), []
        column, threshold, width = forest.column.copy(), forest.threshold.copy(), self.n_inputs
        for source in np.unique(forest.column[nodes]).tolist():
            own = nodes[forest.column[nodes] == source]
            number_of: dict[tuple[int, ...], int] = {}
            column[own] = [width + number_of.setdefault(codes_by_node[node], len(number_of)) for node in own]
            codes = np.unique(np.concatenate(list(number_of)))
            members = np.full((len(codes) + 2, len(number_of)), float(go_left), np.float32)
            for chosen, number in number_of.items():
                members[np.searchsorted(codes, chosen), number] = not go_left
            members[-1] = np.nan
            by_source.append(CategorySets(source, codes.astype(float), members))
            width += len(number_of)
        threshold[nodes] = 0.5
        return replace(self, forest=replace(forest, column=column, threshold=threshold), sets=tuple(by_source))


def summed_forest(sizes: Any, offset: float, **nodes: np.ndarray) -> Forest:
    """The Forest whose mean is `offset` plus the sum of these trees. Only their leaves' values are read."""
    is_leaf = nodes["left"] == LEAF
    return Forest(
        roots=np.append(0, np.cumsum(sizes)),
        left=nodes["left"].astype(np.int32),
        right=nodes["right"].astype(np.int32),
        column=np.where(is_leaf, LEAF, nodes["column"]).astype(np.int32),
        threshold=nodes["threshold"].astype(float),
        missing_left=nodes["missing_left"].astype(bool),
        value=offset + len(sizes) * nodes["value"].astype(float),
        cover=np.maximum(nodes["cover"].astype(float), np.finfo(float).tiny),
        in_bag=np.zeros((len(sizes), 0), np.uint8),
    ).with_expected_values()


def set_bits(words: np.ndarray) -> tuple[int, ...]:
    """The members of a bit set of 32-bit words."""
    return tuple(np.flatnonzero(np.unpackbits(words.astype("<u4").view(np.uint8), bitorder="little")).tolist())


def category_columns(X: Any) -> list[int]:
    dtypes = X.dtypes if isinstance(X, pd.DataFrame) else ()
    return [j for j, dtype in enumerate(dtypes) if isinstance(dtype, pd.CategoricalDtype)]


def as_numbers(X: Any, levels: dict[int, Any]) -> np.ndarray:
    """A column that has `levels` is replaced by its positions among them. Any other value in it is a gap."""
    if hasattr(X, "toarray"):
        X = X.toarray()
    if not levels and isinstance(X, np.ndarray):
        return X.astype(float)
    table = pd.DataFrame(X)
    if not levels and all(isinstance(dtype, np.dtype) and dtype.kind in "fiub" for dtype in table.dtypes):
        return table.to_numpy(float, copy=True)
    numbers = np.empty(table.shape)
    for j, (_, column) in enumerate(table.items()):
        if j in levels:
            codes = pd.Index(levels[j]).get_indexer(column.astype(object))
            numbers[:, j] = np.where((codes < 0) | column.isna(), np.nan, codes)
        else:
            numbers[:, j] = column.to_numpy(float, na_value=np.nan)
    return numbers
