"""Matching a user's model to the kind of target, and a classifier's labels to the study's classes."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment

from geoxai_app.errors import GeoXAIError, listed
from geoxai_app.inputs.numbers import missing_codes, parse_numbers
from geoxai_app.methods.classes import as_probabilities
from geoxai_app.methods.shap.fitted_model import FittedModel
from geoxai_app.study.classes import class_number, read_target
from geoxai_app.study.loading import validated
from geoxai_app.study.task import may_be_codes
from geoxai_app.study.variables import Target


def task_of_model(own: FittedModel, target: dict[str, Any], cells: pd.Series) -> str | None:
    """`target` has the keys of a study file's target, with None for those not given."""
    if own.classes:
        if target["task"] == "number":
            raise GeoXAIError(f'This {own.kind} is a classifier, so task cannot be "number".')
        return "classes"
    numbers = parse_numbers(cells)[0]
    if target["task"] == "classes" or (target["positive"], target["above"]) != (None, None) or numbers.isna().all():
        raise GeoXAIError(f"This {own.kind} predicts numbers, but “{target['column']}” is classes. Pass a classifier.")
    return "number" if may_be_codes(numbers.to_numpy(float)) else target["task"]


def labels_in_order(own: FittedModel, target: dict[str, Any], cells: pd.Series, seen: np.ndarray) -> list[Any]:
    """The classifier's label for each of the study's classes. One that it never met keeps its name."""
    stated = validated(Target, target, "The target needs")
    try:
        observed, classes = read_target(cells, stated, missing_codes(parse_numbers(cells)[0]))
    except GeoXAIError as error:
        raise GeoXAIError(f"This {own.kind} is a classifier. {error}") from error
    numbers = [class_number(classes, str(label)) for label in own.classes]
    if None not in numbers:
        return [own.classes[numbers.index(k)] if k in numbers else name for k, name in enumerate(classes)]
    if len(own.classes) != len(classes):
        raise GeoXAIError(
            f"The model's classes ({listed([str(label) for label in own.classes])}) are not those of "
            f"“{stated.column}” ({listed(classes)})."
        )
    # It was fitted to codes of the user's own making. Its answers on its training rows show which is which.
    is_class = observed.to_numpy()[seen] == np.arange(len(classes))[:, None]
    chances = is_class @ as_probabilities(own.predicted)[seen] / np.maximum(is_class.sum(axis=1, keepdims=True), 1)
    labels = [own.classes[k] for k in linear_sum_assignment(chances, maximize=True)[1]]
    if stated.above is None or labels != list(own.classes):
        pairs = listed([f"{label} is {name}" for label, name in zip(labels, classes, strict=True)], len(labels))
        warnings.warn(f"The model's labels are not the target's. By its training rows, {pairs}.", stacklevel=3)
    return labels
