"""Results in plain words, shared by the pages and the terminal. Nothing here claims a cause."""

from dataclasses import dataclass
from typing import Any

from geoxai_app.figures.formats import Formats, fixed, number, with_unit
from geoxai_app.service.explanation import Explanation
from geoxai_app.service.results import StudyResults
from geoxai_app.service.trust import Trust

MODEL_NAMES = {"forest": "Forest", "network": "Network", "linear": "Linear", "mean": "Mean"}
SPLIT_NAMES = {"train": "Training", "validation": "Validation", "test": "Test", "unmeasured": "Unmeasured"}
SCORED_ON = {
    "test": "Test split",
    "validation": "Validation split",
    "held_out": "Random folds",
    "spatial": "Spatial folds",
    "out_of_bag": "Training, out-of-bag",
    "train": "Training, in-sample",
}
CASE_TITLES = {
    "III-A": "Sound prediction",
    "III-B": "Right, perhaps by luck",
    "II-A": "Unexpected miss",
    "II-B": "Under-represented",
    "I-A": "Poor fit here",
    "I-B": "Poor fit, few like it",
}
CASE_MEANINGS = {
    "III-A": "Accurate, and backed by similar training {sites}.",
    "III-B": "Accurate, but the {sites} behind it are unlike this one.",
    "II-A": "Similar {sites} fare well on average. Check the measurement, or seek a missing predictor.",
    "II-B": "A miss, and the {sites} behind it are unlike this one. More data like it would help.",
    "I-A": "The model misses here and at similar {sites} too.",
    "I-B": "The model misses here and at the {sites} behind it, which are unlike this one.",
}
FLAG_NAMES = {
    "untrustworthy": "Untrustworthy",
    "under_represented": "Under-represented",
    "non_influential": "Non-influential",
}
CLUSTER_NAMES = {
    "none": "No cluster",
    "high": "Predicted too low",
    "low": "Predicted too high",
    "high among low": "Positive outlier",
    "low among high": "Negative outlier",
}


@dataclass(frozen=True)
class Verdict:
    title: str
    meaning: str
    basis: str
    evidence: list[str]


def verdict(results: StudyResults, explanation: Explanation) -> Verdict:
    formats, study, evidence = Formats(results), results.study, explanation.evidence
    if results.sites.splits[explanation.row] != "train":
        basis = "held out" if explanation.case else "never seen"
    elif explanation.held_out:
        basis = f"{results.result('forest').arrays['usable'][explanation.row].sum()} out-of-bag trees"
    else:
        basis = f"fitted on this {study.site_noun}"

    if evidence["spread"] > 0:
        apart = f"{evidence['distance'] / evidence['spread']:.2f}× their own spread away"
    else:
        apart = "identical, and differ from it" if evidence["far"] else "identical to it"
    tolerance = with_unit(number(evidence["tolerance"]), formats.unit)
    facts = [
        f"Its {len(explanation.neighbours)} neighbours' mean residual is "
        f"{formats.value(evidence['neighbour_residual'], signed=True)} (a miss is {tolerance} or more).",
        f"They are {apart} (unlike is over {study.cases.distance_factor:g}×).",
    ]
    if not explanation.case:
        return Verdict("No observation", "A case needs a measured value to compare with.", basis, facts)
    meaning = CASE_MEANINGS[explanation.case].format(sites=study.sites_noun)
    return Verdict(CASE_TITLES[explanation.case], meaning, basis, facts)


def assessed(results: StudyResults) -> str:
    """The sites that global figures describe, as in "1,115 test stations"."""
    sites = results.sites
    split = "" if len(sites.assessed) == len(sites) else SPLIT_NAMES[sites.splits[sites.assessed[0]]].lower() + " "
    return f"{len(sites.assessed):,} {split}{results.study.sites_noun}"


def drawn(results: StudyResults, most: int) -> str:
    sample = f"a random {most:,} of " if len(results.sites.assessed) > most else ""
    return f"{sample}the {assessed(results)}"


def trust_lines(results: StudyResults, trust: Trust) -> tuple[str, str]:
    """The interval with its measured coverage, and the applicability verdict."""
    formats = Formats(results)
    here = "" if trust.region_coverage is None else f", {trust.region_coverage:.0%} in {trust.region}"
    return (
        f"{trust.level:.0%} interval {formats.value(trust.low)} to {formats.value(trust.high)} "
        f"(covers {trust.coverage:.0%} overall{here}).",
        f"{'Inside' if trust.applicable else 'Outside'} the area of applicability "
        f"(index {trust.dissimilarity:.2f}, limit {trust.threshold:.2f}).",
    )


def r2_text(r2: float | None) -> str:
    return "n/a" if r2 is None else fixed(r2, 3)


def score_rows(scores: dict[str, Any], formats: Formats) -> list[list[str]]:
    return [
        [
            MODEL_NAMES[model],
            label,
            r2_text(found[split]["r2"]),
            formats.change(found[split]["rmse"], signed=False),
            formats.change(found[split]["mae"], signed=False),
        ]
        for split, label in SCORED_ON.items()
        for model, found in scores.items()
        if split in found
    ]


def unlocated(rows: list[int]) -> str:
    if not rows:
        return ""
    listed = ", ".join(map(str, rows[:20])) + (f" and {len(rows) - 20:,} more" if len(rows) > 20 else "")
    return f"Left out for having no location: row{'s' * (len(rows) > 1)} {listed}."
