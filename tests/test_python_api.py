"""`explain`, with and without the user's own model."""

from importlib import import_module
from urllib.request import urlopen

import geopandas
import numpy as np
import pandas as pd
import pytest
import shap
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from geoxai_app import GeoXAIError, explain
from geoxai_app.service.catalogue import open_results
from tests.support import synthetic_table, unavailable

FRAME = synthetic_table(150).set_axis([f"row {k}" for k in range(150)]).rename(columns={"noise": "more noise"})
FRAME["kind"] = FRAME["kind"].astype("category")
TRAIN = FRAME.sample(100, random_state=0)
NUMBERS, ALL = ["b", "a", "more noise"], ["kind", "a", "b"]


def booster(name):
    try:
        return import_module(name)
    except (OSError, ValueError) as error:  # both need the system's OpenMP library
        return unavailable(f"{name} did not load: {error}")


def encoded(model):
    return make_pipeline(make_column_transformer((SimpleImputer(), ["b", "a"]), (OneHotEncoder(), ["kind"])), model)


MODELS = {
    "forest": (lambda: RandomForestRegressor(20, random_state=0), NUMBERS),
    "forest pipeline": (lambda: encoded(RandomForestRegressor(20, random_state=0)), ALL),
    "linear pipeline": (lambda: encoded(LinearRegression()), ALL),
    "mixing pipeline": (lambda: make_pipeline(PCA(2), RandomForestRegressor(5, random_state=0)), NUMBERS),
    "log link": (lambda: HistGradientBoostingRegressor(loss="poisson", max_iter=10), NUMBERS),
    "xgboost": (lambda: booster("xgboost").XGBRegressor(n_estimators=20, enable_categorical=True), ALL),
    "lightgbm": (lambda: booster("lightgbm").LGBMRegressor(n_estimators=20, verbose=-1), [*ALL, "more noise"]),
}


def test_results_are_frames_in_the_users_own_index(tmp_path):
    frame = FRAME.copy()
    frame.loc["row 3", "lon"], frame.loc["row 4", "y"] = np.nan, np.nan
    found = explain(
        geopandas.GeoDataFrame(frame, geometry=geopandas.points_from_xy(frame.lon, frame.lat), crs=4326), "y"
    )
    assert found.dropped.to_dict() == {"row 3": "It has no location"} and set(found.left_out.index) == {
        "id",
        "lon",
        "lat",
    }
    table = found.predictions
    pd.testing.assert_series_equal(table["observed"], frame["y"].drop("row 3"), check_names=False)
    assert ((table.forest_low < table.forest) & (table.forest < table.forest_high)).all()
    assert found.scores.loc[("forest", "spatial"), "r2"] > 0.6 and found.importance["network"].idxmax() == "a"
    values = found.shap()
    assert isinstance(values, shap.Explanation)
    np.testing.assert_allclose(values.base_values + values.values.sum(axis=1), table["forest"])
    assert open_results(found.save(tmp_path / "kept")).study == found._results.study
    assert b"GeoXAI" in urlopen(found.serve(browser=False, block=False)).read()


@pytest.mark.parametrize("name", MODELS)
def test_the_users_model_is_explained_and_scored_only_where_it_is_held_out(name):
    make, columns = MODELS[name]
    model = make().fit(TRAIN[columns], TRAIN.y)
    found, test = explain(FRAME, "y", model=model, train=TRAIN.index), FRAME.drop(TRAIN.index)
    values = found.shap()
    assert values.feature_names == columns
    np.testing.assert_allclose(values.base_values + values.values.sum(axis=1), model.predict(FRAME[columns]), atol=1e-8)
    assert found.importance["own"].idxmax() == "a"
    scores = found.scores.loc["own"].to_dict("index")
    assert set(scores) == {"train", "test", "held_out", "matched", "spatial"}
    assert scores["test"]["r2"] == pytest.approx(r2_score(test.y, model.predict(test[columns])))

    changes = {"a": 1.5} | ({"kind": "urban"} if "kind" in columns else {})
    changed = FRAME[:1].assign(**changes).astype({"kind": FRAME.kind.dtype})
    report = found.site("0000", what_if=changes)
    assert report["predicted"] == pytest.approx(model.predict(changed[columns])[0])
    assert ("influential" in report) == ("forest" in name or "mixing" in name)


