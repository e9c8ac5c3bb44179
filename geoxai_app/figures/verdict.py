"""What a card says of one prediction. It is all decided here, so that no two of its statements disagree."""

from dataclasses import dataclass

import numpy as np

from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.figures import class_verdict, wording
from geoxai_app.figures.class_verdict import Tone
from geoxai_app.figures.formats import Formats
from geoxai_app.service.explanation import Case, Explanation, case_of, explain_site
from geoxai_app.service.headline import at_other_times, at_training_times
from geoxai_app.service.results import StudyResults
from geoxai_app.service.subject import out_of_range, subject_at
from geoxai_app.service.trust import Applies, SetTrust, Trust, set_trust_in, trust_in
from geoxai_app.service.warnings import lacks_forward_skill, lacks_skill
from geoxai_app.steps.times import is_forecast

FEWEST_CHECKED = 20  # sites, for a coverage worth quoting
WEAK = {"r2": 0.25, "auc": 0.7}  # below it, a model's errors are nearly as large as a baseline's


@dataclass(frozen=True)
class Verdict:
    explanation: Explanation
    case: Case | None
    trust: Trust | None
    model: str
    predicted: str
    driver: str  # "raised most by ..."
    tone: Tone
    advice: str  # whether to trust it
    title: str  # of the case
    figures: dict[str, str]
    sets: SetTrust | None = None  # for classes, in place of `trust`

    @property
    def sentence(self) -> str:
        return f"{self.model} predicts {self.predicted}, {self.driver}; {self.advice}."


def verdict_on(results: StudyResults, explanation: Explanation) -> Verdict:
    if results.task.classes:
        return _class_verdict(results, explanation)
    case, trust = case_of(results, explanation), trust_in(results, explanation)
    objection = _objection(results, explanation, trust)
    tone, advice = _advice(results, explanation, case, trust, objection)
    if tone == "good" and _is_weak(results, explanation):
        tone, advice = "caution", "take care, as the model does little better than the mean"
    if tone != "bad" and (bound := _bound_passed(results, explanation.predicted)):
        tone, advice = "caution", f"take care, as no value can lie {bound}"
    title, meaning = _reading(results, explanation, case, trust, tone, bool(objection))
    figures = _prediction_figures(results, explanation, case)
    if trust:
        figures |= _trust_figures(results, trust)
    if case:
        figures |= _case_figures(results, explanation, case, title, meaning)
    model, predicted = wording.model_title(results, explanation), Formats(results).measured(explanation.predicted)
    driver = _driver(results, explanation)
    return Verdict(explanation, case, trust, model, predicted, driver, tone, advice, title, figures)


def _class_verdict(results: StudyResults, explanation: Explanation) -> Verdict:
    case, sets = case_of(results, explanation), set_trust_in(results, explanation)
    objection = _objection(results, explanation, sets)
    tone, advice = _overriding(explanation, objection) or class_verdict.class_advice(results, explanation, case, sets)
    if tone == "good" and _is_weak(results, explanation):
        tone, advice = "caution", "take care, as the model tells the classes apart poorly"
    title, meaning = class_verdict.class_reading(results, explanation, case, sets, bool(objection))
    figures = class_verdict.class_figures(results, explanation, case)
    if sets:
        figures |= class_verdict.set_figure(results, sets) | {"Applies": _applies(results, sets)}
    if case:
        figures |= _case_figures(results, explanation, case, title, meaning)
    model, predicted = wording.model_title(results, explanation), results.task.classes[explanation.chosen]
    driver = f"{class_verdict.with_probability(results, explanation)}, {_driver(results, explanation)}"
    return Verdict(explanation, case, None, model, predicted, driver, tone, advice, title, figures, sets)


def _driver(results: StudyResults, explanation: Explanation) -> str:
    if explanation.subject.changed:
        unchanged = subject_at(results, explanation.row, outcome=explanation.outcome)
        before = explain_site(results, unchanged, explanation.model, explanation.fitted).predicted
        formats = Formats(results)
        change = explanation.predicted - before
        shown = formats.effect(change) if results.task.is_transformed else formats.value(change, signed=True)
        return f"{shown} from {formats.level(before)} with these changes"
    position = int(np.argmax(np.abs(explanation.contributions)))
    name, effect = results.study.predictors[position].label, explanation.contributions[position]
    if abs(explanation.location or 0) > abs(effect):
        name, effect = "its location", explanation.location
    if abs(explanation.regional or 0) > abs(effect):
        name, effect = "the whole region at that time", explanation.regional
    return f"{'raised' if effect > 0 else 'lowered'} most by {name}" if effect else "which no predictor moved"


