"""A user's own model: explained rightly, told apart from others, and refitted without being touched."""

import subprocess
import sys
from importlib import import_module

import joblib
import numpy as np
import pandas as pd
import pytest
import shap
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor, HistGradientBoostingRegressor, RandomForestRegressor, VotingRegressor
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, SGDRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from geoxai_app import GeoXAIError, sobol_indices, tree_shap
from geoxai_app.methods.shap.fitted_model import FittedModel, fitted_names
from tests.support import synthetic_table, unavailable

TABLE = synthetic_table(200).astype({"kind": "category"})
X, MIXED, Y = TABLE[["a", "b", "noise"]], TABLE[["a", "kind", "b"]], TABLE.y.to_numpy()
EVERY, HALF = np.arange(200), np.arange(100)


def library(name):
    try:
        return import_module(name)
    except (ImportError, OSError, ValueError) as error:  # boosters need the system's OpenMP library
        return unavailable(f"{name} did not load: {error}")


def catboost(**settings):
    return library("catboost").CatBoostRegressor(**{"iterations": 20, "thread_count": 1} | settings)


def test_a_sorted_category_gets_its_true_effects():
    frame = pd.DataFrame({"kind": pd.Categorical(np.repeat(list("abc"), 100)), "noise": np.tile([0.0, 1.0], 150)})
    y = np.repeat([10.0, 0.0, 10.0], 100)
    own = FittedModel(HistGradientBoostingRegressor().fit(frame, y), frame, np.arange(300))
    values, base = own.shap(frame)
    np.testing.assert_allclose(values[[0, 100, 200], 0], [10 / 3, -20 / 3, 10 / 3], atol=0.15)
    assert np.ptp(base) == 0
    np.testing.assert_array_equal(own.shap(frame[:5])[0], values[:5])


class Capped(RandomForestRegressor):
    def predict(self, X):
        return np.where(X["a"] > self.cap, 0, super().predict(X))


def test_one_row_that_does_not_add_up_changes_the_method_for_all():
    model = Capped(5, random_state=0).fit(X, Y)
    model.cap = np.sort(X.a)[-2]
    own = FittedModel(model, X.sort_values("a"), EVERY)
    assert not own.by_trees and "does not add up" in own.method

    model.cap = 50
    own, what_if = FittedModel(model, X, EVERY), X[:1].assign(a=99.0)
    assert own.method == "exact tree SHAP"
    values, base = own.shap(what_if)
    assert base + values.sum() == pytest.approx(0, abs=1e-9) and "does not add up" in own.method


@pytest.mark.parametrize("name", ["lightgbm", "xgboost", "catboost"])
def test_boosters_get_their_librarys_own_contributions(name):
    module = library(name)
    if name == "lightgbm":
        model = module.LGBMRegressor(n_estimators=20, min_data_per_group=5, verbose=-1, n_jobs=1).fit(MIXED, Y)
        theirs = model.predict(MIXED, pred_contrib=True)
    elif name == "xgboost":
        model = module.XGBRegressor(n_estimators=20, enable_categorical=True, n_jobs=1).fit(MIXED, Y)
        theirs = model.get_booster().predict(module.DMatrix(MIXED, enable_categorical=True), pred_contribs=True)
    else:
        model = catboost(cat_features=["kind"], silent=True, allow_writing_files=False).fit(MIXED, Y)
        theirs = model.get_feature_importance(module.Pool(MIXED, cat_features=["kind"]), type="ShapValues")
    own = FittedModel(model, MIXED, EVERY)
    values, base = own.shap(MIXED)
    assert own.method == "exact tree SHAP" and own.forest is None and fitted_names(model) == list(MIXED)
    np.testing.assert_allclose(np.column_stack([values, base]), theirs, atol=2e-5)
    assert np.ptp(base) == 0


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("settings", "averages"),
    [
        ({"criterion": "absolute_error"}, False),
        ({"monotonic_cst": [1, -1, 1]}, False),
        ({"criterion": "poisson"}, True),
    ],
)
def test_forests_whose_nodes_are_not_means_add_up(settings, averages, weighted):
    weights = np.random.default_rng(0).integers(0, 4, 200) if weighted else None
    model = RandomForestRegressor(5, min_samples_leaf=4, random_state=0, **settings).fit(X, Y, weights)
    ours = tree_shap(model, X)
    np.testing.assert_allclose(ours.base_values + ours.values.sum(axis=1), model.predict(X), atol=1e-10)
    np.testing.assert_allclose(ours.values, shap.TreeExplainer(model).shap_values(X), atol=1e-10)
    own = FittedModel(model, X, EVERY)
    assert own.by_trees and (own.forest is not None) == averages
    by_function = sobol_indices(lambda rows: model.predict(pd.DataFrame(rows, columns=X.columns)), X)
    pd.testing.assert_frame_equal(sobol_indices(model, X), by_function)


