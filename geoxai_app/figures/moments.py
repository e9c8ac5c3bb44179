"""A map of stations over time shows one time, or the mean over a period. One row stands for each station."""

from dataclasses import replace

import numpy as np
import pandas as pd

from geoxai_app.figures.colouring import Colouring
from geoxai_app.models.data import Influence
from geoxai_app.study.timeline import WHOLE, Moment, Timeline


def moment_label(timeline: Timeline, moment: Moment, summary: str = "mean") -> str:
    if moment.first == moment.last:
        return timeline.label(moment.step)
    return f"{summary} from {timeline.label(moment.first)} to {timeline.label(moment.last)}"


def at_moment(
    timeline: Timeline, moment: Moment, colouring: Colouring, visible: np.ndarray
) -> tuple[Colouring, np.ndarray]:
    """The colouring, and the rows that stand for their stations. Classes give a station its commonest."""
    rows = np.flatnonzero(visible & (timeline.step_of_row >= moment.first) & (timeline.step_of_row <= moment.last))
    standing = timeline.nearest_of_each(rows, moment.step)
    stations, shown = timeline.station_of_row[rows], np.zeros(len(visible), bool)
    shown[standing[standing >= 0]] = True
    label = moment_label(timeline, moment, "commonest" if colouring.values is None else "mean")
    colouring = replace(colouring, title=f"{colouring.title}, {label}")
    if shown.sum() == len(rows):
        return colouring, shown
    styles = colouring.style_of_site.copy()
    if colouring.values is None or not colouring.scale:
        counts = pd.DataFrame({"station": stations, "style": styles[rows]}).value_counts().reset_index()
        commonest = counts.drop_duplicates("station")
        styles[standing[commonest["station"]]] = commonest["style"]
        return replace(colouring, style_of_site=styles), shown
    values, means = colouring.values.copy(), pd.Series(colouring.values[rows]).groupby(stations).mean().dropna()
    at = standing[means.index]
    values[at], styles[at] = means, colouring.scale.steps(means.to_numpy())
    return replace(colouring, style_of_site=styles, values=values), shown


def over_all_times(timeline: Timeline | None, colouring: Colouring) -> tuple[Colouring, np.ndarray]:
    """On a scale of their own, as means vary much less than single times do."""
    every_row = np.ones(len(colouring.style_of_site), bool)
    if not timeline:
        return colouring, every_row
    means, shown = at_moment(timeline, timeline.moment(len(timeline.steps) // 2, WHOLE), colouring, every_row)
    if means.values is None or not means.scale or not len(known := means.values[shown & ~np.isnan(means.values)]):
        return means, shown
    low, high = (-np.abs(known).max(), np.abs(known).max()) if means.scale.neutral == 0 else (known.min(), known.max())
    if high - low <= 1e-9 * abs(high):
        return means, shown
    ends = replace(means.scale, low=low, high=high)
    return replace(means, values=np.where(shown, means.values, low)).on(ends), shown


def by_station(timeline: Timeline, influence: Influence, row: int) -> Influence:
    """Each station's weights added up, at its row that is nearest in time to `row`."""
    of_row = timeline.station_of_row[influence.rows]
    stations = np.flatnonzero(np.bincount(of_row))
    rows = timeline.nearest_of_each(np.arange(len(timeline.times)), timeline.step_of_row[row])[stations]

    def summed(values: np.ndarray) -> np.ndarray:
        return np.bincount(of_row, values)[stations]

    near = None if influence.near is None else summed(influence.near)
    return Influence.ranked(rows, summed(influence.weights), summed(influence.shared).astype(int), near)
