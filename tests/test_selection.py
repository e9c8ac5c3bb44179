"""RFE, Boruta and the similarity network, on synthetic tables with known answers."""

from dataclasses import replace

import networkx
import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import RFE

from geoxai_app import Boruta, GeoXAIError
from geoxai_app.methods.selection import similarity_network as network
from geoxai_app.methods.selection.boruta import boruta
from geoxai_app.methods.selection.elimination import cross_validated_elimination, eliminate, schedule
from geoxai_app.methods.selection.pipeline import Pipeline
from geoxai_app.methods.trees.training import Training
from geoxai_app.methods.validation.folds import group_folds, splits
from geoxai_app.methods.validation.scores import score
from geoxai_app.study.holdout import stratified_test
from tests.support import shared


def planted(n=300, decoys=27, resemblance=0.0, seed=0):
    """The first three columns make the target. Each decoy correlates with one of them."""
    rng = np.random.default_rng(seed)
    real = rng.normal(size=(n, 3))
    fake = resemblance * real[:, np.arange(decoys) % 3] + np.sqrt(1 - resemblance**2) * rng.normal(size=(n, decoys))
    return np.hstack([real, fake]), real @ [2, 1.5, 1] + 0.3 * rng.normal(size=n)


def test_the_schedule_passes_through_the_count_to_keep():
    assert schedule(10, 3).tolist() == [10, 7, 4, 1]
    assert schedule(40, 0.5, through=7).tolist() == [40, 20, 10, 7, 5, 3, 2, 1]


def test_elimination_finds_planted_predictors_as_scikit_learn_does():
    X, y = planted(resemblance=0.7, decoys=12)
    positions, _ = eliminate(Training.of(X, y, n_trees=30), schedule(15, 2), 0)
    theirs = RFE(RandomForestRegressor(30, random_state=0), n_features_to_select=1, step=2).fit(X, y)
    assert positions[:3].tolist() == [0, 1, 2] and ((positions < 3) == (theirs.ranking_ <= 2)).all()


@pytest.mark.parametrize(("n_classes", "share"), [(0, 1.0), (3, 1.0), (0, 0.3)])
def test_a_forest_regrown_from_a_wider_one_is_the_one_grown_afresh(n_classes, share):
    """Nodes stay large, as two columns would tie in small ones."""
    X, y = planted(600, 21)
    X[np.random.default_rng(0).random(X.shape) < 0.1 * (np.arange(24) % 2)] = np.nan
    y = np.digitize(y, [-1, 1]) if n_classes else y
    training = Training.of(X, y, n_trees=8, share_per_split=share, min_node_size=150, n_classes=n_classes)
    kept = np.arange(24) % 3 != 1
    regrown, afresh = training.grow(0, kept, wider=training.grow(0)), training.grow(0, kept)
    for name, expected in afresh.to_arrays().items():
        np.testing.assert_allclose(getattr(regrown, name), expected, atol=1e-12, err_msg=name)


def test_boruta_confirms_the_same_when_it_stops_early():
    iterations = np.zeros(2)
    for seed in range(4):
        training = Training.of(*planted(80, 7, 0.5, seed), n_trees=50, share_per_split=1 / 3, min_node_size=5)
        whole, early = (boruta(training, seed, 40, confirm_only=only) for only in (False, True))
        assert (whole.confirmed == early.confirmed).all()
        iterations += len(whole.scores), len(early.scores)
    assert iterations[1] < iterations[0]


def test_rfecv_peaks_near_the_planted_count():
    X, y = planted(resemblance=0.7)
    elimination = cross_validated_elimination(Training.of(X, y, n_trees=30), schedule(30, 0.2), 0)
    assert 3 <= elimination.best <= 5 and (elimination.ranks[:3] == 1).all() and elimination.curve.max() > 0.85


def test_the_rfecv_curve_finds_no_skill_in_noise():
    X, _ = planted(80, 100)
    noise = Training.of(X, np.random.default_rng(1).normal(size=80), n_trees=30)
    assert cross_validated_elimination(noise, schedule(103, 0.3), 0).curve.max() < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_boruta_finds_planted_predictors_among_thirty_decoys(seed):
    X, y = planted(decoys=30, seed=seed)
    X[::9, 1] = np.nan
    support = Boruta(random_state=0).fit(X, y).get_support()
    assert support[:3].all() and support[3:].sum() <= 2


