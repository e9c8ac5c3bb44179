"""How far a site's prediction can be trusted: its interval, its applicability and the paper's flags."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from geoxai_app.analyses.applicability import APPLICABILITY, dissimilarity
from geoxai_app.analyses.cases import CASES
from geoxai_app.analyses.intervals import (
    INTERVALS,
    half_width_at,
)
from geoxai_app.analyses.prediction_sets import PREDICTION_SETS, sets_at
from geoxai_app.analyses.pruning import PRUNING
from geoxai_app.models.base import Model, core_models
from geoxai_app.models.data import Places
from geoxai_app.service.explanation import Explanation
from geoxai_app.service.results import StudyResults


@dataclass(frozen=True)
class Applies:
    applicable: bool
    dissimilarity: float
    threshold: float
    gaps: int  # predictors with no value, which were filled in


@dataclass(frozen=True)
class SetTrust(Applies):
    level: float
    classes: list[str]  # the prediction set, likeliest first
    coverage: float
    checked: int


@dataclass(frozen=True)
class Trust(Applies):
    level: float
    low: float
    high: float
    coverage: float
    checked: int  # the sites on which coverage was measured
    region: str
    region_coverage: float | None
    region_checked: int


def _applies(results: StudyResults, explanation: Explanation) -> Applies:
    applicability, subject = results[APPLICABILITY(explanation.model)], explanation.subject
    if subject.changed:
        [index] = dissimilarity(applicability.scaling, results.observations.core, subject.place)
    else:
        index = applicability.index[explanation.row]
    gaps = int(sum(map(pd.isna, subject.values)))
    return Applies(
        bool(index <= applicability.limit) and gaps < len(subject.values), float(index), applicability.limit, gaps
    )


def set_trust_in(results: StudyResults, explanation: Explanation) -> SetTrust | None:
    """For classes, what `trust_in` is for a number."""
    step = PREDICTION_SETS(explanation.model)
    if not results.has(step) or not (calibration := results[step].calibration):
        return None
    sets = sets_at(results, explanation.model, explanation.prediction, [explanation.row])
    assert sets is not None
    return SetTrust(
        **vars(_applies(results, explanation)),
        level=calibration.level,
        classes=[results.task.classes[k] for k in np.argsort(-explanation.probabilities, kind="stable") if sets[0, k]],
        coverage=calibration.overall.coverage,
        checked=calibration.overall.sites,
    )


def interval_bounds(results: StudyResults, model: Model) -> tuple[np.ndarray, np.ndarray]:
    return results.task.interval(results.predicted(model), results[INTERVALS(model)].half_width)


def trust_in(results: StudyResults, explanation: Explanation) -> Trust | None:
    """None until the diagnostics, which never delay an explanation, are computed, and for a model without intervals."""
    model, subject, row = explanation.model, explanation.subject, explanation.row
    if not results.has(INTERVALS(model)) or not (calibration := results[INTERVALS(model)].calibration):
        return None
    intervals, applicability = results[INTERVALS(model)], results[APPLICABILITY(model)]
    index, half_width = applicability.index[[row]], intervals.half_width[[row]]
    applies = _applies(results, explanation)
    if subject.changed:  # the site's own width, in the proportion by which the changes move the error model
        before = half_width_at(results, model, Places.of(results.sites, [row]), results.predicted(model)[[row]], index)
        index = np.array([applies.dissimilarity])
        half_width *= half_width_at(results, model, subject.place, np.array([explanation.predicted]), index) / before
    [low], [high] = results.task.interval(np.array([explanation.predicted]), half_width)
    region = intervals.region_names[intervals.region[row]]
    nearby = calibration.regions.get(region)
    return Trust(
        level=calibration.level,
        low=float(low),
        high=float(high),
        coverage=calibration.overall.coverage,
        checked=calibration.overall.sites,
        region=region,
        region_coverage=nearby.coverage if nearby else None,
        region_checked=nearby.sites if nearby else 0,
        **vars(applies),
    )


def flags(results: StudyResults) -> dict[str, dict[str, np.ndarray]]:
    """The sites of Stadtler et al. (2022), Figure 11: for each flag, those of each core model alone and of both."""
    first, second = models = core_models(results)
    assessed = np.isin(np.arange(len(results.sites)), results.sites.assessed)
    flagged = {
        "non_influential": [results[PRUNING(model)].unused for model in models],
        "untrustworthy": [assessed & (results[CASES(model)].labels == "II-A") for model in models],
        "under_represented": [assessed & np.isin(results[CASES(model)].labels, ["I-B", "II-B"]) for model in models],
    }
    return {
        flag: {first.name: one & ~other, second.name: other & ~one, "both": one & other}
        for flag, (one, other) in flagged.items()
    }
