"""Predictors that follow from a row's time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
HOURS = tuple(f"{hour:02}:00" for hour in range(24))
CALENDAR: dict[str, dict[str, Any]] = {
    "season": {"label": "Season", "levels": MONTHS},
    "weekday": {"label": "Weekday", "levels": WEEKDAYS},
    "hour": {"label": "Hour", "levels": HOURS},
    "trend": {"label": "Trend", "unit": "days in"},
}
DAY = pd.Timedelta(days=1)


def offered(times: pd.Series) -> list[str]:
    """A cycle needs a step that is finer than it, and must come round, or it would only repeat the trend."""
    distinct = times.dropna().drop_duplicates().sort_values()
    step, span = distinct.diff().median(), distinct.max() - distinct.min()
    suits = {
        "season": step <= 92 * DAY and span >= 270 * DAY,
        "weekday": step < 7 * DAY and span >= 13 * DAY,
        "hour": step < DAY and span >= 1.9 * DAY and distinct.dt.hour.nunique() > 1,
        "trend": len(distinct) > 1,
    }
    return [name for name in CALENDAR if suits[name]]


def with_calendar(table: pd.DataFrame, times: pd.Series, names: Sequence[str], start: pd.Timestamp) -> pd.DataFrame:
    """The trend counts days from `start`."""
    positions = {"season": times.dt.month - 1, "weekday": times.dt.day_of_week, "hour": times.dt.hour}
    columns = {
        name: np.array(CALENDAR[name]["levels"])[positions[name]] if name in positions else (times - start) / DAY
        for name in names
    }
    return table.assign(**columns)
