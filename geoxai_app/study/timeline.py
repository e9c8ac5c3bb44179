"""The times of a study whose rows are stations at times."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError

ONE_TIME, WHOLE = "time", "all"
PERIODS = {"day": "D", "week": "W", "month": "M", "year": "Y"}  # pandas' names for them


def _unit(times: np.ndarray) -> str:
    """The coarsest of numpy's units that loses nothing."""
    return next(unit for unit in ("Y", "M", "D", "m", "s") if (times.astype(f"datetime64[{unit}]") == times).all())


def time_keys(times: np.ndarray) -> np.ndarray:
    """As ids and addresses spell them, such as 2005-03-04."""
    distinct, positions = np.unique(times, return_inverse=True)
    return np.datetime_as_string(distinct, _unit(distinct))[positions]  # type: ignore[call-overload]


@dataclass(frozen=True)
class Moment:
    """A step, and the first and last steps of the period round it."""

    step: int
    period: str
    first: int
    last: int


@dataclass(frozen=True)
class Timeline:
    stations: np.ndarray  # each row's
    times: np.ndarray

    @cached_property
    def steps(self) -> np.ndarray:
        """The distinct times, in order."""
        return np.sort(pd.unique(self.times))

    @cached_property
    def step_of_row(self) -> np.ndarray:
        return np.searchsorted(self.steps, self.times)

    @cached_property
    def keys(self) -> np.ndarray:
        return time_keys(self.steps)

    @cached_property
    def station_of_row(self) -> np.ndarray:
        return pd.factorize(self.stations)[0]

    @cached_property
    def rows_of(self) -> dict[str, np.ndarray]:
        """Each station's rows, in the order of time."""
        order = np.lexsort((self.step_of_row, self.station_of_row))
        groups = np.split(order, np.cumsum(np.bincount(self.station_of_row))[:-1])
        return {str(self.stations[rows[0]]): rows for rows in groups}

    @cached_property
    def _unit(self) -> str:
        return _unit(self.steps)

    def label(self, step: int) -> str:
        time = pd.Timestamp(self.steps[step])
        day = f"{time.day} {time:%b %Y}"
        labels = {"Y": f"{time:%Y}", "M": f"{time:%b %Y}", "D": day, "m": f"{day}, {time:%H:%M}"}
        return labels.get(self._unit, f"{day}, {time:%H:%M:%S}")

    def step_at(self, key: str) -> int:
        """The step nearest to a time in ISO 8601."""
        with suppress(ValueError):
            if not np.isnat(time := np.datetime64(key.strip(), "s")):
                return int(np.argmin(np.abs(self.steps - time)))
        raise GeoXAIError(f"“{key}” is not a time. This study's look like {self.keys[0]}.")

    def nearest_row(self, station: str, step: int) -> int:
        rows = self.rows_of[station]
        return int(rows[np.argmin(np.abs(self.times[rows] - self.steps[step]))])

    def row_named(self, name: str) -> int | None:
        """A station at a time, as in "A12@2005-03-04". A station alone is its last row."""
        if name in self.rows_of:
            return int(self.rows_of[name][-1])
        station, _, key = name.rpartition("@")
        if station not in self.rows_of:
            return None
        row = self.nearest_row(station, self.step_at(key))
        if self.times[row] != np.datetime64(key.strip()):
            raise GeoXAIError(f"{station} has no row at {key}. Its nearest is at {self.keys[self.step_of_row[row]]}.")
        return row

    def nearest_of_each(self, rows: np.ndarray, step: int) -> np.ndarray:
        """For each station, the one of `rows` that is nearest to the step; -1 if none is its."""
        stations, away = self.station_of_row[rows], np.abs(self.times[rows] - self.steps[step]).astype(np.int64)
        least, nearest = np.full(len(self.rows_of), away.max(initial=0)), np.full(len(self.rows_of), -1)
        np.minimum.at(least, stations, away)
        last_first = rows[away == least[stations]][::-1]
        nearest[self.station_of_row[last_first]] = last_first
        return nearest

    @cached_property
    def periods(self) -> dict[str, np.ndarray]:
        """For each length of period that tells anything new, the period that each step is in."""
        steps, periods = pd.DatetimeIndex(self.steps), {ONE_TIME: np.arange(len(self.steps))}
        for name, frequency in PERIODS.items():
            numbers = pd.factorize(steps.to_period(frequency))[0]
            if 1 < numbers[-1] + 1 <= len(steps) / 2:
                periods[name] = numbers
        return periods | {WHOLE: np.zeros(len(steps), int)}

    @cached_property
    def usual_period(self) -> str:
        """The shortest in which a typical map shows a third of the stations, as samples seldom share their times."""
        for name, numbers in self.periods.items():
            stations = pd.Series(self.station_of_row).groupby(numbers[self.step_of_row]).nunique()
            if stations.median() >= len(self.rows_of) / 3:
                return name
        return WHOLE

    def moment(self, step: int, period: str) -> Moment:
        """Without a period that the study offers, it is the usual one."""
        period = period if period in self.periods else self.usual_period
        first, last = np.flatnonzero(self.periods[period] == self.periods[period][step])[[0, -1]]
        return Moment(int(step), period, int(first), int(last))
