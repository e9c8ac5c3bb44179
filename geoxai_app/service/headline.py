"""The one score to quote for a model."""

from dataclasses import dataclass

from geoxai_app.analyses.cross_validation import CROSS_VALIDATION
from geoxai_app.analyses.forward import FORWARD
from geoxai_app.analyses.predictions import PREDICTIONS
from geoxai_app.methods.validation.scores import Scores
from geoxai_app.models.base import Model
from geoxai_app.steps import Results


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
        if not (scores := scores_of(results, model).get(choosing_split(results, model))):
            return None
        errors.append(scores[results.task.loss] or 0.0)
    return models[errors.index(min(errors))]


def headline_of(results: Results, model: Model) -> Headline | None:
    """None until it is computed, and for a model that has no held-out score."""
    if not results.has(PREDICTIONS(model)):
        return None
    scores, split = scores_of(results, model), headline_split(results, model)
    return Headline(model, split, scores[split]) if split in scores else None
