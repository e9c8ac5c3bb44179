"""Rows that are stations at times: reading the times, and naming the stations and the rows."""

from dataclasses import replace

import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.dates import joined_dates, read_clock, read_dates
from geoxai_app.inputs.numbers import to_text
from geoxai_app.study.assembling import Part
from geoxai_app.study.schema import Data
from geoxai_app.study.timeline import time_keys


def times_of(table: pd.DataFrame, data: Data) -> pd.Series:
    parts = [table[column] for column in (data.time, data.month, data.day) if column]
    times = read_dates(joined_dates(*parts) if data.month else parts[0], data.day_first)
    return times.dt.normalize() + read_clock(table[data.time_of_day]) if data.time_of_day else times


def timed(part: Part, data: Data) -> tuple[Part, pd.Series]:
    """The rows that have a time, and those times."""
    times = times_of(part.table, data)
    if (known := times.notna()).all():
        return part, times
    if not known.any():
        raise GeoXAIError(f"No row has a time in “{data.time}”.")
    dropped = [(row, site, "It has no time") for row, site in part.ids[~known].items()]
    return replace(part.rows(known), dropped=sorted([*part.dropped, *dropped])), times[known]  # type: ignore[list-item]


def station_columns(part: Part, data: Data, places: pd.Series, times: pd.Series, prefix: str = "") -> pd.DataFrame:
    """Each row's `station`, `time` and `id`. An id column that repeats names the stations, and not the rows."""
    has_ids = data.id in part.table and part.ids.is_unique
    column = data.station if data.station in part.table else None if has_ids else data.id
    named = to_text(part.table[column]) if column in part.table else pd.Series("", part.table.index)
    stations = named.mask(named == "", prefix + (places + 1).astype(str))
    ids = part.ids if has_ids else prefix + stations.str.removeprefix(prefix) + "@" + time_keys(times.to_numpy())
    repeat = ids.groupby(ids).cumcount()  # two instruments, or the hour that the clocks go back
    ids = ids.mask(repeat > 0, ids + "#" + (repeat + 1).astype(str))
    return pd.DataFrame({"station": stations, "time": times, "id": ids.rename(data.id)})
