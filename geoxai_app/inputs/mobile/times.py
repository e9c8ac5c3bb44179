"""A logger's times, in seconds."""

import warnings

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.numbers import to_numbers, to_text

EXAMPLE = "Write times like 2024-06-15 14:30:05"
COARSEST = 60  # seconds
SPREADSHEET_DAYS = (30_000, 70_000)  # 1982 to 2091


def seconds_of(columns: pd.DataFrame) -> pd.Series:
    """From one column, or from a date and a time of day. NaN where a cell is empty."""
    name, texts = " and ".join(f"“{column}”" for column in columns), [to_text(cells) for _, cells in columns.items()]
    if len(texts) == 2:  # a spreadsheet's date comes with a midnight
        texts[0] = texts[0].str.removesuffix(" 00:00:00")
    text = texts[0].str.cat(texts[1:] or [""] * len(columns), sep=" ").str.strip()
    text = text[np.all([part != "" for part in texts], axis=0)]
    if text.empty:
        raise GeoXAIError(f"No reading has a time in {name}.")
    numeric = text.str.fullmatch(r"\d+([.,]\d+)?").all() and not text.str.fullmatch(r"(19|20)\d{12}").all()
    seconds = _from_numbers(to_numbers(text.str.replace(",", "."))) if numeric else _from_text(text, name)
    tick = seconds.drop_duplicates().sort_values().diff().median()
    if not tick <= COARSEST and (numeric or seconds.duplicated().mean() > 0.5):
        raise GeoXAIError(f"The times in {name} are too coarse, or in an unknown unit. {EXAMPLE}.")
    if tick == COARSEST:  # spreadsheets drop the seconds; the readings of a minute are in order
        minutes = seconds.groupby(seconds)
        seconds += COARSEST * minutes.cumcount() / minutes.transform("size")
    return (seconds - seconds.min()).reindex(columns.index)


def _from_numbers(numbers: pd.Series) -> pd.Series:
    """Unix time in any unit, a spreadsheet's days, a GPS clock such as 094852, or else seconds."""
    if numbers.min() > 1e11:
        return numbers / 1000 ** np.round(np.log10(numbers.min() / 1e9) / 3)
    step = numbers.drop_duplicates().sort_values().diff().median()
    if numbers.between(*SPREADSHEET_DAYS).all() and step < 0.001:
        return ((numbers - numbers.min()) * 86_400).round(1)
    hours, minutes, seconds = numbers // 10_000, numbers // 100 % 100, numbers % 100
    if ((hours < 24) & (minutes < 60) & (seconds < 60)).all() and step < COARSEST:
        return 3600 * hours + 60 * minutes + seconds
    return numbers


def _from_text(text: pd.Series, name: str) -> pd.Series:
    """Where day and month can be read either way, the way that keeps the readings closer together is right."""
    plain = text.str.replace(r" [A-Z]{2,4}T$", "", regex=True)  # a zone's name, which does not fix an offset
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the formats that it infers
        spellings: list[dict[str, object]] = [{"format": "ISO8601"}, {"dayfirst": True}, {"dayfirst": False}]
        parsed = [pd.to_datetime(plain, errors="coerce", utc=True, **spelling) for spelling in spellings]
    times = min(parsed, key=lambda read: (read.isna().sum(), read.max() - read.min()))
    if times.isna().any():
        row = times.isna().idxmax()
        raise GeoXAIError(f"Row {row} of {name} is “{text[row]}”. {EXAMPLE}.")
    return (times - times.min()).dt.total_seconds()
