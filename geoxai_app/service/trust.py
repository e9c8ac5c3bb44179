"""How far a site's prediction can be trusted: its interval, its applicability and the paper's flags."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from geoxai_app.analyses.applicability import index_scaling
from geoxai_app.analyses.base import MODELS
from geoxai_app.analyses.families import step_name, step_of
from geoxai_app.methods.scaling import Scaling
from geoxai_app.methods.validation.intervals import half_width
from geoxai_app.service.explanation import Attribution
from geoxai_app.service.results import StudyResults
from geoxai_app.service.subject import Subject


@dataclass(frozen=True)
class Trust:
    level: float
    low: float
    high: float
    coverage: float
    checked: int  # the sites on which coverage was measured
    region: str
    region_coverage: float | None
    region_checked: int
    applicable: bool
    dissimilarity: float
    threshold: float
    gaps: int  # predictors with no value, which were filled in


def _floor(results: StudyResults) -> float:
    minimum = 0.0 if results.sites.is_ratio else results.target.minimum
    return -np.inf if minimum is None or results.target.log else minimum


def interval_bounds(results: StudyResults, model: str) -> np.ndarray:
    """Every site's lower bounds, and upper bounds."""
    return np.maximum(
        results.predicted(model) + np.outer([-1, 1], step_of(results, model, "intervals").arrays[model]),
        _floor(results),
    )


@lru_cache(maxsize=4)
def _reference(results: StudyResults, model: str) -> tuple[Scaling, np.ndarray]:
    scaling = index_scaling(results, model)
    return scaling, scaling.apply(results.sites.X[results.sites.core])


def _dissimilarity(results: StudyResults, asked: Subject, model: str) -> float:
    if not asked.changed:
        return float(step_of(results, model, "applicability").arrays[model][asked.row])
    (scaling, training), sites = _reference(results, model), results.sites
    distances = np.linalg.norm(training - scaling.apply(asked.x), axis=1)
    return float(distances[sites.places[sites.core] != sites.own_places[asked.row]].min())


def trust_in(results: StudyResults, found: Attribution) -> Trust | None:
    """None until the diagnostics, which never delay an explanation, are computed."""
    if not results.has(step_name(found.model, "intervals")):
        return None
    intervals, model, values = step_of(results, found.model, "intervals"), found.model, found.subject.values
    measured, region = (
        intervals.facts["summary"]["intervals"][model],
        intervals.tables["regions"]["region"].iat[found.row],
    )
    index, gaps = _dissimilarity(results, found.subject, model), sum(bool(value != value) for value in values)
    threshold = step_of(results, model, "applicability").facts["summary"]["applicability"][model]["threshold"]
    [width] = half_width(np.array(measured["coefficients"]), np.array([index])).tolist()
    nearby = measured["regions"].get(region, {})
    return Trust(
        level=measured["level"],
        low=max(found.predicted - width, _floor(results)),
        high=max(found.predicted + width, _floor(results)),
        coverage=measured["coverage"],
        checked=len(results.sites.assessed),
        region=region,
        region_coverage=nearby.get("coverage"),
        region_checked=nearby.get("sites", 0),
        applicable=index <= threshold and gaps < len(values),
        dissimilarity=index,
        threshold=threshold,
        gaps=gaps,
    )


def flags(results: StudyResults) -> dict[str, dict[str, np.ndarray]]:
    """The sites of Stadtler et al. (2022), Figure 11: for each flag, those of each model alone and of both."""
    assessed = np.zeros(len(results.sites), bool)
    assessed[results.sites.assessed] = True
    cases = {model: results.result("cases").tables[model]["case"] for model in MODELS}
    flagged = {
        "non_influential": results.result("pruning").arrays,
        "untrustworthy": {model: assessed & (cases[model] == "II-A").to_numpy() for model in MODELS},
        "under_represented": {model: assessed & cases[model].isin(["I-B", "II-B"]).to_numpy() for model in MODELS},
    }
    return {
        flag: {
            "forest": by["forest"] & ~by["network"],
            "network": by["network"] & ~by["forest"],
            "both": by["forest"] & by["network"],
        }
        for flag, by in flagged.items()
    }
