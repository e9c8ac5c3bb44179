"""Explaining a site by a local or linear model. A local forest is regrown for the purpose."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from geoxai_app.analyses.gwr import gwr_on
from geoxai_app.analyses.local_forests import local_forests_on, local_settings
from geoxai_app.methods.linear import global_line
from geoxai_app.methods.local.local_forests import LocalForests, blend
from geoxai_app.methods.shap.forest_shap import forest_shap
from geoxai_app.methods.trees.leaf_weights import LeafIndex
from geoxai_app.service.explanation import Attribution, Influence, attribute, influence
from geoxai_app.service.results import StudyResults
from geoxai_app.service.subject import Subject, subject

MOST_PLACES = 500  # in a neighbourhood that is regrown on request


@dataclass(frozen=True)
class LocalExplanation:
    attribution: Attribution
    influence: Influence
    bandwidth: float
    local_weight: float
    centre: int  # the training site whose forest this is
    radius_km: float
    members: np.ndarray


@lru_cache(maxsize=4)
def forests_of(results: StudyResults, model: str) -> LocalForests:
    bandwidth = results.result(model).facts["summary"]["bandwidths"][model]
    return local_forests_on(results, model, results.sites.training, bandwidth)


@lru_cache(maxsize=4)
def bandwidth_range(results: StudyResults, model: str) -> tuple[float, float]:
    """What may be asked for: every bandwidth that can work, up to a size that is regrown at once."""
    forests = forests_of(results, model)
    places, kernel = forests.places, forests.kernel
    most = min(len(places), MOST_PLACES)
    widest = float(np.median(places.reach(most))) if kernel.fixed else most
    return places.workable(0, kernel.fixed), max(widest, kernel.bandwidth)


def within_range(
    results: StudyResults, model: str, bandwidth: float | None, local_weight: float | None
) -> tuple[float, float]:
    """The nearest settings that can be shown; the study's own for those not given."""
    forests = forests_of(results, model)
    if bandwidth is not None:
        bandwidth = forests.places.workable(min(bandwidth, bandwidth_range(results, model)[1]), forests.kernel.fixed)
    share = local_settings(results).local_weight if local_weight is None else min(max(local_weight, 0), 1)
    return bandwidth or forests.kernel.bandwidth, share


def explain_locally(
    results: StudyResults,
    where: int | Subject,
    model: str,
    bandwidth: float | None = None,
    local_weight: float | None = None,
) -> LocalExplanation:
    bandwidth, share = within_range(results, model, bandwidth, local_weight)
    sites, forests = results.sites, forests_of(results, model).with_bandwidth(bandwidth)
    asked = subject(results, where)
    row, x = asked.row, asked.x
    held_out = bool(sites.splits[row] == "train")
    forest, around = forests.grow(forests.places.nearest(sites.coordinates[[row]]), held_out)
    members = sites.training[around.rows[0]]

    values, base = forest_shap(forest, x, owners=sites.owners, threads=1)
    whole, leaves = attribute(results, asked, "forest"), forest.leaves(x)
    attribution = replace(
        whole,
        model=model,
        predicted=float(blend(forest.average(leaves)[0], whole.predicted, share)),
        base_value=float(blend(base[0], whole.base_value, share)),
        contributions=blend(values[0], whole.contributions, share),
        global_base_value=whole.base_value,
    )

    index = LeafIndex.build(forest, forest.leaves(sites.X[members]))
    mates = Influence.of(
        index.mates(forest, leaves, places=sites.places[members], own=sites.own_places[[row]]), members
    )
    if share < 1:
        mates = _blended(mates, influence(results, asked), share, len(sites))
    return LocalExplanation(attribution, mates, forests.kernel.bandwidth, share, members[0], around.radii[0], members)


def _blended(local: Influence, whole: Influence, share: float, n_sites: int) -> Influence:
    rows = np.concatenate([local.rows, whole.rows])
    weights = np.bincount(rows, np.concatenate([share * local.weights, (1 - share) * whole.weights]), n_sites)
    shared = np.bincount(rows, np.concatenate([local.shared, whole.shared]), n_sites).astype(int)
    order = np.argsort(-weights, kind="stable")
    order = order[shared[order] > 0]
    return Influence(order, weights[order], shared[order])


def attribute_linearly(results: StudyResults, asked: Subject, model: str) -> Attribution:
    """By the global line or by GWR, fitted without the site's place if it is a training site."""
    sites, training, row, overall = results.sites, results.sites.training, asked.row, None
    if model == "gwr":
        bandwidth = results.result("gwr").facts["summary"]["bandwidths"]["gwr"]
        line = gwr_on(results, training).lines(
            bandwidth, asked.x, sites.coordinates[[row]], sites.splits[row] == "train"
        )
        overall = float(sites.observed[training].mean())
    else:
        others = training[sites.places[training] != sites.own_places[row]]
        line = global_line(sites.X[others], sites.observed[others], asked.x)
    base, values = float(line.intercepts[0]), sites.by_predictor(line.contributions)[0]
    return Attribution(asked, model, float(sites.observed[row]), float(line.predicted[0]), True, base, values, overall)
