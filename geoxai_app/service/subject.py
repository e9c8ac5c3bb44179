"""A site as it is, or as it would be with other predictor values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.models.data import Places
from geoxai_app.service.results import StudyResults


@dataclass(frozen=True)
class Subject:
    row: int
    values: list[Any]  # one for each predictor
    place: Places
    outcome: int | None = None  # the class that is asked about, if one is

    @property
    def changed(self) -> list[int]:
        """The predictors whose values are not the site's own."""
        return list(self.place.changes)


def subject_at(
    results: StudyResults, row: int, changes: Mapping[str, Any] | None = None, outcome: int | None = None
) -> Subject:
    """In `changes`, None or an empty text is a missing value."""
    sites, columns = results.sites, list(results.sites.predictors.columns)
    values, place = [column[row] for column in sites.values], Places.of(sites, [row])
    for column, given in (changes or {}).items():
        if column not in columns:
            raise GeoXAIError(f"There is no predictor “{column}”. The predictors are: {', '.join(columns)}.")
        position, value = columns.index(column), _checked(column, given, sites.levels.get(column))
        if value != values[position] and not (pd.isna(value) and pd.isna(values[position])):
            values[position] = place.changes[position] = value
            place.X[0, sites.owners == position] = sites.encoder.transform_column(column, pd.Series([value]))[0]
    return Subject(int(row), values, place, outcome)


def class_named(results: StudyResults, name: str) -> int:
    from geoxai_app.study.classes import class_number

    if not (classes := results.task.classes):
        raise GeoXAIError(f"{results.target.title} is modelled as a number, so it has no class “{name}”.")
    if (number := class_number(classes, name)) is None:
        raise GeoXAIError(f"There is no class “{name}”. The classes are: {', '.join(classes)}.")
    return number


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


def out_of_range(results: StudyResults, subject: Subject) -> list[int]:
    """The changed predictors whose value lies beyond those of every training site."""
    sites, beyond = results.sites, []
    for position, value in subject.place.changes.items():
        seen = sites.predictors.iloc[sites.training, position].dropna()
        if isinstance(value, str):
            is_beyond = not (seen == value).any()
        else:  # a slider's end comes back rounded
            is_beyond = abs(value - np.clip(value, seen.min(), seen.max())) > 1e-6 * abs(value)
        if is_beyond:
            beyond.append(position)
    return beyond
