"""Local models in whole studies."""

import tomllib
from dataclasses import replace

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
import tomli_w
from mgwr.gwr import GWR

from geoxai_app import GeoXAIError
from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.cross_validation import HELD_OUT
from geoxai_app.analyses.local import LOCAL_STATISTICS, local_models
from geoxai_app.analyses.predictions import FIT
from geoxai_app.figures import bandwidths
from geoxai_app.figures.waterfall import waterfall
from geoxai_app.inputs.recipes import run_recipe
from geoxai_app.models.data import Places
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.explanation import explain_site
from geoxai_app.service.summary import site_report, summary
from tests.support import explained, of, predicted, shared, synthetic_table, write_study

LOCAL_FORESTS = ("grf", "grf_weighted")
PREDICTORS = ["unemployment", "tertiary", "kis_emp"]


@pytest.fixture
def expected():
    return pd.read_csv(shared("expected/income_regions.csv")).set_index("nuts_id")


def test_the_recipe_reproduces_the_expected_table(income, expected):
    sites = income.sites
    assert sites.ids.tolist() == expected.index.tolist()
    np.testing.assert_allclose(np.c_[sites.observed, sites.X], expected[["income_eur", *PREDICTORS]])
    centroids = run_recipe("eurostat_income", income.files.fetch(), []).set_index("nuts_id").centroid[expected.index]
    np.testing.assert_allclose(np.c_[centroids.x, centroids.y], expected[["x_3035", "y_3035"]], atol=0.5)


def test_on_the_expected_folds_local_forests_score_as_spatialml(tmp_path, income, expected):
    data = {"id": "nuts_id", "x": "x_3035", "y": "y_3035", "crs": "EPSG:3035", "folds": "fold"}
    keys = {"targets": ["income_eur"], "predictors": PREDICTORS, "local": {"bandwidth": 20, "search": [20]}}
    results = open_results(
        write_study(tmp_path, expected.reset_index(), data=data, forest=income.study.forest.model_dump(), **keys)
    )
    results.run(["local_comparison"])
    r2 = {model: scores["held_out"]["r2"] for model, scores in summary(results)["scores"].items()}
    assert (r2["grf"], r2["grf_weighted"]) == pytest.approx((0.80, 0.83), abs=0.03)
    assert (r2["linear"], r2["gwr"]) == pytest.approx((0.51, 0.74), abs=0.03)
    assert min(r2["grf"], r2["grf_weighted"]) > r2["forest"]


def test_the_outermost_regions_get_finite_held_out_predictions(tmp_path, income):
    study = tomllib.loads(income.path.read_text(encoding="utf-8"))
    study["data"]["exclude"], study["local"]["search"] = [], [20]
    (tmp_path / "income.toml").write_text(tomli_w.dumps(study), encoding="utf-8")
    results = open_results(tmp_path / "income.toml")
    results.run(["gwr", *LOCAL_FORESTS])
    assert len(results.sites) == 278 and "FRY4" in results.sites.ids
    assert all(np.isfinite(predicted(results, model)).all() for model in ("gwr", *LOCAL_FORESTS))


def test_gwr_agrees_with_mgwr(georgia):
    sites, statistics = georgia.sites, of(georgia, LOCAL_STATISTICS, "gwr")
    bandwidth = summary(georgia)["bandwidths"]["gwr"]
    theirs = GWR(sites.coordinates, sites.observed[:, None], sites.X, bandwidth, spherical=True, n_jobs=1).fit()
    np.testing.assert_allclose(statistics.slopes, theirs.params[:, 1:], atol=1e-7)
    assert of(georgia, FIT, "gwr").curve.min() == pytest.approx(theirs.aicc)
    left_out = theirs.resid_response / (1 - theirs.influ.ravel())
    np.testing.assert_allclose(of(georgia, HELD_OUT, "gwr").errors, left_out, atol=1e-6)


@pytest.mark.parametrize("model", LOCAL_FORESTS)
def test_a_regrown_forest_explains_the_stored_prediction(georgia, model):
    sites = georgia.sites
    for row in range(0, len(sites), 9):
        fitted, place = of(georgia, FIT, model), explained(georgia, row, model).subject.place
        assert fitted.predict(place)[0] == pytest.approx(predicted(georgia, model)[row])
        for bandwidth, share in ((None, None), (15, 0.4)):
            local = fitted.adjusted(bandwidth, share)
            explanation = explain_site(georgia, row, georgia.model(model), local)
            mates = explanation.influence
            assert abs(explanation.base_value + explanation.contributions.sum() - explanation.predicted) < 1e-8
            assert abs(mates.weights @ sites.observed[mates.rows] - explanation.predicted) < 1e-8
            assert row not in mates.rows and len(local.neighbourhood(place).rows) == (bandwidth or fitted.bandwidth)


@pytest.mark.parametrize("model", LOCAL_FORESTS)
def test_the_survey_answers_only_for_unchanged_sites_and_as_regrowing_does(georgia, model):
    fitted, places = of(georgia, FIT, model), Places.of(georgia.sites, np.arange(0, 159, 13))
    X, coordinates = places.X.copy(), places.coordinates.copy()
    X[:3, 0], coordinates[3:6] = X[:3, 0] + 30, coordinates[-3:]
    places, regrowing = replace(places, X=X, coordinates=coordinates), fitted.with_settings(survey=None)
    np.testing.assert_allclose(fitted.predict(places), regrowing.predict(places))
    np.testing.assert_allclose(*(fit.explain(places, "quick").values for fit in (fitted, regrowing)), atol=1e-10)


def test_location_is_its_own_bar(georgia):
    explanation = explained(georgia, 3, "grf")
    figure = go.Figure(waterfall(georgia, explanation))
    (bars,) = figure.select_traces({"type": "bar"})
    assert figure.layout.yaxis.ticktext[1].startswith("Location")
    assert bars.base[0] == pytest.approx(of(georgia, SHAP, "forest").base[3])
    assert (bars.base[1], bars.base[-1] + bars.x[-1]) == pytest.approx((explanation.base_value, explanation.predicted))
    assert len(go.Figure(bandwidths.bandwidth_curves(georgia, local_models(georgia)[1:])).data) == 4


def test_an_untidy_study_with_a_split_a_blend_and_a_fixed_bandwidth(tmp_path):
    table = synthetic_table(90).assign(split=["train", "train", "test"] * 30, east=lambda t: (t.lon > 10) * 1.0)
    table = pd.concat([table, table[:20]], ignore_index=True).assign(id=range(110))
    table.loc[5, "y"], table.loc[::7, "a"] = np.nan, np.nan
    local = {"fixed": True, "bandwidth": 400, "local_weight": 0.5, "trees": 40}
    keys = {"predictors": ["a", "kind", "east"], "data": {"split": "split"}, "local": local}
    results = open_results(write_study(tmp_path, table, **keys))
    results.run(["local_comparison"])
    for model in ("linear", "gwr", *LOCAL_FORESTS):
        assert np.isfinite([summary(results)["scores"][model][split]["r2"] for split in ("test", "spatial")]).all()
        for site in ("0", "2", "5"):
            report = site_report(results, site, model)
            assert report["base_value"] + sum(report["contributions"].values()) == pytest.approx(report["predicted"])
            assert report["predicted"] == pytest.approx(predicted(results, model)[int(site)])


def test_a_bandwidth_in_a_study_file_that_cannot_work_says_what_can(tmp_path):
    with pytest.raises(GeoXAIError, match="from 3 to 120"):
        open_results(write_study(tmp_path, local={"bandwidth": 500})).run(["grf"])
