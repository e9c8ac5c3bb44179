"""Household income and three predictors in the EU's NUTS 2 regions in 2016, rebuilt from Eurostat tables."""

import gzip
import warnings
from pathlib import Path

import geopandas
import pandas as pd
import rdata

FILES = (
    "nuts2_2016.geojson",
    "indicators_2016.geojson.gz",
    "i40_index_db.rda",
    "primary_income_eur.csv",
    "primary_income_pps.csv",
)
YEAR = 2016
EU28 = "AT BE BG CY CZ DE DK EE EL ES FI FR HR HU IE IT LT LU LV MT NL PL PT RO SE SI SK UK"
TERTIARY = "edat_lfse_04_SEX_T_ISCED11_ED5-8_AGE_Y25-64_UNIT_PC"
KNOWLEDGE_SERVICES = "htec_emp_reg2_NACE_R2_KIS_UNIT_PC_EMP_SEX_T"


def _primary_income(path: Path) -> pd.Series:
    table = pd.read_csv(path, usecols=["TIME", "GEO", "Value"], thousands=",", na_values=":", encoding="latin-1")
    return table[table["TIME"] == YEAR].set_index("GEO")["Value"]


def build(files: dict[str, Path]) -> pd.DataFrame:
    boundaries, indicators_file, labour_file, euro_file, pps_file = (files[name] for name in FILES)
    regions = geopandas.read_file(boundaries).set_index("NUTS_ID").sort_index().to_crs("EPSG:3035")
    with gzip.open(indicators_file) as stream:
        indicators = geopandas.read_file(stream, ignore_geometry=True).set_index("NUTS_ID")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about R classes that only wrap a data frame
        labour = rdata.read_rda(labour_file)["i40_index_db"]
    labour = labour[labour["YEAR"] == YEAR].set_index("NUTS_ID")
    euro_per_pps = regions["CNTR_CODE"].map(_primary_income(euro_file) / _primary_income(pps_file))
    table = regions[["geometry"]].assign(
        name=regions["NUTS_NAME"],
        country=regions["CNTR_CODE"],
        income_eur=(indicators["disp_income_household"] * euro_per_pps).round(-1),
        unemployment=indicators["unemployment_rate_t"],
        tertiary=labour[TERTIARY],
        kis_emp=labour[KNOWLEDGE_SERVICES],
    )
    return table[table["country"].isin(EU28.split())].dropna().reset_index(names="nuts_id")
