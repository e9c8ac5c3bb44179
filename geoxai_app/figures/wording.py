"""Results in plain words, shared by the pages and the terminal. Nothing here claims a cause."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from geoxai_app.analyses.families import REPEATED, SELECTED
from geoxai_app.errors import listed
from geoxai_app.figures.formats import Formats, fixed, number, with_unit
from geoxai_app.service.explanation import Attribution, Explanation
from geoxai_app.service.local import LocalExplanation
from geoxai_app.service.results import StudyResults
from geoxai_app.service.summary import scores_of
from geoxai_app.service.trust import Trust

MODEL_NAMES = {
    "own": "Your model",
    "forest": "Forest",
    "network": "Network",
    "repeated": "Cross-validated forest",
    "rfe": "RFE",
    "rfecv": "RFECV",
    "rfecv_parsimonious": "RFECV parsimonious",
    "sobol": "GSA parsimonious",
    "sobol_forced": "GSA with extras",
    "gwr": "GWR",
    "grf": "GRF",
    "grf_weighted": "GRF-W",
    "linear": "Linear",
    "mean": "Mean",
}
SPLIT_NAMES = {
    "train": "Training",
    "validation": "Validation",
    "test": "Test",
    "reference": "Reference",
    "unmeasured": "Unmeasured",
}
SCORED_ON = {
    "test": "Test split",
    "validation": "Validation split",
    "reference": "Reference sites",
    "held_out": "Random folds",
    "spatial": "Spatial folds",
    "out_of_bag": "Training, out-of-bag",
    "train": "Training, in-sample",
}
CASE_TITLES = {
    "III-A": "Accurate",
    "III-B": "Right, perhaps by luck",
    "II-A": "Unexpected miss",
    "II-B": "Under-represented",
    "I-A": "Poor fit here",
    "I-B": "Poor fit, few like it",
}
CASE_MEANINGS = {
    "III-A": "The {sites} behind the prediction resemble this one.",
    "III-B": "Accurate, but the {sites} behind it are unlike this one.",
    "II-A": "Similar {sites} share no such bias. Check the measurement, or seek a missing predictor.",
    "II-B": "A miss, and the {sites} behind it are unlike this one. More data like it would help.",
    "I-A": "The model misses here, and is biased at similar {sites} too.",
    "I-B": "The model misses here, and is biased at the {sites} behind it, which are unlike this one.",
}
FEWEST_CHECKED = 20  # sites, for a coverage worth quoting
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


def basis(results: StudyResults, found: Attribution) -> str:
    """How the site relates to the data that made its prediction."""
    if results.sites.splits[found.row] == "unmeasured":
        return "never seen"
    if found.model == REPEATED:
        return f"held out in {results.result(REPEATED).facts['summary']['repeats']['repeats']} repeats"
    if found.model in SELECTED and not found.held_out:
        return "out-of-bag, but helped to choose the predictors"
    if not found.held_out:
        return f"fitted on this {results.study.site_noun}"
    if found.model == "forest" and results.sites.splits[found.row] == "train":
        return f"{results.result('forest').arrays['usable'][found.row].sum()} out-of-bag trees"
    return "held out"


def verdict(results: StudyResults, explanation: Explanation) -> Verdict:
    formats, study, evidence = Formats(results), results.study, explanation.evidence
    if evidence["spread"] > 0:
        ratio = evidence["distance"] / evidence["spread"]
        apart = f"{ratio:.2f}× as far from it as from each other (unlike is over {study.cases.distance_factor:g}×)"
    else:
        apart = "identical, and differ from it" if evidence["far"] else "identical to it"
    residuals = (
        results.sites.observed[explanation.neighbours] - results.predicted(explanation.model)[explanation.neighbours]
    )
    facts = [
        f"Its {len(residuals)} neighbours' mean residual is {formats.value(evidence['neighbour_residual'], True)}; "
        f"{np.sum(np.abs(residuals) >= evidence['tolerance'])} miss by {number(evidence['tolerance'])} or more.",
        f"They are {apart}.",
    ]
    if not explanation.case:
        return Verdict(
            "No observation", "A case needs a measured value to compare with.", basis(results, explanation), facts
        )
    meaning = CASE_MEANINGS[explanation.case].format(sites=study.sites_noun)
    return Verdict(CASE_TITLES[explanation.case], meaning, basis(results, explanation), facts)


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
    formats, sites = Formats(results), results.study.sites_noun
    if results.target.log:
        interval = with_unit(f"{number(np.exp(trust.low))} to {number(np.exp(trust.high))}", results.target.unit)
        interval = interval if results.target.unit else f"for {results.target.label.lower()} {interval}"
    else:
        interval = f"{formats.value(trust.low)} to {formats.value(trust.high)}"
    covers = f"covers {trust.coverage:.1%}" if trust.checked >= FEWEST_CHECKED else f"too few {sites} to check"
    if trust.region_checked >= FEWEST_CHECKED:
        covers += f"; {trust.region_coverage:.0%} in {trust.region}"
    if trust.gaps == len(results.study.predictors):
        applies = "Every predictor is missing here, so nothing can be trusted."
    else:
        filled = f"; {trust.gaps} missing" if trust.gaps else ""
        index = f"index {trust.dissimilarity:.3f}, limit {trust.threshold:.3f}{filled}"
        applies = f"{'Inside' if trust.applicable else 'Outside'} the area of applicability ({index})."
    return f"{trust.level:.0%} interval {interval} ({covers}).", applies


def no_skill(results: StudyResults, model: str) -> str:
    """A warning for a model that does no better than the mean, where no case or interval would show it."""
    scores = scores_of(results, model)
    split = next((split for split in SCORED_ON if split in scores and split not in ("train", "reference")), None)
    r2 = scores[split]["r2"] if split else None
    if split is None or r2 is None or r2 > 0:
        return ""
    return f"No better than the mean (R² {fixed(r2, 2)}, {SCORED_ON[split].lower()}). Do not rely on it."


def in_sentence(model: str) -> str:
    """A model's name in lower case, unless it starts with an abbreviation."""
    name = MODEL_NAMES[model]
    return name if name[:2].isupper() else name[0].lower() + name[1:]


