"""Forest + kriging: its accuracy beside its peers on real tables, and its cost on a large one."""

import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
from pyproj import Transformer
from sklearn.metrics import r2_score

from benchmarks.timing import report, timed
from geoxai_app.methods.kriging.covariance import NOBODY
from geoxai_app.methods.kriging.hybrid import fit_and_predict, fit_hybrid
from geoxai_app.methods.kriging.kriging import fit_kriging
from geoxai_app.methods.local.slopes import local_slopes
from geoxai_app.methods.trees.training import Training
from geoxai_app.methods.validation.folds import group_folds, splits
from geoxai_app.service.catalogue import open_results

SAMPLES = Path(__file__).parents[2] / "shared" / "samples"


def prepared(predictors, y, coordinates, crs=4326):
    blocks = [pd.get_dummies(c) if c.dtype in ("str", "category") else c.to_frame() for _, c in predictors.items()]
    owners = np.repeat(np.arange(len(blocks)), [block.shape[1] for block in blocks])
    degrees = np.column_stack(Transformer.from_crs(crs, 4326, always_xy=True).transform(*coordinates.to_numpy().T))
    places = np.unique(degrees, axis=0, return_inverse=True)[1]
    return Training(np.hstack(blocks, dtype=float), y.to_numpy(float), owners, places), degrees


def tables():
    t = pd.read_excel(SAMPLES / "meuse/meuse.xlsx", engine="calamine")
    predictors = t[["elev", "dist"]].join(t[["ffreq", "soil", "lime"]].astype("category"))
    yield "meuse", *prepared(predictors, np.log(t.zinc), t[["x", "y"]], 28992)
    t = pd.read_csv(SAMPLES / "georgia/GData_utm.csv")
    shares = t[["PctRural", "PctPov", "PctBlack", "PctFB", "PctEld"]]
    yield "georgia", *prepared(shares, t.PctBach, t[["Longitud", "Latitude"]])
    t = pd.read_csv(SAMPLES / "jura/jura.csv")
    yield "jura", *prepared(t[["Landuse", "Rock"]], t.Co, t[["long", "lat"]])
    t = pd.read_csv(SAMPLES / "plant_richness/plots.csv")
    yield "plant_richness", *prepared(t.loc[:, "bio_1":"elev"], t.Species_richness, t[["lon", "lat"]])
    t = pd.read_csv(SAMPLES / "geoshapley/seattle_sample_1k.csv")
    yield "seattle", *prepared(t.loc[:, "bathrooms":"age"], t.log_price, t[["UTM_X", "UTM_Y"]], 32610)
    t = pd.read_csv(SAMPLES / "california_housing/housing.csv").sample(1000, random_state=0)
    numbers = t.loc[:, "housing_median_age":"median_income"]
    yield "california", *prepared(numbers, t.median_house_value, t[["longitude", "latitude"]])


def predictions(training, coordinates, X_new, coordinates_new):
    """Each model's, under the same settings for every table."""
    from lightgbm import LGBMRegressor

    X, y, new = training.X, training.y, np.full(len(X_new), NOBODY)
    located, located_new = np.hstack([X, coordinates]), np.hstack([X_new, coordinates_new])
    forest = Training(located, y, np.arange(located.shape[1]), training.places).grow(0)
    residuals = y - forest.average(forest.leaves(located), forest.unseen(len(y), np.arange(len(y))))
    of_residuals = fit_kriging(np.zeros((len(y), 1)), residuals, coordinates, training.places)
    booster = LGBMRegressor(
        n_estimators=400, learning_rate=0.03, num_leaves=15, min_child_samples=10, subsample=0.8, subsample_freq=1,
        colsample_bytree=0.8, random_state=0, n_jobs=1, verbose=-1,
    )  # fmt: skip
    return {
        "forest": training.grow(0).predict(X_new),
        "forest, x and y": forest.predict(located_new),
        "LightGBM, x and y": booster.fit(located, y).booster_.predict(located_new),
        "kriged residuals": forest.predict(located_new)
        + of_residuals.predict(np.zeros((len(new), 1)), coordinates_new, new),
        "kriging": fit_kriging(X, y, coordinates, training.places).predict(X_new, coordinates_new, new),
        "forest + kriging": fit_and_predict(training, coordinates, X_new, coordinates_new),
    }


