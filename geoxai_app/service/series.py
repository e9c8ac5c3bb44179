"""One station through time: what moved each of its predictions."""

from weakref import WeakKeyDictionary

import numpy as np

from geoxai_app.analyses.predictions import FIT
from geoxai_app.models.base import Model
from geoxai_app.models.classes import outcome_contributions
from geoxai_app.models.data import Contributions, Places
from geoxai_app.service.results import StudyResults

MOST_EXPLAINED, MOST_SAMPLED = 400, 40  # times, for a model that is quick to explain and one that is not
_LATEST: WeakKeyDictionary[StudyResults, tuple[tuple[str, str], np.ndarray, Contributions]] = WeakKeyDictionary()


def followed_class(results: StudyResults, station: str) -> int | None:
    """The class whose probability a series shows: the positive one of two, or else the station's commonest."""
    if len(classes := results.task.classes) <= 2:
        return 1 if classes else None
    assert results.sites.timeline
    observed = results.sites.observed[results.sites.timeline.rows_of[station]]
    return int(np.bincount(observed[~np.isnan(observed)].astype(int), minlength=1).argmax())


def contributions_over_time(results: StudyResults, model: Model, station: str) -> tuple[np.ndarray, Contributions]:
    """Rows that are evenly spread over the station's. The latest answer is kept, as its days are clicked in turn."""
    latest = _LATEST.get(results)
    if not latest or latest[0] != (model.name, station):
        assert results.sites.timeline
        rows, fitted = results.sites.timeline.rows_of[station], results[FIT(model)]
        most = MOST_SAMPLED if fitted.most_explained else MOST_EXPLAINED
        rows = rows[np.unique(np.linspace(0, len(rows) - 1, most).round().astype(int))]
        places, outcome = Places.of(results.sites, rows), followed_class(results, station)
        contributions = outcome_contributions(fitted, places, results.effort, outcome)
        latest = _LATEST[results] = (model.name, station), rows, contributions
    return latest[1:]
