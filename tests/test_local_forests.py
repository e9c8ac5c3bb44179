"""Geographical forests through the public estimator."""

import tracemalloc

import geopandas
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor

from geoxai_app import GeographicalRandomForest, GeoXAIError
from geoxai_app.methods.local.kernels import Kernel, Locations
from geoxai_app.methods.local.local_forests import LocalForests


def two_regimes(n=160, seed=0):
    """Synthetic: the first predictor matters in the west, the second in the east, the third nowhere."""
    rng = np.random.default_rng(seed)
    X, xy = rng.normal(size=(n, 3)), rng.uniform(0, 100, (n, 2))
    return X, np.where(xy[:, 0] < 50, 3 * X[:, 0], 10 + 3 * X[:, 1]) + rng.normal(0, 0.3, n), xy


def forest(*bandwidth, **settings):
    return GeographicalRandomForest(*bandwidth, **{"n_estimators": 60, "random_state": 0} | settings)


@pytest.mark.parametrize("weighted", [False, True])
def test_a_held_out_forest_is_distributed_as_out_of_bag_trees(weighted):
    X, y, xy = two_regimes()
    ours = forest(20, weighted=weighted, n_estimators=4000, min_node_size=1, max_features=3).fit(
        X[:60], y[:60], xy[:60]
    )
    for site in (0, 1):
        distances = cdist(xy[[site]], xy[:60])[0]
        near = np.argsort(distances)[:20]
        chances = (1 - (distances[near] / distances[near].max()) ** 2) ** 2 if weighted else np.ones(20)
        bags = np.random.default_rng(0).multinomial(20, chances / chances.sum(), 6000)
        tree = RandomForestRegressor().estimator
        theirs = [
            tree.set_params(random_state=k).fit(X[near], y[near], bag).predict(X[[site]])[0]
            for k, bag in enumerate(bags[bags[:, 0] == 0][:400])
        ]
        assert abs(ours.oob_prediction_[site] - np.mean(theirs)) < 4 * np.std(theirs) / np.sqrt(len(theirs))


@pytest.mark.parametrize("kernel", [Kernel(12), Kernel(12, weighted=False), Kernel(25.0, fixed=True)])
def test_neighbourhoods_follow_their_definition(kernel):
    xy = two_regimes()[2]
    places = Locations(np.vstack([xy, xy[:40]]), sphere=False)
    around = places.around(kernel, places.points_at(xy))
    for site, distances in enumerate(cdist(xy, np.vstack([xy, xy[:40]]))):
        radius = kernel.bandwidth if kernel.fixed else np.sort(distances[:160])[11]
        expected = (distances <= radius) * ((1 - (distances / radius) ** 2) ** 2 if kernel.weighted else 1)
        weights = np.bincount(around.rows[site], around.weights[site, around.rank[site]], 200)
        np.testing.assert_allclose(weights, expected, atol=1e-6)


def test_one_branch_predicts_as_the_whole_forest():
    X, y, xy = two_regimes()
    X[::5, 0] = np.nan
    model = LocalForests(X, y, Locations(xy, sphere=False), Kernel(40), n_trees=30, min_node_size=1)
    np.testing.assert_allclose(model.held_out(), model.survey().predicted, atol=1e-12)


def test_local_importance_finds_each_regime_and_the_search_a_local_bandwidth():
    X, y, xy = two_regimes(300)
    model = forest([25, 60, 300]).fit(X, y, xy)
    assert model.bandwidth_ < 300 and model.oob_score_ == pytest.approx(max(model.bandwidth_scores_.values()))
    leaders = model.local_importance_.argmax(axis=1)
    assert (leaders[xy[:, 0] < 20] == 0).all() and (leaders[xy[:, 0] > 80] == 1).all()
    assert model.score(*two_regimes(seed=1)) > 0.6


@pytest.mark.parametrize("settings", [{}, {"local_weight": 0.3}, {"bandwidth": 30.0, "fixed": True, "weighted": False}])
def test_shap_adds_up_for_new_and_held_out_rows(settings):
    (X, y, xy), (new, _, there) = two_regimes(80), two_regimes(200, seed=1)
    model = forest(**settings).fit(pd.DataFrame(X, columns=list("abc")), y, xy)
    new = pd.DataFrame(new, columns=list("abc"))
    for explanation, expected in (
        (model.shap(new, there), model.predict(new, there)),
        (model.oob_shap(), model.oob_prediction_),
    ):
        np.testing.assert_allclose(explanation.base_values + explanation.values.sum(axis=1), expected, atol=1e-10)
        assert explanation.feature_names == list("abc")
    assert model.expected_value_ == pytest.approx(y.mean(), abs=0.3)


