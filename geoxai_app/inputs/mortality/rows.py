"""Counts from a file with a row for each area and age group. Rows for each sex or year add up, and totals do not."""

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError, listed
from geoxai_app.inputs.joining import comparable
from geoxai_app.inputs.keys import Mortality
from geoxai_app.inputs.mortality.ages import TOTAL, UNSTATED, adds_up, age_groups, totals_among
from geoxai_app.inputs.mortality.counts import Codes, Counts, read_counts, read_rates
from geoxai_app.inputs.numbers import to_text

MOST_LACKING = 0.1  # of the areas; where more lack a row, it is no accident


def filled_down(table: pd.DataFrame, columns: list[str], age: str) -> pd.DataFrame:
    """Merged cells and pivot tables name an area or a year only on its first row."""
    stated = to_text(table[age]) != ""
    # A few blanks are something else, such as deaths of unknown residence.
    merged = {name: text for name in columns if ((text := to_text(table[name]))[stated] == "").mean() >= 0.45}
    return table.assign(**{name: text.mask(stated, text.mask(text == "").ffill()) for name, text in merged.items()})


def from_rows(table: pd.DataFrame, keys: pd.Series, settings: Mortality, codes: Codes) -> Counts:
    """For the areas of `keys`, in their order."""
    table, notes = _of_areas(table, keys, settings)
    rows = pd.DataFrame(
        {
            "area": comparable(table[settings.key]),
            "age": age_groups(to_text(table[settings.age])),
            "deaths": read_counts(table[settings.deaths[0]], codes),
            "population": read_counts(table[settings.population[0]], codes),
        }
    )
    rows["expected"] = rows["population"] * read_rates(table, settings.rates[0] if settings.rates else 0.0)
    rows = rows[~_subtotals(table.drop(columns=settings.key), rows)]
    _check_repeats(table.loc[rows.index], rows, settings)

    cells = rows.groupby(["area", "age"])
    sums, sizes = cells.sum(skipna=False).unstack(), cells.size().unstack(fill_value=0)
    totals = totals_among(sums["population"].loc[:, (sizes > 0).mean() > 0.5])
    totals += _unnamed_total(sums.drop(columns=totals, level=1))
    sums, sizes = sums.drop(columns=totals, level=1), sizes.drop(columns=totals)
    if totals:
        notes.append(f"Skipped as totals of other age groups: {listed(totals)}.")
    if (usual := int(sizes.to_numpy().max(axis=1).mean().round())) > 1:
        notes.append(f"{usual} rows of counts are added up for each area and age group.")
    sums = sums[~_lacking(sizes, to_text(table[settings.key]).groupby(rows["area"]).first(), settings)]
    sums = sums.reindex(comparable(keys))
    deaths, people, expected = (sums[name].to_numpy() for name in ("deaths", "population", "expected"))
    return Counts(deaths, people, expected / np.maximum(people, 1e-12) if settings.rates else None, notes)


def _of_areas(table: pd.DataFrame, keys: pd.Series, settings: Mortality) -> tuple[pd.DataFrame, list[str]]:
    """The rows of the study's areas that have an age, and notes on the others."""
    ages, known = to_text(table[settings.age]), comparable(table[settings.key]).isin(comparable(keys))
    if (blank := known & (ages == "")).any():
        raise GeoXAIError(f"Row {blank.idxmax()} of {settings.file} has no age group in “{settings.age}”.")
    unstated, others = known & ages.str.fullmatch(UNSTATED), to_text(table[settings.key])[~known & (ages != "")]
    if not (kept := known & ~unstated & ~ages.str.fullmatch(TOTAL)).any():
        raise GeoXAIError(f"No value of “{settings.key}” in {settings.file} is a study area's id or key, with an age.")
    left_out = {
        "Keys among the counts that are no area of the study": others.replace("", "blank").unique(),
        "Rows of counts left out as of unknown age": table.index[unstated],
    }
    return table[kept], [f"{what}: {listed(keys)}." for what, keys in left_out.items() if len(keys)]


def _subtotals(table: pd.DataFrame, rows: pd.DataFrame) -> pd.Series:
    """Rows such as both sexes together, where their parts are given too."""
    texts = [to_text(cells) for _, cells in table.items() if not pd.api.types.is_numeric_dtype(cells)]
    marks = sum((text.str.fullmatch(TOTAL).astype(int) for text in texts), pd.Series(0, rows.index))
    return marks > marks.groupby([rows["area"], rows["age"]]).transform("min")


def _check_repeats(table: pd.DataFrame, rows: pd.DataFrame, settings: Mortality) -> None:
    if (twice := table.duplicated(keep=False).groupby(rows["area"]).transform("all")).any():
        area = table.loc[twice.idxmax(), settings.key]
        raise GeoXAIError(f"The rows of “{area}” are in {settings.file} twice. Remove one set.")
    cells = rows.groupby(["area", "age"])["population"].agg(["max", "sum", "size"])
    if (cells["size"] > 2).mean() > 0.9 and adds_up(cells["max"], cells["sum"] - cells["max"]):
        raise GeoXAIError(
            f"In {settings.file}, one row of each area and age group is the sum of the others. "
            "Remove those rows, or mark them “Total”."
        )
    areas = rows.groupby("area").agg(ages=("age", "nunique"), values=("deaths", "nunique"), most=("deaths", "max"))
    if ((areas["ages"] > 1) & (areas["values"] == 1) & (areas["most"] > 0)).mean() > 0.9:
        raise GeoXAIError(f"“{settings.deaths[0]}” is the same in all of an area's rows. Give each age group's deaths.")


def _unnamed_total(sums: pd.DataFrame) -> list[str]:
    largest = sums["population"].sum().idxmax()
    counts = (sums["population"], sums["deaths"])
    whole = all(adds_up(by_age[largest], by_age.drop(columns=largest).sum(axis=1, skipna=False)) for by_age in counts)
    return [largest] if whole and sums["population"].shape[1] > 2 else []


def _lacking(sizes: pd.DataFrame, names: pd.Series, settings: Mortality) -> pd.Series:
    """The areas that lack a row which others have, so that their expected deaths would be too few."""
    shares = sizes / sizes.mask(sizes == 0).mode().iloc[-1]
    short = shares.lt(shares.max(axis=1), axis=0)
    if short.any(axis=1).mean() > MOST_LACKING:
        age = short.sum().idxmax()
        raise GeoXAIError(
            f"In {settings.file}, a row for the age group “{age}” is lacking for {listed(names[short[age]], 3)}. "
            "Every area needs the same age groups, also those with no deaths."
        )
    return short.any(axis=1)
