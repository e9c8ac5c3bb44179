import numpy as np
import pytest
from sklearn.datasets import make_friedman1
from sklearn.ensemble import ExtraTreesRegressor, RandomForestRegressor
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeRegressor

from geoxai_app.methods.trees.forest import Forest
from geoxai_app.methods.trees.grower import grow_forest
from geoxai_app.methods.trees.importance import impurity_importance, permutation_importance


def splits_of(forest, node=0):
    """A tree as nested tuples, whatever the order of its nodes."""
    if forest.left[node] < 0:
        return round(forest.value[node], 9), forest.cover[node]
    children = splits_of(forest, forest.left[node]), splits_of(forest, forest.right[node])
    return forest.column[node], round(forest.threshold[node], 5), children


@pytest.mark.parametrize("gaps", [False, True])
def test_with_no_randomness_left_the_splits_are_scikit_learns(gaps):
    X, y = make_friedman1(600, noise=1, random_state=0)
    if gaps:
        X[np.random.default_rng(0).random(X.shape) < 0.1] = np.nan
    # In large nodes no two predictors tie, so the order in which they are tried cannot matter.
    ours = grow_forest(X, y, n_trees=1, in_bag=np.ones((1, 600)), min_node_size=40)
    theirs = DecisionTreeRegressor(min_samples_split=41).fit(X, y)
    assert splits_of(ours) == splits_of(Forest.from_sklearn(theirs))


def least_impurity(X, targets, weights):
    """Of any split, by trying them all. For classes, `targets` has a column for each."""
    sides = [(x <= cut) | (np.isnan(x) & gaps_left) for x in X.T for cut in x for gaps_left in (False, True)]
    return impurities(np.array(sides), targets, weights).min()


def impurities(sides, targets, weights):
    left, right = sides * weights, ~sides * weights
    explained = sum(((side @ targets) ** 2).sum(axis=1) / side.sum(axis=1).clip(1) for side in (left, right))
    return (weights @ targets**2).sum() - explained


@pytest.mark.parametrize(("rows", "columns", "n_classes"), [(400, 3, 0), (150, 11, 0), (60, 27, 0), (300, 9, 5)])
def test_every_split_is_the_best_despite_ties_and_gaps(rows, columns, n_classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, columns)).astype(np.float32)
    y = rng.integers(n_classes, size=rows).astype(float) if n_classes else X[:, 0] + rng.normal(size=rows)
    X[:, 1::3] = X[:, 1::3].round()
    X[:, 1::2][rng.random(X[:, 1::2].shape) < 0.2] = np.nan
    forest = grow_forest(X, y, n_trees=1, n_classes=n_classes)
    targets = np.eye(n_classes)[y.astype(int)] if n_classes else y[:, None]
    waiting = [(0, np.flatnonzero(forest.in_bag[0]))]
    for node, own in waiting:
        weights = forest.in_bag[0, own].astype(float)
        assert forest.cover[node] == weights.sum()
        np.testing.assert_allclose(forest.value[node], weights @ targets[own] / weights.sum(), atol=1e-12)
        if forest.left[node] < 0:
            assert len(set(y[own])) == 1
            continue
        x = X[own, forest.column[node]].astype(float)
        to_left = np.where(np.isnan(x), forest.missing_left[node], x <= forest.threshold[node])
        ours = impurities(to_left[None], targets[own], weights)[0]
        assert ours == pytest.approx(least_impurity(X[own], targets[own], weights), abs=1e-9)
        waiting += [(forest.left[node], own[to_left]), (forest.right[node], own[~to_left])]


def test_a_bag_counts_like_repeated_rows():
    X, y = make_friedman1(300, random_state=1)
    bag = np.random.default_rng(0).poisson(1, 300)
    ours = grow_forest(X, y, n_trees=1, in_bag=bag[None], min_node_size=40)
    theirs = DecisionTreeRegressor(min_samples_split=41).fit(X.repeat(bag, axis=0), y.repeat(bag))
    assert splits_of(ours) == splits_of(Forest.from_sklearn(theirs))


