"""Buffers, Sobol indices, RFE and Boruta. Peers get the same trees, steps and threads."""

import tracemalloc
import warnings

import geopandas
import numpy as np
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import RFE, RFECV

from benchmarks.timing import report, timed
from geoxai_app import Boruta, sobol_indices
from geoxai_app.inputs.buffers.predictors import buffer_predictors
from geoxai_app.methods.selection.elimination import cross_validated_elimination, eliminate, schedule
from geoxai_app.methods.selection.pipeline import filled
from geoxai_app.methods.trees.training import Training
from geoxai_app.service.catalogue import open_results
from geoxai_app.threads import core_count


def read(study):
    results = open_results(study)
    results.run(["sites"])
    return results


def tables(study):
    """A name, X and y: the study that the method came with, and two that it was not tuned to."""
    sites = read(study).sites
    training = Training.of(sites.X[sites.training], sites.observed[sites.training])
    yield study, filled(training, sites.X)[0].X, training.y
    for rows, columns in ((60, 8), (1500, 20)):
        yield f"synthetic {rows} × {columns}", *make_friedman1(rows, columns, noise=1, random_state=0)


def buffers():
    results = read("berlin")
    settings, files = results.study.buffers, results.files.fetch()
    cells = results.sites.table.iloc[results.sites.rows("unmeasured")]
    points = geopandas.GeoSeries.from_xy(cells["lon"], cells["lat"], crs=4326).to_crs(settings.crs)
    outline = geopandas.read_file(files[results.study.data.outline]).geometry
    seconds, table = timed(lambda: buffer_predictors(settings, files, points, outline))
    report(f"{table.shape[1]} buffer predictors for {len(table):,} cells", seconds)


def _salib(forest, X):
    from SALib.analyze import sobol as analysis
    from SALib.sample import sobol as sampling

    bounds = np.column_stack([X.min(axis=0), X.max(axis=0)])
    problem = {"num_vars": len(bounds), "names": list(map(str, range(len(bounds)))), "bounds": bounds}
    rows = sampling.sample(problem, 2048, calc_second_order=False, seed=0)
    return timed(lambda: analysis.analyze(problem, forest.predict(rows), calc_second_order=False, seed=0))


def sobol():
    """SALib's sampling is not timed, and ours is."""
    warnings.simplefilter("ignore")
    for name, X, y in tables("berlin"):
        X = X[:, np.ptp(X, axis=0) > 0]  # SALib refuses constants
        forest = RandomForestRegressor(n_jobs=core_count(), random_state=0).fit(X, y)
        tracemalloc.start()
        sobol_indices(forest, X, n=8)
        tracemalloc.reset_peak()
        before = tracemalloc.get_traced_memory()[0]
        sobol_indices(forest, X)
        peak = (tracemalloc.get_traced_memory()[1] - before) / 1e6
        tracemalloc.stop()
        ours, indices = timed(lambda forest=forest, X=X: sobol_indices(forest, X), 3)
        theirs, expected = _salib(forest, X)
        note = f"(peak {peak:.0f} MB; largest difference {np.abs(indices['total'] - expected['ST']).max():.0e})"
        report(f"Sobol, N = 2048, {name}", ours, "predict and SALib", theirs, note)


def _eliminations(name, X, y):
    step, training = max(X.shape[1] // 10, 1), Training.of(X, y)
    sizes, forest = schedule(X.shape[1], step), RandomForestRegressor(n_jobs=core_count())
    eliminate(training, sizes[-1:], 0, X)
    ours, _ = timed(lambda: eliminate(training, sizes, 0), 3)
    theirs, _ = timed(lambda: RFE(forest, n_features_to_select=1, step=step).fit(X, y))
    report(f"RFE, {len(sizes)} steps, {name}", ours, "scikit-learn", theirs)
    ours, _ = timed(lambda: cross_validated_elimination(training, sizes, 0))
    # Its folds in processes are quicker than its trees in threads.
    theirs, _ = timed(lambda: RFECV(forest.set_params(n_jobs=1), step=step, n_jobs=core_count()).fit(X, y))
    report(f"RFECV, {name}", ours, "scikit-learn", theirs)


def rfe():
    for table in tables("berlin"):
        _eliminations(*table)


def boruta():
    """Either may decide everything early, so times are for one iteration."""
    from boruta import BorutaPy

    forest = RandomForestRegressor(max_features=1 / 3, min_samples_split=6, n_jobs=core_count())
    for name, X, y in tables("italy"):
        Boruta(max_iter=1).fit(X, y)
        ours, selector = timed(lambda X=X, y=y: Boruta(max_iter=20, random_state=0).fit(X, y), 3)
        peer = BorutaPy(forest, n_estimators=250, max_iter=21, random_state=0)
        theirs, _ = timed(lambda peer=peer, X=X, y=y: peer.fit(X, y))
        iterations = len(peer.importance_history_) - 1
        report(f"A Boruta iteration, 250 trees, {name}", ours / selector.n_iter_, "BorutaPy", theirs / iterations)
