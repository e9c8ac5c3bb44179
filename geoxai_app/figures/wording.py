"""Results in plain words, shared by the pages and the terminal. Nothing here claims a cause."""

from dataclasses import dataclass

import numpy as np

from geoxai_app.figures.formats import Formats, fixed, number, with_unit
from geoxai_app.models.base import Model
from geoxai_app.models.local import AdjustableFit, LocalFit
from geoxai_app.service.explanation import Case, Explanation
from geoxai_app.service.headline import headline_of, scores_of
from geoxai_app.service.results import StudyResults
from geoxai_app.service.trust import Trust
from geoxai_app.service.warnings import lacks_skill

SPLIT_NAMES = {
    "train": "Training",
    "validation": "Validation",
    "test": "Test",
    "reference": "Reference",
    "unmeasured": "Unmeasured",
}
SCORED_ON = {
    "test": "Test split",
    "matched": "Matched folds",
    "validation": "Validation split",
    "reference": "Reference sites",
    "held_out": "Random folds",
    "spatial": "Spatial folds",
    "out_of_bag": "Training, each left out",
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
    evidence: list[str]


def basis(results: StudyResults, explanation: Explanation) -> str:
    """How the site relates to the data that made its prediction."""
    split, place = results.sites.splits[explanation.row], explanation.subject.place
    if split == "unmeasured":
        return "never seen"
    if split == "train" and (special := explanation.fitted.basis(place)):
        return special
    return "held out" if explanation.held_out else f"fitted on this {results.study.site_noun}"


def verdict(results: StudyResults, explanation: Explanation, case: Case) -> Verdict:
    formats, study = Formats(results), results.study
    if np.isnan(case.neighbour_errors).any():
        return Verdict("No case", f"A case needs held-out errors at the training {study.sites_noun}.", [case.refusal])
    if case.spread > 0:
        ratio = case.distance / case.spread
        apart = f"{ratio:.2f}× as far from it as from each other (unlike is over {study.cases.distance_factor:g}×)"
    else:
        apart = "identical, and differ from it" if case.far else "identical to it"
    errors = case.neighbour_errors
    facts = [
        f"Its {len(errors)} neighbours' mean residual is {formats.value(errors.mean(), True)}; "
        f"{np.sum(np.abs(errors) >= case.tolerance)} miss by {number(case.tolerance)} or more.",
        f"They are {apart}.",
    ]
    if not case.label:
        return Verdict("No observation", "A case needs a measured value to compare with.", facts)
    if not explanation.held_out:
        facts.insert(0, f"The case is that of its held-out prediction, {formats.quantity(case.held_out_prediction)}.")
    return Verdict(CASE_TITLES[case.label], CASE_MEANINGS[case.label].format(sites=study.sites_noun), facts)


def assessed(results: StudyResults) -> str:
    """The sites that global figures describe, as in "1,115 test stations"."""
    sites = results.sites
    split = "" if len(sites.assessed) == len(sites) else SPLIT_NAMES[sites.splits[sites.assessed[0]]].lower() + " "
    return f"{len(sites.assessed):,} {split}{results.study.sites_noun}"


def drawn(results: StudyResults, most: int) -> str:
    sample = f"a random {most:,} of " if len(results.sites.assessed) > most else ""
    return f"{sample}the {assessed(results)}"


def top_rows_note(results: StudyResults, most: int) -> str:
    count = len(results.study.predictors)
    return f" The top {most} of {count} are drawn; the chart's CSV has them all." if count > most else ""


def trust_lines(results: StudyResults, trust: Trust) -> tuple[str, str]:
    """The interval with its measured coverage, and the applicability verdict."""
    formats, sites = Formats(results), results.study.sites_noun
    if results.task.is_transformed:
        low, high = results.task.decode(np.array([trust.low, trust.high]))
        interval = with_unit(f"{number(low)} to {number(high)}", results.target.unit)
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


def no_skill(results: StudyResults, model: Model) -> str:
    """A warning for a model that does no better than the mean, where no case or interval would show it."""
    headline = headline_of(results, model)
    if not headline or not lacks_skill(results, model):
        return ""
    r2, split = r2_text(headline.scores["r2"]), scored_on(results, headline.split).lower()
    return f"No better than the mean (R² {r2}, {split}). Do not rely on it."


def ratio_line(results: StudyResults, row: int) -> str:
    """The counts behind a mortality ratio, or nothing for another target."""
    if not results.sites.is_ratio or np.isnan(results.sites.observed[row]):
        return ""
    deaths, expected, low, high = (results.sites.table[name].iat[row] for name in ("deaths", "expected", "low", "high"))
    counts = f"{deaths:,.0f} {'death' if deaths == 1 else 'deaths'}, {number(expected)} expected"
    return f"{counts}; 95% interval {fixed(low, 2)} to {fixed(high, 2)}"


def bandwidth_unit(results: StudyResults, fitted: LocalFit) -> str:
    return results.study.sites_noun if fitted.counts_places else "km"


def model_title(results: StudyResults, explanation: Explanation) -> str:
    """With the settings that a reader can change."""
    fitted, label = explanation.fitted, explanation.model.label
    if not isinstance(fitted, AdjustableFit):
        return label
    share = f", {fitted.local_weight:.0%} local" if fitted.local_weight < 1 else ""
    return f"{label}, {number(fitted.bandwidth)} {bandwidth_unit(results, fitted)}{share}"


def scored_on(results: StudyResults, split: str) -> str:
    """A split whose rows stand where training rows do says nothing of new places."""
    is_split = len(results.sites.rows(split)) and split != "train"
    return SCORED_ON[split] + (", same places" if is_split and results.sites.shares_training_places(split) else "")


def r2_text(r2: float | None) -> str:
    return "n/a" if r2 is None else "< −10" if r2 < -10 else fixed(r2, 3)


def score_rows(results: StudyResults) -> list[list[str]]:
    formats, by_model = Formats(results), [(model, scores_of(results, model)) for model in results.models]
    return [
        [
            model.label,
            scored_on(results, split),
            r2_text(scores[split]["r2"]),
            *(formats.change(scores[split][name] or 0.0, signed=False) for name in ("rmse", "mae")),
        ]
        for split in SCORED_ON
        for model, scores in by_model
        if split in scores
    ]
