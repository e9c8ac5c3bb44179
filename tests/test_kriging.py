"""Kriging against PyKrige and its definition, and forest + kriging, on synthetic fields."""

from dataclasses import replace

import numpy as np
import pytest
from pykrige.uk3d import UniversalKriging3D
from scipy.spatial.distance import cdist
from sklearn.metrics import r2_score

from geoxai_app.methods.kriging.covariance import Covariance, positions_of
from geoxai_app.methods.kriging.hybrid import fit_and_predict, fit_hybrid
from geoxai_app.methods.kriging.kriging import fit_kriging
from geoxai_app.methods.kriging.variogram import residual_variogram
from geoxai_app.methods.trees.training import Training
from geoxai_app.threads import thread_limit


def field(n, columns=2, box=((8, 48), (12, 52)), range_km=150, seed=0):
    """Predictors, a target with a partial sill of 1 and a nugget of 0.25, and coordinates."""
    rng = np.random.default_rng(seed)
    X, coordinates = rng.normal(size=(n, columns)), rng.uniform(*box, (n, 2))
    covariance = np.exp(-3 * cdist(*[positions_of(coordinates)] * 2) / range_km) + 0.25 * np.eye(n)
    return X, 10 + 2 * X[:, 0] - X[:, 1] + np.linalg.cholesky(covariance) @ rng.normal(size=n), coordinates


def new(count):
    return np.full(count, -1)


@pytest.mark.parametrize(("n", "tolerance"), [(25, 1e-8), (400, 0.02)])
def test_equals_pykrige_and_stays_close_once_neighbours_stand_for_all(n, tolerance):
    X, y, coordinates = field(n + 30)
    X[n:] = np.clip(X[n:], X[:n].min(axis=0), X[:n].max(axis=0))
    known = Covariance(1, 150, 0, 0.25)
    ours = fit_kriging(X[:n], y[:n], coordinates[:n], np.arange(n), covariance=known, penalty=0)
    positions = positions_of(coordinates)
    theirs = UniversalKriging3D(
        *positions[:n].T, y[:n], "exponential", {"psill": 1, "range": 150, "nugget": 0.25},
        drift_terms=["specified"], specified_drift=list(X[:n].T),
    ).execute("points", *positions[n:].T, specified_drift_arrays=list(X[n:].T))[0]  # fmt: skip
    np.testing.assert_allclose(ours.predict(X[n:], coordinates[n:], new(30)), theirs, atol=tolerance, rtol=0)


def test_leaving_a_place_out_is_kriging_all_the_other_rows():
    X, y, coordinates = field(60)
    places = np.append(np.arange(20), np.random.default_rng(0).integers(10, size=40))
    coordinates = coordinates[places]
    model = fit_kriging(X, y, coordinates, places, covariance=Covariance(1, 150, 0.1, 0.25), penalty=0)
    distances, terms = cdist(*[positions_of(coordinates)] * 2), np.column_stack([np.ones(60), X])
    covariance = np.exp(-3 * distances / 150) + 0.1 * (distances == 0) + 0.25 * np.eye(60)
    for row in (0, 15, 59):
        rest = places != places[row]
        system = np.block([[covariance[rest][:, rest], terms[rest]], [terms[rest].T, np.zeros((3, 3))]])
        expected = np.linalg.solve(system, np.append(covariance[row, rest], terms[row]))[:-3]
        weights = model.site_weights(X[row], coordinates[row], places[row])
        np.testing.assert_allclose(weights[rest], expected, atol=1e-9)
        assert model.predict(X[[row]], coordinates[[row]], places[[row]]) == pytest.approx(expected @ y[rest])
    # A new row at a known place shares that place's own part, but not any row's noise.
    system = np.block([[covariance, terms], [terms.T, np.zeros((3, 3))]])
    expected = np.linalg.solve(system, np.append(covariance[59] - 0.25 * np.eye(60)[59], terms[0]))[:-3]
    assert model.predict(X[:1], coordinates[59:], new(1)) == pytest.approx(expected @ y)


