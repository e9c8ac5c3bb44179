"""Dates and times of day, in the spellings that agencies and spreadsheets write."""

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.numbers import BLANK, to_text

EXAMPLE = "Write it like 2024-06-15 or 2024-06-15 14:30"
CLOCK = r"(?P<hour>\d{1,2})(?:[:h](?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?)? ?(?P<half>[ap]m)?"
ZONE = r" ?(?:z|utc|gmt|[a-z]{1,3}[sd]?t)? ?(?:(?P<sign>[-+])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?"
WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
YEAR = r"(?P<year>(?:1[89]|20|21)\d\d)"
NAME = r"(?P<name>[a-z]{3,9})\.?"
SPELLINGS = [
    rf"{YEAR}[-/.年] ?(?P<month>\d\d?)[-/.月] ?(?P<day>\d\d?)日?",
    rf"{YEAR}(?P<month>0[1-9]|1[0-2])(?P<day>[0-3]\d)",
    r"(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?(?P<year>\d{4}|\d\d)",
    r"(?P<first>\d\d?)[-/](?P<then>\d\d?)[-/](?P<year>\d{4}|\d\d)",
    rf"(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[- /]?{NAME}[-, /]*(?P<year>\d{{4}}|\d\d)",
    rf"{NAME} (?P<day>\d\d?)(?:st|nd|rd|th)?,? {YEAR}",
    rf"{YEAR}[-/m](?P<month>\d\d)",
    rf"(?P<month>\d\d?)[-/]{YEAR}",
    rf"{NAME}[- ]{YEAR}",
]
MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
SAMPLE = 200
LAST_SHORT_YEAR = 68  # 69 is 1969, as strptime has it


class AmbiguousDates(GeoXAIError):
    """Every date could be read with its day first or its month first."""


def _fields(texts: pd.Series) -> pd.DataFrame:
    """The parts of each text, by the first spelling that fits it. All are NaN where none does."""
    matched, rest = [], texts.str.lower().str.replace(r"\s+", " ", regex=True)
    for spelling in SPELLINGS:
        fields = rest.str.extract(rf"^{WEEKDAY}{spelling}(?:(?:[ t_:]|, |(?=\d\d$|\d{{4}}$)){CLOCK}{ZONE})?$")
        matched.append(fields[fields["year"].notna()])
        rest = rest[fields["year"].isna()]
    return pd.concat(matched).reindex(texts.index)


