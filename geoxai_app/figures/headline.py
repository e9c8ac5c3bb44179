"""The score to quote, and the reason for it, in words."""

import numpy as np

from geoxai_app.analyses.cross_validation import CROSS_VALIDATION
from geoxai_app.figures.formats import Formats, distance, fixed
from geoxai_app.methods.validation.scores import Scores
from geoxai_app.models.base import Model
from geoxai_app.service.headline import headline_of, scores_of
from geoxai_app.service.results import StudyResults
from geoxai_app.steps.folds import MATCHED_FOLDS
from geoxai_app.steps.times import mostly_forecasts

DOMAINS = {
    "places": "the places to predict at",
    "test": "the test {sites}",
    "outline": "places within the study's outline",
    "hull": "places between the {sites}",
    "sites": "the {sites} themselves",
}


def _where(results: StudyResults, split: str) -> str:
    sites, noun = results.sites, results.study.sites_noun
    if split == "matched":
        return "at new places (matched folds)"
    if split == "forward":
        return "in the future"
    if split == "out_of_bag":
        return f"at training {noun}, each left out"
    if mostly_forecasts(results, split):
        return f"at {len(sites.rows(split)):,} {split} {noun} from other times"
    same = ", at the same places as in training" if sites.shares_training_places(split) else ""
    return f"at {len(sites.rows(split)):,} {split} {noun}{same}"


def scores_in_words(results: StudyResults, model: Model, *splits: str) -> str:
    """Of those that are computed."""
    scores = scores_of(results, model)
    return "; ".join(f"{_in_words(results, scores[s])} {_where(results, s)}" for s in splits if s in scores)


def headline_sentence(results: StudyResults, model: Model) -> str:
    """Over time it has two scores: one for the training times, and one for others."""
    if not (headline := headline_of(results, model)):
        is_coming = results.offers(CROSS_VALIDATION(model)) and not results.has(CROSS_VALIDATION(model))
        return f"{model.label}: {'its score at new places is not computed yet' if is_coming else 'no held-out score'}."
    best = ""
    if results.best_model() is model:
        chosen_by = "cross-validation" if results.offers(CROSS_VALIDATION(model)) else "validation"
        best = f", the best model in {chosen_by}" if headline.split == "test" else ", the best model here"
    second = "matched" if mostly_forecasts(results, "test") else "forward"
    return f"{model.label}{best}: {scores_in_words(results, model, headline.split, second)}."


def _in_words(results: StudyResults, scores: Scores) -> str:
    if results.task.classes:
        auc, balanced = scores["auc"], scores["balanced_accuracy"]
        return "only one class is observed" if auc is None else f"AUC {auc:.2f} and balanced accuracy {balanced:.0%}"
    error = f"RMSE {Formats(results).margin(scores['rmse'] or 0.0)}"
    return error if scores["r2"] is None else f"R² {fixed(scores['r2'], 2)} and {error}"


def _distance(km: np.ndarray) -> str:
    return distance(float(np.median(km)))


def why_this_score(results: StudyResults, model: Model) -> str:
    folds, noun = results[MATCHED_FOLDS], results.study.sites_noun
    places = DOMAINS[folds.domain].format(sites=results.study.places_noun)
    distances = f"The median distance from {places} to a training place is {_distance(folds.to_predict_km)}"
    if folds.is_random:
        distances += f". Random folds test at {_distance(folds.random_km)}, so they are the matched folds here."
    else:
        distances += (
            f". Matched folds test at {_distance(folds.matched_km)}, and random folds at {_distance(folds.random_km)}."
        )
    if np.median(folds.to_predict_km) > 2 * np.median(folds.matched_km):
        distances += " No folds reach that far, so even their score is probably too good."
    has_forward = "forward" in scores_of(results, model)
    quote = "Quote the first" if has_forward else "Quote that one"
    if mostly_forecasts(results, "test"):
        return "Quote your own test for other times, and the matched folds for new places at the training times."
    if has_forward and mostly_forecasts(results, "unmeasured"):
        return "Quote the second, as most of the rows to predict are at times outside the training data."
    if not len(results.sites.rows("test")):
        return f"{quote}, as it is measured as far from the training data as the model is used. {distances}"
    if results.sites.shares_training_places("test"):
        return f"{quote}, your own test, for these places. For new places quote the matched folds. {distances}"
    return f"{quote}, as those {noun} had no part in the model. {distances}"
