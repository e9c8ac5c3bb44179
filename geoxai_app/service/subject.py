"""A site as it is, or as it would be with other predictor values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.service.results import StudyResults


@dataclass(frozen=True)
class Subject:
    row: int
    values: list[Any]  # one per predictor
    x: np.ndarray  # 1 × model inputs
    changed: list[int]  # the predictors whose values are not the site's own


def subject(results: StudyResults, where: "int | Subject", changes: Mapping[str, Any] | None = None) -> Subject:
    """None or an empty text is a missing value."""
    if isinstance(where, Subject):
        return where
    sites, columns = results.sites, list(results.sites.predictors.columns)
    values, x, changed = [column[where] for column in sites.values], sites.X[[where]], []
    for column, given in (changes or {}).items():
        if column not in columns:
            raise GeoXAIError(f"There is no predictor “{column}”. The predictors are: {', '.join(columns)}.")
        position, levels = columns.index(column), sites.levels.get(column)
        value = _checked(column, given, levels)
        if value != values[position] and not (value != value and values[position] != values[position]):
            values[position] = value
            x[0, sites.owners == position] = sites.encoded(column, pd.Series([value]))[0]
            changed.append(position)
    return Subject(int(where), values, x, changed)


def _checked(column: str, given: Any, levels: list[str] | None) -> Any:
    if given is None or given == "":
        return math.nan
    if levels:
        if str(given) not in levels:
            raise GeoXAIError(f"“{given}” is no level of “{column}”. Its levels are: {', '.join(levels)}.")
        return str(given)
    try:
        if not abs(value := float(given)) > float(np.finfo(np.float32).max):
            return value
    except (TypeError, ValueError, OverflowError):
        pass
    raise GeoXAIError(f"“{given}” is not a number that “{column}” can take.")


def out_of_range(results: StudyResults, asked: Subject) -> list[int]:
    """The changed predictors whose value lies beyond those of every training site."""
    sites, beyond = results.sites, []
    for position in asked.changed:
        seen, value = sites.predictors.iloc[sites.training, position].dropna(), asked.values[position]
        if value == value and not (
            (seen == value).any() if isinstance(value, str) else seen.min() <= value <= seen.max()
        ):
            beyond.append(position)
    return beyond
