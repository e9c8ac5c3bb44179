"""Guessing what each column of a table is, and why some should not be predictors."""

import re
from collections.abc import Collection
from itertools import product
from typing import Any

import geopandas
import numpy as np
import pandas as pd

from geoxai_app.inputs.angles import further_parts, parse_angle
from geoxai_app.inputs.annotations import annotation_rows
from geoxai_app.inputs.axes import AXES, rest_of_name
from geoxai_app.inputs.dates import MONTHS
from geoxai_app.inputs.joining import comparable
from geoxai_app.inputs.names import alphabetical, folded, says, words
from geoxai_app.settings import MAX_CLASSES, MAX_LEVELS
from geoxai_app.study.column_profile import SITE, Column
from geoxai_app.study.splits import SPLIT_SPELLINGS

NAME = (
    r"\w*name\d*|\w*naam|nom|nome|nombre|navn|namn|nimi|nazwa|n[aá]z[eo]v|n[eé]v|bezeichnung|label|title|\w+\d\dnm"
    r"|название|наименование|\w*名称?|\w*名稱|\w*명"
)
OUTCOME = r"target|outcome|response|observed|no2|pm|pm2|pm25|pm10|o3|price|value|rate|smr|concentration"
CLASS_OUTCOME = r"target|outcome|response|presence|occurrence"
COORDINATE_WORDS = r"(coord(inate)?s?|centroid|utm|deg|point|decimal|verbatim|gps|wgs(84)?)*"
KeyMatch = tuple[tuple[Any, ...], tuple[str, str]]  # how well the columns match, and their names
NEAR_COPY = 0.98  # rank correlation
RANKED_ROWS = 5000
CLOCK = r"(time|hour|hr|hh)( of day)?|(local|start|sample) (time|hour)|time local|uhrzeit|zeit|stunde|heure|hora|ora"
YEAR = r"year|yr|yyyy|jahr|annee|an+o|jaar|rok|年"
DATE_PARTS = {
    "month": (r"month|mon|mo|mm|monat|mois|mese?|maand|月", 12),
    "day": (r"day|dy|dd|tag|jour|dia|giorno|dag|日", 31),
}
END = r"end|ende|fin|to|until|stop"
REPEATS = 1.5  # rows a station, from which a table is one of stations over time
MOVES = 1.2  # locations a station
FEW_DATES = 12  # campaigns, which may be a category

ROLES = {
    **{role: f"the {role}" for role in ("id", "key", "name")},
    **{"x": "a coordinate", "y": "a coordinate", "location": "the place"},
    **{role: f"the {role.replace('_', ' ')}" for role in ("time", "month", "day", "time_of_day", "station")},
    **{role: f"the {role} column" for role in ("split", "group", "folds")},
}


def roles_of(data: dict[str, Any]) -> dict[str, str]:
    """What each column that the study's keys name is used as."""
    return {data[role]: what for role, what in ROLES.items() if data.get(role)}


