"""Numbers and names as people read them."""

import math
import re
import textwrap
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import lru_cache

from geoxai_app.service.results import StudyResults
from geoxai_app.service.subject import Subject
from geoxai_app.sphere import degrees
from geoxai_app.steps.sites import CELLS, SITES
from geoxai_app.study.task import LARGEST_LOGARITHM

MISSING = "missing"
NO_BREAK = "\N{NO-BREAK SPACE}"
_ARE_WHOLE = ContextVar("are_whole", default=False)
# Whether small marks and the network's lines have tips. In a large study's export they would take a third of the file.
SMALL_TIPS = ContextVar("small_tips", default=True)


@contextmanager
def whole_labels() -> Iterator[None]:
    """Within it no label is cut or broken to fit a card, as a figure for print finds room for each."""
    token = _ARE_WHOLE.set(True)
    try:
        yield
    finally:
        _ARE_WHOLE.reset(token)


def fixed(value: float, decimals: int, signed: bool = False) -> str:
    digits = f",.{decimals}f" if decimals <= 6 and abs(value) < 1e10 else ".2e"
    return f"{value:{'+' if signed else ''}z{digits}}".replace("-", "−")


def number(value: float, beside: float = 0) -> str:
    """Three significant digits, but never fewer than the whole part has. A speck `beside` its like reads as 0."""
    if math.isnan(value):
        return MISSING
    if abs(value) < 1e-4 * min(beside, 1):
        return "0"
    if value and not 1e-4 <= abs(value) < 1e9:
        return f"{value:.3g}".replace("-", "−")
    text = fixed(value, max(0, 2 - math.floor(math.log10(abs(value) or 1))))
    return text.rstrip("0").rstrip(".") if "." in text else text


def percentage(log_change: float) -> str:
    percent = 100 * math.expm1(min(log_change, LARGEST_LOGARITHM))
    return f"{fixed(percent, 1 if abs(percent) < 10 else 0, signed=True)}%"


def with_unit(text: str, unit: str) -> str:
    return f"{text}{'' if unit in ('', '%', '°') else ' '}{unit}"


def distance(km: float) -> str:
    return f"{number(km)} km" if km >= 1 else f"{1000 * km:.0f} m"


def titled(label: str, unit: str) -> str:
    return f"{label} ({unit})" if unit else label


def level_name(level: str) -> str:
    return level.replace("_", " ")


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def shortened(text: str, length: int) -> str:
    """Cut in the middle, as long names and ids tend to differ at their end. Capitals count as wider."""
    if _ARE_WHOLE.get():
        return text
    length -= sum(map(str.isupper, text[1:length])) // 4
    return (
        text if len(text) <= length else f"{text[: length // 2].rstrip()}…{text[length // 2 + 1 - length :].lstrip()}"
    )


def wrapped(text: str, width: int, most_lines: int) -> list[str]:
    """Broken between words, and cut only at its end. Capitals count as wider."""
    return [text] if _ARE_WHOLE.get() else list(_wrapped(text, width, most_lines))


@lru_cache(maxsize=4096)
def _wrapped(text: str, width: int, most_lines: int) -> list[str]:
    width -= round(0.3 * width * sum(map(str.isupper, text[1:])) / max(len(text), 1))
    joined = re.sub(r"(?<=\d) (?=\w{1,2}\b)", NO_BREAK, text)  # "500 m" stays together
    lines = [line.replace(NO_BREAK, " ") for line in textwrap.wrap(joined, width)] or [""]
    return lines if len(lines) <= most_lines else [*lines[: most_lines - 1], lines[most_lines - 1][: width - 1] + "…"]


def first_cell(results: StudyResults) -> int:
    """The row at which the prediction grid's cells begin; past the last row if there is no grid."""
    return len(results[SITES].table) - (results[SITES].cells or {}).get("count", 0)


