"""GeoShapley against the authors' package, closed forms and its own definition, on synthetic tables."""

import numpy as np
import pandas as pd
import pytest
from geoshapley import GeoShapleyExplainer, GeoShapleyTreeExplainer
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from geoxai_app import GeoXAIError, geo_shapley
from geoxai_app.methods.kriging.hybrid import fit_hybrid
from geoxai_app.methods.shap import geo_shapley as arrays
from geoxai_app.methods.shap.fitted_model import FittedModel
from geoxai_app.methods.trees.training import Training
from tests.test_boosters import lightgbm, xgboost

X = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 6)).round(2), columns=[*"abcd", "x", "y"])
Y = (X.a * X.x + X.b * X.c + X.d + X.y**2).to_numpy()


def parts(values):
    return np.column_stack([values.primary, values.location, values.interaction])


def parts_of_peer(values):
    return np.column_stack([values.primary, values.geo, values.geo_intera])


@pytest.mark.parametrize(
    "make",
    [
        lambda: RandomForestRegressor(3, random_state=0),
        lambda: GradientBoostingRegressor(n_estimators=9),
        lightgbm,
        xgboost,
    ],
)
def test_equals_the_authors_tree_explainer(make):
    model, rows = make().fit(X, Y), X[:6] + 0.001
    theirs = GeoShapleyTreeExplainer(model).explain(rows)
    ours = geo_shapley(model, rows[["y", *"dcba", "x"]], location=["x", "y"])
    np.testing.assert_allclose(parts(ours), parts_of_peer(theirs), atol=1e-6, rtol=0)
    assert ours.base_value == pytest.approx(theirs.base_value, abs=1e-6)
    assert ours.feature_names == list("abcd") and not ours.error.any()
    np.testing.assert_array_equal(parts(geo_shapley(model, rows.to_numpy(), [-2, -1])), parts(ours))


def tangled(rows):
    return np.tanh(rows[:, 0] * rows[:, -1] + rows[:, 1] * rows[:, 2]) + rows[:, :-2].max(axis=1) * rows[:, -2]


def test_any_function_equals_the_authors_kernel_explainer():
    theirs = GeoShapleyExplainer(tangled, X[:8].to_numpy()).explain(X[10:12], n_jobs=1)
    ours = geo_shapley(tangled, X[10:12], ["x", "y"], background=X[:8])
    np.testing.assert_allclose(parts(ours), parts_of_peer(theirs), atol=1e-5)
    assert ours.method.startswith("exact GeoShapley against 8 background rows")


def test_sampled_orders_are_within_their_stated_error(monkeypatch):
    table, owners = np.random.default_rng(1).normal(size=(50, 9)), np.append(np.arange(8), 7)
    sampled = arrays.sampled_geo_shapley(tangled, table[10:], table[:10], owners)
    monkeypatch.setattr(arrays, "EXACT_UP_TO", 8)
    exact = arrays.sampled_geo_shapley(tangled, table[10:], table[:10], owners)
    ratios = np.abs(parts(sampled) - parts(exact)).max(axis=1) / sampled.error
    assert 0.5 < np.median(ratios) < 2 and ratios.max() < 4 and "standard errors" in sampled.method
    np.testing.assert_allclose(sampled.predicted, tangled(table[10:]))


def test_slopes_that_vary_by_place_have_a_closed_form():
    table = np.random.default_rng(2).normal(size=(30, 9))
    background, place = table[:10], table[:10, -1:]
    ours = geo_shapley(lambda rows: rows[:, :-1].sum(axis=1) * rows[:, -1], table, [8], background=background)
    primary = table[:, :-1] * place.mean() - (background[:, :-1] * place).mean(axis=0)
    np.testing.assert_allclose(ours.primary, primary, atol=1e-12)
    local = (table[:, :-1] - background[:, :-1].mean(axis=0)) * table[:, -1:]
    np.testing.assert_allclose(ours.primary + ours.interaction, local, atol=1e-12)


@pytest.mark.parametrize("last", [RandomForestRegressor(4, random_state=0), LinearRegression()])
def test_a_pipelines_coordinates_are_one_player(last):
    table = X[["x", "a", "y", "b", "c"]].assign(kind=np.where(X.d > 0, "high", "low"))
    columns = make_column_transformer((OneHotEncoder(), ["kind"]), ("passthrough", ["y", "a", "x", "c"]))
    model = make_pipeline(columns, last).fit(table, Y)
    own = FittedModel(model, table, np.arange(150))
    values, (contributions, base) = own.geo_shapley(own.X, ["x", "y"]), own.shap(own.X, ["x", "y"])
    np.testing.assert_allclose(values.shap_values, contributions, atol=1e-10)
    np.testing.assert_allclose(base + contributions.sum(axis=1), model.predict(table))
    public = geo_shapley(model, table, ["x", "y"])
    assert public.feature_names == ["a", "b", "c", "kind"] and ("tree GeoShapley" in public.method) == own.by_trees
    np.testing.assert_array_equal(public.primary, np.insert(values.primary, 1, 0, axis=1))


def test_the_hybrids_parts_give_its_shap_values():
    predictors, coordinates, rows = X.to_numpy()[:, :4], X.to_numpy()[:, 4:], np.array([0, -1, 2])
    model = fit_hybrid(Training.of(predictors, Y, n_trees=50), coordinates)
    values = model.geo_shapley(predictors[:3], coordinates[:3], rows)
    contributions, location, base = model.explain(predictors[:3], coordinates[:3], rows)
    np.testing.assert_allclose(values.shap_values, np.column_stack([contributions, location]), atol=1e-12)
    np.testing.assert_allclose(values.base_values, base)


@pytest.mark.parametrize(
    ("rows", "location", "message"),
    [
        (X, ["lon"], "“lon”, which is not one of the model's columns"),
        (X, [6], "“6”"),
        (X, [], "must name the coordinate columns"),
        (X, list(X), "at least one predictor"),
        (X[:0], ["x"], "no rows"),
        (X[:1], ["x"], "background"),
    ],
)
def test_a_mistake_is_named(rows, location, message):
    with pytest.raises(GeoXAIError, match=message):
        geo_shapley(LinearRegression().fit(X, Y), rows, location)
