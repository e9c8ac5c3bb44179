"""From a target's cells to its classes: their names, their order, and which of two is the positive one."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError, listed
from geoxai_app.inputs.joining import comparable
from geoxai_app.inputs.measurements import parse_measurements
from geoxai_app.inputs.names import alphabetical
from geoxai_app.inputs.numbers import BLANK
from geoxai_app.settings import MAX_CLASSES
from geoxai_app.study.columns import levels_of, observed_values
from geoxai_app.study.variables import Target

AFFIRMING = r"true|t|yes|y|presen(t|ce)|pos(itive)?|detected|case|wahr|vrai|ja|oui|s[ií]"
DENYING = r"false|f|n|(no|non|not)\b.*|none|nil|(pseudo.?)?absen(t|ce)|background|neg(ative)?|control|falsch|faux|nein"


def class_cells(cells: pd.Series, codes: Sequence[float] = ()) -> pd.Series:
    """Each row's class. "None" is one, as in a scale of damage; "n/a" is not."""
    levels = levels_of(cells, codes)
    blank = [name for name in levels.dropna().unique() if re.fullmatch(BLANK, name.lower())]
    return levels.mask(levels.isin([name for name in blank if name.lower() not in ("none", "nil")]))


def in_order(levels: pd.Series) -> list[str]:
    """Codes by size and names by alphabet. Of two, the positive one is last: by its word, or else the rarer."""
    counts = levels.value_counts()
    names = sorted(counts.index, key=alphabetical)
    if not np.isnan(numbers := pd.to_numeric(pd.Series(names), errors="coerce").to_numpy(float)).any():
        return [names[k] for k in np.argsort(numbers)]

    def positiveness(name: str) -> tuple[bool, bool, int]:
        return bool(re.fullmatch(AFFIRMING, name.lower())), not re.fullmatch(DENYING, name.lower()), -counts[name]

    return sorted(names, key=positiveness) if len(names) == 2 else names


def class_number(classes: Sequence[str], name: str) -> int | None:
    """Letter case does not matter, nor does 1 differ from 1.0."""
    *keys, wanted = comparable(pd.Series([*classes, name]))
    return classes.index(name) if name in classes else keys.index(wanted) if wanted in keys else None


def read_target(cells: pd.Series, target: Target, codes: Sequence[float]) -> tuple[pd.Series, tuple[str, ...]]:
    """Each row's value as it is modelled, and the names of the classes that those values number, if they do."""
    if not target.is_classes:
        return observed_values(cells, target, codes), ()
    if target.above is not None:
        return _exceeds(cells, target, target.above, codes), (f"{target.limit} or below", f"Above {target.limit}")
    levels = class_cells(cells, codes)
    if levels.nunique() > MAX_CLASSES and target.positive is None:
        raise GeoXAIError(
            f"“{target.column}” has {levels.nunique():,} different values, and the limit is {MAX_CLASSES} classes. "
            "Merge some, set one against the rest (positive), or for a number give a limit to exceed (above)."
        )
    names = in_order(levels)
    if target.positive is not None:
        return _against_the_rest(levels, names, target.positive, target.column)
    classes = target.classes or tuple(names)
    numbers = {name: class_number(classes, name) for name in names}
    if unknown := [name for name, number in numbers.items() if number is None]:
        raise GeoXAIError(f"“{target.column}” holds “{unknown[0]}”, which is not among its classes: {listed(classes)}.")
    return levels.map(numbers).astype(float), classes


def _against_the_rest(
    levels: pd.Series, names: list[str], positive: str, column: str
) -> tuple[pd.Series, tuple[str, str]]:
    if (number := class_number(names, positive)) is None:
        raise GeoXAIError(f"positive is “{positive}”, which no row of “{column}” holds. It has: {listed(names, 20)}.")
    other = names[1 - number] if len(names) == 2 else f"Not {names[number]}"
    return (levels == names[number]).astype(float).mask(levels.isna()), (other, names[number])


def _exceeds(cells: pd.Series, target: Target, limit: float, codes: Sequence[float]) -> pd.Series:
    """A value beyond a detection limit has no class if it could lie on either side."""
    values = observed_values(cells, target, codes)
    censored = parse_measurements(cells).censored.reindex(cells.index)
    is_over, is_under = censored["side"] == "above", censored["side"] == "below"
    is_unknown = values.isna() | (is_over & (censored["limit"] < limit)) | (is_under & (censored["limit"] > limit))
    return ((values > limit) | is_over).astype(float).mask(is_unknown)
