"""Boosters as the one forest type: their own libraries' contributions are the reference."""

import numpy as np
import pandas as pd
import pytest
import shap
from scipy.special import expit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from geoxai_app import GeoXAIError, sobol_indices, tree_shap
from geoxai_app.methods.shap.fitted_model import FittedModel
from tests.test_fitted_model import catboost, library

# A fall-back warns, so here it fails.
pytestmark = pytest.mark.filterwarnings("error:The model cannot be converted")


def awkward_table(n=400):
    """Synthetic, with gaps, zeros, ties, categories, and a column that float32 cannot tell apart."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"with gaps": rng.normal(size=n), "whole": rng.integers(-2, 3, n), "fine": 1e9 + rng.random(n)})
    X["kind"] = pd.Categorical(rng.choice([f"k{k}" for k in range(40)], n))
    X["code"], X["town"] = pd.Categorical(rng.choice([10, 30, 20], n)), pd.Categorical(rng.choice(["Köln", "Ulm"], n))
    y = X["with gaps"] + X.whole * (X.code == 30) + 3 * (X.fine - 1e9) + X.kind.cat.codes % 3 + (X.town == "Ulm")
    X.loc[::7, "with gaps"], X.loc[::11, "kind"] = np.nan, np.nan
    return X, (y - y.min() + 1).to_numpy()


X, Y = awkward_table()
NUMBERS = X[["with gaps", "whole", "fine"]]
# A gap where training had none, and levels in another order.
NEW = X.assign(whole=X.whole.mask(X.index % 5 == 0), kind=X.kind.cat.reorder_categories(X.kind.cat.categories[::-1]))


def lightgbm(**settings):
    defaults = {"n_estimators": 15, "min_data_per_group": 3, "min_child_samples": 5, "cat_smooth": 1}
    return library("lightgbm").LGBMRegressor(verbose=-1, n_jobs=1, **defaults | settings)


def xgboost(**settings):
    return library("xgboost").XGBRegressor(n_jobs=1, **{"n_estimators": 15, "enable_categorical": True} | settings)


def with_base(explanation):
    return np.column_stack([explanation.values, explanation.base_values])


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"objective": "poisson"},
        {"objective": "l1"},
        {"zero_as_missing": True},
        {"use_missing": False},
        {"boosting_type": "dart"},
        {"min_child_samples": 400},
    ],
)
def test_equals_lightgbms_contributions(settings):
    model = lightgbm(**settings).fit(X, Y)
    rows = NEW.assign(code=pd.Categorical([10, 99] * 200))
    for given in (model, model.booster_):
        ours = tree_shap(given, rows[rows.columns[::-1]])
        np.testing.assert_allclose(with_base(ours), model.predict(rows, pred_contrib=True), atol=1e-10)
    assert ours.feature_names == list(X)


@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"objective": "reg:gamma"},
        {"missing": -2.0},
        {"booster": "dart", "rate_drop": 0.3},
        {"num_parallel_tree": 2},
    ],
)
def test_equals_xgboosts_contributions(settings):
    model = xgboost(**settings).fit(X, Y)
    matrix = library("xgboost").DMatrix(NEW, enable_categorical=True, missing=model.missing)
    theirs = model.get_booster().predict(matrix, pred_contribs=True)
    np.testing.assert_allclose(with_base(tree_shap(model, NEW)), theirs, atol=2e-5)


def test_pruned_stopped_and_averaged_boosters_add_up():
    fit, held = (NUMBERS[:200].to_numpy(), Y[:200]), (NUMBERS[200:].fillna(0).to_numpy(), Y[200:])
    stopping = {"n_estimators": 99, "learning_rate": 0.9, "early_stopping_rounds": 3}
    for model, inverse_link in [
        (GradientBoostingRegressor(n_estimators=5, init="zero").fit(np.nan_to_num(fit[0]), fit[1]), np.array),
        (xgboost(tree_method="exact", gamma=3, enable_categorical=False).fit(*fit), np.array),
        (xgboost(**stopping).fit(*fit, eval_set=[held], verbose=False), np.array),
        (xgboost(objective="reg:logistic").fit(fit[0], fit[1] / Y.max()), expit),
        (lightgbm(**stopping).fit(*fit, eval_set=[held]).booster_, np.array),
        (lightgbm(boosting_type="rf", subsample=0.5, subsample_freq=1).fit(*fit).booster_, np.array),
    ]:
        totals = with_base(tree_shap(model, held[0])).sum(axis=1)
        np.testing.assert_allclose(inverse_link(totals), model.predict(held[0]), rtol=1e-5)


@pytest.mark.parametrize(
    "model",
    [
        GradientBoostingRegressor(n_estimators=15, loss="huber", subsample=0.7, random_state=0),
        HistGradientBoostingRegressor(max_iter=15),
    ],
)
def test_scikit_learns_boosters_equal_shap(model):
    rows = NUMBERS.fillna(0)
    ours = tree_shap(model.fit(rows, Y), rows)
    np.testing.assert_allclose(ours.values, shap.TreeExplainer(model).shap_values(rows), atol=1e-9)
    np.testing.assert_allclose(with_base(ours).sum(axis=1), model.predict(rows))


@pytest.mark.parametrize("loss", ["squared_error", "poisson"])
def test_histogram_boosting_with_categories_is_explained_by_its_trees(loss):
    model = HistGradientBoostingRegressor(loss=loss, max_iter=15, min_samples_leaf=5).fit(X.assign(idle=0), Y)
    rows = NEW.assign(code=pd.Categorical([10, 99] * 200), idle=1)
    ours, own = tree_shap(model, rows), FittedModel(model, rows, np.arange(400))
    totals = with_base(ours).sum(axis=1)
    np.testing.assert_allclose(np.exp(totals) if loss == "poisson" else totals, model.predict(rows))
    assert not ours.values[:, -1].any() and ours.values[:, :-1].any(axis=0).all()
    values, base = own.shap(rows)
    np.testing.assert_allclose(base + values.sum(axis=1), model.predict(rows))
    np.testing.assert_array_equal(np.sign(values), np.sign(ours.values))
    assert own.by_trees and ("log scale" in own.method) == (loss == "poisson")


def test_xgboost_reads_what_a_sparse_pipeline_leaves_out_as_gaps():
    model = make_pipeline(make_column_transformer((OneHotEncoder(), ["kind", "whole"])), xgboost()).fit(X, Y)
    assert FittedModel(model, X, np.arange(400)).method == "exact tree SHAP"


def test_an_input_that_cannot_be_traced_is_not_credited_to_another_predictor():
    model = make_pipeline(StandardScaler(), RandomForestRegressor(3, random_state=0)).fit(NUMBERS, Y)
    assert "which predictor" in FittedModel(model, NUMBERS[NUMBERS.whole == 2], np.arange(50)).method


@pytest.mark.parametrize("make", [lambda: lightgbm(objective="poisson"), xgboost])
def test_sobol_indices_equal_those_of_the_prediction_function(make):
    table = X[["with gaps", "whole", "kind"]]
    model, levels = make().fit(table, Y), X.kind.cat.categories

    def predict(rows):
        kind = pd.Categorical.from_codes(rows[:, 2].astype(int), levels)
        return model.predict(pd.DataFrame(rows, columns=table.columns).assign(kind=kind))

    coded = table.assign(kind=table.kind.cat.codes.mask(table.kind.isna()))
    pd.testing.assert_frame_equal(
        sobol_indices(model, table), sobol_indices(predict, coded, categories=["kind"]), atol=1e-5
    )


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: lightgbm(linear_tree=True), "leaves hold lines"),
        (lambda: lightgbm(reg_sqrt=True), "regression sqrt"),
        (lambda: xgboost(booster="gblinear"), "is linear"),
        (lambda: GradientBoostingRegressor(n_estimators=3, init=LinearRegression()), "another model"),
        (lambda: catboost(silent=True, allow_writing_files=False), "exact tree SHAP from the shap package"),
    ],
)
def test_what_cannot_be_converted_falls_back_and_says_so(make, reason):
    rows = X[["with gaps", "whole"]].fillna(0)
    model = make().fit(rows, Y)
    with pytest.warns(UserWarning, match=reason):
        np.testing.assert_allclose(with_base(tree_shap(model, rows)).sum(axis=1), model.predict(rows), rtol=1e-6)


def test_a_table_that_the_booster_cannot_read_is_named():
    with pytest.raises(GeoXAIError, match="2 columns of dtype category, but the model was fitted on 3"):
        tree_shap(lightgbm().fit(X, Y), X.astype({"kind": str}))
    with pytest.raises(GeoXAIError, match="must hold numbers"):
        tree_shap(xgboost().fit(X, Y), X.astype({"kind": str}))
