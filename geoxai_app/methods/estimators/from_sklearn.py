"""scikit-learn's boosted trees."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.dummy import DummyRegressor

from geoxai_app.methods.estimators.converted import Converted, NotConvertible, as_numbers, set_bits, summed_forest
from geoxai_app.methods.trees.forest import LEAF, Forest


def from_gradient_boosting(model: Any) -> Converted:
    if model.init_ != "zero" and not isinstance(model.init_, DummyRegressor):
        raise NotConvertible("the boosting starts from another model")
    start = 0.0 if model.init_ == "zero" else model.init_.constant_.item()
    forest = Forest.from_sklearn_trees(model.estimators_.ravel())
    forest = replace(forest, value=start + forest.n_trees * model.learning_rate * forest.value)
    return Converted(forest.with_expected_values(), model.n_features_in_)


def from_histogram_boosting(model: Any) -> Converted:
    """scikit-learn has no public way to these trees. What is read is checked against the model's predictions."""
    trees = [of_iteration[0] for of_iteration in model._predictors]
    nodes = np.concatenate([tree.nodes for tree in trees])
    is_category = np.zeros(model.n_features_in_, bool) if model.is_categorical_ is None else model.is_categorical_
    categories = np.flatnonzero(is_category).tolist()
    forest = summed_forest(
        [len(tree.nodes) for tree in trees],
        model._baseline_prediction.item(),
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
    link = "log" if model.loss in ("poisson", "gamma") else "identity"
    converted = Converted(forest, model.n_features_in_, link, lambda X: as_numbers(X, levels), tuple(categories))
    return converted.with_sets(sets, go_left=True).with_ranks()
