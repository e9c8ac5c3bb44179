"""Results in plain words, shared by the pages and the terminal. Nothing here claims a cause."""

import numpy as np

from geoxai_app.figures.formats import Formats, fixed, number, titled
from geoxai_app.models.local import AdjustableFit, LocalFit
from geoxai_app.service.explanation import Explanation
from geoxai_app.service.headline import scores_of
from geoxai_app.service.results import StudyResults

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
    "forward": "Forward folds",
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
    "III-B": "The {sites} behind the prediction are unlike this one.",
    "II-A": "Similar {sites} share no such bias. Check the measurement, or seek a missing predictor.",
    "II-B": "A miss, and the {sites} behind it are unlike this one. More data like it would help.",
    "I-A": "The model misses here, and is biased at similar {sites} too.",
    "I-B": "The model misses here, and is biased at the {sites} behind it, which are unlike this one.",
}
CLASS_CASE_MEANINGS = {
    "III-A": "The {sites} behind the prediction resemble this one.",
    "III-B": "Right, but the {sites} behind it are unlike this one.",
    "II-A": "Most similar {sites} are classified rightly. The label may be wrong, or a predictor missing.",
    "II-B": "The {sites} behind it are unlike this one. More data like it would help.",
    "I-A": "Most similar {sites} are misclassified too: the predictors do not tell the classes apart here.",
    "I-B": "Most {sites} behind it are misclassified too, and are unlike this one.",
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


def basis(results: StudyResults, explanation: Explanation) -> str:
    """How the site relates to the data that made its prediction."""
    split, place = results.sites.splits[explanation.row], explanation.subject.place
    if split == "unmeasured":
        return "never seen"
    if split == "train" and (special := explanation.fitted.basis(place)):
        return special
    return "held out" if explanation.held_out else f"fitted on this {results.study.site_noun}"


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


def censored_line(results: StudyResults, row: int) -> str:
    """What lay beyond a detection limit at this site."""
    marks = results.sites.table.get("censored")
    return marks.iat[row] if marks is not None and isinstance(marks.iat[row], str) else ""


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


def r2_note(results: StudyResults) -> str:
    return " For probabilities, R² is the Brier skill score." if results.task.classes else ""


def residual_note(results: StudyResults) -> str:
    if not (classes := results.task.classes):
        return ""
    if len(classes) == 2:
        return f" A residual is 1 for {classes[1]}, or else 0, less its probability."
    return " A residual is what the observed class's probability lacks of 1."


def score_headings(results: StudyResults) -> list[str]:
    skill, *others = results.task.score_names.values()
    return [skill, *(titled(name, Formats(results).change_unit) for name in others)]


def score_text(results: StudyResults, name: str, value: float | None) -> str:
    return Formats(results).change(value or 0.0, signed=False) if name in ("rmse", "mae", "mse") else r2_text(value)


def score_rows(results: StudyResults) -> list[list[str]]:
    by_model = [(model, scores_of(results, model)) for model in results.models]
    return [
        [
            model.label,
            scored_on(results, split),
            *(score_text(results, name, scores[split][name]) for name in results.task.score_names),
        ]
        for split in SCORED_ON
        for model, scores in by_model
        if split in scores
    ]
