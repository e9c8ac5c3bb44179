"""Forest + kriging in a study, the part that location plays, and the main driver."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from sklearn.ensemble import GradientBoostingRegressor

from geoxai_app import explain, geo_shapley
from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.location import LOCATION_EFFECTS, VARIOGRAM, located_models
from geoxai_app.analyses.main_driver import main_drivers
from geoxai_app.figures import location
from geoxai_app.figures.location_layers import location_layers
from geoxai_app.methods.local.slopes import local_slopes
from geoxai_app.models.data import Contributions
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.exporting import needs_for, site_table
from geoxai_app.service.summary import site_report, summary
from geoxai_app.web.saved_figures import SECTIONS
from geoxai_app.web.view import View
from tests.designs import PREDICTORS, draw
from tests.support import of, predicted, synthetic_table, write_study


def test_forest_plus_kriging_adds_up_both_ways_and_never_uses_the_site(georgia):
    for site in georgia.sites.ids[::10]:
        report = site_report(georgia, site, "hybrid")
        mates = pd.DataFrame(report["influential"])
        assert report["base_value"] + sum(report["contributions"].values()) == pytest.approx(report["predicted"])
        assert mates.weight @ mates.observed == pytest.approx(report["predicted"]) and report["location"]
        assert (mates.near.sum(), mates.weight.sum()) == pytest.approx((0.5, 1)) and site not in set(mates.site)


def test_on_ozone_it_beats_the_paper_which_still_opens_with_its_own_model(ozone):
    assert summary(ozone)["scores"]["hybrid"]["test"]["r2"] >= 0.60 and summary(ozone)["headline"]["model"] == "forest"


def test_a_study_opens_with_its_best_model_once_all_are_scored(tmp_path):
    results = open_results(write_study(tmp_path, draw("even", 0)[0], predictors=PREDICTORS))
    results.run(["forest_cross_validation"])
    assert results.best_model() is None and results.model().name == "forest"
    results.run(["cross_validation"])
    errors = {model: scores["matched"]["rmse"] for model, scores in summary(results)["scores"].items()}
    assert results.model().name == summary(results)["headline"]["model"] == min(errors, key=errors.get) == "hybrid"


def test_the_test_split_has_no_say_in_which_model_is_best(tmp_path):
    table = draw("even", 0)[0].iloc[:150]
    table = table.assign(split=np.where(np.arange(len(table)) < 120, "train", "test"))

    def opened(folder):
        results = open_results(
            write_study(folder, table, data={"split": "split"}, predictors=PREDICTORS), effort="quick"
        )
        results.run(["cross_validation"])
        return results

    first = opened(tmp_path / "first")
    other = next(model for model in first.models_with() if model is not first.model())
    table.loc[table.split == "test", "y"] = first.predicted(other)[first.sites.rows("test")]
    second = opened(tmp_path / "second")
    assert summary(second)["scores"][other.name]["test"]["r2"] == pytest.approx(1)
    assert second.model().name == first.model().name


@pytest.mark.parametrize("is_shuffled", [False, True])
def test_location_is_said_to_help_only_where_it_means_something(tmp_path, is_shuffled):
    table = synthetic_table(200)
    table["y"] += 3 * np.sin(table.lon) + 3 * np.cos(table.lat)
    if is_shuffled:
        table[["lon", "lat"]] = table[["lon", "lat"]].sample(frac=1, random_state=0).to_numpy()
    (results := open_results(write_study(tmp_path, table), effort="quick")).run(["cross_validation", "variogram"])
    caption = SECTIONS["variogram"].blocks(results, View(model="hybrid"))[0].caption
    assert ("Location makes no" if is_shuffled else "Location helps") in caption


def test_location_effects_add_up_for_every_model_that_knows_the_place(georgia):
    assert [model.name for model in located_models(georgia)] == ["hybrid", "gwr", "grf", "grf_weighted"]
    for model in located_models(georgia):
        effects = georgia[LOCATION_EFFECTS(model)]
        total = effects.base + effects.location + (effects.primary + effects.interaction).sum(axis=1)
        np.testing.assert_allclose(total, georgia.predicted(model)[effects.rows], atol=1e-8)
        bars = go.Figure(location.ranking(georgia, effects)).data
        assert sum(sum(bar.x) for bar in bars) == pytest.approx(100)
    variogram = of(georgia, VARIOGRAM, "hybrid").variogram
    assert go.Figure(location.variogram_chart(georgia, variogram, 20.0, "red")).data[-1].x == (20, 20)
    for layer in location_layers(georgia, located_models(georgia)).values():
        assert len(layer.colour(georgia, georgia.model("hybrid")).style_of_site) == 159


def varying_slope(count=500):
    """The slope of `a` rises eastward, that of `b` is 2 everywhere, and the level rises northward."""
    return synthetic_table(count).assign(y=lambda t: t.a * (t.lon - 5) / 2 + 2 * t.b + t.lat - 50)


def test_the_maps_recover_a_level_and_a_slope_that_vary(tmp_path):
    table = varying_slope()
    (results := open_results(write_study(tmp_path, table))).run(["hybrid_location"])
    effects = of(results, LOCATION_EFFECTS, "hybrid")
    assert (
        np.corrcoef(effects.location, table.lat)[0, 1] > 0.9
        and np.corrcoef(effects.slopes[:, 0], table.lon)[0, 1] > 0.9
    )
    assert effects.shares[2].argmax() == 0 and np.isnan(effects.slopes[:, 3]).all()


def test_local_slopes_are_exact_for_a_line_and_skip_gaps():
    rng = np.random.default_rng(0)
    values = np.c_[rng.normal(size=80), np.ones(80)]
    effects, values[::7, 0] = 3 * values + 1, np.nan
    slopes = local_slopes(rng.random((80, 2)), values, effects)
    assert slopes[:, 0] == pytest.approx(3) and np.isnan(slopes[:, 1]).all()


def test_local_slopes_reach_as_far_however_many_rows_a_place_has():
    coordinates, values, effects = np.random.default_rng(0).random((3, 80, 2))
    repeated = local_slopes(*(np.tile(table, (40, 1)) for table in (coordinates, values, effects)))
    assert repeated[:80] == pytest.approx(local_slopes(coordinates, values, effects))


def test_a_users_coordinate_columns_are_one_bar_and_one_player():
    frame, columns = varying_slope(80), ["lon", "a", "lat", "b"]
    model = GradientBoostingRegressor(n_estimators=30, random_state=0).fit(frame[columns], frame.y)
    explained = explain(frame, "y", model=model, repeated={"repeats": 2, "trees": 50, "boruta": False}, effort="quick")
    site, values = explained.site("0003"), explained.shap().values[3]
    assert site["contributions"]["lon"] == site["contributions"]["lat"] == 0
    assert site["location"] == pytest.approx(values[0] + values[2])
    assert site["base_value"] + sum(site["contributions"].values()) == pytest.approx(site["predicted"])
    (results := explained._results).run(["location", "repeated_location"])
    theirs, ours = geo_shapley(model, frame[columns], location=["lon", "lat"]), of(results, LOCATION_EFFECTS, "own")
    np.testing.assert_allclose(
        np.c_[ours.location, ours.interaction[:, [1, 3]]], np.c_[theirs.location, theirs.interaction], atol=1e-9
    )
    for name in ("forest", "network", "hybrid", "repeated", "linear"):
        effects = of(results, LOCATION_EFFECTS, name)
        total = effects.base + effects.location + (effects.primary + effects.interaction).sum(axis=1)
        np.testing.assert_allclose(total, predicted(results, name), atol=1e-7)
        assert not effects.primary[:, [0, 2]].any()


def test_the_main_driver_is_the_largest_mover_and_a_layers_buffers_move_together(tmp_path):
    buffers = [{"column": name, "group": "Roads", "radius": 50} for name in ("b", "noise")]
    results = open_results(write_study(tmp_path, predictors=["a", *buffers], skip=["cross_validation"]))
    values = np.array([[3, 2, 2], [-3, 5, -4], [1, 0, 0], [0, 0, 0], [np.nan] * 3])
    drivers, names = main_drivers(results, Contributions(values, np.zeros(5), np.array([0, 0, -2, 0, np.nan])))
    assert (drivers.tolist(), names) == ([1, 0, 2, -1, -1], ["a", "Roads", "Location"])
    results.run(needs_for(results, models := [results.model("linear")], "csv"))
    shap = of(results, SHAP, "linear").values
    expected = np.where(np.abs(shap[:, 0]) > np.abs(shap[:, 1:].sum(axis=1)), "a", "Roads")
    assert site_table(results, models)["linear_main_driver"].tolist() == expected.tolist()
