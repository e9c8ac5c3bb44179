"""Every site's results as one table, and as CSV or GeoPackage."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from geoxai_app.analyses.families import REPEATED, step_name, step_of
from geoxai_app.analyses.own_model import own_model, own_rows
from geoxai_app.errors import GeoXAIError
from geoxai_app.service.models import first_model, further_forests, global_models, needs_of, with_cases
from geoxai_app.service.results import StudyResults
from geoxai_app.service.trust import interval_bounds

MOST_FIELDS = 1990  # SQLite allows 2,000
FORMULA = r"^(?=\s*[=+\-@]|[\t\r])"


def exportable(results: StudyResults) -> list[str]:
    return [*global_models(results), *further_forests(results)]


def models_for(results: StudyResults, named: Sequence[str], beside_usual: bool = False) -> list[str]:
    offered, usual = exportable(results), [*global_models(results), REPEATED, first_model(results)]
    if beside_usual:
        return [model for model in offered if model in (*usual, *named)]
    if unknown := [model for model in named if model not in offered]:
        raise GeoXAIError(
            f"“{unknown[0]}” is not a model with results for every site. Choose from: {', '.join(offered)}."
        )
    return [model for model in offered if model in (named or usual)]


def needs_for(results: StudyResults, models: Sequence[str], kind: str) -> list[str]:
    if kind == "html":
        return list(results.keys)
    wanted = [name for model in models for name in (*needs_of(results, model), step_name(model, "intervals"))]
    return [name for name in [*wanted, *(f"remaining_{model}_shap" for model in models)] if name in results.keys]


def predictions(results: StudyResults, models: Sequence[str]) -> pd.DataFrame:
    """With each model's interval, case and applicability, where it has them."""
    columns = {}
    for model in models:
        columns[model], trusted = results.predicted(model), results.offers(step_name(model, "intervals"))
        if model in with_cases(results):
            if trusted:
                columns[f"{model}_low"], columns[f"{model}_high"] = interval_bounds(results, model)
            columns[f"{model}_case"] = step_of(results, model, "cases").tables[model]["case"].replace("", None)
            if trusted:
                columns[f"{model}_applicable"] = ~step_of(results, model, "applicability").arrays[f"{model}_outside"]
    return pd.DataFrame(columns)


def every_shap(results: StudyResults, model: str) -> tuple[np.ndarray, np.ndarray]:
    """Contributions and base values, also for the sites that were not explained in advance."""
    values, base = (results.result(f"{model}_shap").arrays[name].copy() for name in ("values", "base"))
    if len(rows := np.flatnonzero(np.isnan(base))):
        if model == "own":
            values[rows], base[rows] = own_model(results).shap(own_rows(results, rows))
        else:
            values[rows], base[rows] = results.result(f"remaining_{model}_shap").arrays.values()
    return values, base


def site_table(results: StudyResults, models: Sequence[str]) -> pd.DataFrame:
    sites, counts = results.sites, ["deaths", "expected", "low", "high", "few", "readings", "rounds"]
    about = sites.table[["id", "name", "lon", "lat", "split"]].assign(
        target=results.target.key, unit=results.target.model_unit
    )
    ratio = sites.table.filter(counts).rename(
        columns={"low": "observed_low", "high": "observed_high", "few": "few_deaths"}
    )
    parts = [
        about,
        sites.table[["observed"]],
        ratio,
        predictions(results, models),
        sites.predictors.add_prefix("value_"),
    ]
    for model in models:
        values, base = every_shap(results, model)
        held_out = sites.splits != "train"
        held_out |= model in ("forest", "repeated") or (model == "network") & ~sites.in_core
        parts.append(pd.DataFrame({f"{model}_held_out": held_out, f"{model}_base": base}))
        parts.append(pd.DataFrame(values, columns=sites.predictors.columns).add_prefix(f"{model}_shap_"))
    return pd.concat(parts, axis=1)


def csv_bytes(table: pd.DataFrame) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe. The mark at the start tells Excel of UTF-8."""
    import pyarrow as pa
    from pyarrow import csv

    def plain(cells: pd.Series) -> pa.Array:
        if pd.api.types.is_numeric_dtype(cells := cells.infer_objects()):
            return pa.array(cells)
        return pa.array(cells.astype(str).str.replace(FORMULA, "'", regex=True))

    names = plain(pd.Series(table.columns, dtype=str)).to_pylist()
    stream = pa.BufferOutputStream()
    csv.write_csv(pa.table([plain(cells) for _, cells in table.items()], names), stream)
    return b"\xef\xbb\xbf" + stream.getvalue().to_pybytes()


def write_table(results: StudyResults, models: Sequence[str], path: Path) -> None:
    table = site_table(results, models)
    if path.suffix.lower() == ".csv":
        path.write_bytes(csv_bytes(table))
        return
    import geopandas

    if table.shape[1] > MOST_FIELDS:
        raise GeoXAIError(f"A GeoPackage cannot hold {table.shape[1]:,} columns. Export CSV, or fewer models.")
    again = table.columns.to_series().groupby(table.columns.str.lower()).cumcount()  # its names ignore letter case
    table.columns = [f"{name}_{count + 1}" if count else name for name, count in again.items()]
    stored = results.result("sites")
    geometry = geopandas.GeoSeries.from_wkb(stored.tables["geometry"]["wkb"], crs=stored.facts["crs"])
    # Version 1.2 opens without a warning in QGIS releases with an older GDAL.
    geopandas.GeoDataFrame(table, geometry=geometry).to_file(path, "GPKG", layer="sites", VERSION="1.2", use_arrow=True)
