"""The indicators of Fania et al. (2024) for Italy's 107 provinces, with two mortality measures, a row a year."""

import gzip
import io
import re
import unicodedata
import warnings
from pathlib import Path

import geopandas
import pandas as pd
import rdata

YEARS = (2015, 2016, 2017, 2018)
FILES = (
    "provinces.topo.json",
    "causes_of_death_2017.RData",
    "bes_2021.xlsx",
    "population_by_age.tsv.gz",
    "deaths_by_age.tsv.gz",
    "nuts3_names.csv",
    *(f"data.{year}.csv" for year in YEARS),
)
POLLUTANTS = ("AQI", "PM2.5", "PM10", "NO2", "O3", "CO", "SO2", "Benzene")
FILLED_FROM = 8  # provinces with one value: the authors' stand-in for a gap
AGES = {"Y75-79": "75", "Y80-84": "80", "Y85-89": "85", "Y_GE90": "90"}
# Sardinia's provinces were redrawn. Those of one entry share its old regions as each age group was in 2021.
SARDINIA = {
    ("ITG2D",): ("ITG25", "ITG29"),
    ("ITG2E",): ("ITG26", "ITG2A"),
    ("ITG2G",): ("ITG28",),
    ("ITG2F", "ITG2H"): ("ITG27", "ITG2B", "ITG2C"),
}
LINKING_WORDS = {"e", "di", "della", "nell", "valle", "d", "bozen"}


def _key(name: object) -> str:
    plain = unicodedata.normalize("NFKD", str(name).split("/")[0].replace("’", " ")).encode("ascii", "ignore").decode()
    return " ".join(word for word in re.findall("[a-z]+", plain.lower()) if word not in LINKING_WORDS)


def _by_age(path: Path) -> pd.DataFrame:
    """Italy's regions × (years × age groups), for both sexes."""
    content = gzip.decompress(path.read_bytes())
    lines = content[: content.index(b"\n")], *re.findall(rb"\nA,T,NR,[^,]+,IT.*", content)
    table = pd.read_csv(io.BytesIO(b"".join(lines)), sep="\t", index_col=0, dtype=str).rename(columns=str.strip)
    keys = table.index.str.split(",", expand=True).droplevel([0, 1, 2]).swaplevel()
    counts = table.apply(lambda cells: cells.str.extract(r"(\d+)")[0]).astype(float).set_axis(keys)
    return counts.unstack().drop(columns=["TOTAL", "UNK", "Y_GE85"], level=1, errors="ignore")  # so that they add up


def _alzheimer(causes: Path, population: Path, deaths: Path, names: Path) -> pd.DataFrame:
    by_year = _by_age(population)
    people, later = (by_year["2017"] + by_year["2018"]) / 2, by_year["2021"]
    for new, old in SARDINIA.items():
        people.loc[list(new)] = later.loc[list(new)] / later.loc[list(new)].sum() * people.loc[list(old)].sum()
    rates = _by_age(deaths)["2017"].loc["IT"] / people.loc["IT"]
    regions = pd.read_csv(names, sep=";", keep_default_na=False).query("country_code == 'IT'")
    people = people.reindex(regions["nuts"]).set_axis(regions["name"].map(_key))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the file's unstated encoding
        [cells] = rdata.read_rda(causes, default_encoding="utf-8").values()
    per_10000 = cells.groupby(cells["PROVINCIA_2017"].astype(str).map(_key))["cause_death_6_2"].first()
    table = pd.DataFrame({"alzheimer_deaths": per_10000.astype(float) * people.sum(axis=1) / 10_000})
    for group, age in AGES.items():
        table[f"population_{age}"], table[f"rate_{age}"] = people[group], rates[group]
    return table


def _indicators(path: Path) -> pd.DataFrame:
    table = pd.read_csv(path, index_col=0, keep_default_na=False, na_values=["NA"])
    for name in POLLUTANTS:
        table[name] = table[name].mask(table[name].map(table[name].value_counts()) >= FILLED_FROM)
    return table.set_axis(table["Territorio"].map(_key))


def build(files: dict[str, Path]) -> pd.DataFrame:
    boundaries, causes, bes, population, deaths, names, *yearly = (files[name] for name in FILES)
    provinces = geopandas.read_file(boundaries).set_crs("EPSG:4326", allow_override=True)
    provinces = provinces.set_axis(provinces["prov_name"].map(_key))[["prov_acr", "reg_name", "geometry"]]
    dementia = pd.read_excel(bes, engine="calamine").query("CODICE == '01SAL007' and SESSO == 'Totale'")
    dementia = dementia.groupby(dementia["TERRITORIO"].map(_key)).last()  # a province follows its region
    alzheimer, tables = _alzheimer(causes, population, deaths, names), []
    for year, path in zip(YEARS, yearly, strict=True):
        table = provinces.join(_indicators(path), how="right").assign(year=year)
        table["dementia"] = dementia[f"V_{year}"].astype(float)
        tables.append(table.join(alzheimer) if year == 2017 else table)
    table = pd.concat(tables)
    return table.set_axis(pd.RangeIndex(1, len(table) + 1))
