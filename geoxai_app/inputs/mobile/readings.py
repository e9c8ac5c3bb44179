"""A log's usable readings in order of time, each with its round."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.keys import Mobile
from geoxai_app.inputs.mobile.times import seconds_of
from geoxai_app.inputs.numbers import missing_codes, to_numbers, to_text
from geoxai_app.sphere import KM_PER_DEGREE, unwrapped

PAUSE_SECONDS = 3600  # between rounds, where no column names them
FASTEST = 100  # m/s
STRAY_KM = 1


def strays(degrees: np.ndarray) -> np.ndarray:
    """The positions that a receiver wrote without a fix: a zero coordinate, or one far from the rest of the track."""
    km = np.column_stack([unwrapped(degrees[:, 0]) * np.cos(np.radians(degrees[:, 1])), degrees[:, 1]]) * KM_PER_DEGREE
    places, place_of_row = np.unique(km, axis=0, return_inverse=True)
    apart = KDTree(places).query(places, [min(4, len(places))])[0][:, 0]
    zero = (degrees == 0).any(axis=1)
    return (apart > max(STRAY_KM, 20 * np.median(apart)))[place_of_row] | (zero & (zero.mean() < 0.5))


def readings_of(table: pd.DataFrame, xy: np.ndarray, settings: Mobile) -> pd.DataFrame:
    """x, y, raw, humidity as a fraction, seconds and round."""
    log = pd.DataFrame(xy, table.index, ["x", "y"]).assign(raw=_numbers(table[settings.value])).dropna()
    if log.empty:
        raise GeoXAIError(f"No row of the log has both a location and a value of “{settings.value}”.")
    log = log.assign(seconds=seconds_of(table.loc[log.index, list(settings.time)])).dropna()
    log["humidity"] = _humidity(table.loc[log.index, settings.humidity]) if settings.humidity else np.nan
    log = log.sort_values("seconds", kind="stable")
    if settings.round:
        names = to_text(table.loc[log.index, settings.round])
        if (names == "").any():
            raise GeoXAIError(f"Row {(names == '').idxmax()} has no value in the round column “{settings.round}”.")
        log["round"] = names.groupby(names.str.casefold()).transform("first")
    else:
        log["round"] = ((log["seconds"].diff() > PAUSE_SECONDS).cumsum() + 1).astype(str)
    steps = log.groupby("round")[["x", "y", "seconds"]].diff()
    if (np.hypot(steps["x"], steps["y"]) > FASTEST * (steps["seconds"] + 1)).mean() > 0.02:
        raise GeoXAIError(
            "In order of time, the log is often in two places at once. If the date has a column of its own, give "
            'time = ["date", "time"] under [mobile]. If there are several sensors, name a round column that parts them.'
        )
    return log


def _numbers(cells: pd.Series) -> pd.Series:
    numbers = to_numbers(cells)
    return numbers.mask(numbers.isin([code for code in missing_codes(numbers) if code < 0 or code >= 9999]))


def _humidity(cells: pd.Series) -> pd.Series:
    given = _numbers(cells.str.rstrip(" %") if pd.api.types.is_string_dtype(cells) else cells)
    given = given.mask(given == 0)  # what loggers write with no probe
    if given.isna().all():
        raise GeoXAIError(f"“{cells.name}” is empty. Leave humidity out of [mobile] to skip the correction.")
    humidity = given.mask(given > 1.1, given / 100)
    if (wrong := (humidity < 0) | (humidity > 1.1)).any():
        row = wrong.idxmax()
        raise GeoXAIError(f"Row {row} of “{cells.name}” is {given[row]:g}, which is no relative humidity.")
    return humidity