def accuracy(repeats="3"):
    """R² in five random folds of places, averaged over a few draws of the folds, and on ozone's test split."""
    scores = {}
    for name, training, coordinates in tables():
        by_seed = []
        for seed in range(int(repeats)):
            held_out = pd.concat(
                pd.DataFrame(
                    predictions(training.rows(fit), coordinates[fit], training.X[held], coordinates[held]), held
                )
                for fit, held in splits(group_folds(training.places, 5, seed))
            ).sort_index()
            by_seed.append({model: r2_score(training.y, held_out[model]) for model in held_out})
        scores[name] = pd.DataFrame(by_seed).mean()
    scores["mean"] = pd.DataFrame(scores).mean(axis=1)

    results = open_results("ozone")
    results.run(["sites"])
    sites = results.sites
    fit, test, coordinates = sites.training, sites.rows("test"), sites.table[["lon", "lat"]].to_numpy()
    training = Training(sites.X, sites.observed, sites.owners, np.unique(coordinates, axis=0, return_inverse=True)[1])
    by_model = predictions(training.rows(fit), coordinates[fit], sites.X[test], coordinates[test])
    scores["ozone, test"] = pd.Series({model: r2_score(sites.observed[test], by_model[model]) for model in by_model})
    print(pd.DataFrame(scores).T.round(3).to_string())


def large(rows="100000"):
    """Synthetic sites round the globe, with 20 predictors."""
    rng, count = np.random.default_rng(0), int(rows)
    X, coordinates = rng.normal(size=(count, 20)), rng.uniform([-180, -60], [180, 70], (count, 2))
    y = X[:, 0] + X[:, 1] * X[:, 2] + np.sin(coordinates / 3).sum(axis=1) + rng.normal(0, 0.5, count)
    small = fit_hybrid(Training.of(X[:50], y[:50]), coordinates[:50])
    small.explain(X[:1], coordinates[:1]), small.site_weights(X[0], coordinates[0], 0)
    tracemalloc.start()
    start = time.process_time()
    seconds, model = timed(lambda: fit_hybrid(Training.of(X, y, min_node_size=count // 2500), coordinates))
    note = f"({time.process_time() - start:.0f} s of CPU, {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB at most)"
    tracemalloc.stop()
    report(f"Fitting forest + kriging, {count:,} sites", seconds, note=note)
    seconds, predicted = timed(lambda: model.predict(X, coordinates, np.arange(count)))
    report("Predicting each without its place", seconds, note=f"(R² {r2_score(y, predicted):.3f})")
    for name in ("predict", "explain", "site_weights"):
        seconds, _ = timed(lambda name=name: getattr(model, name)(X[:1], coordinates[:1], np.zeros(1, int)), 9)
        report(f"One row's {name}", seconds)


def location():
    """How well the Location tab's maps follow the surfaces that made a simulated table, beside mgwr's GWR."""
    from mgwr.gwr import GWR
    from mgwr.sel_bw import Sel_BW

    table = pd.read_csv(SAMPLES / "geoshapley" / "mgwr_sim.csv")
    xy, X, y = table[["x_coord", "y_coord"]].to_numpy(float), table[["X1", "X2"]].to_numpy(), table["y"].to_numpy()
    coordinates, rows = xy / 100, np.arange(len(y))  # a small patch on the equator, where degrees are even
    effects = fit_hybrid(Training.of(X, y), coordinates).geo_shapley(X, coordinates, rows)
    slopes = local_slopes(coordinates, X, effects.primary + effects.interaction)
    bandwidth = Sel_BW(xy, y[:, None], X, n_jobs=1).search()
    maps = {
        "Forest + kriging": np.column_stack([effects.location, slopes]),
        "GWR": GWR(xy, y[:, None], X, bandwidth, n_jobs=1).fit().params,
    }
    for name, estimates in maps.items():
        b1, b2 = (np.corrcoef(estimates[:, k], table[f"b{k}"])[0, 1] for k in (1, 2))
        # b0 is a constant, so nothing correlates with it: its map should be flat.
        print(f"{name}: r = {b1:.3f} with b1 and {b2:.3f} with b2; the SD of b0's map is {estimates[:, 0].std():.3f}")
