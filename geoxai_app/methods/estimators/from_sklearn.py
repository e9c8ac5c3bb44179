"""scikit-learn's boosted trees."""

from dataclasses import replace
from typing import Any

import numpy as np

from geoxai_app.methods.estimators.converted import Converted, NotConvertible, as_numbers, set_bits, summed_forest
from geoxai_app.methods.trees.forest import LEAF, Forest

LINKS = {"poisson": "log", "gamma": "log", "log_loss": "logit"}


def from_gradient_boosting(model: Any) -> Converted:
    from sklearn.dummy import DummyClassifier, DummyRegressor

    if model.init_ != "zero" and not isinstance(model.init_, DummyRegressor | DummyClassifier):
        raise NotConvertible("the boosting starts from another model")
    if model.loss == "exponential":
        raise NotConvertible("the exponential loss is not supported")
    starts = model._raw_predict_init(np.zeros((1, model.n_features_in_)))[0]
    start = starts[0] if len(starts) == 1 else 0.0
    forest = Forest.from_sklearn_trees(model.estimators_.ravel())
    forest = replace(forest, value=start + forest.n_trees * model.learning_rate * forest.value)
    return _with_link(Converted(forest.with_expected_values(), model.n_features_in_), model.loss, starts)


def _with_link(converted: Converted, loss: Any, starts: np.ndarray) -> Converted:
    """`starts` has one value, or one for each class, whose trees then take turns."""
    if len(starts) == 1:
        return replace(converted, link=LINKS.get(loss, "identity"))
    turns = np.arange(converted.forest.n_trees) % len(starts)
    return replace(converted, link="softmax", class_of_tree=turns, class_offsets=starts)


def from_histogram_boosting(model: Any) -> Converted:
    """scikit-learn has no public way to these trees. What is read is checked against the model's predictions."""
    trees = [tree for of_iteration in model._predictors for tree in of_iteration]
    starts = model._baseline_prediction.ravel()
    nodes = np.concatenate([tree.nodes for tree in trees])
    is_category = np.zeros(model.n_features_in_, bool) if model.is_categorical_ is None else model.is_categorical_
    categories = np.flatnonzero(is_category).tolist()
    forest = summed_forest(
        [len(tree.nodes) for tree in trees],
        starts[0] if len(starts) == 1 else 0.0,
        left=np.where(nodes["is_leaf"], LEAF, nodes["left"].astype(int)),
        right=np.where(nodes["is_leaf"], LEAF, nodes["right"].astype(int)),
        column=np.argsort(~is_category, kind="stable")[nodes["feature_idx"]],  # the trees see categories first
        threshold=nodes["num_threshold"],
        missing_left=nodes["missing_go_to_left"],
        value=nodes["value"],
        cover=nodes["count"],
    )
    sets = {
        root + node: set_bits(tree.raw_left_cat_bitsets[tree.nodes["bitset_idx"][node]])
        for root, tree in zip(forest.roots.tolist(), trees, strict=False)
        for node in np.flatnonzero(tree.nodes["is_categorical"]).tolist()
    }
    names = model._preprocessor.named_transformers_["encoder"].categories_ if categories else []
    levels = dict(zip(categories, names, strict=True))
    converted = Converted(forest, model.n_features_in_, read=lambda X: as_numbers(X, levels), categories=(*categories,))
    return _with_link(converted, model.loss, starts).with_sets(sets, go_left=True).with_ranks()
