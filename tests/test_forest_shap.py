from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import shap
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_friedman1
from sklearn.ensemble import ExtraTreesRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeRegressor

from geoxai_app import GeoXAIError, tree_shap
from geoxai_app.methods.estimators import converting
from geoxai_app.methods.shap.forest_shap import forest_shap
from geoxai_app.methods.trees.forest import Forest
from geoxai_app.methods.trees.grower import grow_forest


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize("model", [RandomForestRegressor(8), ExtraTreesRegressor(8), DecisionTreeRegressor()])
def test_equals_shaps_tree_explainer(model, gaps):
    X, y = make_friedman1(400, noise=1, random_state=0)
    X[np.random.default_rng(0).random(X.shape) < gaps] = np.nan
    model.set_params(random_state=0).fit(X[:250], y[:250])
    ours, theirs = tree_shap(model, X), shap.TreeExplainer(model)(X)
    assert isinstance(ours, shap.Explanation)
    np.testing.assert_allclose(ours.values, theirs.values, atol=1e-9, rtol=0)
    np.testing.assert_allclose(ours.base_values, theirs.base_values.ravel(), atol=1e-9, rtol=0)


@pytest.mark.parametrize("n_rows", [1, 2, 3, 33])
@pytest.mark.parametrize(("n_columns", "n_classes"), [(5, 0), (90, 0), (30, 2), (30, 7)])
def test_any_number_of_rows_equals_shap(n_rows, n_columns, n_classes):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(400, n_columns)), rng.integers(n_classes or 1000, size=400)
    X[rng.random(X.shape) < 0.1] = np.nan
    model = (RandomForestClassifier if n_classes else RandomForestRegressor)(3, random_state=0).fit(X, y)
    ours, theirs = tree_shap(model, X[:n_rows]), shap.TreeExplainer(model)(X[:n_rows])
    np.testing.assert_allclose(ours.values, theirs.values, atol=1e-9, rtol=0)


def test_a_model_that_is_changed_between_calls_is_explained_as_it_now_is():
    X, y = make_friedman1(100, 5, random_state=0)
    model = RandomForestRegressor(3, random_state=0).fit(X, y)
    first = tree_shap(model, X[:1]).values
    for tree in model:
        tree.tree_.value[:] *= 2
    np.testing.assert_allclose(tree_shap(model, X[:1]).values, 2 * first)
    refitted = tree_shap(model.fit(X, X[:, 0]), X[:1]).values
    np.testing.assert_allclose(refitted, shap.TreeExplainer(model)(X[:1]).values, atol=1e-9, rtol=0)


def test_equals_shap_on_the_ozone_forest(ozone):
    sites = ozone.sites
    model = RandomForestRegressor(20, random_state=0).fit(sites.X[sites.training], sites.observed[sites.training])
    rows = sites.X[sites.rows("test")[:40]]
    rows[::3, 1] = np.nan
    np.testing.assert_allclose(tree_shap(model, rows).values, shap.TreeExplainer(model)(rows).values, atol=1e-9, rtol=0)


def test_stays_additive_on_trees_over_100_deep():
    X, y = np.eye(160), np.random.default_rng(0).normal(size=160)
    model = DecisionTreeRegressor(random_state=0).fit(X, y)
    assert model.get_depth() > 100
    rows = np.vstack([X, np.random.default_rng(1).random((40, 160)) < 0.02])
    explanation = tree_shap(model, rows)
    np.testing.assert_allclose(
        explanation.base_values + explanation.values.sum(axis=1), model.predict(rows), atol=1e-10
    )
    np.testing.assert_allclose(tree_shap(model, rows[-1:]).values, explanation.values[-1:], atol=1e-10)


def expectation(forest, root, node, x, known):
    if forest.left[node] < 0:
        return forest.value[node]
    children = root + forest.left[node], root + forest.right[node]
    if known[forest.column[node]]:
        return expectation(forest, root, children[int(x[forest.column[node]] > forest.threshold[node])], x, known)
    return sum(forest.cover[c] * expectation(forest, root, c, x, known) for c in children) / forest.cover[node]


def test_grouped_columns_on_chosen_trees_follow_the_definition():
    X, y = make_friedman1(40, 5, random_state=0)
    forest, owners = grow_forest(X, y, n_trees=4), np.array([0, 1, 1, 2, 2])
    usable = np.array([[True, False, True, False]])
    expected = np.zeros(3)
    for order in permutations(range(3)):
        worth = [
            np.mean([expectation(forest, r, r, X[0], np.isin(owners, order[:k])) for r in forest.roots[[0, 2]]])
            for k in range(4)
        ]
        expected[list(order)] += np.diff(worth) / 6
    values, base = forest_shap(forest, X[:1], owners=owners, usable=usable)
    np.testing.assert_allclose(values[0], expected, atol=1e-12)
    assert base[0] == pytest.approx(worth[0])


@given(st.integers(1, 90), st.integers(1, 12), st.integers(1, 6), st.floats(0, 0.9), st.integers(0, 99))
def test_adds_up_on_any_table(n, width, distinct, gaps, seed):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, distinct, (n, width)).astype(float), rng.integers(0, distinct, n) * 1.5
    X[rng.random(X.shape) < gaps] = np.nan
    forest = grow_forest(X, y, n_trees=5, seed=seed)
    values, base = forest_shap(forest, X)
    np.testing.assert_allclose(base + values.sum(axis=1), forest.predict(X), atol=1e-10)


def test_frame_columns_are_matched_by_name():
    X, y = make_friedman1(100, 5, random_state=0)
    frame = pd.DataFrame(X, columns=list("abcde"))
    model = RandomForestRegressor(5, random_state=0).fit(frame, y)
    shuffled = tree_shap(model, frame[list("edcba")])
    assert shuffled.feature_names == list("abcde")
    np.testing.assert_array_equal(shuffled.values, forest_shap(Forest.from_sklearn(model), X)[0])
    with pytest.raises(GeoXAIError, match=r"lacks columns .*: e"):
        tree_shap(model, frame[list("abcd")])
    with pytest.raises(GeoXAIError, match="4 columns, but the model has 5"):
        tree_shap(model, X[:, :4])


def test_other_models_are_refused():
    X, y = make_friedman1(30, random_state=0)
    with pytest.raises(GeoXAIError, match="not LinearRegression"):
        tree_shap(LinearRegression().fit(X, y > 14), X)
    with pytest.raises(GeoXAIError, match="2 targets"):
        tree_shap(RandomForestRegressor(2).fit(X, np.c_[y, y]), X)


@pytest.mark.parametrize("model", [RandomForestRegressor(11), RandomForestClassifier(11)])
def test_a_forest_taken_in_uneven_shares_gives_shaps_values(model, monkeypatch):
    X, y = make_friedman1(200, random_state=0)
    model.set_params(random_state=0).fit(X, np.digitize(y, [12, 17]))
    monkeypatch.setattr(converting, "NODES_PER_SHARE", 3 * model.estimators_[0].tree_.node_count)
    assert [len(share.estimators_) for share, _ in converting.in_shares(model)] == [4, 4, 3]
    ours, theirs = tree_shap(model, X[:2]), shap.TreeExplainer(model)(X[:2])
    np.testing.assert_allclose(ours.values, theirs.values, atol=1e-9, rtol=0)
    np.testing.assert_allclose(ours.base_values, theirs.base_values, atol=1e-9, rtol=0)
    assert len(model.estimators_) == 11