def test_selecting_inside_the_folds_finds_no_skill_in_noise():
    X, y = planted(107, 30)[0], np.random.default_rng(1).normal(size=107)
    predicted, training = np.empty(107), Training.of(X, y, share_per_split=1 / 3, min_node_size=5)
    for fit, held in splits(group_folds(np.arange(107), 5, 0)):
        kept, _ = Pipeline(100, 100).select(training.rows(fit), 0)
        predicted[held] = training.rows(fit).grow(0, kept).predict(X[held])
    assert score(y, predicted)["r2"] < 0.1


def test_with_no_predictor_the_forest_gives_the_mean():
    X, y = planted()
    forest = replace(Training.of(X, y), n_trees=400).grow(0, np.zeros(30, bool))
    assert forest.predict(X) == pytest.approx(y.mean(), abs=0.03)


def test_boruta_is_a_selector_whose_result_ignores_the_thread_count():
    X, y = planted(decoys=4)
    frame = pd.DataFrame(X, columns=list("abcdefg"))
    one, two = (Boruta(random_state=1, n_jobs=jobs, max_iter=20).fit(frame, y) for jobs in (1, 2))
    np.testing.assert_array_equal(one.importance_history_, two.importance_history_)
    assert one.get_feature_names_out().tolist() == list("abc") and one.transform(frame).shape == (300, 3)
    with pytest.raises(GeoXAIError, match="max_iter"):
        Boruta(max_iter=0).fit(X, y)


def test_repeated_visits_do_not_make_noise_look_useful():
    rng, places = np.random.default_rng(0), np.arange(60).repeat(5)
    X, y = rng.normal(size=(60, 8))[places], rng.normal(size=60)[places]
    assert Boruta(random_state=0, max_iter=30).fit(X, y, groups=places).support_.sum() <= 1


GRAPHS = {
    "dense": networkx.gnp_random_graph(40, 0.6, 0),
    "sparse and disconnected": networkx.gnp_random_graph(60, 0.03, 1),
    "two equal parts and a loner": networkx.disjoint_union_all(
        [*[networkx.cycle_graph(5)] * 2, networkx.empty_graph(1)]
    ),
    "path": networkx.path_graph(7),
    "no links": networkx.empty_graph(4),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_centralities_agree_with_networkx(name):
    graph = GRAPHS[name]
    theirs = [
        dict(graph.degree),
        networkx.betweenness_centrality(graph),
        networkx.closeness_centrality(graph),
        networkx.eigenvector_centrality(graph, max_iter=100_000, tol=1e-12),
    ]
    ours = network.centralities(networkx.to_numpy_array(graph, dtype=bool))
    np.testing.assert_allclose(ours, pd.DataFrame(theirs).T.sort_index(), atol=1e-7)


def test_the_threshold_maximises_the_entropy_of_betweenness():
    X = planted(25, 9)[0] * np.arange(1, 13)
    similar = network.similarity_network(X, np.arange(25), standardised=True)
    np.testing.assert_allclose(similar.correlation, spearmanr((X - X.mean(0)) / X.std(0), axis=1)[0], atol=1e-9)
    for k in (9, 49, 69):
        graph = networkx.from_numpy_array(network.links(similar.correlation, network.THRESHOLDS[k]))
        shares = np.array([b for b in networkx.betweenness_centrality(graph).values() if b])
        assert similar.curve[k] == pytest.approx(-shares @ np.log2(shares))
    assert similar.threshold == network.THRESHOLDS[similar.curve.argmax()]


def test_italys_network_is_sparse():
    table = pd.read_csv(shared("expected/italy_predictors.csv"), keep_default_na=False, na_values=[""])
    X = table[table.year == 2017].drop(columns=["Territorio", "year", "region"]).to_numpy()
    italy = network.similarity_network(X, np.arange(len(X)), standardised=True)
    graph = networkx.from_numpy_array(network.links(italy.correlation, italy.threshold))
    assert (italy.threshold, graph.number_of_edges()) == (0.62, 194)
    assert max(map(len, networkx.connected_components(graph))) == 93


def test_the_stratified_split_keeps_the_distribution_and_places_whole():
    places = np.arange(200).repeat(2)
    observed = np.random.default_rng(0).lognormal(size=200)[places]
    held = stratified_test(observed, places, 0.3, 0)
    assert held.sum() == 120 and not set(places[held]) & set(places[~held])
    assert not held[[observed.argmin(), observed.argmax()]].any()
    np.testing.assert_allclose(*(np.quantile(observed[rows], [0.25, 0.5, 0.75]) for rows in (held, ~held)), rtol=0.06)
