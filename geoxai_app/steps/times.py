"""What a study of stations over time covers. Other studies do not have this step."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from geoxai_app.methods.kriging.same_time import shares_times
from geoxai_app.steps import Context, Result, Results, Step
from geoxai_app.steps.sites import SITES
from geoxai_app.threads import OnProgress


@dataclass(frozen=True)
class Times(Result):
    stations: int
    steps: int
    first: str
    last: str
    is_forecast: np.ndarray  # for each site
    forecast_splits: list[str]  # those whose rows mostly are

    def summary(self) -> dict[str, Any]:
        return {"times": {name: getattr(self, name) for name in ("stations", "steps", "first", "last")}}


def is_forecast(results: Results, row: int) -> bool:
    """A raster cell, whose row follows the sites', has no time."""
    return results.has(TIMES) and bool(results[TIMES].is_forecast[row : row + 1].any())


def mostly_forecasts(results: Results, split: str) -> bool:
    return results.has(TIMES) and split in results[TIMES].forecast_splits


def _forecasts(context: Context, times: np.ndarray) -> np.ndarray:
    """Which lie outside the training times, or at one when the whole network was silent."""
    training = context.observations
    assert training.times is not None
    if shares_times(training.times, training.places):
        return ~np.isin(times, training.times)
    return (times > training.times.max()) | (times < training.times.min())


def _compute(context: Context, _: OnProgress) -> Times:
    sites, timeline = context.sites, context.sites.timeline
    assert timeline
    forecasts = _forecasts(context, timeline.times.astype(np.int64))
    splits = [
        split for split in ("test", "unmeasured") if 2 * forecasts[sites.rows(split)].sum() > len(sites.rows(split))
    ]
    first, last = str(timeline.keys[0]), str(timeline.keys[-1])
    return Times(len(timeline.rows_of), len(timeline.steps), first, last, forecasts, splits)


TIMES = Step(
    "times",
    "Reading the data",
    Times,
    _compute,
    needs=lambda _: [SITES],
    applies=lambda results: bool(results.study.data.time),
    stored=False,
)
