"""Classes as arrays: forests, the network, scores and prediction sets."""

import numpy as np
import pytest
from sklearn import metrics
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from geoxai_app import Boruta, sobol_indices
from geoxai_app.methods.classes import as_prediction, as_probabilities, likeliest
from geoxai_app.methods.kriging.hybrid import fit_hybrid
from geoxai_app.methods.network import fit_network
from geoxai_app.methods.selection.elimination import eliminate
from geoxai_app.methods.trees.grower import grow_forest
from geoxai_app.methods.trees.leaf_weights import LeafIndex
from geoxai_app.methods.trees.training import Training
from geoxai_app.methods.validation.class_scores import class_scores, roc_points
from geoxai_app.methods.validation.folds import stratified_folds
from geoxai_app.methods.validation.prediction_sets import class_floors, prediction_sets


def drawn(n_rows, n_classes, rarity=0.0, seed=0):
    """Predictors, classes, and the probabilities that they were drawn with."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 5))
    odds = np.exp(2 * X[:, :n_classes] - rarity * np.arange(n_classes))
    probabilities = odds / odds.sum(axis=1, keepdims=True)
    return X, (rng.random((n_rows, 1)) > probabilities.cumsum(axis=1)).sum(axis=1).astype(float), probabilities


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("gaps", [0, 0.15])
def test_a_tree_is_scikit_learns_gini_tree(n_classes, gaps):
    X, y, _ = drawn(600, n_classes)
    X[np.random.default_rng(1).random(X.shape) < gaps] = np.nan
    ours = grow_forest(X, y, n_classes=n_classes, n_trees=1, min_node_size=60, in_bag=np.ones((1, len(y))))
    theirs = DecisionTreeClassifier(min_samples_split=61, random_state=0).fit(X, y)
    np.testing.assert_allclose(as_probabilities(ours.predict(X)), theirs.predict_proba(X), atol=1e-12)


def test_leaf_weights_times_classes_give_each_probability():
    X, y, _ = drawn(300, 4)
    forest = grow_forest(X[:250], y[:250], n_classes=5, columns_per_split=2, min_node_size=4)
    mates = LeafIndex.build(forest, forest.leaves(X[:250])).mates(forest, forest.leaves(X[250:]))
    by_weight = [np.bincount(y[rows].astype(int), w, 5) for rows, w in zip(mates.rows, mates.weights, strict=True)]
    np.testing.assert_allclose(forest.predict(X[250:]), by_weight, atol=1e-12)
    np.testing.assert_allclose(np.sum(by_weight, axis=1), 1)


@pytest.mark.parametrize(("n_classes", "seen"), [(2, [0, 1]), (2, [1]), (2, [0]), (4, [1, 3]), (4, [0, 1, 3])])
def test_the_network_gives_no_chance_to_a_class_that_it_never_met(n_classes, seen):
    X = np.random.default_rng(0).normal(size=(200, 3))
    y = np.array(seen, float)[X[:, : len(seen)].argmax(axis=1)]
    predicted = fit_network(X, y, hidden=[4], penalty=0.1, seed=0, n_classes=n_classes).predict(X)
    assert np.mean(likeliest(predicted) == y) > 0.95
    np.testing.assert_allclose(as_probabilities(predicted)[:, seen].sum(axis=1), 1, atol=1e-6)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_scores_are_scikit_learns(n_classes):
    _, y, probabilities = drawn(400, n_classes, rarity=1)
    predicted, chosen = as_prediction(probabilities), probabilities.argmax(axis=1)
    assert class_scores(y, predicted) == pytest.approx(
        {
            "auc": metrics.roc_auc_score(y, predicted, multi_class="ovr"),
            "log_loss": metrics.log_loss(y, predicted),
            "brier": metrics.brier_score_loss(y, predicted),
            "accuracy": metrics.accuracy_score(y, chosen),
            "balanced_accuracy": metrics.balanced_accuracy_score(y, chosen),
        }
    )
    tied = probabilities[:, 1].round(1)
    np.testing.assert_allclose(roc_points(y == 1, tied), metrics.roc_curve(y == 1, tied, drop_intermediate=False)[:2])


def test_one_observed_class_earns_no_score_that_would_flatter():
    scores = class_scores(np.zeros(20), np.full(20, 0.01))
    assert scores["auc"] is None and scores["balanced_accuracy"] is None


def test_sets_cover_each_class_however_rare():
    _, y, probabilities = drawn(40_000, 3, rarity=3.5)
    assert np.mean(y == 2) < 0.02
    sets = prediction_sets(probabilities[20_000:], class_floors(y[:20_000], probabilities[:20_000], 0.9))
    assert min(sets[y[20_000:] == k, k].mean() for k in range(3)) > 0.86
    assert sets.any(axis=1).all() and sets.sum(axis=1).mean() < 2


def test_a_class_of_six_sites_is_in_every_set_and_every_fold():
    y = np.repeat([0.0, 1.0], [300, 6])
    assert prediction_sets(np.zeros(3), class_floors(y, 0.1 + 0.8 * y, 0.9))[:, 1].all()
    assert set(stratified_folds(np.arange(306), y, 5, seed=3)[y == 1]) == set(range(5))


def test_forest_and_kriging_give_a_probability_that_adds_up():
    X, y, _ = drawn(150, 2)
    places, rows = np.random.default_rng(0).random((150, 2)), np.arange(150)
    hybrid = fit_hybrid(Training.of(X, y, n_classes=2), places)
    predicted, (values, location, base) = hybrid.predict(X, places, rows), hybrid.explain(X, places, rows)
    assert hybrid.kriging.predict(X, places, rows).min() < 0 <= predicted.min() < predicted.max() <= 1
    np.testing.assert_allclose(base + location + values.sum(axis=1), predicted, atol=1e-8)
    for row in (predicted.argmin(), predicted.argmax(), 0):
        weights = hybrid.site_weights(X[row], places[row], row)
        assert (weights.alike + weights.near) @ y[weights.rows] == pytest.approx(predicted[row], abs=1e-8)
        assert (weights.alike + weights.near).sum() == pytest.approx(1)


def test_selection_finds_the_predictors_of_named_classes():
    X, y, _ = drawn(300, 3)
    names = np.array(["oak", "ash", "elm"])[y.astype(int)]
    assert Boruta(n_estimators=60, random_state=0).fit(X, names).get_support().tolist() == [True] * 3 + [False] * 2
    assert set(np.argsort(eliminate(Training.of(X, y, n_classes=3), np.array([5, 4]), 0)[0])[:3]) == {0, 1, 2}
    model = RandomForestClassifier(10, random_state=0).fit(X, names)
    by_trees = sobol_indices(model, X)
    np.testing.assert_allclose(by_trees, sobol_indices(make_pipeline(model), X), atol=1e-9)
    assert by_trees["total"][:3].min() > 3 * by_trees["total"][3:].max()
