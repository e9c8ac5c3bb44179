import numpy as np
import pytest
from sklearn.datasets import make_friedman1

from geoxai_app.methods.trees.grower import grow_forest
from geoxai_app.methods.trees.leaf_weights import LeafIndex


@pytest.mark.parametrize("most", [None, 5, 50])
def test_hundreds_of_identical_rows_have_the_mates_of_a_direct_count(most):
    X, y = make_friedman1(500, noise=1, random_state=0)
    X[:300], X[300:310] = X[0], X[300]
    places = np.maximum(np.arange(500), 199)  # the first 200 of the identical rows are at one place
    forest = grow_forest(X, y, n_trees=30, min_node_size=5, places=places)
    leaves, usable = forest.leaves(X), forest.in_bag.T == 0
    index = LeafIndex.build(forest, leaves)
    assert len(index.members) <= 192 * 30
    mates = index.mates(forest, leaves, usable, places, places, most)
    for row in range(0, 500, 7):
        together = (leaves == leaves[row])[:, usable[row]]
        bags, counts = forest.in_bag.T[:, usable[row]] * together, together.sum(axis=1) * (places != places[row])
        listed = mates.rows[row] >= 0
        rows = mates.rows[row, listed]
        assert len(set(rows)) == len(rows)
        np.testing.assert_array_equal(np.sort(counts[rows])[::-1], np.sort(counts[counts > 0])[::-1][:most])
        np.testing.assert_array_equal(mates.shared[row, listed], counts[rows])
        np.testing.assert_allclose(mates.weights[row, listed], (bags / bags.sum(axis=0)).mean(axis=1)[rows])