def test_the_fingerprint_tells_apart_models_that_predict_alike():
    first, second, again = (
        FittedModel(ExtraTreesRegressor(4, random_state=seed).fit(X, Y), X, EVERY) for seed in (0, 1, 0)
    )
    np.testing.assert_allclose(first.predicted, second.predicted)
    assert first.fingerprint == again.fingerprint != second.fingerprint


def test_the_fingerprint_sees_code_and_is_safe_for_any_object():
    steps = [lambda rows: rows, lambda rows: np.where(np.isin(rows.a + rows.b, X.a + X.b)[:, None], rows, 0)]
    models = [make_pipeline(FunctionTransformer(step), LinearRegression()).fit(X, Y) for step in steps]
    for _ in range(2):
        models.append(LinearRegression().fit(X, Y))
        models[-1].batches = (row for row in EVERY)  # cannot be serialised
    assert len({int(FittedModel(model, X, EVERY).fingerprint, 16) for model in models}) == 4


def test_the_fingerprint_is_the_same_in_another_process():
    script = """
import numpy, pandas, sklearn.ensemble
from geoxai_app.methods.shap.fitted_model import FittedModel
X = pandas.DataFrame(numpy.random.default_rng(0).random((30, 2)), columns=["a", "b"])
model = sklearn.ensemble.ExtraTreesRegressor(3, random_state=0).fit(X, X.a)
fingerprint = FittedModel(model, X, numpy.arange(30)).fingerprint
"""
    exec(script, here := {})
    there = subprocess.check_output([sys.executable, "-c", script + "print(fingerprint)"], text=True)
    assert there.strip() == here["fingerprint"]


@pytest.mark.parametrize(
    "make",
    [
        lambda: RandomForestRegressor(5, warm_start=True, random_state=0),
        lambda: make_pipeline(make_column_transformer((StandardScaler(), ["b", "a"])), LinearRegression()),
    ],
)
def test_a_refitted_copy_knows_only_its_rows(make):
    model = make().fit(X, Y)
    own, before = FittedModel(model, X, EVERY), joblib.hash(model)
    copy = own.refitted(HALF, Y[HALF])
    np.testing.assert_allclose(copy.predict(own.X[100:]), make().fit(X[:100], Y[:100]).predict(X[100:]))
    assert joblib.hash(model) == before


def test_a_refitted_pipeline_may_select_a_column_that_the_users_dropped():
    own = FittedModel(make_pipeline(SelectKBest(f_regression, k=1), LinearRegression()).fit(X, Y), X, EVERY)
    assert list(own.X) == ["a"]
    np.testing.assert_allclose(own.refitted(HALF, X.b[:100] + Y[:100] / 1e9).predict(own.X[100:]), X.b[100:], atol=1e-6)


def test_boosters_that_stopped_early_are_refitted_quietly(tmp_path, monkeypatch, capfd):
    coded = MIXED.assign(kind=MIXED.kind.cat.codes)
    fit, held = (coded[:100], Y[:100]), (coded[100:], Y[100:])
    rounds = {"n_estimators": 300, "learning_rate": 0.5, "early_stopping_rounds": 2, "n_jobs": 1}
    models = [
        library("xgboost").XGBRegressor(**rounds).fit(*fit, eval_set=[held]),
        library("lightgbm")
        .LGBMRegressor(min_data_per_group=5, **rounds)
        .fit(*fit, eval_set=[held], categorical_feature=[1]),
        catboost(verbose=5, early_stopping_rounds=2, train_dir=str(tmp_path / "log")).fit(*fit, [1], eval_set=held),
        VotingRegressor([("cat", catboost(train_dir=str(tmp_path / "log")))]).fit(*fit),
    ]
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    capfd.readouterr()
    for model in models:
        own = FittedModel(model, coded, HALF)
        np.testing.assert_allclose(own.refitted(HALF, Y[HALF]).predict(coded), own.predicted, atol=1e-5)
    assert capfd.readouterr() == ("", "") and not list((tmp_path / "empty").iterdir())


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda: FrozenEstimator(LinearRegression().fit(X, Y)), "FrozenEstimator"),
        (lambda: make_pipeline(FrozenEstimator(StandardScaler().fit(X)), LinearRegression()).fit(X, Y), "Frozen"),
        (lambda: SGDRegressor(warm_start=True).fit(X, Y), "warm_start"),
        (lambda: library("xgboost").train({"nthread": 1}, library("xgboost").DMatrix(X, Y)), "not a scikit-learn"),
        (lambda: HistGradientBoostingRegressor(loss="gamma", max_iter=2).fit(X, Y), "could not be refitted: loss="),
    ],
)
def test_a_model_that_cannot_be_refitted_says_why(make, reason):
    with pytest.raises(GeoXAIError, match=reason):
        FittedModel(make(), X, EVERY).refitted(HALF, -Y[HALF])
