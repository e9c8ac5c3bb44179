"""Numbers and names as people read them."""

import math

from geoxai_app.service.results import StudyResults
from geoxai_app.service.subject import Subject
from geoxai_app.steps.sites import SITES

MISSING = "missing"


def fixed(value: float, decimals: int, signed: bool = False) -> str:
    digits = f",.{decimals}f" if decimals <= 6 and abs(value) < 1e10 else ".2e"
    return f"{value:{'+' if signed else ''}z{digits}}".replace("-", "−")


def number(value: float) -> str:
    """Three significant digits, but never fewer than the whole part has."""
    if math.isnan(value):
        return MISSING
    if value and not 1e-4 <= abs(value) < 1e9:
        return f"{value:.3g}".replace("-", "−")
    text = fixed(value, max(0, 2 - math.floor(math.log10(abs(value) or 1))))
    return text.rstrip("0").rstrip(".") if "." in text else text


def with_unit(text: str, unit: str) -> str:
    return f"{text}{'' if unit in ('', '%', '°') else ' '}{unit}"


def titled(label: str, unit: str) -> str:
    return f"{label} ({unit})" if unit else label


def level_name(level: str) -> str:
    return level.replace("_", " ")


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def shortened(text: str, length: int) -> str:
    """Cut in the middle, as long names and ids tend to differ at their end. Capitals count as wider."""
    length -= sum(map(str.isupper, text[1:length])) // 4
    return (
        text if len(text) <= length else f"{text[: length // 2].rstrip()}…{text[length // 2 + 1 - length :].lstrip()}"
    )


def first_cell(results: StudyResults) -> int:
    """The row at which the prediction grid's cells begin; past the last row if there is no grid."""
    return len(results.sites) - (results[SITES].cells or {}).get("count", 0)


class Formats:
    """One study's values, with as many decimals as the spread of its target deserves."""

    def __init__(self, results: StudyResults) -> None:
        self._study, self._sites, self._target = results.study, results.sites, results.target
        self._task, self.unit = results.task, results.task.unit
        is_bare_logarithm = self._task.is_transformed and not self._target.unit
        self.target_title = titled(self._target.title, "log" if is_bare_logarithm else self.unit)
        self._first_cell = first_cell(results)
        self._decimals = 1 - math.floor(math.log10(self._sites.spread / 3))

    def value(self, value: float, signed: bool = False) -> str:
        return "not measured" if math.isnan(value) else fixed(value, max(self._decimals, 0), signed)

    def quantity(self, value: float, signed: bool = False) -> str:
        return with_unit(self.value(value, signed), "" if math.isnan(value) else self.unit)

    def as_measured(self, value: float) -> str:
        """A logged value on its original scale, or nothing."""
        if not self._task.is_transformed or math.isnan(value):
            return ""
        return with_unit(number(self._task.decode(value)), self._target.unit)

    def in_full(self, value: float) -> str:
        return " = ".join(filter(None, [self.quantity(value), self.as_measured(value)]))

    def change(self, value: float, signed: bool = True) -> str:
        """Contributions and errors are smaller than the target, so they get one more decimal."""
        return fixed(value, max(self._decimals + 1, 0), signed)

    def titled(self, label: str) -> str:
        return titled(label, self.unit)

    def site(self, row: int) -> str:
        name = self._sites.names[row]
        if row >= self._first_cell:
            return f"Grid {self._sites.ids[row].replace('-', ' ')}"
        return f"{capital(self._study.site_noun)} {self._sites.ids[row]}{f', {name}' if name else ''}"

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
        return MISSING if math.isnan(value) else with_unit(number(value), self._study.predictors[position].unit)