class Profile:
    """A table's columns, each read once. No guess but the target depends on their order."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.table, self.has_shapes = table, isinstance(table, geopandas.GeoDataFrame)
        plain = pd.DataFrame(table).loc[:, [dtype.name != "geometry" for dtype in table.dtypes]]
        plain = plain[annotation_rows(table) == ""]
        plain.attrs = table.attrs
        self.columns = {name: Column(name, cells) for name, cells in plain.items()}
        self._sorted = [self.columns[name] for name in sorted(self.columns, key=alphabetical)]

    def numeric(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.numbers is not None and column.distinct]

    def place_columns(self) -> list[str]:
        return [column.name for column in self._sorted if column.places]

    def placing(self) -> dict[str, str]:
        """The study's keys that say where the rows are: x and y, or location, or none."""
        if self.has_shapes:
            return {}
        cells = sorted((c for c in self._sorted if c.places), key=lambda column: (column.text == "").sum())
        pairs = {kind: self._pair(kind) for kind in AXES}
        # Failing anything readable, columns that are named so: reading them then says what is wrong with their cells.
        readable = {kind: pair for kind, pair in pairs.items() if pair and all(map(_holds_coordinates, pair))}
        if "degrees" in readable and (readable["degrees"][1].measurements.numbers.abs() > 90).mean() > 0.1:
            del readable["degrees"]  # Länge and Breite may be a field's size
        pair = readable.get("degrees") or (
            None if cells else next(filter(None, [*readable.values(), *pairs.values()]), None)
        )
        if pair:
            return {"x": pair[0].name, "y": pair[1].name}
        return {"location": cells[0].name} if cells else {}

    def _pair(self, kind: str) -> tuple[Column, Column] | None:
        xs, ys = (
            [(c, rest) for c in self._sorted if (rest := rest_of_name(c.name, axis, kind)) is not None and not c.places]
            for axis in (0, 1)
        )
        parts = {
            part
            for axis, named in enumerate((xs, ys))
            for c, _ in named
            for part in further_parts(self.table, c.name, axis).values()
        }
        ranks = {}
        for (x, x_rest), (y, y_rest) in product(xs, ys):
            largest = min(c.measurements.numbers.abs().median() for c in (x, y))
            # A name that only ends in lat, or an N that may be nitrogen, needs more to go on.
            weak = kind == "endings" or (kind == "letters" and not largest > 1000)
            if x is y or {x.name, y.name} & parts or (weak and not _alike(kind, x_rest, y_rest)):
                continue
            ranks[x.name, y.name] = (
                not (_holds_coordinates(x) and _holds_coordinates(y)),
                kind == "degrees" and largest > 360,
                x_rest != y_rest,
                x.numbers is None,
                len(words(x.name)) + len(words(y.name)),
                len(x.name),
            )
        best = min(ranks, key=ranks.__getitem__, default=None)
        return (self.columns[best[0]], self.columns[best[1]]) if best else None

    def identifier(self, taken: Collection[str | None] = ()) -> str | None:
        candidates = [
            column
            for column in self._sorted
            if column.unique and (column.identifies or column.is_area_code) and not says(column.name, NAME)
            if column.name not in taken and not column.places and column.text.str.len().max() <= 64
            if not column.stray and (column.numbers is not None or column.named_as_id or not _holds_coordinates(column))
        ]
        best = min(candidates, key=lambda c: (c.is_automatic, not c.named_as_id, c.counts_rows), default=None)
        return best.name if best else None

    def label(self, data: dict[str, Any] | None = None) -> str | None:
        """The column of names that tells the places apart, as a country's name does not."""
        data = data or {}
        places, naming = self._places(data).nunique(), (data.get("id"), data.get("station"))
        candidates = [
            column
            for column in self._sorted
            if column.numbers is None and 2 * column.distinct > places and not column.places
            if says(column.name, NAME) or (column.name not in naming and re.fullmatch(SITE, folded(column.name)))
        ]
        best = min(
            candidates,
            key=lambda c: (not says(c.name, NAME), abs(c.distinct - places), not says(c.name, SITE), len(c.name)),
            default=None,
        )
        return best.name if best else None

    def _places(self, data: dict[str, Any]) -> pd.Series:
        """A number that the rows at one location share."""
        placing = [
            self.columns[data[role]].text for role in ("x", "y", "location", "key") if data.get(role) in self.columns
        ]
        if not placing and not self.has_shapes:
            return pd.Series(range(len(self.table)), self.table.index)
        where = pd.concat(placing, axis=1, ignore_index=True) if placing else self.table.bounds
        return where.groupby(list(where), dropna=False).ngroup()

    def station(self, data: dict[str, Any]) -> str | None:
        """The column of codes that repeat, each of which goes with one location or says that it is a station's."""
        places = self._places(data)
        taken = {
            data.get(role) for role in ("x", "y", "location", "time", "month", "day", "time_of_day", "split", "group")
        }

        def fits(column: Column) -> bool:
            if not (column.numbers is None or (column.whole and column.identifies)) or column.dates or column.places:
                return False
            return column.named_as_site or places.groupby(column.text).nunique().mean() <= MOVES

        candidates = [c for c in self._sorted if c.name not in taken and 1 < c.distinct <= len(c.text) / REPEATS]
        best = min(
            filter(fits, candidates),
            key=lambda c: (not c.named_as_id, says(c.name, NAME), -c.distinct, c.text.str.len().max()),
            default=None,
        )
        return best.name if best else None

    def timing(self, data: dict[str, Any]) -> dict[str, str]:
        """The study's keys that say when the rows are, if the same stations recur at other times."""
        dates = [[column] for column in self._sorted if column.dates and column.distinct > 1]
        years = [c for c in self._sorted if re.fullmatch(YEAR, folded(c.name)) and self.date_parts(c.name)]
        dates += [[year, *(self.columns[name] for name in self.date_parts(year.name).values())] for year in years]
        if not dates:
            return {}
        station = data.get("station") or self.station(data)
        stations = self.columns[station].text if station else self._places(data)

        def spread(*columns: Column) -> int:
            """How many rows these columns tell apart, given the station."""
            return len(pd.concat([stations, *(column.text for column in columns)], axis=1).drop_duplicates())

        date = min(dates, key=lambda parts: (-spread(*parts), len(parts), says(parts[0].name, END)))
        clocks = [c for c in self._sorted if not c.dates and re.fullmatch(CLOCK, folded(c.name))]
        clock = next((column for column in clocks if spread(*date, column) > REPEATS * spread(*date)), None)
        if spread(*date, *filter(None, [clock])) < REPEATS * stations.nunique():
            return {}
        return {"time": date[0].name} | ({"time_of_day": clock.name} if clock else {})

    def date_parts(self, time: str) -> dict[str, str]:
        """The columns of months and days, if `time` is one of years."""
        parts: dict[str, str] = {}
        for role, (names, most) in DATE_PARTS.items() if self.holds_years(time) else ():
            named = (c for c in self._sorted if re.fullmatch(names, folded(c.name)) and 0 < c.distinct <= most)
            if not (column := next((c for c in named if _counts_to(c, most)), None)):
                break
            parts[role] = column.name
        return parts

    def holds_years(self, name: str) -> bool:
        column = self.columns.get(name)
        return bool(
            column and column.numbers is not None and column.whole and column.numbers.dropna().between(1800, 2199).all()
        )

    def split(self) -> str | None:
        for column in self._sorted:
            levels = set(column.text.str.lower().unique()) - {""} if column.numbers is None else set()
            if len(levels) > 1 and levels <= set(SPLIT_SPELLINGS):
                return column.name
        return None

    def target(self, data: dict[str, Any]) -> str | None:
        # A column with a stray word may still be what the user came for; it is then told of the word.
        unusable = {
            name for name in self.left_out(data, None) if name not in self.columns or not self.columns[name].stray
        }
        columns = [column for name, column in self.columns.items() if name not in unusable]
        numbers = [c.name for c in columns if c.numbers is not None and c.distinct and c.kind == "number"]
        named = [name for name in numbers if says(name, OUTCOME)]
        named += [c.name for c in columns if c.distinct <= MAX_CLASSES and says(c.name, CLASS_OUTCOME)]
        leading_flag = [c.name for c in columns[:1] if set(c.text.str.lower()) - {""} == {"true", "false"}]
        return next(iter([*named, *leading_flag, *reversed(numbers)]), None)

    def key_match(self, boundaries: "Profile", key: str | None, boundary_key: str | None) -> KeyMatch | None:
        """The table's and the boundaries' columns that share the most values, with those that are given."""
        ours, theirs = (
            {c.name: set(comparable(c.text)) - {""} for c in profile._sorted if c.numbers is None or c.whole}
            for profile in (self, boundaries)
        )
        # A counter matches any other counter, so columns that say what they are go first.
        shared = {
            (a, b): (
                not (boundaries.columns[b].is_automatic and folded(a) != folded(b)),
                round(len(ours[a] & theirs[b]) / len(ours[a] | theirs[b] | {""}), 1),
                folded(a) == folded(b),
                self.columns[a].named_as_id,
            )
            for a in ours
            for b in theirs
            if folded(key or a) == folded(a)
            and folded(boundary_key or b) == folded(b)
            and len(ours[a] & theirs[b]) > 10
        }
        return max(((fit, pair) for pair, fit in shared.items()), key=lambda match: match[0], default=None)

    def left_out(self, data: dict[str, Any], target: str | None, elsewhere: "Profile | None" = None) -> dict[str, str]:
        """The columns that are no predictors by default, each with its reason."""
        reasons = {name: f"It is {what}" for name, what in roles_of(data).items()}
        for axis, name in enumerate((data.get("x"), data.get("y"))):
            if name and name in self.columns:
                reasons |= dict.fromkeys(further_parts(self.table, name, axis).values(), "It is part of a coordinate")
        anchors = {name: "It follows a coordinate" for name in (data.get("x"), data.get("y")) if name}
        anchors |= {target: "It is nearly a copy of the target"} if target else {}
        there = {folded(name) for name in elsewhere.columns} if elsewhere else None
        # Without its partner, x or y is more likely a variable.
        is_pair = {"x", "y"} <= {folded(name) for name in self.columns if name != target}
        for name, column in self.columns.items():
            if name != target and name not in reasons and (reason := self._reason(column, anchors, there, is_pair)):
                reasons[name] = reason
        return reasons

    def _reason(self, column: Column, anchors: dict[str, str], there: set[str] | None, has_x_and_y: bool) -> str | None:
        if column.distinct < 2:
            return "It is the same in every row" if column.distinct else "It is empty"
        if column.places:
            return "It holds places"
        if column.dates and column.distinct > FEW_DATES:
            return "It holds dates"
        if column.is_area_code:
            return "It looks like an area code"
        if column.stray:
            return f"{column.stray}, which is not a number"
        if column.identifies:
            return "It looks like an identifier"
        if column.numbers is None and column.distinct > min(MAX_LEVELS, len(column.text) / 2):
            return f"It has {column.distinct:,} different texts, too many for a category"
        rests = [rest_of_name(column.name, axis, kind) for axis in (0, 1) for kind in ("degrees", "plane")]
        names_an_axis = any(rest is not None and re.fullmatch(COORDINATE_WORDS, rest) for rest in rests)
        if column.numbers is not None and names_an_axis and (has_x_and_y or folded(column.name) not in ("x", "y")):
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


def _holds_coordinates(column: Column) -> bool:
    if column.numbers is not None:
        return bool(column.distinct)
    angles = [parse_angle(cell)[0] for cell in column.text[column.text != ""][:20]]
    return 2 * np.isfinite(angles).sum() > len(angles)


def _counts_to(column: Column, most: int) -> bool:
    if column.numbers is None:
        return most == len(MONTHS) and set(column.text.str.lower().str[:3]) <= {*MONTHS, ""}
    return column.whole and bool(column.numbers.dropna().between(1, most).all())


def _alike(kind: str, x_rest: str, y_rest: str) -> bool:
    return x_rest == y_rest if kind == "endings" else all(re.search("gps|wgs", rest) for rest in (x_rest, y_rest))
