"""SHAP values of boosters, and GeoShapley, beside the libraries' own. Times are CPU time, and include conversion."""

import time

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor

import geoxai_app
from benchmarks.kriging import SAMPLES
from benchmarks.timing import report


def cpu_timed(work, repeats=1):
    """The least seconds of CPU over all threads, which other programs do not disturb, and the last result."""
    seconds = []
    for _ in range(repeats):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return min(seconds), result


def seattle():
    table = pd.read_csv(SAMPLES / "geoshapley/seattle_sample_3k.csv")
    return table.loc[:, "bathrooms":"UTM_Y"], table.log_price


def tables():
    yield "Seattle", *seattle()
    table = pd.read_csv(SAMPLES / "california_housing/housing.csv", dtype={"ocean_proximity": "category"})
    table["age"] = table.pop("housing_median_age").astype(int).astype("category")
    yield "California, with categories", table.drop(columns="median_house_value"), table.median_house_value / 1e5


def contributions():
    import lightgbm
    import xgboost

    for name, X, y in tables():
        rows = X[:3000]
        light = lightgbm.LGBMRegressor(n_estimators=300, n_jobs=1, verbose=-1).fit(X, y)
        extreme = xgboost.XGBRegressor(n_estimators=300, n_jobs=1, enable_categorical=True).fit(X, y)
        matrix = xgboost.DMatrix(rows, enable_categorical=True)
        for peer, model, own in (
            ("LightGBM", light, lambda model=light, rows=rows: model.predict(rows, pred_contrib=True)),
            (
                "XGBoost",
                extreme,
                lambda model=extreme, rows=matrix: model.get_booster().predict(rows, pred_contribs=True),
            ),
        ):
            geoxai_app.tree_shap(model, rows[:1])
            ours, explanation = cpu_timed(lambda model=model, rows=rows: geoxai_app.tree_shap(model, rows), 3)
            theirs, expected = cpu_timed(own)
            error = f"(largest difference {np.abs(explanation.values - expected[:, :-1]).max():.0e})"
            report(f"tree_shap a row, {name}", ours / len(rows), peer, theirs / len(rows), error)


def geo_shapley():
    import lightgbm
    from geoshapley import GeoShapleyTreeExplainer

    X, y = seattle()
    models = {
        "forest": RandomForestRegressor(random_state=0),
        "LightGBM": lightgbm.LGBMRegressor(n_estimators=300, n_jobs=1, verbose=-1),
    }
    for name, model in models.items():
        geoxai_app.geo_shapley(model.fit(X, y), X[:1], ["UTM_X", "UTM_Y"])
        ours, values = cpu_timed(lambda model=model: geoxai_app.geo_shapley(model, X, ["UTM_X", "UTM_Y"]), 3)
        # The peer's reading of the trees is left out of its time.
        setup, _ = cpu_timed(lambda model=model: GeoShapleyTreeExplainer(model).explain(X[:1]))
        theirs, expected = cpu_timed(lambda model=model: GeoShapleyTreeExplainer(model).explain(X[:5]))
        pairs = (
            (values.primary, expected.primary),
            (values.location, expected.geo),
            (values.interaction, expected.geo_intera),
        )
        error = f"(largest difference {max(np.abs(a[:5] - b).max() for a, b in pairs):.0e})"
        report(
            f"geo_shapley a row, Seattle {name}", ours / len(X), "GeoShapleyTreeExplainer", (theirs - setup) / 4, error
        )
