"""Age groups however they are written, and those that are totals of others."""

import math
import re

import pandas as pd

from geoxai_app.errors import GeoXAIError

TOTAL = r"(?i)(sub|grand )?total(e|es)?\b.*|all( .*)?|both( sexes)?|persons?|sum|(ins)?gesamt|t"
UNSTATED = r"(?i)(age )?(not (stated|known)|unk(nown)?|unspecified|missing|n/?[as])( age)?"
ROUNDING = 0.02  # by which a published total may differ from the sum of its parts


def years_of(label: str) -> tuple[float, float] | None:
    """The first and last year of age, where the label gives a range."""
    numbers, text = [int(number) for number in re.findall(r"\d+", label)], label.lower()
    if re.search("month|week|day", text):
        return None
    if len(numbers) == 2 and numbers[0] <= numbers[1]:
        return numbers[0], numbers[1] - bool(re.search("<|under", text))
    if len(numbers) == 1 and re.search(r"\+|>|≥|over|older|above|plus|more|_ge", text):
        return numbers[0], math.inf
    if len(numbers) == 1 and re.search("<|under|less|below|_lt", text):
        return 0, numbers[0] - 1
    return None


def age_groups(labels: pd.Series) -> pd.Series:
    """Each row's group, under the first spelling of it."""
    same = {label: str(years_of(label) or re.sub(r"\s", "", label.casefold())) for label in labels.unique()}
    return labels.groupby(labels.map(same)).transform("first")


def adds_up(total: pd.Series, parts: pd.Series) -> bool:
    known = (total > 0) & (parts > 0)
    return bool(known.any() and ((total - parts).abs() <= ROUNDING * total)[known].mean() >= 0.9)


def totals_among(population: pd.DataFrame) -> list[str]:
    """The columns of areas × age groups that only repeat others, as 65+ does beside 65–84 and 85+."""
    spans = {label: span for label in population if (span := years_of(label))}
    totals: list[str] = []
    for label, (first, last) in sorted(spans.items(), key=lambda item: (item[1][1], -item[1][0])):
        parts = [o for o, (a, b) in spans.items() if o not in (label, *totals) and first <= a and b <= last]
        if parts and not adds_up(population[label], population[parts].sum(axis=1, skipna=False)):
            raise GeoXAIError(f"The age groups “{label}” and “{parts[0]}” overlap. Keep one of them.")
        if parts:
            totals.append(label)
    return totals
