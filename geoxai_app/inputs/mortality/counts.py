"""Deaths, population and rates as statistical offices print them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.keys import Mortality
from geoxai_app.inputs.numbers import DASHES, SPACES, codes_in, narrow_text, to_numbers

SUPPRESSED = r"(?i)[<≤]=?\s*\d+|\d\s*[-–]\s*\d|\*+|\.{2,3}|…|:|x|\[?[cxz]\]?|suppressed|not (applicable|available)"
GROUPED = rf"[1-9]\d{{0,2}}(([.,]|{SPACES})\d{{3}})+"
Codes = Sequence[float] | None  # for no value; beside the customary ones


@dataclass(frozen=True)
class Counts:
    """Each is areas × age groups, but deaths may be one total."""

    deaths: np.ndarray
    population: np.ndarray
    rates: np.ndarray | None
    notes: list[str] = field(default_factory=list)


def read_counts(cells: pd.Series, codes: Codes) -> pd.Series:
    """NaN where a count is suppressed. Among whole numbers, 1.317 and 1,317 are both 1317."""
    if not pd.api.types.is_numeric_dtype(cells):
        text = narrow_text(cells)
        text = text.mask(text.str.fullmatch(SUPPRESSED), "")
        if (dashes := text.str.fullmatch(f"[{DASHES}]+")).any() and not (text == "0").any():
            raise GeoXAIError(
                f"Row {dashes.idxmax()} of “{cells.name}” is a dash, which can mean none or not known. "
                "Write 0, or leave the cell empty."
            )
        grouped = text.str.fullmatch(GROUPED)
        if not text[~grouped].str.contains(r"\d[.,]\d").any():
            text = text.mask(grouped, text.str.replace(r"\D", "", regex=True))
        text.attrs = cells.attrs
        cells = text
    numbers = to_numbers(cells)
    return _not_negative(numbers.mask(numbers.isin(codes_in(numbers, codes))))


def read_rates(table: pd.DataFrame, column: str | float) -> pd.Series:
    return _not_negative(to_numbers(table[column])) if isinstance(column, str) else pd.Series(column, table.index)


def _not_negative(numbers: pd.Series) -> pd.Series:
    if (numbers < 0).any():
        row = (numbers < 0).idxmax()
        raise GeoXAIError(f"Row {row} of “{numbers.name}” is {numbers[row]:g}. Leave a count that is not known empty.")
    return numbers


def from_columns(table: pd.DataFrame, settings: Mortality, codes: Codes) -> Counts:
    """From a row for each area, with a column for each age group."""
    ages = [[re.findall(r"\d+", name) for name in names] for names in (settings.deaths, settings.population)]
    if ages[0] != ages[1] and sorted(ages[0]) == sorted(ages[1]):
        raise GeoXAIError("Under [mortality], deaths and population list the age groups in different orders.")
    return Counts(
        np.column_stack([read_counts(table[name], codes) for name in settings.deaths]),
        np.column_stack([read_counts(table[name], codes) for name in settings.population]),
        np.column_stack([read_rates(table, rate) for rate in settings.rates]) if settings.rates else None,
    )
