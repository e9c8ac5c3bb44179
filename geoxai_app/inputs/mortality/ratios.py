"""Standardised mortality ratios (Fania et al. 2024, Equations 1–3), with exact Poisson intervals."""

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError, listed
from geoxai_app.inputs.keys import Mortality
from geoxai_app.inputs.mortality.counts import Counts
from geoxai_app.settings import MIN_TRAINING_PLACES

LEVEL = 0.95
MOST_DEATHS_A_PERSON = 5  # deaths may be pooled over years, against one year's population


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


def checked_ratios(counts: Counts, ids: pd.Series, settings: Mortality) -> tuple[pd.DataFrame, list[str]]:
    """A row for each of `ids`, and notes on what was left out."""
    one_total = counts.deaths.shape != counts.population.shape
    people = counts.population.sum(axis=1, keepdims=True) if one_total else counts.population
    if len(impossible := np.argwhere(counts.deaths > MOST_DEATHS_A_PERSON * (people + 1))):
        area, age = impossible[0]
        raise GeoXAIError(
            f"“{ids.iloc[area]}” has {counts.deaths[area, age]:,.0f} deaths among {people[area, age]:,.0f} people. "
            "Check the counts, and which columns [mortality] names."
        )
    areas = ratios(counts.deaths, counts.population, counts.rates, settings.rescale).set_axis(ids.index)
    notes, without = list(counts.notes), ids[areas["ratio"].isna()]
    if len(without):
        notes.append(f"No mortality ratio, as a count is missing or suppressed: {listed(without)}.")
        if len(ids) - len(without) < MIN_TRAINING_PLACES <= len(ids):
            raise GeoXAIError(f"{notes[-1]} Too few areas are left. Use wider age groups, or more years together.")
    # Rates per 1,000 or 100,000 would scale every ratio by as much.
    if not 1 / 30 < areas["ratio"].mean() < 30 and settings.rates:
        raise GeoXAIError(
            f"The rates under [mortality] give {areas['expected'].sum():,.0f} expected deaths against "
            f"{areas['deaths'].sum():,.0f} observed. Give them per person, or set rescale = true."
        )
    return areas.assign(few=areas["deaths"] < settings.few), notes
