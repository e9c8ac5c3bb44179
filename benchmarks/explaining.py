"""The kernels, through the Python API."""

import resource
from functools import partial

import numpy as np
import shap
from sklearn.datasets import make_classification, make_friedman1
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import geoxai_app
from benchmarks.timing import report, timed
from geoxai_app.figures.network_diagram import drawn_network
from geoxai_app.methods.shap import network_shap as sampling
from geoxai_app.methods.shap.forest_shap import forest_shap
from geoxai_app.methods.trees.grower import grow_forest
from geoxai_app.methods.trees.leaf_weights import LeafIndex
from geoxai_app.methods.trees.training import Training
from geoxai_app.models.forest import ROWS_PER_NODE_SIZE
from geoxai_app.service.catalogue import open_results


def tables():
    """A name, training X and y, and rows to explain."""
    results = open_results("ozone")
    results.run(["sites"])
    sites = results.sites
    yield "ozone", sites.X[sites.training], sites.observed[sites.training], sites.X
    for rows, columns in ((200, 5), (1000, 100), (20_000, 8)):
        X, y = make_friedman1(rows, columns, noise=1, random_state=0)
        yield f"synthetic {rows} × {columns}", X, y, X[:1000]


def forest():
    for name, X, y, _ in tables():
        grow_forest(X[:30], y[:30])
        ours, _ = timed(lambda X=X, y=y: grow_forest(X, y), 3)
        theirs, _ = timed(lambda X=X, y=y: RandomForestRegressor(n_jobs=-1).fit(X, y))
        report(f"Growing 100 trees, {name}", ours, "scikit-learn", theirs)


def large_forests():
    """With a study's settings, and each row explained by its out-of-bag trees. Memory is the process's peak."""
    for rows, columns, explained in ((5000, 300, 5000), (1_000_000, 10, 20_000)):
        X, y = make_friedman1(rows, columns, noise=1, random_state=0)
        training, name = Training.of(X, y, min_node_size=rows // ROWS_PER_NODE_SIZE), f"synthetic {rows:,} × {columns}"
        forest_shap(training.rows(np.arange(30)).grow(0), X[:30])
        seconds, forest = timed(partial(training.grow, 0))
        report(f"Growing 100 trees, {name}", seconds, note=_peak())
        report(f"Predicting every row, {name}", timed(partial(forest.predict, X))[0], note=_peak())
        seconds, _ = timed(partial(forest_shap, forest, X[:explained], usable=forest.in_bag[:, :explained].T == 0))
        report(f"SHAP of {explained:,} rows, {name}", seconds, note=_peak())


def _peak():
    return f"(peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:.0f} MB)"


def identical_rows():
    """Half of the rows are one row, so eight times the rows should take about eight times as long."""
    for count in (5000, 40_000):
        X, y = make_friedman1(count, 8, noise=1, random_state=0)
        X[::2] = X[0]
        forest = grow_forest(X, y, min_node_size=5)
        leaves, places = forest.leaves(X), np.arange(count)
        search = partial(LeafIndex.build(forest, leaves).mates, forest, leaves, forest.in_bag.T == 0, places, places, 5)
        ours, _ = timed(search, 3)
        report(f"Five leaf mates of {count:,} synthetic rows, half identical", ours)


def tree_shap():
    for name, X, y, rows in tables():
        model = RandomForestRegressor(n_jobs=-1, random_state=0).fit(X, y)
        geoxai_app.tree_shap(model, rows[:1])
        ours, values = timed(lambda model=model, rows=rows: geoxai_app.tree_shap(model, rows))
        explainer, some = shap.TreeExplainer(model), rows[: 200 if len(X) < 500 else 20]
        theirs, expected = timed(lambda explainer=explainer, some=some: explainer.shap_values(some))
        error = f"(largest difference {np.abs(values.values[: len(some)] - expected).max():.0e})"
        report(f"tree_shap a row, {name}", ours / len(rows), "shap", theirs / len(some), error)
        single, _ = timed(lambda model=model, rows=rows: geoxai_app.tree_shap(model, rows[:1]), 3)
        alone, _ = timed(lambda model=model, rows=rows: shap.TreeExplainer(model).shap_values(rows[:1]), 3)
        report(f"tree_shap of one row alone, {name}", single, "shap", alone)


def classifiers():
    for n_classes in (2, 5, 20):
        X, y = make_classification(3000, 20, n_informative=10, n_classes=n_classes, random_state=0)
        model = RandomForestClassifier(n_jobs=-1, random_state=0).fit(X, y)
        geoxai_app.tree_shap(model, X[:1])
        ours, values = timed(lambda model=model, X=X: geoxai_app.tree_shap(model, X[:1000]))
        explainer = shap.TreeExplainer(model)
        theirs, expected = timed(lambda explainer=explainer, X=X: explainer.shap_values(X[:20]))
        error = f"(largest difference {np.abs(values.values[:20] - expected).max():.0e})"
        report(f"tree_shap a row, {n_classes} synthetic classes", ours / 1000, "shap", theirs / 20, error)


def network_shap():
    """Both get the same 100 background rows, which is shap's own cap, and all 31 inputs as players."""
    results = open_results("ozone")
    results.run(["click"])
    network, sites = drawn_network(results)[1], results.sites
    training = sites.X[sites.training]
    background = training[sampling.representative_rows(network.predict(training), 100)]
    rows = sites.X[sites.rows("test")]
    reference, _ = sampling.network_shap(network, rows[:50], background, orders=20_000, seed=1)
    explainer = shap.PermutationExplainer(network.predict, background, seed=0)
    explainer(rows[:1])
    ours, (values, _) = timed(lambda: sampling.network_shap(network, rows, background), 3)
    theirs, expected = timed(lambda: explainer(rows[:50], silent=True).values)
    errors = [np.sqrt(np.mean((estimate - reference) ** 2)) for estimate in (values[:50], expected)]
    note = "(RMS error {:.4f} against {:.4f} ppb)".format(*errors)
    report("Network SHAP a row, ozone", ours / len(rows), "PermutationExplainer", theirs / 50, note)
