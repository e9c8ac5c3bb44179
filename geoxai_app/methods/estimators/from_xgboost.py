"""XGBoost's trees, read from its JSON format."""

from itertools import chain, pairwise
from typing import Any

import numpy as np
import orjson
from scipy.special import logit

from geoxai_app.methods.estimators.converted import (
    Converted,
    NotConvertible,
    as_numbers,
    category_columns,
    summed_forest,
)

ERRORS = ("squarederror", "squaredlogerror", "pseudohubererror", "absoluteerror", "quantileerror")
LINKS = {
    **{f"reg:{error}": "identity" for error in ERRORS},
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie"], "log"),
    **dict.fromkeys(["reg:logistic", "binary:logistic"], "logit"),
    **dict.fromkeys(["multi:softprob", "multi:softmax"], "softmax"),
}


def from_xgboost(model: Any) -> Converted:
    booster = model.get_booster() if hasattr(model, "get_booster") else model
    learner = orjson.loads(bytes(booster.save_raw("json")))["learner"]
    objective, settings, ensemble = (
        learner["objective"]["name"],
        learner["learner_model_param"],
        learner["gradient_booster"],
    )
    if ensemble["name"] == "gblinear":
        raise NotConvertible("the model is linear")
    if objective not in LINKS or int(settings["num_target"]) > 1:
        raise NotConvertible(f"XGBoost's objective “{objective}” is not supported, or has several targets")
    stored = ensemble.get("gbtree", ensemble)["model"]  # dart wraps its trees
    trees = stored["trees"]
    if booster is not model and hasattr(model, "best_iteration"):  # a bare Booster predicts with every tree
        trees = trees[: stored["iteration_indptr"][model.best_iteration + 1]]

    def joined(key: str, dtype: type = int) -> np.ndarray:
        return np.fromiter(chain.from_iterable(tree[key] for tree in trees), dtype)

    sizes, link = [len(tree["left_children"]) for tree in trees], LINKS[objective]
    if any(int(tree["tree_param"]["size_leaf_vector"]) > 1 for tree in trees):
        raise NotConvertible("the model's leaves hold several outputs")
    starts = np.array(settings["base_score"].strip("[]").split(","), np.float32).astype(float)
    conditions = joined("split_conditions", np.float32)  # a split's threshold, or a leaf's value
    forest = summed_forest(
        sizes,
        {"identity": float, "log": np.log, "logit": logit, "softmax": lambda _: 0.0}[link](starts[0]),
        left=joined("left_children"),
        right=joined("right_children"),
        column=joined("split_indices"),
        threshold=np.nextafter(conditions, np.float32(-np.inf)),  # XGBoost tests with <
        missing_left=joined("default_left"),
        value=conditions * np.repeat(ensemble.get("weight_drop", [1.0] * len(trees))[: len(trees)], sizes),
        cover=joined("sum_hessian", np.float32),
    )
    sets = {
        root + node: tuple(tree["categories"][first : first + count])
        for root, tree in zip(forest.roots.tolist(), trees, strict=False)
        for node, first, count in zip(
            tree["categories_nodes"], tree["categories_segments"], tree["categories_sizes"], strict=True
        )
        if tree["left_children"][node] >= 0
    }
    levels = [_levels(column) for column in stored.get("cats", {}).get("enc", [])]
    gap = getattr(model, "missing", None)
    return Converted(
        forest,
        int(settings["num_feature"]),
        link,
        read=lambda X: _read(X, levels, np.nan if gap is None else gap),
        categories=tuple(j for j, kind in enumerate(learner.get("feature_types", [])) if kind == "c"),
        class_of_tree=np.array(stored["tree_info"][: len(trees)]) if link == "softmax" else None,
        class_offsets=starts,
    ).with_sets(sets, go_left=False)


def _levels(column: dict[str, Any]) -> list[Any]:
    """Numbers, or text as bytes with offsets."""
    if "offsets" not in column:
        return column["values"]
    text = np.array(column["values"], int).astype(np.uint8).tobytes()
    if not text.isascii():  # XGBoost counts the offsets in characters, and so cuts such names short
        return []
    return [text[start:stop].decode() for start, stop in pairwise(column["offsets"])]


def _read(X: Any, levels: list[list[Any]], gap: float) -> np.ndarray:
    if hasattr(X, "tocoo"):  # what a sparse matrix leaves out is a gap
        cells, X = X.tocoo(), np.full(X.shape, np.nan)
        X[cells.row, cells.col] = cells.data
    # XGBoost recodes a frame's categories if it has stored their names, which it does from version 3.1.
    named = {j: levels[j] if levels and levels[j] else X.iloc[:, j].cat.categories for j in category_columns(X)}
    numbers = as_numbers(X, named)
    return np.where(numbers.astype(np.float32) == np.float32(gap), np.nan, numbers)
