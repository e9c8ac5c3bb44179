"""Where a site is, and where the weight behind its prediction lies, in words."""

import numpy as np

from geoxai_app.figures.formats import distance
from geoxai_app.figures.kept import kept
from geoxai_app.models.data import Influence
from geoxai_app.service.results import StudyResults
from geoxai_app.service.search import whereabouts
from geoxai_app.sphere import great_circle_km, unit_vectors


@kept
def _phrases(results: StudyResults) -> np.ndarray:
    return whereabouts(results.sites)


def town_of(results: StudyResults, row: int) -> str:
    """Such as "near Athens"."""
    return str(_phrases(results)[results.sites.markers.of_row[row]])


def _half_within(km: np.ndarray, weights: np.ndarray) -> str:
    """Weights count with their signs, as kriging's many small and distant ones cancel."""
    order = np.argsort(km)
    within = np.cumsum(weights[order])
    reach = float(km[order][np.argmax(within >= within[-1] / 2)])
    return f"within {distance(reach)}" if reach else "at this very place"


def where_the_weight_lies(results: StudyResults, row: int, influence: Influence) -> str:
    sites, weights, near = results.sites, influence.weights, influence.near
    if not weights.any():
        return ""
    here, others = unit_vectors(*sites.coordinates[[row]].T), unit_vectors(*sites.coordinates[influence.rows].T)
    km = great_circle_km(np.linalg.norm(others - here, axis=1))
    if near is not None and near.any() and (weights - near).any():
        return (
            f"Half the weight for being near (◆) lies {_half_within(km, near)}; "
            f"for being alike (●), {_half_within(km, weights - near)}."
        )
    if influence.rows[0] == row:
        return f"This {results.study.site_noun}'s own measurement has the most weight ({weights[0]:.1%})."
    town = town_of(results, influence.rows[0])
    where = town if town and town != town_of(results, row) else f"{distance(km[0])} away"
    where = where if km[0] else "here"
    return (
        f"Half the weight lies {_half_within(km, weights)}; "
        f"the heaviest {results.study.site_noun} ({weights[0]:.1%}) is {where}."
    )
