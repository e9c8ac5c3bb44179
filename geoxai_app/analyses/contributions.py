"""SHAP values for each model, and the global importance that follows."""

from functools import partial

import numpy as np

from geoxai_app.analyses.base import Analysis, Context, Result
from geoxai_app.methods.network import Network
from geoxai_app.methods.shap.coalitions import EXACT_UP_TO
from geoxai_app.methods.shap.forest_shap import forest_shap
from geoxai_app.methods.shap.network_shap import network_shap, representative_rows
from geoxai_app.methods.trees.forest import Forest
from geoxai_app.threads import OnProgress, ignore

BACKGROUND_SITES = {"quick": 32, "standard": 200, "paper": 1000}
FULL_BACKGROUND_UP_TO = 30  # predictors; beyond, fewer sites keep the number of coalitions the same
FEWEST_BACKGROUND_SITES = 24


def _background_size(context: Context) -> int:
    most = BACKGROUND_SITES[context.effort]
    scaled = most * FULL_BACKGROUND_UP_TO // len(context.study.predictors)
    return min(most, max(scaled, FEWEST_BACKGROUND_SITES))


def shap_of(
    context: Context, model: str, rows: np.ndarray, X: np.ndarray, on_progress: OnProgress = ignore
) -> tuple[np.ndarray, np.ndarray]:
    """Contributions and base values for the sites `rows`, given their predictors X."""
    sites, arrays = context.sites, context.result(model).arrays
    if model != "network":
        return forest_shap(
            Forest.from_arrays(arrays),
            X,
            owners=sites.owners,
            usable=arrays["usable"][rows],
            paths=arrays["paths"],
            on_progress=on_progress,
        )
    count = _background_size(context)
    background = sites.X[sites.core[representative_rows(arrays["predicted"][sites.core], count)]]
    network = Network.from_arrays(arrays)
    values, base = network_shap(
        network, X, background, owners=sites.owners, orders=count, seed=context.study.seed, on_progress=on_progress
    )
    return values, np.full(len(rows), base)


def shap_result(
    context: Context, model: str, rows: np.ndarray, found: tuple[np.ndarray, np.ndarray], **facts: object
) -> Result:
    """Sites other than `rows` hold NaN, and are explained when they are asked about."""
    sites = context.sites
    values, base = np.full(sites.predictors.shape, np.nan), np.full(len(sites), np.nan)
    values[rows], base[rows] = found
    charted = np.intersect1d(rows, sites.assessed)
    importance = np.abs(values[charted]).mean(axis=0)
    shares = dict(zip(sites.predictors.columns, 100 * importance / (importance.sum() or 1), strict=True))
    return Result(
        arrays={"values": values, "base": base, "importance": importance, "charted": charted},
        facts=facts | {"summary": {"importance": {model: shares}, "explained": {model: len(rows)}}},
    )


def explain_forest(model: str, context: Context, on_progress: OnProgress) -> Result:
    rows = context.sites.explained
    return shap_result(context, model, rows, shap_of(context, model, rows, context.sites.X[rows], on_progress))


def explain_network(context: Context, on_progress: OnProgress) -> Result:
    sites, rows = context.sites, context.sites.explained
    found = shap_of(context, "network", rows, sites.X[rows], on_progress)
    background, exact = min(_background_size(context), len(sites.core)), len(context.study.predictors) <= EXACT_UP_TO
    return shap_result(context, "network", rows, found, background=background, exact=exact)


FOREST_SHAP = Analysis("forest_shap", "Explaining the forest", partial(explain_forest, "forest"), needs=("forest",))
NETWORK_SHAP = Analysis(
    "network_shap", "Explaining the network", explain_network, needs=("network",), settings=_background_size
)
