import numpy as np
import pandas as pd
import pytest
from SALib.analyze import sobol as analyse
from SALib.sample import sobol as sample
from sklearn.ensemble import RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LinearRegression

from geoxai_app import GeoXAIError, sobol_indices
from geoxai_app.methods.selection.sobol import design, forest_indices
from geoxai_app.methods.trees.training import Training

BOUNDS = np.array([[-np.pi] * 3, [np.pi] * 3])
FIRST, TOTAL = [0.3139, 0.4424, 0], [0.5576, 0.4424, 0.2437]


def ishigami(X):
    return np.sin(X[:, 0]) * (1 + 0.1 * X[:, 2] ** 4) + 7 * np.sin(X[:, 1]) ** 2


def test_ishigamis_indices_are_recovered_within_their_intervals():
    indices = sobol_indices(ishigami, BOUNDS, n=8192)
    np.testing.assert_allclose(indices[["first", "total"]].T, [FIRST, TOTAL], atol=0.01)
    assert (
        (indices["first_low"] <= FIRST).all() and (indices["first_high"] >= FIRST).all() and indices.attrs["converged"]
    )


def test_a_forest_agrees_with_salib():
    X = np.random.default_rng(0).uniform(-np.pi, np.pi, (2000, 3))
    forest = RandomForestRegressor(20, random_state=0).fit(X, ishigami(X))
    problem = {"num_vars": 3, "names": list("abc"), "bounds": np.column_stack([X.min(axis=0), X.max(axis=0)])}
    rows = sample.sample(problem, 2048, calc_second_order=False, seed=3)
    theirs = analyse.analyze(problem, forest.predict(rows), calc_second_order=False, num_resamples=1000, seed=3)
    ours = sobol_indices(forest, X, seed=3)
    np.testing.assert_allclose(ours[["first", "total"]].T, [theirs["S1"], theirs["ST"]], atol=1e-3)
    np.testing.assert_allclose(ours["first_high"] - ours["first"], theirs["S1_conf"], rtol=0.1)
    np.testing.assert_allclose(ours["total_high"] - ours["total"], theirs["ST_conf"], rtol=0.1)
    np.testing.assert_allclose(ours, sobol_indices(forest.predict, X, seed=3), atol=1e-12)


def test_names_constants_and_categories():
    X = pd.DataFrame({"a": [0, 1, 0.5, 0.2], "flat": 3.0, "kind": [0, 1, 1, 0]})
    model = LinearRegression().fit(X, X["a"] + X["kind"])
    indices = sobol_indices(model, X[["kind", "flat", "a"]], categories=["kind"])
    assert indices["total"].to_dict() == pytest.approx({"a": 0.25, "flat": 0, "kind": 0.75}, abs=0.01)


def test_a_categorys_columns_vary_as_one():
    rng = np.random.default_rng(0)
    X, owners = np.column_stack([np.eye(3)[rng.integers(3, size=900)], rng.uniform(size=900)]), np.array([0, 0, 0, 1])
    forest = Training(X, X @ [0, 1, 2, 2], owners, np.arange(900), 20).grow(0)
    indices = forest_indices(forest, *design(X, owners, np.array([True, False]), 2048, 0), owners)
    np.testing.assert_allclose(indices.values, [[2 / 3, 1 / 3]] * 2, atol=0.01)


def test_too_few_samples_give_a_notice():
    with pytest.warns(ConvergenceWarning, match="have not converged"):
        assert not sobol_indices(ishigami, BOUNDS, n=32).attrs["converged"]
    with pytest.raises(GeoXAIError, match="power of 2"):
        sobol_indices(ishigami, BOUNDS, n=1000)