def test_values_match_their_references():
    forest = RandomForestRegressor(10, random_state=0).fit(FRAME[NUMBERS].to_numpy(), FRAME.y)
    ours = explain(FRAME, "y", model=forest, predictors=NUMBERS).shap().values
    np.testing.assert_allclose(ours, shap.TreeExplainer(forest).shap_values(FRAME[NUMBERS].to_numpy()), atol=1e-9)
    line = LinearRegression().fit(FRAME[NUMBERS], FRAME.y)
    ours = explain(FRAME, "y", model=line).shap().values
    np.testing.assert_allclose(ours - ours[0], line.coef_ * (FRAME[NUMBERS] - FRAME[NUMBERS].iloc[0]), atol=1e-9)


def test_ordinary_pandas_habits():
    frame = FRAME.drop(columns="id").assign(band=pd.qcut(FRAME.a, 4), code=pd.Categorical([10, 20, 35, 47, 90] * 30))
    found = explain(frame, "y", train=[1, 1, 0] * 50)
    assert set(found._results.sites.levels) == {"kind", "band", "code"} and len(found._results.sites.training) == 100
    assert found.site("row 5", "linear")["observed"] == frame.y["row 5"]
    dropping = encoded(LinearRegression()).fit(FRAME.drop(columns="y"), FRAME.y)
    values = explain(FRAME, "y", model=dropping).shap()
    assert values.feature_names == ["a", "b", "kind"]
    np.testing.assert_allclose(
        values.base_values + values.values.sum(axis=1), dropping.predict(FRAME.drop(columns="y"))
    )


def test_native_boosters():
    X, xgboost, lightgbm = TRAIN[["a", "b"]], booster("xgboost"), booster("lightgbm")
    for model in (
        xgboost.train({}, xgboost.DMatrix(X, TRAIN.y)),
        lightgbm.train({"verbose": -1}, lightgbm.Dataset(X, TRAIN.y)),
    ):
        assert explain(FRAME, "y", model=model, train=TRAIN).site("0001")["contributions"].keys() == {"a", "b"}


def test_rows_that_the_model_may_have_seen_are_never_held_out():
    model = RandomForestRegressor(10, random_state=0).fit(FRAME[NUMBERS], FRAME.y)
    unsplit = explain(FRAME.assign(set=["train", "test"] * 75), "y", model=model)
    assert "test" not in unsplit.scores.loc["own"].index and not unsplit.site("0001")["held_out"]
    twice = pd.concat([FRAME, FRAME[:50]], ignore_index=True).drop(columns="id")
    found = explain(twice, "y", model=model, train=twice.index >= 100)
    assert [found.site(site)["held_out"] for site in (1, 60, 120, 160)] == [False, True, False, False]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"model": RandomForestClassifier(2).fit(FRAME[NUMBERS], FRAME.y > 20)}, "is a classifier"),
        ({"model": LinearRegression()}, "not fitted"),
        ({"model": LinearRegression().fit(FRAME[["a"]].rename(columns={"a": "zz"}), FRAME.y)}, "no column “zz”"),
        ({"train": [1, 2]}, "not in the frame's index"),
        ({"train": TRAIN.set_axis(FRAME.index[:100])}, "not the frame's rows"),
        ({"model": RandomForestRegressor(2).fit(FRAME[NUMBERS], FRAME.y), "train": TRAIN}, "none is held out"),
        ({"model": LinearRegression().fit(FRAME[NUMBERS], FRAME.y), "log": True}, "log=False"),
        ({"train": [True]}, "one value for each"),
    ],
)
def test_a_mistake_is_named(settings, message):
    with pytest.raises(GeoXAIError, match=message):
        explain(FRAME, "y", **settings)


def test_further_models_take_settings_and_give_every_result(tmp_path):
    settings = {"selection": {"methods": ["sobol"], "threshold": 0.5}, "repeated": {"trees": 50, "boruta": False}}
    found = explain(synthetic_table(60), "y", effort="quick", **settings)
    for model in ("sobol", "repeated"):
        values = found.shap(model)
        np.testing.assert_allclose(values.base_values + values.values.sum(axis=1), found.predictions[model])
    assert found.importance["sobol"]["a"] == 100
    found.export(tmp_path / "sites.csv")
    assert "repeated_shap_a" in pd.read_csv(tmp_path / "sites.csv")
