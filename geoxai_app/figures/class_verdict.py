"""What a card says of a predicted class: whether it was right, what its neighbours suggest, and its bars."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from geoxai_app.analyses.cross_validation import HELD_OUT
from geoxai_app.analyses.prediction_sets import PREDICTION_SETS, sets_at
from geoxai_app.errors import listed
from geoxai_app.figures import theme, wording
from geoxai_app.figures.formats import Formats, capital
from geoxai_app.service.explanation import Case, Explanation
from geoxai_app.service.results import StudyResults
from geoxai_app.service.trust import SetTrust

Tone = Literal["good", "caution", "bad", "unknown"]
OVERWHELMING = 0.9  # of the neighbours, which puts a label in doubt
MOST_BARS = 3
MOST_NAMED = 3  # classes in a sentence


@dataclass(frozen=True)
class ClassBar:
    name: str
    probability: float
    colour: str
    is_observed: bool
    is_explained: bool
    is_ruled_out: bool


def class_bars(results: StudyResults, explanation: Explanation, sets: SetTrust | None) -> list[ClassBar]:
    """The likeliest few, with the observed class and the one explained."""
    names, probabilities = results.task.classes, explanation.probabilities
    observed = np.nan if explanation.subject.changed else explanation.observed
    order = [1, 0] if len(names) == 2 else np.argsort(-probabilities, kind="stable").tolist()
    left_out = {k for k in order if sets and names[k] not in sets.classes}
    needed = explanation.chosen, observed, explanation.outcome
    wanted = sorted(order, key=lambda k: (k not in needed, k in left_out))[:MOST_BARS]
    return [
        ClassBar(
            names[k],
            float(probabilities[k]),
            theme.class_style(k, len(names))[0],
            k == observed,
            k == explanation.outcome,
            k in left_out,
        )
        for k in order
        if k in wanted
    ]


def with_probability(results: StudyResults, explanation: Explanation) -> str:
    """What follows the name of the class that is predicted."""
    probability = Formats(results).level(explanation.predicted)
    if explanation.outcome == explanation.chosen:
        return f"with probability {probability}"
    return f"and gives {results.task.classes[explanation.outcome or 0]} a probability of {probability}"


def _votes(results: StudyResults, case: Case) -> np.ndarray:
    """The neighbours of each class."""
    return np.bincount(results.sites.observed[case.neighbours].astype(int), minlength=len(results.task.classes))


def _is_doubtful(results: StudyResults, explanation: Explanation, case: Case, sets: SetTrust | None) -> bool:
    """Whether similar sites, which are predicted well, are nearly all of one other class, and this one's is ruled out.

    A rare class's sites always have such neighbours, which is why its own prediction set is asked too.
    """
    votes, observed = _votes(results, case), int(explanation.observed)
    if not sets or case.label != "II-A":
        return False
    model, rows = explanation.model, [explanation.row]
    own_set = sets_at(results, model, results[HELD_OUT(model)].predicted[rows], rows)
    assert own_set is not None
    is_outvoted = votes.argmax() != observed and votes.max() >= OVERWHELMING * votes.sum()
    return bool(is_outvoted and not own_set[0, observed])


def _rivals(results: StudyResults, explanation: Explanation, sets: SetTrust) -> str:
    others = [name for name in sets.classes if name != results.task.classes[explanation.chosen]]
    return " and ".join(others) if len(others) < MOST_NAMED else f"{len(others)} other classes"


def class_advice(
    results: StudyResults, explanation: Explanation, case: Case | None, sets: SetTrust | None
) -> tuple[Tone, str]:
    noun, rivals = results.study.site_noun, _rivals(results, explanation, sets) if sets else ""
    if case and case.label:
        return _against_observation(results, explanation, case, sets, rivals)
    if not explanation.held_out:
        return "unknown", f"it was fitted to this {noun}, so being right proves little"
    if not sets:
        step = PREDICTION_SETS(explanation.model)
        is_coming = results.offers(step) and not results.has(step)
        return "unknown", f"how far to trust it {'is not computed yet' if is_coming else 'has not been checked'}"
    if rivals:
        return "caution", f"take care, as {rivals} cannot be ruled out"
    if case and case.far:
        return "caution", f"take care, as the {results.study.sites_noun} behind it are unlike this place"
    return "good", "it can be trusted, as no other class is in its prediction set"


def _against_observation(
    results: StudyResults, explanation: Explanation, case: Case, sets: SetTrust | None, rivals: str
) -> tuple[Tone, str]:
    observed = Formats(results).observed(explanation.observed)
    it = "it" if explanation.held_out else f"it was fitted to this {results.study.site_noun}, and without it"
    miss, match = f"{it} misses the observed class", f"{it} matches the observed class"
    if not case.label.startswith("III"):
        if _is_doubtful(results, explanation, case, sets):
            return "bad", f"{miss}, which similar places put in doubt"
        if sets and explanation.held_out:
            if observed in sets.classes:
                return "caution", f"{miss}, but did not rule it out"
            return "bad", f"{miss}, and even ruled it out"
        return "caution", miss
    if explanation.chosen != explanation.observed:
        return (
            "caution",
            f"take care, as it misses the observed class although fitted to this {results.study.site_noun}",
        )
    if case.far:
        return "caution", f"{match}, but perhaps by luck"
    if not sets:
        return "unknown", match
    if rivals:
        return (
            "caution",
            f"{match}, though {f'{rivals} cannot be ruled out' if explanation.held_out else 'unsure'}",
        )
    return "good", f"{match}, and can be trusted" if explanation.held_out else f"{match} too"


def class_reading(
    results: StudyResults, explanation: Explanation, case: Case | None, sets: SetTrust | None, has_objection: bool
) -> tuple[str, str]:
    """The case's title and meaning."""
    if not case or not case.label:
        return "", ""
    sites = results.study.sites_noun
    if has_objection:
        return "No miss" if case.label.startswith("III") else "Misclassified", ""
    if _is_doubtful(results, explanation, case, sets):
        usual = results.task.classes[_votes(results, case).argmax()]
        return (
            "Doubtful label",
            f"Nearly all similar {sites} are {usual}. Check the label, or seek a missing predictor.",
        )
    title = {"III-A": "Right", "III-B": wording.CASE_TITLES["III-B"]}.get(case.label, "Misclassified")
    return title, wording.CLASS_CASE_MEANINGS[case.label].format(sites=sites)


def class_figures(results: StudyResults, explanation: Explanation, case: Case | None) -> dict[str, str]:
    formats, figures = Formats(results), {"Basis": capital(wording.basis(results, explanation))}
    if explanation.subject.changed:
        return {"Changed": formats.changes(explanation.subject)}
    if case and case.label and not explanation.held_out:
        figures["Held out"] = f"{capital(formats.probability_name(explanation.outcome))}: "
        figures["Held out"] += formats.level(case.held_out_prediction)
    return figures


def set_figure(results: StudyResults, sets: SetTrust) -> dict[str, str]:
    checked = f"such sets hold the observed class at {sets.coverage:.1%} of {sets.checked:,} {results.study.sites_noun}"
    return {f"{sets.level:.0%} set": f"{listed(sets.classes)}; {checked}"}


def neighbour_classes(results: StudyResults, case: Case) -> str:
    votes = _votes(results, case)
    order = np.argsort(-votes, kind="stable")[: np.count_nonzero(votes)]
    tally = ", ".join(f"{votes[k]} {'is' if votes[k] == 1 else 'are'} {results.task.classes[k]}" for k in order)
    return f"{tally}; {case.neighbour_misses.sum():.0f} of {len(case.neighbours)} misclassified"