def _objection(results: StudyResults, explanation: Explanation, trust: Applies | None) -> str:
    """A reason not to rely on the prediction, however close it came."""
    if lacks_skill(results, explanation.model):
        return f"the model does {results.task.chance}"
    if is_forecast(results, explanation.row) and lacks_forward_skill(results, explanation.model):
        return f"at times outside its training data the model does {results.task.chance}"
    if beyond := out_of_range(results, explanation.subject):
        labels = " and ".join(results.study.predictors[j].label for j in beyond)
        return f"the training data hold no such {labels}"
    if trust and trust.gaps == len(results.study.predictors):
        return "every predictor is missing here"
    if trust and not trust.applicable:
        return "this place is unlike those the model learned from"
    return ""


def _bound_passed(results: StudyResults, predicted: float) -> str:
    """The interval stops there. The prediction cannot, or its contributions would not add up to it."""
    formats, possible = Formats(results), float(np.clip(predicted, results.task.minimum, results.task.maximum))
    if formats.level(possible) == formats.level(predicted):
        return ""
    return f"{'below' if predicted < possible else 'above'} {formats.measured(possible)}"


def _is_weak(results: StudyResults, explanation: Explanation) -> bool:
    scored = at_other_times if is_forecast(results, explanation.row) else at_training_times
    headline = scored(results, explanation.model)
    skill = headline.scores[results.task.skill] if headline else None
    return skill is not None and skill < WEAK[results.task.skill]


def _is_miss(case: Case) -> bool:
    return abs(case.error) >= case.tolerance


def _misses_as_others_do(case: Case) -> bool:
    """Whether half of its neighbours miss too, and some by half as much or more."""
    sizes = np.abs(case.neighbour_errors)
    return bool(2 * np.sum(sizes >= case.tolerance) >= len(sizes) and 2 * sizes.max() >= abs(case.error))


def _escapes(explanation: Explanation, trust: Trust | None) -> bool:
    """Whether the observed value lies outside the interval."""
    return trust is not None and (explanation.observed < trust.low or explanation.observed > trust.high)


def _overriding(explanation: Explanation, objection: str) -> tuple[Tone, str] | None:
    if objection:
        return "bad", f"do not rely on it, as {objection}"
    if explanation.subject.changed:
        return "unknown", "that is the model's answer, not the effect of making them"
    return None


def _advice(
    results: StudyResults, explanation: Explanation, case: Case | None, trust: Trust | None, objection: str
) -> tuple[Tone, str]:
    if overriding := _overriding(explanation, objection):
        return overriding
    if case and case.label:
        judge = _against_observation if explanation.held_out else _against_own_observation
        return judge(results, explanation, case, trust)
    if not explanation.held_out:
        return "unknown", f"it was fitted to this {results.study.site_noun}, so its error here proves little"
    if not trust:
        intervals = INTERVALS(explanation.model)
        is_coming = explanation.is_stored and results.offers(intervals) and not results.has(intervals)
        return "unknown", f"how far to trust it {'is not computed yet' if is_coming else 'has not been checked'}"
    if _escapes(explanation, trust):
        return "bad", "the observed value lies outside its interval"
    if case and case.far:
        return "caution", f"take care, as the {results.study.sites_noun} behind it are unlike this place"
    if case and abs(bias := case.neighbour_errors.mean()) >= case.tolerance:
        return "caution", f"take care, as it runs too {'low' if bias > 0 else 'high'} at similar places"
    return "good", "it can be trusted to within its interval"


def _nearness(case: Case) -> str:
    return "close" if abs(case.error) < case.tolerance / 2 else "within the usual error"


def _missed_by(results: StudyResults, case: Case) -> str:
    return f"{Formats(results).gap(-case.error)} too {'low' if case.error > 0 else 'high'}"


def _against_observation(
    results: StudyResults, explanation: Explanation, case: Case, trust: Trust | None
) -> tuple[Tone, str]:
    escapes = _escapes(explanation, trust)
    if _is_miss(case):
        miss = f"that is {_missed_by(results, case)}"
        if escapes:
            return "bad", f"{miss}, more than its interval allows for"
        return "caution", f"{miss}, a miss that its interval allows for" if trust else miss
    if escapes:
        return "caution", f"that is {_nearness(case)}, but its interval is too narrow here"
    if case.far:
        return "caution", f"that is {_nearness(case)}, but perhaps by luck"
    if not trust:
        return "unknown", f"that is {_nearness(case)}"
    return "good", f"that is {_nearness(case)}, and can be trusted"