def ratio_line(results: StudyResults, row: int) -> str:
    """The counts behind a mortality ratio, or nothing for another target."""
    if not results.sites.is_ratio or np.isnan(results.sites.observed[row]):
        return ""
    deaths, expected, low, high = (results.sites.table[name].iat[row] for name in ("deaths", "expected", "low", "high"))
    counts = f"{deaths:,.0f} death{'s' * bool(deaths != 1)}, {number(expected)} expected"
    return f"{counts}; 95% interval {fixed(low, 2)} to {fixed(high, 2)}"


def bandwidth_unit(results: StudyResults) -> str:
    return "km" if results.study.local and results.study.local.fixed else results.study.sites_noun


def local_model(results: StudyResults, found: LocalExplanation) -> str:
    share = f", {found.local_weight:.0%} local" if found.local_weight < 1 else ""
    return f"{MODEL_NAMES[found.attribution.model]}, {number(found.bandwidth)} {bandwidth_unit(results)}{share}"


def r2_text(r2: float | None) -> str:
    return "n/a" if r2 is None else "< −10" if r2 < -10 else fixed(r2, 3)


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


def data_notices(found: dict[str, Any], most: int = 20) -> list[str]:
    """What was done to the table, from the study's summary."""
    by_reason: dict[str, list[int]] = {}
    for dropped in found["dropped"]:
        by_reason.setdefault(dropped["reason"], []).append(dropped["row"])
    notices = [f"Left out row{'s' * (len(rows) > 1)} {listed(rows, most)}. {why}." for why, rows in by_reason.items()]
    if len(notices) > most:
        notices[most:] = [f"Rows were left out for {len(notices) - most:,} more reasons."]
    texts = {
        "boundaries_without_row": "Boundaries that no row has the key of",
        "rows_moved": "Rows moved to their place's split, so that no place is both trained on and tested",
        "missing_codes": "Read as no value",
    }
    notices += [f"{text}: {listed(found[key], most)}." for key, text in texts.items() if found.get(key)]
    return notices + found.get("notes", [])
