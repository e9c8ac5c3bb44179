"""The one score to quote for a model."""

from dataclasses import dataclass

import pandas as pd

from geoxai_app.analyses.cross_validation import CROSS_VALIDATION, IN_FOLDS
from geoxai_app.analyses.forward import FORWARD
from geoxai_app.analyses.predictions import PREDICTIONS
from geoxai_app.methods.validation.scores import Scores
from geoxai_app.models.base import Model
from geoxai_app.steps import Results
from geoxai_app.steps.times import mostly_forecasts


@dataclass(frozen=True)
class Headline:
    model: Model
    split: str
    scores: Scores


def scores_of(results: Results, model: Model) -> dict[str, Scores]:
    """By split or kind of fold, as far as they are computed."""
    on_splits = results[PREDICTIONS(model)].scores if results.has(PREDICTIONS(model)) else {}
    in_folds = results[CROSS_VALIDATION(model)].scores if results.has(CROSS_VALIDATION(model)) else {}
    forward = results[FORWARD(model)].scores if results.has(FORWARD(model)) else None
    return on_splits | in_folds | ({"forward": forward} if forward else {})


def headline_split(results: Results, model: Model) -> str:
    return "test" if len(results.sites.rows("test")) else choosing_split(results, model)


def choosing_split(results: Results, model: Model) -> str:
    """Where models are compared: in matched folds, or without those on what is left. Never on the test split."""
    if results.offers(CROSS_VALIDATION(model)):
        return "matched"
    return "validation" if len(results.sites.rows("validation")) else "out_of_bag"


def lowest_error(results: Results, models: list[Model]) -> Model | None:
    """None until all of them are scored."""
    errors = []
    for model in models:
        if not results.has(PREDICTIONS(model)):
            return None
        if not (headline := scored_on(results, model, choosing_split(results, model))):
            return None
        errors.append(headline.scores[results.task.loss] or 0.0)
    return models[errors.index(min(errors))]


def scored_on(results: Results, model: Model, split: str) -> Headline | None:
    """None until it is computed, and for a model that has no such score."""
    scores = scores_of(results, model).get(split)
    return Headline(model, split, scores) if scores else None


def headline_of(results: Results, model: Model) -> Headline | None:
    return scored_on(results, model, headline_split(results, model)) if results.has(PREDICTIONS(model)) else None


def at_training_times(results: Results, model: Model) -> Headline | None:
    """The headline, unless that is a test at other times, which says nothing of these."""
    if mostly_forecasts(results, "test"):
        return scored_on(results, model, choosing_split(results, model))
    return headline_of(results, model)


def at_other_times(results: Results, model: Model) -> Headline | None:
    return scored_on(results, model, "test" if mostly_forecasts(results, "test") else "forward")


def _squared_errors(results: Results, headline: Headline) -> pd.Series:
    """Summed by place."""
    if headline.split in IN_FOLDS:
        rows, predicted = results.sites.training, results[IN_FOLDS[headline.split](headline.model)].predicted
    else:
        rows = results.sites.rows("train" if headline.split == "out_of_bag" else headline.split)
        predicted = results[PREDICTIONS(headline.model)].predicted[rows]
    errors = (results.task.perfect(results.sites.observed[rows]) - predicted).reshape(len(rows), -1)
    return pd.Series((errors**2).sum(axis=1)).groupby(results.sites.places[rows]).sum()


def clearly_differ(results: Results, one: Headline, other: Headline) -> bool:
    """Whether two scores on one split are over two standard errors apart, in a test that pairs their places."""
    differences = _squared_errors(results, one) - _squared_errors(results, other)
    return bool(abs(differences.mean()) > 2 * differences.sem())
