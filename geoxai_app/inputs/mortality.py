"""Standardised mortality ratios (Fania et al. 2024, Equations 1–3), with exact Poisson intervals."""

from pathlib import Path

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.joining import comparable
from geoxai_app.inputs.keys import Mortality
from geoxai_app.inputs.numbers import to_numbers, to_text

LEVEL = 0.95
ALL_AGES = r"(?i)all( ages)?|totale?|sum|gesamt|insgesamt"


def ratios(deaths: np.ndarray, population: np.ndarray, rates: np.ndarray | None, rescale: bool) -> pd.DataFrame:
    """Arrays are areas × age groups. With no `rates`, the reference is all the areas with complete counts."""
    from scipy.special import gammaincinv

    observed = deaths.sum(axis=1)
    complete = ~np.isnan(observed + population.sum(axis=1))
    if rates is None:
        people = population[complete].sum(axis=0)
        rates = deaths[complete].sum(axis=0) / np.where(people > 0, people, np.inf)
    expected = (population * rates).sum(axis=1)
    expected[~(expected > 0)] = np.nan
    if rescale:
        known = ~np.isnan(observed + expected)
        expected *= observed[known].sum() / (expected[known].sum() or 1)
    low = np.where(observed == 0, 0, gammaincinv(observed, (1 - LEVEL) / 2))
    high = gammaincinv(observed + 1, (1 + LEVEL) / 2)
    counts = {"deaths": observed, "expected": expected}
    return pd.DataFrame({"ratio": observed / expected, "low": low / expected, "high": high / expected} | counts)


def _counts(table: pd.DataFrame, column: str | float) -> pd.Series:
    numbers = to_numbers(table[column]) if isinstance(column, str) else pd.Series(column, table.index)
    if (numbers < 0).any():
        row = (numbers < 0).idxmax()
        raise GeoXAIError(f"Row {row} of “{column}” is {numbers[row]:g}. Leave a count that is not known empty.")
    return numbers


def _checked(found: pd.DataFrame, settings: Mortality) -> pd.DataFrame:
    """Rates per 1,000 or 100,000 would scale every ratio by as much."""
    if not 1 / 30 < found["ratio"].mean() < 30 and settings.rates:
        raise GeoXAIError(
            f"The rates under [mortality] give {found['expected'].sum():,.0f} expected deaths against "
            f"{found['deaths'].sum():,.0f} observed. Give them per person, or set rescale = true."
        )
    return found.assign(few=found["deaths"] < settings.few)


def from_columns(table: pd.DataFrame, settings: Mortality) -> pd.DataFrame:
    """From a row for each area, with a column for each age group."""
    deaths, population, rates = (
        np.column_stack([_counts(table, column) for column in columns]) if columns else None
        for columns in (settings.deaths, settings.population, settings.rates)
    )
    assert deaths is not None and population is not None
    return _checked(ratios(deaths, population, rates, settings.rescale), settings).set_axis(table.index)


def from_rows(table: pd.DataFrame, keys: pd.Series, settings: Mortality, path: Path) -> pd.DataFrame:
    """From a row for each area and age group, for the areas of `keys`. Repeated rows, as for each sex, add up."""
    areas, ages = comparable(table[settings.key]), to_text(table[settings.age]).str.casefold().str.replace(" ", "")
    kept = areas.isin(comparable(keys)) & ~to_text(table[settings.age]).str.fullmatch(ALL_AGES)
    if not kept.any():
        raise GeoXAIError(f"No value of “{settings.key}” in {path.name} is an id or key of the study's rows.")
    if (unstated := kept & (ages == "")).any():
        raise GeoXAIError(f"Row {unstated.idxmax()} of {path.name} has no age group in “{settings.age}”.")
    deaths, population = (_counts(table, columns[0]) for columns in (settings.deaths, settings.population))

    def by_age(values: pd.Series) -> np.ndarray:
        sums = values[kept].groupby([areas[kept], ages[kept].str.replace("[–—_]", "-", regex=True)]).sum(skipna=False)
        return sums.unstack().to_numpy()

    people = by_age(population)
    rates = (
        by_age(_counts(table, settings.rates[0]) * population) / np.maximum(people, 1e-12) if settings.rates else None
    )
    found = _checked(ratios(by_age(deaths), people, rates, settings.rescale), settings)
    return found.set_axis(np.sort(areas[kept].unique())).reindex(comparable(keys)).set_axis(keys.index)
