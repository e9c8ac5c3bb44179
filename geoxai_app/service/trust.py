"""How far a site's prediction can be trusted: its interval, its applicability and the paper's flags."""

from dataclasses import dataclass

import numpy as np

from geoxai_app.analyses.base import MODELS
from geoxai_app.service.results import StudyResults

NEEDS = ("intervals",)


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


def trust_in(results: StudyResults, row: int, model: str) -> Trust | None:
    """None until the diagnostics, which never delay an explanation, are computed."""
    if not results.has(*NEEDS):
        return None
    intervals, applicability = results.result("intervals"), results.result("applicability")
    measured = intervals.facts["summary"]["intervals"][model]
    predicted, half_width = float(results.predicted(model)[row]), float(intervals.arrays[model][row])
    region = intervals.tables["regions"]["region"].iat[row]
    nearby, target, gaps = measured["regions"].get(region, {}), results.target, results.sites.gaps[row]
    floor = -np.inf if target.minimum is None or target.log else target.minimum
    return Trust(
        level=measured["level"],
        low=max(predicted - half_width, floor),
        high=max(predicted + half_width, floor),
        checked=len(results.sites.assessed),
        gaps=int(gaps),
        coverage=measured["coverage"],
        region=region,
        region_coverage=nearby.get("coverage"),
        region_checked=nearby.get("sites", 0),
        applicable=not applicability.arrays[f"{model}_outside"][row],
        dissimilarity=float(applicability.arrays[model][row]),
        threshold=applicability.facts["summary"]["applicability"][model]["threshold"],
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