@pytest.mark.parametrize("tried", [None, 3])
def test_accuracy_is_scikit_learns(tried):
    X, y = make_friedman1(2000, noise=1, random_state=2)
    ours = grow_forest(X[:800], y[:800], n_trees=200, columns_per_split=tried)
    theirs = RandomForestRegressor(200, max_features=tried, random_state=0).fit(X[:800], y[:800])
    assert r2_score(y[800:], ours.predict(X[800:])) == pytest.approx(theirs.score(X[800:], y[800:]), abs=0.01)


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_random_cuts_are_as_accurate_as_extra_trees_and_part_the_rows_as_recorded(gaps):
    X, y = make_friedman1(1600, noise=1, random_state=2)
    X[np.random.default_rng(0).random(X.shape) < gaps] = np.nan
    ours = grow_forest(X[:600], y[:600], columns_per_split=6, random_cuts=True)
    theirs = ExtraTreesRegressor(max_features=6, bootstrap=True, random_state=0).fit(X[:600], y[:600])
    assert r2_score(y[600:], ours.predict(X[600:])) > theirs.score(X[600:], y[600:]) - 0.02
    leaves, is_leaf = ours.leaves(X[:600]).T.ravel(), ours.left < 0
    np.testing.assert_array_equal(np.bincount(leaves, ours.in_bag.ravel())[is_leaf], ours.cover[is_leaf])
    np.testing.assert_allclose(ours.with_expected_values().value, ours.value)
    stumps = grow_forest(X[:50, :1], y[:50], n_trees=400, min_node_size=49, random_cuts=True)
    np.testing.assert_allclose(np.quantile(stumps.threshold[stumps.roots[:-1]], [0.25, 0.75]), [0.25, 0.75], atol=0.08)


def test_the_thread_count_changes_nothing_and_the_seed_does():
    X, y = make_friedman1(2000, random_state=3)
    one, many, other = (grow_forest(X, y, seed=seed, threads=n) for seed, n in [(5, 1), (5, 4), (6, 4)])
    for name, array in one.to_arrays().items():
        np.testing.assert_array_equal(array, many.to_arrays()[name])
    assert not np.array_equal(one.in_bag, other.in_bag)


def test_tripled_noise_has_no_out_of_bag_skill():
    rng = np.random.default_rng(4)
    X, y, places = (rng.normal(size=(200, 4)).repeat(3, 0), rng.normal(size=200).repeat(3), np.arange(200).repeat(3))
    forest = grow_forest(X, y, places=places)
    assert r2_score(y, forest.average(forest.leaves(X), forest.unseen(600, np.arange(600)))) < 0.1


def test_a_converted_forest_predicts_as_the_original():
    X, y = make_friedman1(300, random_state=5)
    X[::7, 2] = np.nan
    model = RandomForestRegressor(10, random_state=0).fit(X, y)
    X[::5, 0] = np.nan
    np.testing.assert_allclose(Forest.from_sklearn(model).predict(X), model.predict(X), atol=1e-12)


def test_weights_are_the_bootstraps_chances():
    X, y = make_friedman1(8, random_state=0)
    weights = np.array([0, 1, 1, 2, 4, 0, 8, 0.0])
    drawn = grow_forest(X, y, n_trees=5000, weights=weights).in_bag
    assert (drawn.sum(axis=1) == 8).all() and not drawn[:, weights == 0].any()
    np.testing.assert_allclose(drawn.mean(axis=0), 8 * weights / weights.sum(), atol=0.05)


def test_impurity_importance_is_scikit_learns():
    X, y = make_friedman1(200, random_state=0)
    model = RandomForestRegressor(5, random_state=0).fit(X, y)
    theirs = np.mean([200 * tree.tree_.compute_feature_importances(normalize=False) for tree in model], axis=0)
    np.testing.assert_allclose(impurity_importance(Forest.from_sklearn(model), 1, 10)[0], theirs)


def test_permutation_importance_has_its_closed_form():
    """Shuffling a predictor with slope b raises the squared error by 2 b² times its variance."""
    X = np.random.default_rng(0).uniform(size=(4000, 3))
    y = X @ [2, 1, 0]
    rises = permutation_importance(grow_forest(X, y, n_trees=20), X, y, np.arange(3), 0).mean(axis=0)
    np.testing.assert_allclose(rises, 2 * np.array([4, 1, 0]) / 12, atol=0.02)


def test_a_tree_draws_no_more_rows_than_asked():
    X = np.random.default_rng(0).normal(size=(200, 2))
    for most, drawn in ((50, 50), (500, 200)):
        assert (grow_forest(X, X[:, 0], n_trees=5, most_draws=most).in_bag.sum(axis=1) == drawn).all()
