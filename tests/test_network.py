import numpy as np
import pytest
import shap
from sklearn.datasets import make_friedman1
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler

from geoxai_app.methods.network import fit_network
from geoxai_app.methods.shap.coalitions import coalition_shap
from geoxai_app.methods.shap.network_shap import network_shap
from geoxai_app.methods.validation.tuning import choose_penalty, inner_splits


def fitted(width, hidden=(8, 4)):
    X, y = make_friedman1(200, max(width, 5), random_state=0)
    return X[:, :width], fit_network(X[:, :width], y, hidden=list(hidden), penalty=0.5, seed=0)


def exact(network, rows, background):
    return shap.ExactExplainer(network.predict, background)(rows).values


def test_predicts_as_scikit_learn():
    X, y = make_friedman1(200, random_state=0)
    inputs = StandardScaler().fit_transform(X)
    theirs = MLPRegressor(hidden_layer_sizes=[4], activation="tanh", solver="lbfgs", alpha=20, random_state=0)
    theirs.fit(inputs, (y - y.mean()) / y.std())
    ours = fit_network(X, y, hidden=[4], penalty=20, seed=0)
    np.testing.assert_allclose(ours.predict(X), y.mean() + y.std() * theirs.predict(inputs), atol=0.02)


@pytest.mark.parametrize(("n_classes", "hidden"), [(2, []), (2, [4]), (3, []), (4, [5, 3])])
def test_gives_scikit_learns_probabilities(n_classes, hidden):
    X, y = make_friedman1(200, 5, random_state=0)
    classes, inputs = y.argsort().argsort() * n_classes // len(y), StandardScaler().fit_transform(X)
    theirs = MLPClassifier(hidden_layer_sizes=hidden, activation="tanh", solver="lbfgs", alpha=8, random_state=0)
    expected = theirs.fit(inputs, classes).predict_proba(inputs)
    ours = fit_network(X, classes.astype(float), hidden=hidden, penalty=8, seed=0, n_classes=n_classes)
    np.testing.assert_allclose(ours.predict(X), expected[:, 1] if n_classes == 2 else expected, atol=0.01)


def test_a_weak_penalty_is_fitted_as_closely_as_by_scikit_learn():
    X, y = make_friedman1(300, noise=1, random_state=0)
    X, y = StandardScaler().fit_transform(X), (y - y.mean()) / y.std()
    theirs = MLPRegressor(hidden_layer_sizes=[20, 5], activation="tanh", solver="lbfgs", alpha=1, max_iter=2000)
    ours = fit_network(X, y, hidden=[20, 5], penalty=1, seed=0)
    loss = (np.sum((ours.predict(X) - y) ** 2) + sum(np.sum(layer**2) for layer in ours.weights)) / (2 * len(y))
    assert loss < 1.05 * theirs.set_params(random_state=0).fit(X, y).loss_


@pytest.mark.parametrize(("y", "n_classes"), [(np.full(30, 7.0), 0), (np.ones(30), 2), (np.ones(30), 3)])
def test_a_target_that_never_varies_is_predicted(y, n_classes):
    X = np.random.default_rng(0).normal(size=(30, 3))
    predicted = fit_network(X, y, hidden=[4], penalty=1, seed=0, n_classes=n_classes).predict(X)
    np.testing.assert_allclose(predicted[:, 1] if n_classes == 3 else predicted, y, atol=0.01)


def test_gaps_take_the_training_median_and_untrained_inputs_do_nothing():
    X, y = make_friedman1(100, 5, random_state=0)
    X[:, 4] = 0
    network = fit_network(X, y, hidden=[4], penalty=0.01, seed=0)
    rows = np.array([[np.nan, 0.5, 0.5, 0.5, 1], [np.median(X[:, 0]), 0.5, 0.5, 0.5, 0]])
    assert np.ptp(network.predict(rows)) == pytest.approx(0)


@pytest.mark.parametrize(("width", "hidden"), [(2, [3]), (5, [8, 4]), (6, [5, 4, 3])])
def test_few_predictors_get_exact_values(width, hidden):
    X, network = fitted(width, hidden)
    np.testing.assert_allclose(network_shap(network, X[:5], X[50:80])[0], exact(network, X[:5], X[50:80]), atol=1e-5)


def test_sampled_values_beat_the_permutation_explainer():
    X, network = fitted(10)
    truth = exact(network, X[:10], X[100:])
    ours = network_shap(network, X[:10], X[100:], orders=4000)[0]
    theirs = shap.PermutationExplainer(network.predict, X[100:], seed=0)(X[:10], max_evals=21).values
    assert np.abs(ours - truth).max() < 0.02 * np.abs(truth).max()
    assert np.abs(ours - truth).mean() < np.abs(theirs - truth).mean()


@pytest.mark.parametrize("width", [12, 45, 90])
def test_the_values_are_those_of_predicting_each_coalition(width):
    (X, network), owners = fitted(width), np.maximum(np.arange(width) - 2, 0)
    expected = coalition_shap(network.predict, X[:4], X[50:55], owners, orders=10)[0]
    np.testing.assert_allclose(network_shap(network, X[:4], X[50:55], owners=owners, orders=10)[0], expected, atol=1e-5)


@pytest.mark.parametrize("owners", [[0], [0, 0, 1, 2, 2], list(range(12)), [0, 0, *range(1, 11)]])
def test_adds_up(owners):
    X, network = fitted(len(owners))
    X[::4, 0] = np.nan
    values, base = network_shap(network, X, X[:37], owners=np.array(owners), orders=50)
    assert values.shape == (200, max(owners) + 1)
    np.testing.assert_allclose(base + values.sum(axis=1), network.predict(X), atol=1e-10)


def test_the_penalty_is_strong_for_noise_and_weak_for_signal():
    X, y = make_friedman1(200, 5, random_state=0)
    trials = inner_splits(np.arange(200), seed=0)
    assert choose_penalty(X, np.random.default_rng(0).normal(size=200), trials, hidden=[8], seed=0) >= 10
    assert choose_penalty(X, y, trials, hidden=[8], seed=0) <= 1
