"""AQ-Bench (Betancourt et al. 2021) with the predictors of Stadtler et al. (2022), Table A1."""

from pathlib import Path

import pandas as pd

from geoxai_app.inputs.numbers import to_numbers
from geoxai_app.inputs.tables import read_table

FILES = ("AQbench_dataset.csv",)
COVER_SUMS = {
    "forest_25km": [
        "evergreen_needleleaf_forest_25km",
        "evergreen_broadleaf_forest_25km",
        "deciduous_needleleaf_forest_25km",
        "deciduous_broadleaf_forest_25km",
        "mixed_forest_25km",
    ],
    "savannas_25km": ["woody_savannas_25km", "savannas_25km"],
    "shrublands_25km": ["closed_shrublands_25km", "open_shrublands_25km"],
}
REGIONS = {"EUR": "Europe", "NAM": "North America", "EAS": "East Asia"}


def build(files: dict[str, Path]) -> pd.DataFrame:
    needed = ["lat", "climatic_zone", "htap_region", *(part for parts in COVER_SUMS.values() for part in parts)]
    table = read_table(files[FILES[0]], needed)
    latitude = to_numbers(table["lat"])
    return table.assign(
        latitude=latitude,
        region=table["htap_region"].map(REGIONS).fillna("Elsewhere"),
        lat=latitude.abs(),
        climatic_zone=table["climatic_zone"].mask(table["climatic_zone"] == "unknown"),
        **{name: sum(to_numbers(table[part]) for part in parts) for name, parts in COVER_SUMS.items()},
    )
