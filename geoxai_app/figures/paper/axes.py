"""A chart's axis in print: its range, and as many ticks as have room."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.figures.formats import fixed
from geoxai_app.figures.paper.lettering import LINE, width_of

DATE = re.compile(r"\d{4}-\d\d")
DATE_STEPS = {
    "h": "%d %b %H:%M",
    "6h": "%d %b %H:%M",
    "D": "%d %b %Y",
    "2D": "%d %b %Y",
    "7D": "%d %b %Y",
    "14D": "%d %b %Y",
    "MS": "%b %Y",
    "QS": "%b %Y",
    "6MS": "%b %Y",
    "YS": "%Y",
}
MOST_TICKS = 60
Ticks = list[tuple[float, str]]  # each one's value and label


class Axis:
    """Of plotly's settings, and the values that are drawn on it. Names and dates become numbers."""

    def __init__(self, settings: dict[str, Any], values: Sequence[Any]) -> None:
        self.settings, self.is_log = settings, settings.get("type") == "log"
        words = list(dict.fromkeys(value for value in values if isinstance(value, str)))
        self.is_time = bool(words) and settings.get("type") != "category" and all(map(DATE.match, words))
        self._names = {} if self.is_time else {word: k for k, word in enumerate(words)}
        self.low, self.high = 0.0, 1.0

    def numbers(self, values: Sequence[Any]) -> np.ndarray:
        if self.is_time:
            return np.asarray((pd.to_datetime(list(values), format="ISO8601") - pd.Timestamp(0)) / pd.Timedelta(days=1))
        return np.array([self._names.get(value, value) for value in values], float)

    def hold(self, numbers: np.ndarray, margin: float, from_zero: bool) -> None:
        """Sets the range, unless the chart states one."""
        if stated := self.settings.get("range"):
            self.low, self.high = self.numbers(stated)
            return
        scaled = self._scaled(numbers)
        scaled = scaled[np.isfinite(scaled)] if np.isfinite(scaled).any() else np.zeros(1)
        room = margin * np.ptp(scaled) if np.ptp(scaled) else 0.5
        self.low, self.high = scaled.min() - room, scaled.max() + room
        if (from_zero or self.settings.get("rangemode") == "tozero") and not self.is_log and scaled.min() >= 0:
            self.low = 0.0
        if self.settings.get("autorange") == "reversed":
            self.low, self.high = self.high, self.low

    def _scaled(self, numbers: Any) -> np.ndarray:
        numbers = np.asarray(numbers, float)
        return np.log10(np.where(numbers > 0, numbers, np.nan)) if self.is_log else numbers

    def share(self, numbers: Any) -> np.ndarray:
        """How far along it these lie, from 0 to 1."""
        return (self._scaled(numbers) - self.low) / ((self.high - self.low) or 1)

    @property
    def named(self) -> Ticks:
        """The ticks of an axis of names."""
        if not self.settings.get("showticklabels", True):
            return []
        if "ticktext" in self.settings:
            return list(zip(self.numbers(self.settings["tickvals"]), self.settings["ticktext"], strict=True))
        return [(k, name) for name, k in self._names.items()]

    def ticks(self, length: float, across: bool) -> Ticks:
        """The closest round numbers whose labels stay well apart on an axis of this length."""
        if not self.settings.get("showticklabels", True):
            return []

        def fit(ticks: Ticks) -> bool:
            return all(
                abs(self.share(b) - self.share(a)) * length
                >= (max((width_of(first) + width_of(second)) / 2 + 12, 34) if across else 2.2 * LINE)
                for (a, first), (b, second) in pairwise(ticks)
            )

        closer: Ticks = []
        for candidates in self._candidates():
            ticks = [tick for tick in candidates if -1e-9 <= self.share(tick[0]) <= 1 + 1e-9]
            if len(ticks) < 2 and closer:  # one number gives no scale, so some of the closer ones stay
                return next(filter(fit, (closer[::step] for step in range(2, len(closer) + 1))))
            if fit(ticks):
                return ticks
            closer = ticks
        return closer[:1]

    def _candidates(self) -> Iterator[Ticks]:
        """From the closest to the sparsest."""
        low, high = sorted((self.low, self.high))
        if self.is_time:
            yield from _dates(low, high)
        elif len(values := [at for at in self.settings.get("tickvals", []) if 0 <= self.share(at) <= 1]) > 1:
            yield from (_labelled(values[::step]) for step in range(1, len(values) + 1))
        elif self.is_log and high - low > 0.8:
            powers = range(math.floor(low), math.ceil(high) + 1)
            for multiples in ((1, 2, 3, 5), (1, 2, 5), (1, 3)):
                yield _labelled([multiple * 10.0**power for power in powers for multiple in multiples])
            yield from (_labelled([10.0**power for power in powers[::step]]) for step in range(1, len(powers) + 1))
        else:
            low, high = (10**low, 10**high) if self.is_log else (low, high)
            first = math.floor(math.log10((high - low) or 1)) - 1
            for step in (multiple * 10.0**power for power in range(first, first + 3) for multiple in (1, 2, 5)):
                if step >= self.settings.get("dtick", 0):
                    multiples_of_step = np.arange(math.ceil(low / step), math.floor(high / step) + 1) * step
                    decimals = max(0, -math.floor(math.log10(step) + 1e-9))
                    yield [(value, self._label(value, decimals)) for value in multiples_of_step]

    def _label(self, value: float, decimals: int) -> str:
        if self.settings.get("tickformat", "").endswith("%"):
            return f"{fixed(100 * value, max(decimals - 2, 0))}%"
        label = fixed(value, decimals) + self.settings.get("ticksuffix", "")
        return label if self.settings.get("separatethousands", True) else label.replace(",", "")


def _labelled(values: Sequence[float]) -> Ticks:
    return [(value, f"{value:,.10g}".replace("-", "−")) for value in values]


def _dates(low: float, high: float) -> Iterator[Ticks]:
    start, end = pd.to_datetime([low, high], unit="D")
    for step, form in (DATE_STEPS | {f"{years}YS": "%Y" for years in (2, 5, 10, 50)}).items():
        if len(dates := pd.date_range(start.normalize(), end, freq=step)) > MOST_TICKS:
            continue
        yield [((date - pd.Timestamp(0)) / pd.Timedelta(days=1), date.strftime(form)) for date in dates]