class Formats:
    """One study's values, with as many decimals as the spread of its target deserves.

    `level`, `measured`, `effect`, `gap` and `margin` read in the target's own unit, whatever scale it is modelled on.
    `value`, `change` and `titled` stay on the modelled scale.
    """

    def __init__(self, results: StudyResults) -> None:
        self._study, self._sites, self._target = results.study, results.sites, results.target
        self._task, self.unit = results.task, results.task.unit
        self.own_unit = "" if self._task.classes else self._target.unit
        self.measured_title = titled(self._target.title, self.own_unit)
        self._in_points = self._target.is_percentage and not (self._task.is_transformed or self._task.classes)
        self.change_unit = "% points" if self._in_points else self.unit
        self.effect_unit = "" if self._task.is_transformed else self.change_unit
        self._results = results
        self._decimals = 2 if self._task.classes else 1 - math.floor(math.log10(self._sites.spread / 3))

    def value(self, value: float, signed: bool = False) -> str:
        return "not measured" if math.isnan(value) else fixed(value, max(self._decimals, 0), signed)

    def level(self, value: float) -> str:
        if not self._task.is_transformed or math.isnan(value):
            return self.value(value)
        return number(self._task.decode(value))

    def measured(self, value: float) -> str:
        return with_unit(self.level(value), "" if math.isnan(value) else self.own_unit)

    def observed_level(self, value: float) -> str:
        """A value of `Sites.observed`, which may be a class's number."""
        return self._task.classes[int(value)] if self._task.classes and not math.isnan(value) else self.level(value)

    def observed(self, value: float) -> str:
        return with_unit(self.observed_level(value), "" if math.isnan(value) else self.own_unit)

    def probability_name(self, outcome: int | None = None) -> str:
        """By default, of the class that is explained in advance."""
        classes = self._task.classes
        if outcome is None and len(classes) > 2:
            return "probability of the likeliest class"
        if self._target.above is not None:
            return f"probability of {'not ' if outcome == 0 else ''}exceeding {self._target.limit}"
        return f"probability of {classes[1 if outcome is None else outcome]}"

    def effect(self, difference: float) -> str:
        """A contribution or an error. One between logarithms is a percentage."""
        return percentage(difference) if self._task.is_transformed else self.change(difference)

    def gap(self, difference: float) -> str:
        """Its size alone, as in "4.2 ppb too low"."""
        if self._task.is_transformed:
            return self.effect(difference)[1:]
        return with_unit(self.value(abs(difference)), "points" if self._in_points else self.unit)

    def margin(self, size: float) -> str:
        """An error that may go either way."""
        return f"a factor of {fixed(self._task.decode(size), 2)}" if self._task.is_transformed else self.gap(size)

    def change(self, value: float, signed: bool = True) -> str:
        """Contributions and errors are smaller than the target, so they get one more decimal."""
        return fixed(value, max(self._decimals + 1, 0), signed)

    def titled(self, label: str) -> str:
        """For errors, contributions and other differences."""
        return titled(label, "probability" if self._task.classes else self.change_unit)

    def titled_level(self, label: str) -> str:
        return titled(label, "probability" if self._task.classes else self.unit)

    def per(self, unit: str) -> str:
        """The unit of a slope."""
        return f"{self.change_unit} per {'point' if unit == '%' else unit or 'unit'}".strip()

    def site(self, row: int) -> str:
        """Rows past the study's table are clicked raster cells, or else those of the rasters' sample."""
        if row >= len(self._sites):
            return f"Cell at {degrees(*self._results[CELLS].coordinates[row - len(self._sites)])}"
        if row >= len(self._results[SITES].table):
            return f"Cell at {degrees(*self._sites.coordinates[row])}"
        name = self._sites.names[row]
        if self._study.grid and row >= first_cell(self._results):
            return f"Grid {self._sites.ids[row].replace('-', ' ')}"
        site = self._sites.timeline.stations[row] if self._sites.timeline else self._sites.ids[row]
        return ", ".join(filter(None, [f"{capital(self._study.site_noun)} {site}", name, self.time(row)]))

    def time(self, row: int) -> str:
        timeline = self._sites.timeline
        return timeline.label(timeline.step_of_row[row]) if timeline else ""

    def changes(self, subject: Subject) -> str:
        predictors = self._study.predictors
        return "; ".join(
            f"{predictors[j].label} = {self.predictor_value(j, subject.values[j])}" for j in subject.changed
        )

    def subject(self, subject: Subject, model_name: str) -> str:
        """What a saved figure shows."""
        what_if = f" What if: {self.changes(subject)}." if subject.changed else ""
        return f"{self.site(subject.row)}. {model_name}.{what_if}"

    def predictor(self, position: int, row: int) -> str:
        return self.predictor_value(position, self._sites.values[position][row])

    def predictor_value(self, position: int, value: float | str) -> str:
        if isinstance(value, str):
            return level_name(value)
        text = number(value, beside=self._sites.predictor_spreads[position])
        return MISSING if math.isnan(value) else with_unit(text, self._study.predictors[position].unit)