def holds_dates(text: pd.Series) -> bool:
    filled = text[:: len(text) // SAMPLE + 1]
    filled = filled[filled != ""].reset_index(drop=True)
    if filled.empty or not filled.str.contains(r"\d\d").all():
        return False
    fields = _fields(filled)
    readable = _dates(fields, day_first=True).notna() | _dates(fields, day_first=False).notna()
    return bool(readable.mean() > 0.9)


def _dates(fields: pd.DataFrame, day_first: bool) -> pd.Series:
    numbers = fields[["year", "month", "day", "first", "then"]].astype(float)
    day, month = (numbers[part] for part in (("first", "then") if day_first else ("then", "first")))
    named = fields["name"].str[:3].map({name: k for k, name in enumerate(MONTHS, 1)}).astype(float)
    century = np.select([numbers["year"] >= 100, numbers["year"] > LAST_SHORT_YEAR], [0, 1900], 2000)
    parts = pd.DataFrame(
        {
            "year": numbers["year"] + century,
            "month": numbers["month"].fillna(month).fillna(named),
            "day": numbers["day"].fillna(day).fillna(1),
        }
    )
    return pd.to_datetime(parts.dropna(), errors="coerce").reindex(fields.index)


def _since_midnight(fields: pd.DataFrame) -> pd.Series:
    """24:00 is the next day's midnight. NaT for what is no time of day."""
    hour, minute, second = (fields[part].astype(float).fillna(0) for part in ("hour", "minute", "second"))
    hour = hour.where(fields["half"].isna(), hour % 12 + np.where(fields["half"] == "pm", 12, 0))
    seconds = 3600 * hour + 60 * minute + second
    return pd.to_timedelta(seconds.where((seconds <= 86_400) & (minute < 60) & (second < 60)), unit="s")


def _on_one_clock(times: pd.Series, fields: pd.DataFrame) -> pd.Series:
    """With several offsets from UTC, all take the smallest, which in one country is its winter time."""
    minutes = 60 * fields["zone_hour"].astype(float) + fields["zone_minute"].astype(float).fillna(0)
    offsets = minutes.where(fields["sign"] != "-", -minutes)
    return times - pd.to_timedelta((offsets - offsets.min()).fillna(0), unit="m")


def _distinct(cells: pd.Series) -> tuple[pd.Series, np.ndarray]:
    """Each text once, and each cell's position among them."""
    positions, values = pd.factorize(cells, use_na_sentinel=False)
    texts = to_text(pd.Series(values))
    return texts.mask(texts.str.lower().str.fullmatch(BLANK), ""), positions


def _refuse(cells: pd.Series, texts: pd.Series, positions: np.ndarray, read: pd.Series, problem: str) -> None:
    if (unreadable := (read.isna() & (texts != "")).to_numpy()[positions]).any():
        first = np.argmax(unreadable)
        raise GeoXAIError(f"Row {cells.index[first]} of “{cells.name}” is “{texts[positions[first]][:40]}”, {problem}.")


def read_dates(cells: pd.Series, day_first: bool | None = None) -> pd.Series:
    """NaT where a cell is empty. A column of whole years is read as their first days."""
    texts, positions = _distinct(cells)
    fields = _fields(texts.str.replace(rf"^{YEAR}$", r"\1-01", regex=True))
    orders = [True, False] if day_first is None else [day_first]
    readings = sorted((_dates(fields, order) for order in orders), key=lambda dates: dates.isna().sum())
    times = _on_one_clock(readings[0] + _since_midnight(fields), fields)
    _refuse(cells, texts, positions, times, f"which is no date. {EXAMPLE}")
    if readings[-1].count() == readings[0].count() and not readings[-1].equals(readings[0]):
        first = (readings[0].notna() & (readings[0] != readings[1])).idxmax()
        one, other = (f"{dates[first].day} {dates[first]:%B %Y}" for dates in readings)
        raise AmbiguousDates(
            f"Is “{texts[first]}” in “{cells.name}” {one}, or {other}? Say whether the day comes first (day_first)."
        )
    return pd.Series(times.to_numpy("datetime64[s]")[positions], cells.index)


def joined_dates(years: pd.Series, months: pd.Series, days: pd.Series | None = None) -> pd.Series:
    """One column for `read_dates`, from a date's parts. It is empty where any of them is."""
    columns = [cells for cells in (years, months, days) if cells is not None]
    year, month, *day = (texts.iloc[positions].set_axis(years.index) for texts, positions in map(_distinct, columns))
    numbered = month.str.lower().str[:3].map({name: str(k) for k, name in enumerate(MONTHS, 1)}).fillna(month)
    dates = year.str.cat([numbered.astype(str).str.zfill(2), *day], sep="-")
    is_whole = np.all([part != "" for part in (year, month, *day)], axis=0)
    return dates.where(is_whole, "").rename("”, “".join(str(cells.name) for cells in columns))


def read_clock(cells: pd.Series) -> pd.Series:
    """The time since midnight, from 14:30, 2:30 pm or a whole hour."""
    texts, positions = _distinct(cells)
    fields = texts.str.lower().str.extract(rf"^{CLOCK}$")
    clock = _since_midnight(fields).where(fields["hour"].notna())
    _refuse(cells, texts, positions, clock, "which is no time of day. Write it like 14:30")
    return pd.Series(clock.to_numpy("timedelta64[s]")[positions], cells.index)
