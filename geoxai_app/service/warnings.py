"""The short list of what a user should know before trusting a model."""

import re

from geoxai_app.analyses.data_warnings import DATA_WARNINGS
from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.analyses.prediction_sets import PREDICTION_SETS
from geoxai_app.methods.validation.scores import Scores
from geoxai_app.models.base import Model
from geoxai_app.service.headline import Headline, at_other_times, at_training_times, scores_of
from geoxai_app.service.results import StudyResults
from geoxai_app.steps.times import TIMES

FAR_BETTER_R2 = 0.2
FAR_LARGER_ERROR = 1.25
FAR_BETTER_AUC = 0.1
FLATTERING_ACCURACY = 0.15  # above the balanced one
WHERE = {"test": "on the test split", "matched": "at the distances where it predicts"}
ADVICE = re.compile(r"(?<=\.) (Add|Check|Consider|Do not|Expect|If|Leave|Quote|Use) .*")


def data_warnings(results: StudyResults) -> list[str]:
    """A column with a label of its own gets both names, as the user may have to find it in the file."""
    if not results.has(DATA_WARNINGS) or not (sentences := results[DATA_WARNINGS].sentences):
        return []
    variables = (results.target, *results.study.predictors)
    labelled = {f"“{v.column}”": f"“{v.label}” ({v.column})" for v in variables if v.label != v.column}
    return [re.sub("“.*?”", lambda name: labelled.get(name[0], name[0]), sentence) for sentence in sentences]


def _shows_no_skill(results: StudyResults, headline: Headline | None) -> bool:
    skill = headline.scores[results.task.skill] if headline else None
    return skill is not None and skill <= results.task.no_skill


def lacks_skill(results: StudyResults, model: Model) -> bool:
    return _shows_no_skill(results, at_training_times(results, model))


def lacks_forward_skill(results: StudyResults, model: Model) -> bool:
    return _shows_no_skill(results, at_other_times(results, model))


def _in_random_folds(results: StudyResults, headline: Headline) -> Scores:
    """To set beside the headline. A test at the training places cannot show that those are recognised."""
    if headline.split == "test" and results.sites.shares_training_places("test"):
        return headline.scores
    return scores_of(results, headline.model).get("held_out", headline.scores)


def _about_forecasts(results: StudyResults, model: Model) -> list[str]:
    if not lacks_forward_skill(results, model) or not (count := results[TIMES].is_forecast.sum()):
        return []
    return [
        f"In the future, {model.in_sentence} does {results.task.chance}. Do not rely on it for the {count:,} "
        f"{'row' if count == 1 else 'rows'} at times outside the training data."
    ]


def _about_skill(results: StudyResults, model: Model) -> list[str]:
    if not (headline := at_training_times(results, model)) or (r2 := headline.scores["r2"]) is None:
        return []
    sentences, where = [], WHERE.get(headline.split, "when held out")
    random = _in_random_folds(results, headline)
    random_r2, random_rmse, rmse = random["r2"] or 0.0, random["rmse"] or 0.0, headline.scores["rmse"] or 0.0
    if random_r2 - max(r2, 0) > FAR_BETTER_R2 and rmse > FAR_LARGER_ERROR * random_rmse:
        sentences.append(
            f"{model.label} {'mostly' if r2 < random_r2 / 2 else 'partly'} recognises places: its R² is "
            f"{random_r2:.2f} in random folds, but {r2:z.2f} {where}. Quote the second, and trust it only near the "
            f"training {results.study.sites_noun}."
        )
    if r2 <= 0:
        sentences.append(
            f"{model.label} does no better than the mean {where} (R² {r2:z.2f}). Do not rely on its predictions or "
            "explanations; look for better predictors."
        )
    return [sentence.replace(" -", " −") for sentence in sentences]


def _about_class_skill(results: StudyResults, model: Model) -> list[str]:
    if not (headline := at_training_times(results, model)):
        return []
    sentences, where, scores = [], WHERE.get(headline.split, "when held out"), headline.scores
    if (auc := scores["auc"]) is None:
        return [f"Only one class is observed {where}, so the scores there say nothing of telling classes apart."]
    random_auc = _in_random_folds(results, headline)["auc"] or 0.0
    if random_auc - max(auc, 0.5) > FAR_BETTER_AUC:
        sentences.append(
            f"{model.label} partly recognises places: its AUC is {random_auc:.2f} in random folds, but {auc:.2f} "
            f"{where}. Quote the second, and trust it only near the training {results.study.sites_noun}."
        )
    accuracy, balanced = scores["accuracy"] or 0.0, scores["balanced_accuracy"] or 0.0
    if lacks_skill(results, model):
        sentences.append(
            f"{model.label} does {results.task.chance} {where} (AUC {auc:.2f}). Do not rely on its predictions or "
            "explanations; look for better predictors."
        )
    elif accuracy - balanced > FLATTERING_ACCURACY:
        sentences.append(
            f"{model.label} often misses the rarer classes. Its accuracy of {accuracy:.0%} flatters it: with every "
            f"class counting equally, that is {balanced:.0%}. Use its probabilities, not only its likeliest class."
        )
    return sentences


def _about_sets(results: StudyResults, model: Model) -> list[str]:
    if results.has(PREDICTION_SETS(model)) and (refusal := results[PREDICTION_SETS(model)].refusal):
        return [f"{model.label} has no prediction sets. {refusal}"]
    return []


def _about_intervals(results: StudyResults, model: Model) -> list[str]:
    if not results.has(INTERVALS(model)):
        return []
    intervals, wanted = results[INTERVALS(model)], results.study.validation.level
    if not intervals.calibration:
        return [f"{model.label} has no intervals. {intervals.refusal}"]
    if (level := intervals.calibration.level) < wanted:
        return [f"Too few places for {wanted:.0%} intervals: they are {level:.0%} ones. Add places, or lower level."]
    return []


def model_warnings(results: StudyResults, model: Model) -> list[str]:
    if results.target.is_classes:
        return _about_class_skill(results, model) + _about_sets(results, model) + _about_forecasts(results, model)
    return _about_skill(results, model) + _about_intervals(results, model) + _about_forecasts(results, model)


def without_advice(warning: str) -> str:
    """What a warning found, for a reader who cannot act on it."""
    return ADVICE.sub("", warning)


def warnings_for(results: StudyResults, model: Model) -> list[str]:
    """Those about the data, then those about this model, as far as they are computed."""
    return data_warnings(results) + model_warnings(results, model)
