"""LightGBM's trees, read from its text format."""

import re
from typing import Any

import numpy as np

from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.estimators.converted import (
    Converted,
    NotConvertible,
    as_numbers,
    category_columns,
    set_bits,
    summed_forest,
)
from geoxai_app.methods.trees.forest import LEAF

LINKS = {
    **dict.fromkeys(["regression", "regression_l1", "huber", "fair", "quantile", "mape", "custom"], "identity"),
    **dict.fromkeys(["poisson", "gamma", "tweedie"], "log"),
    **dict.fromkeys(["binary sigmoid:1", "cross_entropy"], "logit"),
    "multiclass": "softmax",
}
# The bits of a split's decision_type.
IS_CATEGORY, GAPS_GO_LEFT, ZERO_IS_GAP, NAN_IS_GAP = 1, 2, 4, 8


def from_lightgbm(model: Any) -> Converted:
    booster = getattr(model, "booster_", model)
    text = booster.model_to_string().partition("end of trees")[0]  # up to the best iteration, as it predicts

    def lines(key: str) -> list[str]:
        return re.findall(f"\n{key}=(.*)", text)

    def numbers(key: str, dtype: type = int) -> np.ndarray:
        return np.array(" ".join(lines(key)).split(), dtype)

    objective = (lines("objective") or ["custom"])[0]
    link, n_outputs = LINKS.get(objective.partition(" num_class")[0]), booster.num_model_per_iteration()
    if not link or (n_outputs > 1 and link != "softmax"):
        raise NotConvertible(f"LightGBM's objective “{objective}” is not supported")
    if numbers("is_linear").any():
        raise NotConvertible("the model's leaves hold lines")

    # Each tree's splits come first here, and then its leaves.
    n_leaves = numbers("num_leaves")
    n_splits, sizes = n_leaves - 1, 2 * n_leaves - 1
    is_split = np.repeat(np.tile([True, False], len(sizes)), np.column_stack([n_splits, n_leaves]).ravel())

    def by_node(at_splits: Any, at_leaves: Any) -> np.ndarray:
        values = np.empty(len(is_split))
        values[is_split], values[~is_split] = at_splits, at_leaves
        return values

    def children(key: str) -> np.ndarray:
        child = numbers(key)
        return by_node(np.where(child < 0, np.repeat(n_splits, n_splits) + ~child, child), LEAF)

    kind, column, threshold = numbers("decision_type"), numbers("split_feature"), numbers("threshold", float)
    is_category = kind & IS_CATEGORY > 0
    # Where a column had no gaps in training, a gap counts as zero.
    missing_left = np.where(kind & (ZERO_IS_GAP | NAN_IS_GAP), kind & GAPS_GO_LEFT > 0, threshold >= 0) & ~is_category
    forest = summed_forest(
        sizes,
        0.0,
        left=children("left_child"),
        right=children("right_child"),
        column=by_node(column, LEAF),
        threshold=by_node(threshold, 0),
        missing_left=by_node(missing_left, False),
        value=by_node(0, numbers("leaf_value", float) / (len(sizes) // n_outputs if "\naverage_output" in text else 1)),
        cover=by_node(
            numbers("internal_count"), np.array(" ".join(c or "1" for c in lines("leaf_count")).split(), int)
        ),
    )
    # A tree numbers its sets in the order of its splits.
    sets = [
        set_bits(words)
        for bounds, bits in zip(lines("cat_boundaries"), lines("cat_threshold"), strict=True)
        for words in np.split(np.array(bits.split(), np.uint32), np.array(bounds.split(), int)[1:-1])
    ]
    converted = Converted(
        forest,
        booster.num_feature(),
        link,
        class_of_tree=np.arange(len(sizes)) % n_outputs if n_outputs > 1 else None,
        read=lambda X: _read(X, booster.pandas_categorical),
        categories=tuple(j for j, info in enumerate(lines("feature_infos")[0].split()) if info[0] not in "[n"),
        zero_is_gap=tuple(np.unique(column[kind & ZERO_IS_GAP > 0]).tolist()),
    )
    nodes = np.flatnonzero(is_split)[is_category].tolist()
    return converted.with_sets(dict(zip(nodes, sets, strict=True)), go_left=True).with_ranks()


def _read(X: Any, levels: list[list[Any]] | None) -> np.ndarray:
    """LightGBM pairs a frame's category columns, in order, with those that it was fitted on."""
    columns = category_columns(X)
    if levels is None or not hasattr(X, "columns"):
        levels = [X.iloc[:, j].cat.categories for j in columns]
    if len(levels) != len(columns):
        raise GeoXAIError(f"X has {len(columns)} columns of dtype category, but the model was fitted on {len(levels)}.")
    return as_numbers(X, dict(zip(columns, levels, strict=True)))