def _against_own_observation(
    results: StudyResults, explanation: Explanation, case: Case, trust: Trust | None
) -> tuple[Tone, str]:
    """The prediction shown has seen the answer, so the held-out one is judged."""
    fitted = f"it was fitted to this {results.study.site_noun}, and without it"
    if _is_miss(case):
        return "bad" if _escapes(explanation, trust) else "caution", f"{fitted} is {_missed_by(results, case)}"
    if case.far:
        return "caution", f"{fitted} is {_nearness(case)}, perhaps by luck"
    misses_as_shown = abs(results.task.errors(explanation.observed, explanation.predicted)) >= case.tolerance
    if misses_as_shown or _escapes(explanation, trust):
        return "caution", f"take care, as it is off here although fitted to this {results.study.site_noun}"
    return "good" if trust else "unknown", f"{fitted} is still {_nearness(case)}"


def _reading(
    results: StudyResults,
    explanation: Explanation,
    case: Case | None,
    trust: Trust | None,
    tone: Tone,
    has_objection: bool,
) -> tuple[str, str]:
    """The case's title and meaning: the usual ones, unless something else on the card speaks against them."""
    if not case or not case.label:
        return "", ""
    sites, errors = results.study.sites_noun, case.neighbour_errors
    title, meaning = wording.CASE_TITLES[case.label], wording.CASE_MEANINGS[case.label].format(sites=sites)
    if has_objection:
        title, meaning = "A miss" if _is_miss(case) else "No miss", ""
    elif case.label == "II-A" and _misses_as_others_do(case):
        title, meaning = "A miss", f"Many similar {sites} miss too, though their mean residual is small."
    elif case.label == "II-A" and trust and not _escapes(explanation, trust):
        title, meaning = "A miss", f"Most similar {sites} are predicted well."
    elif case.label in ("I-A", "I-B") and errors.mean() * case.error < 0:
        meaning = f"The model misses here, and is biased the other way at the {sites} behind it."
    elif case.label == "III-A" and tone in ("caution", "bad"):
        title = "No miss"
    return title, meaning


def _prediction_figures(results: StudyResults, explanation: Explanation, case: Case | None) -> dict[str, str]:
    formats = Formats(results)
    if explanation.subject.changed:
        return {"Changed": formats.changes(explanation.subject)}
    figures = {"Basis": wording.basis(results, explanation)}
    if case and case.label:
        if not explanation.held_out:
            figures["Held out"] = formats.measured(case.held_out_prediction)
        residual = f"{formats.effect(case.error)}; a miss is {formats.margin(case.tolerance)} or more"
        figures["Residual" if explanation.held_out else "Its residual"] = residual
    elif not np.isnan(error := results.task.errors(explanation.observed, explanation.predicted)):
        figures["Residual"] = formats.effect(error)
    return figures


def _trust_figures(results: StudyResults, trust: Trust) -> dict[str, str]:
    formats, sites = Formats(results), results.study.sites_noun
    covers = f"too few {sites} to check it"
    if trust.checked >= FEWEST_CHECKED:
        covers = f"such intervals cover {trust.coverage:.1%} of the {sites} checked"
    if FEWEST_CHECKED <= trust.region_checked < trust.checked:
        covers += f", and {trust.region_coverage:.0%} in this region ({trust.region})"
    interval = f"{formats.level(trust.low)} to {formats.measured(trust.high)}; {covers}"
    return {f"{trust.level:.0%} interval": interval, "Applies": _applies(results, trust)}


def _applies(results: StudyResults, trust: Applies) -> str:
    applies = f"{'Inside' if trust.applicable else 'Outside'} the area of applicability"
    if trust.gaps < len(results.study.predictors):
        applies += f": dissimilarity {trust.dissimilarity:.3f}, limit {trust.threshold:.3f}"
    if trust.gaps:
        applies += f"; {trust.gaps} of {len(results.study.predictors)} predictors missing"
    return applies


def _case_figures(
    results: StudyResults, explanation: Explanation, case: Case, title: str, meaning: str
) -> dict[str, str]:
    errors, study = case.neighbour_errors, results.study
    if np.isnan(errors).any():
        return {"Case": f"None: it needs held-out errors at the training {study.sites_noun}. {case.refusal}".strip()}
    if case.spread > 0:
        apart = (
            f"{case.distance / case.spread:.2f} times their distance from each other; "
            f"over {study.cases.distance_factor:g} counts as unlike"
        )
    else:
        apart = "Identical, and differ from it" if case.far else "Identical to it"
    misses = (
        f"{case.neighbour_misses.sum()} of {len(errors)} miss; mean residual {Formats(results).effect(errors.mean())}"
    )
    reading = f"{case.label}{'' if explanation.held_out else ', when held out'}: {title.lower()}. {meaning}".strip()
    return {
        "Case": reading if case.label else "None, as nothing was measured here",
        "Neighbours": class_verdict.neighbour_classes(results, case) if results.task.classes else misses,
        "Their distance": apart,
    }
