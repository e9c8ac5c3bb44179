"""Guessing what each column of a table is, and why some should not be predictors."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Any

import geopandas
import numpy as np
import pandas as pd

from geoxai_app.inputs.annotations import annotation_rows
from geoxai_app.inputs.grids import folded
from geoxai_app.inputs.joining import comparable
from geoxai_app.inputs.numbers import missing_codes, parse_numbers, to_text
from geoxai_app.settings import MAX_LEVELS
from geoxai_app.study.splits import SPLIT_SPELLINGS

# In order of preference; each is matched against a name's words.
COORDINATES = (
    (r"lon|long|lng|longitud\w*|länge|laengengrad", r"lat|latitud\w*|breite\w*"),
    (r"x|east|easting|xcoord|utmx|rechtswert", r"y|north|northing|ycoord|utmy|hochwert"),
)
IDENTIFIER = r"id|fid|gid|uid|uuid|objectid|geoid|key|fips|index|sample|station|site|no|nr"
NAME = r"name|nom|nome|label|title"
CLASS = r"class|type|code|cat|category|zone|group|kind|soil|landuse|lcz"
OUTCOME = r"target|outcome|response|observed|no2|pm|pm2|pm25|pm10|o3|price|value|rate|smr|concentration"
NEAR_COPY = 0.98  # rank correlation
RANKED_ROWS = 5000


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def says(name: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in words(name))


@dataclass(frozen=True)
class Column:
    name: str
    text: pd.Series
    numbers: pd.Series | None  # None for a column of words
    stray: str  # the first word among its numbers
    codes: list[float]  # read as no value
    categorical: bool  # stored as such

    @cached_property
    def distinct(self) -> int:
        return (self.text[self.text != ""].str.lower() if self.numbers is None else self.numbers).nunique()

    @cached_property
    def whole(self) -> bool:
        return self.numbers is not None and bool((self.numbers.dropna() % 1 == 0).all())

    @property
    def unique(self) -> bool:
        return bool(self.text.is_unique and (self.text != "").all())

    @cached_property
    def identifies(self) -> bool:
        if self.numbers is None:
            return self.unique
        counted = self.distinct > 0.9 * len(self.text) and self.numbers.max() - self.numbers.min() < 1.1 * len(
            self.text
        )
        named = bool(re.fullmatch(IDENTIFIER, "".join(words(self.name)[-1:]))) and self.distinct > 10
        return self.whole and (
            counted or named or bool(self.text.str.match(r"0\d").any() and self.distinct > MAX_LEVELS)
        )

    @property
    def kind(self) -> str:
        if self.numbers is None or self.categorical:
            return "category"
        from_one = self.distinct <= 4 and self.numbers.min() in (0, 1) and self.numbers.max() <= self.distinct
        return "category" if self.whole and (from_one or (says(self.name, CLASS) and self.distinct <= 30)) else "number"


class Profile:
    """A table's columns, each read once."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table, self.has_shapes = table, isinstance(table, geopandas.GeoDataFrame)
        plain = pd.DataFrame(table).loc[:, [dtype.name != "geometry" for dtype in table.dtypes]]
        plain = plain[annotation_rows(table) == ""]
        plain.attrs = table.attrs
        self.twice = set(plain.columns[plain.columns.duplicated()])
        parsed = {name: (cells, *parse_numbers(cells)) for name, cells in plain.items() if name not in self.twice}
        self.columns: dict[str, Column] = {}
        for name, (cells, numbers, stray) in parsed.items():
            text, wordy = to_text(cells), stray.sum() > numbers.notna().sum()
            first = f"Row {stray.idxmax()} holds “{text[stray.idxmax()]}”" if stray.any() and not wordy else ""
            codes, typed = missing_codes(numbers), isinstance(cells.dtype, pd.CategoricalDtype)
            self.columns[name] = Column(
                name, text, None if wordy else numbers.mask(numbers.isin(codes)), first, codes, typed
            )

    def numeric(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.numbers is not None and column.distinct]

    def coordinates(self) -> tuple[str, str] | None:
        # Failing numbers, columns that are named so: reading them then says what is wrong with their cells.
        for names, pair in () if self.has_shapes else product((self.numeric(), list(self.columns)), COORDINATES):
            x, y = (sorted((n for n in names if says(n, axis)), key=lambda n: len(words(n))) for axis in pair)
            if x and y and x[0] != y[0]:
                return x[0], y[0]
        return None

    def identifier(self) -> str | None:
        found = [c for c in self.columns.values() if c.unique and c.identifies and not says(c.name, NAME)]
        return next((c.name for c in found if says(c.name, IDENTIFIER)), found[0].name if found else None)

    def label(self) -> str | None:
        return next((c.name for c in self.columns.values() if c.numbers is None and says(c.name, NAME)), None)

    def split(self) -> str | None:
        for column in self.columns.values():
            levels = set(column.text.str.lower().unique()) - {""} if column.numbers is None else set()
            if len(levels) > 1 and levels <= set(SPLIT_SPELLINGS):
                return column.name
        return None

    def target(self, data: dict[str, Any]) -> str | None:
        # A column with a stray word may still be what the user came for; it is then told of the word.
        unusable = {
            name for name in self.left_out(data, None) if name not in self.columns or not self.columns[name].stray
        }
        usable = [name for name in self.numeric() if name not in unusable and self.columns[name].kind == "number"]
        return next((name for name in usable if says(name, OUTCOME)), usable[-1] if usable else None)

    def keys(self, boundaries: "Profile") -> tuple[str, str] | None:
        """The table's and the boundaries' columns that share the most values."""
        ours, theirs = (
            {n: set(comparable(c.text)) - {""} for n, c in profile.columns.items() if c.numbers is None or c.whole}
            for profile in (self, boundaries)
        )
        # A counter matches any other counter, so columns that say what they are go first.
        shared = {
            (a, b): (
                round(len(ours[a] & theirs[b]) / len(ours[a] | theirs[b] | {""}), 1),
                folded(a) == folded(b),
                says(a, IDENTIFIER),
            )
            for a in ours
            for b in theirs
            if len(ours[a] & theirs[b]) > 10
        }
        return max(shared, key=shared.__getitem__) if shared else None

    def left_out(self, data: dict[str, Any], target: str | None, elsewhere: "Profile | None" = None) -> dict[str, str]:
        """The columns that are no predictors by default, each with its reason."""
        roles = {"id": "the id", "key": "the key", "name": "the name", "x": "a coordinate", "y": "a coordinate"}
        roles |= {role: f"the {role} column" for role in ("split", "group", "folds")}
        reasons = {data[role]: f"It is {what}" for role, what in roles.items() if data.get(role)}
        reasons |= dict.fromkeys(self.twice, "Two columns have this name")
        anchors = {name: "It follows a coordinate" for name in (data.get("x"), data.get("y")) if name}
        anchors |= {target: "It is nearly a copy of the target"} if target else {}
        there = {folded(name) for name in elsewhere.columns} if elsewhere else None
        for name, column in self.columns.items():
            if name != target and name not in reasons and (reason := self._reason(column, anchors, there)):
                reasons[name] = reason
        return reasons

    def _reason(self, column: Column, anchors: dict[str, str], there: set[str] | None) -> str | None:
        if column.distinct < 2:
            return "It is the same in every row" if column.distinct else "It is empty"
        if column.identifies:
            return "It looks like an identifier"
        if column.numbers is None and column.distinct > min(MAX_LEVELS, len(column.text) / 2):
            return f"It has {column.distinct:,} different texts, too many for a category"
        if column.stray:
            return f"{column.stray}, which is not a number"
        name = "".join(word for word in words(column.name) if word not in ("coord", "centroid", "utm", "deg", "point"))
        if column.numbers is not None and any(re.fullmatch(axis, name) for pair in COORDINATES for axis in pair):
            return "It is a coordinate"
        for anchor, reason in anchors.items():
            if self._rank_correlation(column, self.columns.get(anchor)) >= NEAR_COPY:
                return reason
        return "The places to predict at do not have it" if there and folded(column.name) not in there else None

    def _rank_correlation(self, one: Column, other: Column | None) -> float:
        if one.numbers is None or other is None or other.numbers is None:
            return 0.0
        both = pd.DataFrame({"a": one.numbers, "b": other.numbers}).dropna()
        both = both[:: len(both) // RANKED_ROWS + 1]
        return float(np.nan_to_num(abs(both.corr("spearman", min_periods=10).iloc[0, 1])))
