import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import make_friedman1

from geoxai_app.methods.neighbours import fill_with_nearest, nearest, weighting
from geoxai_app.methods.trees.grower import grow_forest
from geoxai_app.methods.trees.leaf_weights import LeafIndex
from geoxai_app.methods.validation.cases import classify, neighbour_distances


def test_leaf_mates_match_a_direct_count():
    X, y = make_friedman1(80, random_state=0)
    training = np.arange(60)
    forest = grow_forest(X[training], y[training], n_trees=40, min_node_size=5)
    leaves, usable = forest.leaves(X), forest.unseen(80, training)
    own = np.r_[training, np.full(20, -1)]
    index = LeafIndex.build(forest, leaves[training])
    everyone, closest = (index.mates(forest, leaves, usable, training, own, most) for most in (None, 5))
    for row in range(80):
        together = (leaves[training] == leaves[row])[:, usable[row]]
        bags = forest.in_bag.T[:, usable[row]] * together
        counts = np.where(training == row, 0, together.sum(axis=1))
        listed = everyone.rows[row] >= 0
        mates = everyone.rows[row, listed]
        assert set(mates) == set(np.flatnonzero(counts))
        np.testing.assert_array_equal(everyone.shared[row, listed], counts[mates])
        np.testing.assert_allclose(everyone.weights[row, listed], (bags / bags.sum(axis=0)).mean(axis=1)[mates])
        np.testing.assert_array_equal(closest.shared[row], np.sort(counts)[::-1][:5])


def test_distances_match_scipy():
    space = np.random.default_rng(0).normal(size=(30, 4))
    neighbours, nearest_distances = nearest(space, space, 5, np.arange(30), np.arange(30))
    np.testing.assert_array_equal(neighbours, cdist(space, space).argsort(axis=1)[:, 1:6])
    distances, spread = neighbour_distances(space, neighbours)
    np.testing.assert_allclose(distances, nearest_distances)
    np.testing.assert_allclose(spread, [pdist(space[rows]).mean() for rows in neighbours])


def test_rows_at_one_place_are_never_each_others_neighbours():
    space = np.zeros((20, 2))
    places = np.arange(20) // 17 * np.arange(20)  # seventeen rows at one place
    neighbours, _ = nearest(space, space, 3, places, places)
    assert not (places[neighbours] == places[:, None]).any()


def test_too_few_leaf_mates_are_made_up_with_the_nearest():
    line = np.arange(6.0)[:, None] ** 2
    assert fill_with_nearest(np.array([[2, 5, -1, -1]]), line, line[:1], np.arange(6), np.array([0])).tolist() == [
        [2, 5, 1, 3]
    ]


def test_each_predictor_spreads_by_its_share_of_importance():
    rng = np.random.default_rng(0)
    X = np.c_[rng.normal(0, 50, 200), np.eye(3)[rng.integers(0, 3, 200)], np.ones(200)]
    space = weighting(X[:150], np.array([0, 1, 1, 1, 2]), np.array([3.0, 1.0, 0.0])).apply(X)
    variance = space[:150].var(axis=0)
    np.testing.assert_allclose(np.sqrt([variance[0], variance[1:4].sum(), variance[4]]), [0.75, 0.25, 0])


@pytest.mark.parametrize(
    ("residual", "others", "distance", "case"),
    [
        (4.9, [9, 9], 1.5, "III-A"),
        (-4.9, [0, 0], 1.6, "III-B"),
        (5.0, [9, -9], 1.0, "II-A"),
        (-8.0, [4, 5], 2.0, "II-B"),
        (8.0, [4, 6], 1.0, "I-A"),
        (-8.0, [-7, -6], 2.0, "I-B"),
        (np.nan, [0, 0], 1.0, ""),
    ],
)
def test_case_rules(residual, others, distance, case):
    labels = classify(np.array([residual]), np.array([np.mean(others)]), np.array([distance > 1.5]), tolerance=5)
    assert labels[0] == case
