"""Explaining a model of classes, one class's probability at a time."""

from dataclasses import replace

import numpy as np

from geoxai_app.methods.classes import likeliest
from geoxai_app.models.base import Fitted
from geoxai_app.models.data import Contributions, Places
from geoxai_app.threads import OnProgress, ignore, portion


def contributions_at(fitted: Fitted, places: Places, effort: str, on_progress: OnProgress = ignore) -> Contributions:
    """To the prediction, which for classes is the probability of the positive one of two, or else the likeliest."""
    if fitted.training.n_classes <= 2:
        return fitted.explain(places, effort, on_progress)
    outcomes, joined = likeliest(fitted.predict(places)), dict[str, np.ndarray]()
    for done, k in enumerate(present := np.unique(outcomes).astype(int).tolist()):
        progress = portion(on_progress, done, len(present))
        for name, values in vars(fitted.of_class(k).explain(places.subset(outcomes == k), effort, progress)).items():
            if values is not None:
                joined.setdefault(name, np.empty((len(places), *values.shape[1:])))[outcomes == k] = values
    return Contributions(**joined)


def outcome_contributions(fitted: Fitted, places: Places, effort: str, outcome: int | None) -> Contributions:
    """To one class's probability, or with no `outcome` to a number."""
    if outcome is None:
        return fitted.explain(places, effort)
    if fitted.training.n_classes > 2:
        return fitted.of_class(outcome).explain(places, effort)
    positive = fitted.explain(places, effort)
    if outcome:
        return positive
    location = None if positive.location is None else -positive.location
    return replace(positive, values=-positive.values, base=1 - positive.base, location=location)
