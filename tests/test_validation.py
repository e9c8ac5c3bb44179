"""The methods behind the diagnostics, against closed forms and direct computation."""

from itertools import combinations

import numpy as np
import pytest
from esda import Moran, Moran_Local
from libpysal.weights import W
from mapie.regression import SplitConformalRegressor
from pyproj import Geod
from scipy.spatial.distance import cdist, pdist
from sklearn import metrics
from sklearn.dummy import DummyRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from geoxai_app.methods.linear import global_line
from geoxai_app.methods.neighbours import nearest, nearest_elsewhere
from geoxai_app.methods.validation.applicability import distance_across_folds, mean_distance, threshold
from geoxai_app.methods.validation.autocorrelation import CLUSTERS, autocorrelation, local_p_values
from geoxai_app.methods.validation.blocks import block_size, blocks
from geoxai_app.methods.validation.coverage import best_additions, lowest, proximity
from geoxai_app.methods.validation.folds import group_folds
from geoxai_app.methods.validation.intervals import claimable_level, conformal_quantile, fit_error_model
from geoxai_app.methods.validation.scores import score
from geoxai_app.sphere import EARTH_KM, great_circle_km, unit_vectors


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_scores_and_the_linear_baseline_match_scikit_learn(rng):
    X, y = rng.normal(size=(60, 3)), rng.normal(size=60)
    X[::9, 0] = np.nan
    predicted = make_pipeline(SimpleImputer(strategy="median"), LinearRegression()).fit(X[:40], y[:40]).predict(X)
    np.testing.assert_allclose(global_line(X[:40], y[:40], X).predicted, predicted)
    measures = (metrics.r2_score, metrics.root_mean_squared_error, metrics.mean_absolute_error)
    assert list(score(y, predicted).values()) == pytest.approx([measure(y, predicted) for measure in measures])


def test_distances_are_great_circle(rng):
    lon, lat = np.r_[179.9, -179.9, rng.uniform(-180, 180, 20)], np.r_[0, 0, rng.uniform(-90, 90, 20)]
    ours = great_circle_km(np.linalg.norm(np.diff(unit_vectors(lon, lat), axis=0), axis=1))
    np.testing.assert_allclose(ours, Geod(a=EARTH_KM, b=EARTH_KM).line_lengths(lon, lat))


def test_blocks_are_their_size_and_ignore_the_180th_meridian(rng):
    lon, lat = rng.uniform(-10, 10, 2000), rng.uniform(50, 70, 2000)
    across = (lon + 360) % 360 - 180
    block_of = blocks(lon, lat, 200)
    np.testing.assert_array_equal(block_of, blocks(across, lat, 200))
    assert block_size(lon, lat, 5) == block_size(across, lat, 5)
    widest = max(
        great_circle_km(pdist(unit_vectors(lon, lat)[block_of == block])).max(initial=0) for block in set(block_of)
    )
    assert 200 < widest < 200 * 1.6


def test_folds_keep_groups_whole_and_balanced(rng):
    groups = np.r_[np.zeros(150), rng.integers(1, 300, 850)]
    folds = group_folds(groups, 5, seed=0)
    assert all(len(set(folds[groups == group])) == 1 for group in set(groups))
    assert np.ptp(np.bincount(folds)) < 15
    assert not np.array_equal(folds, group_folds(groups, 5, seed=1))


def test_dissimilarity_follows_its_definition(rng):
    points, folds = rng.normal(size=(50, 3)), np.arange(50) % 5
    between = np.where(folds[:, None] == folds, np.inf, cdist(points, points))
    np.testing.assert_allclose(distance_across_folds(points, folds), between.min(axis=1))
    np.testing.assert_allclose(nearest_elsewhere(points, points, folds, folds), between.min(axis=1))
    assert mean_distance(points, 0) == pytest.approx(pdist(points).mean())
    assert threshold(np.array([1, 2, 3, 4, 5, 6, 7, 13, 14.0])) == 13  # quartiles 3 and 7
    assert threshold(np.r_[np.zeros(90), 1, 2, 3]) == 3


