"""Other libraries' classifiers in tree_shap and geo_shapley."""

import numpy as np
import pandas as pd
import pytest
import shap
from lightgbm import LGBMClassifier
from scipy.special import softmax
from sklearn import ensemble
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC
from xgboost import XGBClassifier

from geoxai_app import geo_shapley, tree_shap
from geoxai_app.errors import GeoXAIError
from tests.test_class_methods import drawn

CLASSIFIERS = {
    "forest": lambda: ensemble.RandomForestClassifier(10, random_state=0),
    "weighted": lambda: ensemble.ExtraTreesClassifier(5, min_samples_leaf=3, class_weight="balanced", random_state=0),
    "histogram": lambda: ensemble.HistGradientBoostingClassifier(max_iter=8),
    "gradient": lambda: ensemble.GradientBoostingClassifier(n_estimators=8, random_state=0),
    "lightgbm": lambda: LGBMClassifier(n_estimators=8, verbosity=-1, n_jobs=1),
    "xgboost": lambda: XGBClassifier(n_estimators=8, n_jobs=1),
}


def fitted(model, n_classes):
    X, y, _ = drawn(300, n_classes, rarity=0.5)
    frame = pd.DataFrame(X, columns=["a", "b", "x", "y", "c"])
    return model.fit(frame, y.astype(int)), frame[:25]


@pytest.mark.filterwarnings("error:The model cannot be converted", "ignore:LightGBM binary")
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("kind", CLASSIFIERS)
def test_tree_shap_equals_shap(kind, n_classes):
    model, X = fitted(CLASSIFIERS[kind](), n_classes)
    ours = tree_shap(model, X)
    if (kind, n_classes) == ("gradient", 4):  # which shap refuses
        totals = ours.base_values + ours.values.sum(axis=1)
        np.testing.assert_allclose(softmax(totals, axis=1), model.predict_proba(X))
        return
    theirs = shap.TreeExplainer(model)(X)
    np.testing.assert_allclose(ours.values, theirs.values, atol=1e-5)
    np.testing.assert_allclose(ours.base_values.ravel(), theirs.base_values.ravel(), atol=1e-5)


@pytest.mark.parametrize(("n_classes", "outcome"), [(2, None), (2, 0), (4, 2)])
@pytest.mark.parametrize("make", [CLASSIFIERS["forest"], CLASSIFIERS["lightgbm"], LogisticRegression])
def test_geo_shapley_adds_up_to_a_probability(make, n_classes, outcome):
    model, X = fitted(make(), n_classes)
    values = geo_shapley(model, X, ["x", "y"], outcome=outcome)
    np.testing.assert_allclose(
        values.predicted, model.predict_proba(X)[:, 1 if outcome is None else outcome], atol=1e-9
    )
    by_trees = make is CLASSIFIERS["forest"] or (make is CLASSIFIERS["lightgbm"] and n_classes == 2)
    assert values.method.startswith("exact tree") == by_trees


def test_geo_shapley_asks_for_a_class_and_for_probabilities():
    with pytest.raises(GeoXAIError, match="one of: 0, 1, 2"):
        geo_shapley(*fitted(LogisticRegression(), 3), ["x", "y"])
    with pytest.raises(GeoXAIError, match="no probabilities"):
        geo_shapley(*fitted(LinearSVC(), 2), ["x", "y"])