def test_a_blend_is_its_parts_mixed():
    X, y, xy = two_regimes(80)
    local, mixed, whole = (forest(local_weight=share).fit(X, y, xy).predict(X, xy) for share in (1, 0.25, 0))
    np.testing.assert_allclose(mixed, 0.25 * local + 0.75 * whole)


def test_threads_change_nothing():
    X, y, xy = two_regimes(300)
    one, many = (clone(forest(n_estimators=200, n_jobs=n)).fit(X, y, xy) for n in (1, 4))
    np.testing.assert_array_equal(one.oob_prediction_, many.oob_prediction_)
    np.testing.assert_array_equal(one.local_importance_, many.local_importance_)


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("weighted", [False, True])
def test_noise_has_no_local_skill(weighted, copies):
    X, _, xy = two_regimes(300)
    noise = np.random.default_rng(2).normal(size=300)
    assert forest(weighted=weighted).fit(*(a.repeat(copies, axis=0) for a in (X, noise, xy))).oob_score_ < 0.1


@pytest.mark.parametrize("bandwidth", [3, 5, 20])
def test_awkward_places_get_finite_predictions(bandwidth):
    grid = np.array([(i, j) for i in range(8) for j in range(8)], float)
    xy = np.vstack([grid, np.zeros((30, 2)), [[1e7, 1e7]]])
    X = np.column_stack([xy[:, 0] > 3, np.ones(len(xy)), np.full(len(xy), np.nan)])
    model = forest(bandwidth).fit(X, xy[:, 1] % 5, xy)
    assert np.isfinite(model.oob_prediction_).all() and np.isfinite(model.local_importance_).all()


def test_degrees_are_great_circle_across_the_180th_meridian():
    X, y, xy = two_regimes(80)
    here, there = (
        geopandas.GeoSeries.from_xy((xy[:, 0] / 10 + west + 180) % 360 - 180, xy[:, 1] / 10, crs=4326)
        for west in (5, 175)
    )
    one, other = (forest(n_estimators=1000).fit(X, y, places) for places in (here, there))
    np.testing.assert_allclose(one.oob_prediction_, other.oob_prediction_, atol=0.7)
    np.testing.assert_array_equal(one.predict(X, here), one.predict(X, here.to_crs(3857)))


def test_memory_does_not_grow_with_trees_times_sites():
    def peak(n):
        data = two_regimes(n)
        tracemalloc.start()
        forest(n_estimators=500, n_jobs=1).fit(*data)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(30)
    assert peak(2000) < 1.5 * peak(200)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bandwidth": 2}, "from 3 to 160"),
        ({"bandwidth": [20, 161]}, "from 3 to 160"),
        ({"bandwidth": 20.5}, "whole number of places"),
        ({"bandwidth": 1.0, "fixed": True}, r"Use [\d.]+ coordinate units or more"),
        ({"bandwidth": "auto"}, "range"),
        ({"local_weight": 2}, "from 0 to 1"),
        ({"n_estimators": 0}, "n_estimators"),
    ],
)
def test_a_setting_that_cannot_work_says_what_can(settings, message):
    with pytest.raises(GeoXAIError, match=message):
        forest(**settings).fit(*two_regimes())


def test_geometry_must_match_the_rows():
    X, y, xy = two_regimes()
    with pytest.raises(GeoXAIError, match="160 rows"):
        forest().fit(X, y, xy[:10])
    with pytest.raises(GeoXAIError, match="position 3"):
        forest().fit(X, y, geopandas.GeoSeries.from_xy(*xy.T).where(np.arange(160) != 3))


@pytest.mark.parametrize("kernel", [Kernel(12), Kernel(40, weighted=False), Kernel(30.0, fixed=True)])
@pytest.mark.parametrize(("tried", "node_size"), [(1, 5), (2, 1), (4, 5)])
def test_the_search_scores_the_forests_that_then_predict(kernel, tried, node_size):
    X, y, xy = two_regimes(90)
    X = np.column_stack([X[:, 0], X[:, 1].round(), X[:, 2] > 1, np.ones(90)])
    xy[60:] = xy[:30]
    forests = LocalForests(X, y, Locations(xy, sphere=False), kernel, 40, tried, node_size)
    [searched] = forests.search([kernel.bandwidth])
    np.testing.assert_allclose(searched, forests.held_out(), atol=1e-9)
