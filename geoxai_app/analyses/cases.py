"""Each site's neighbours in both models' eyes, and its case."""

from functools import partial
from itertools import pairwise

import numpy as np

from geoxai_app.analyses.base import Analysis, Context, Result
from geoxai_app.analyses.families import FAMILIES, REPEATED, Family
from geoxai_app.analyses.forest import leaf_mates
from geoxai_app.methods.neighbours import fill_with_nearest, nearest, weighting
from geoxai_app.methods.network import Network
from geoxai_app.methods.trees.leaf_weights import LeafMates
from geoxai_app.methods.validation.cases import CASES, classify, neighbour_distances
from geoxai_app.threads import OnProgress


def predictor_space(context: Context, model: str) -> np.ndarray:
    sites = context.sites
    return weighting(sites.X[sites.training], sites.owners, context.result(f"{model}_shap").arrays["importance"]).apply(
        sites.X
    )


def _averaged_mates(context: Context, count: int) -> LeafMates:
    arrays, shape = context.result(REPEATED).arrays, (len(context.sites), count)
    found = LeafMates(np.full(shape, -1), np.zeros(shape, int), np.zeros(shape))
    for row, (start, stop) in enumerate(pairwise(arrays["starts"])):
        best = start + np.lexsort((-arrays["weights"][start:stop], -arrays["shared"][start:stop]))[:count]
        found.rows[row, : len(best)] = np.searchsorted(context.sites.training, arrays["mates"][best])
        found.shared[row, : len(best)] = arrays["shared"][best]
    return found


def neighbours_of(context: Context, model: str, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each site's closest training sites, with the leaves they share or their distance in activations."""
    sites = context.sites
    places = sites.places[sites.training]
    count = min(count, len(places) - np.bincount(places).max())
    if model != "network":
        mates = _averaged_mates(context, count) if model == REPEATED else leaf_mates(context, model, slice(None), count)
        space = predictor_space(context, model)
        found = fill_with_nearest(mates.rows, space[sites.training], space, places, sites.own_places)
        return sites.training[found], mates.shared
    hidden = Network.from_arrays(context.result("network").arrays).hidden(sites.X)
    found, distances = nearest(hidden[sites.core], hidden, count, sites.places[sites.core], sites.own_places)
    return sites.core[found], distances


def compute(family: Family, context: Context, on_progress: OnProgress) -> Result:
    sites, settings = context.sites, context.study.cases
    out_of_bag = context.result("forest").facts["summary"]["scores"]["forest"]["out_of_bag"]
    # Never zero, or even a perfect prediction would miss.
    tolerance = context.target.tolerance or max(out_of_bag["rmse"], 1e-12)
    arrays: dict[str, np.ndarray] = {}
    tables, counts, accurate = {}, {}, {}
    for model in family.models(context):
        neighbours, closeness = neighbours_of(context, model, settings.neighbours)
        distances, spread = neighbour_distances(predictor_space(context, model), neighbours)
        residuals = sites.observed - context.result(model).arrays["predicted"]
        tables[model] = classify(
            residuals, neighbours, distances, spread, tolerance=tolerance, distance_factor=settings.distance_factor
        )
        arrays |= {f"{model}_neighbours": neighbours, f"{model}_closeness": closeness, f"{model}_distances": distances}
        assessed = tables[model]["case"].iloc[sites.assessed]
        counts[model] = {case: int((assessed == case).sum()) for case in CASES}
        accurate[model] = counts[model]["III-A"] + counts[model]["III-B"]
        on_progress(len(tables) / len(family.models(context)))
    summary = {"cases": counts, "accurate": accurate, "tolerance": tolerance}
    return Result(arrays, tables, {"summary": summary})


CASE_LABELS = [
    Analysis(
        f"{family.prefix}cases",
        "Finding similar sites",
        partial(compute, family),
        needs=("forest", *family.needs),
        uses=family.uses,
        settings=lambda context: [context.study.cases, context.target.tolerance],
        stage=family.stage,
    )
    for family in FAMILIES
]