def test_the_variogram_recovers_the_field():
    X, y, coordinates = field(900, range_km=80)
    variogram = residual_variogram(fit_kriging(X, y, coordinates, np.arange(900)))
    assert (variogram.nugget, variogram.sill, variogram.range_km) == pytest.approx((0.25, 1.25, 80), rel=0.3)
    np.testing.assert_allclose(variogram.semivariances, variogram.curve(variogram.distances_km), rtol=0.25)


def awkward(name):
    X, y, coordinates = field(90, 300 if name == "wide" else 4)
    owners, places = np.arange(X.shape[1]), np.arange(90)
    if name == "gaps and categories":
        X[::4, 0], X[:, 3] = np.nan, np.nan
        X, owners = np.hstack([X, np.eye(3)[np.append(2, places[1:] % 2)]]), np.append(owners, [4, 4, 4])
    elif name == "repeated":
        places = places % 7 * 10
        coordinates = coordinates[places]
    elif name == "copies":
        places = places // 3
        X, y, coordinates = X[places], y[places], coordinates[places]
    elif name == "global":
        X, y, coordinates = field(90, 4, ((-180, -90), (180, 90)), 9000)
    elif name == "one point":
        coordinates = coordinates[places * 0]
    elif name == "constant":
        y = np.full(90, 3.0)
    return Training(X, y, owners, places, n_trees=50), coordinates


@pytest.mark.parametrize(
    "name", ["gaps and categories", "wide", "repeated", "copies", "global", "one point", "constant"]
)
def test_contributions_and_weights_give_the_prediction_without_the_own_place(name):
    training, coordinates = awkward(name)
    model, rows = fit_hybrid(training, coordinates), np.array([0, 5, 50, 7])
    X, training_row = training.X[rows] + [[0], [1.5], [0], [0]], np.array([0, 5, 50, -1])
    predicted = model.predict(X, coordinates[rows], training_row)
    values, location, base = model.explain(X, coordinates[rows], training_row)
    assert values.shape == (4, training.n_predictors) and np.isfinite(predicted).all()
    np.testing.assert_allclose(base + location + values.sum(axis=1), predicted, rtol=1e-10)
    for k, row in enumerate(rows):
        weights = model.site_weights(X[k], coordinates[row], training_row[k])
        assert (weights.alike + weights.near) @ training.y[weights.rows] == pytest.approx(predicted[k], rel=1e-8)
        assert (weights.alike.sum(), weights.near.sum()) == pytest.approx((0.5, 0.5))
        assert (training.places[row] in training.places[weights.rows]) == (training_row[k] < 0)
    variogram = model.variogram()
    assert np.isfinite(variogram.semivariances).all() and 0 < variogram.nugget <= variogram.sill


def test_repeated_noise_has_no_held_out_skill():
    X, _, coordinates = field(150)
    places = np.arange(150).repeat(3)
    y = np.random.default_rng(1).normal(size=150)[places]
    model = fit_hybrid(Training(X[places], y, np.arange(2), places), coordinates[places])
    assert r2_score(y, model.predict(X[places], coordinates[places], np.arange(450))) < 0.05


def test_the_180th_meridian_the_threads_and_the_lean_path_change_nothing():
    X, y, coordinates = field(300)
    training = Training.of(X[:200], y[:200])
    predicted = fit_hybrid(training, coordinates[:200]).predict(X[200:], coordinates[200:])
    assert r2_score(y[200:], predicted) > r2_score(y[200:], training.grow(0).predict(X[200:])) + 0.05
    with thread_limit(1):
        lean = fit_and_predict(training, coordinates[:200], X[200:], coordinates[200:])
    np.testing.assert_array_equal(lean, predicted)
    moved = np.column_stack([(coordinates[:, 0] + 350) % 360 - 180, coordinates[:, 1]])
    assert np.ptp(moved[:, 0]) > 350
    across = fit_and_predict(replace(training, y=y[:200] * 1e6), moved[:200], X[200:], moved[200:])
    np.testing.assert_allclose(across / 1e6, predicted, atol=0.02)
