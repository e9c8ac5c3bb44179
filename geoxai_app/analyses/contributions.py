"""SHAP values of every site for each model, and the global importance that follows."""

import numpy as np

from geoxai_app.analyses.base import Analysis, Context, Result
from geoxai_app.explain.forest_shap import forest_shap
from geoxai_app.explain.network_shap import EXACT_UP_TO, network_shap, representative_rows
from geoxai_app.models.forest import Forest
from geoxai_app.models.network import Network
from geoxai_app.threads import Report

BACKGROUND_SITES = {"quick": 32, "standard": 200, "paper": 1000}


def explain_forest(context: Context, report: Report) -> Result:
    sites, arrays = context.sites, context.result("forest").arrays
    values, base = forest_shap(
        Forest.from_arrays(arrays), sites.X, owners=sites.owners, usable=arrays["usable"], report=report
    )
    return _result(context, "forest", values, base)


def explain_network(context: Context, report: Report) -> Result:
    sites, arrays = context.sites, context.result("network").arrays
    count = BACKGROUND_SITES[context.effort]
    background = sites.training[representative_rows(arrays["predicted"][sites.training], count)]
    values, base = network_shap(
        Network.from_arrays(arrays),
        sites.X,
        sites.X[background],
        owners=sites.owners,
        orders=count,
        seed=context.study.seed,
        report=report,
    )
    exact = values.shape[1] <= EXACT_UP_TO
    return _result(context, "network", values, np.full(len(sites), base), background=len(background), exact=exact)


def _result(context: Context, model: str, values: np.ndarray, base: np.ndarray, **facts: object) -> Result:
    importance = np.abs(values[context.sites.assessed]).mean(axis=0)
    shares = dict(zip(context.sites.predictors.columns, 100 * importance / (importance.sum() or 1), strict=True))
    return Result(
        arrays={"values": values, "base": base, "importance": importance},
        facts=facts | {"summary": {"importance": {model: shares}}},
    )


FOREST_SHAP = Analysis("forest_shap", "Explaining the forest", explain_forest, needs=("forest",))
NETWORK_SHAP = Analysis(
    "network_shap",
    "Explaining the network",
    explain_network,
    needs=("network",),
    settings=lambda context: BACKGROUND_SITES[context.effort],
)