def test_the_calibration_is_mapies(rng):
    X, y = rng.normal(size=(301, 1)), rng.standard_t(3, 301)
    zero = DummyRegressor(strategy="constant", constant=0).fit(X, y)
    for level in (0.5, 0.8, 0.9, 0.95):
        _, theirs = SplitConformalRegressor(zero, confidence_level=level).conformalize(X, y).predict_interval(X[:1])
        assert conformal_quantile(np.abs(y), level) == pytest.approx(theirs[0, 1, 0])
    assert (claimable_level(0.99, 20), claimable_level(0.99, 99), claimable_level(0.9, 20)) == (0.95, 0.99, 0.9)


def test_widths_follow_the_error_where_it_varies_and_only_there(rng):
    X, new = rng.random((2000, 3)), rng.random((4000, 3))
    for sd, ratio in ((lambda X: 1 + 3 * (X[:, 0] > 0.5), 4), (lambda X: np.ones(len(X)), 1)):
        errors = np.abs(rng.normal(0, sd(X)))
        model, scales = fit_error_model(X, errors, np.arange(2000), slice(None), 0.9, seed=0)
        widths, high = model.scale(new) * conformal_quantile(errors / scales, 0.9), new[:, 0] > 0.5
        assert widths[high].mean() / widths[~high].mean() == pytest.approx(ratio, rel=0.15)
        assert np.mean(np.abs(rng.normal(0, sd(new))) <= widths) == pytest.approx(0.9, abs=0.02)


def test_morans_i_follows_its_formula_and_finds_a_planted_cluster(rng):
    points, noise = rng.random((600, 2)), rng.normal(size=600)
    neighbours, planted = nearest(points, points, 8, np.arange(600), np.arange(600))[0], (points < 0.25).all(axis=1)
    values = noise + 3 * planted
    test, z = autocorrelation(values, neighbours, 0), values - values.mean()
    assert test.moran == pytest.approx(z @ z[neighbours].mean(axis=1) / (z @ z))
    assert np.mean(test.clusters[planted] == "high") > 0.8 > 0.03 > np.mean(test.clusters[~planted] != "none")
    assert (autocorrelation(noise, neighbours, 0).clusters == "none").all()


@pytest.mark.parametrize(("places", "signal"), [(17, 0), (200, 0), (200, 0.7), (600, 4)])
def test_morans_i_its_p_value_and_the_quadrants_are_esdas(rng, places, signal):
    points, numbers = rng.random((places, 2)), np.arange(places)
    neighbours = nearest(points, points, 8, numbers, numbers)[0]
    values = rng.exponential(size=places) + signal * np.sin(6 * points[:, 0])
    values[:20] = values.mean() - (values[:20] - values.mean()) / 2  # outliers among their neighbours
    weights = W(dict(enumerate(neighbours.tolist())), silence_warnings=True)
    ours, theirs = autocorrelation(values, neighbours, 0), Moran(values, weights, permutations=0)
    assert (ours.moran, ours.p_value) == pytest.approx((theirs.I, theirs.p_rand), rel=1e-9, abs=0)
    quadrants, significant = np.array(CLUSTERS)[Moran_Local(values, weights, permutations=0).q], ours.clusters != "none"
    assert (ours.clusters == quadrants)[significant].all()
    assert signal < 4 or set(ours.clusters) == set(CLUSTERS)


def test_local_p_values_match_full_enumeration(rng):
    values, neighbours = rng.exponential(size=12), (np.arange(12)[:, None] + [1, 2, 3]) % 12
    for place, p_value in enumerate(local_p_values(values, neighbours, 0)):
        sums = np.array([sum(draw) for draw in combinations(np.delete(values, place), 3)])
        gap = sums - values[neighbours[place]].sum()
        assert p_value == pytest.approx(min(1, 2 * min(np.mean(gap > -1e-9), np.mean(gap < 1e-9))), abs=0.015)


def test_the_least_used_rows_are_dropped():
    points = proximity(np.array([[0, 1, 2], [0, 2, -1]]), 4)
    assert points.tolist() == [6, 2, 3, 0]
    assert lowest(points, 0.5, 0).tolist() == [False, True, False, True]


def test_additions_cover_different_gaps():
    needy, candidates = np.array([[10.0], [11.0], [-6.0]]), np.array([[10.4], [9.0], [-5.0], [0.0]])
    chosen, gains, helped = best_additions(needy, np.abs(needy[:, 0]), candidates, most=4)
    assert (chosen.tolist(), gains.tolist(), helped.tolist()) == ([0, 2], pytest.approx([20, 5]), [2, 1])
