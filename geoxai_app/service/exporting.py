"""Every site's results as one table, and as CSV or GeoPackage."""

import codecs
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from geoxai_app.analyses.applicability import APPLICABILITY
from geoxai_app.analyses.cases import CASES
from geoxai_app.analyses.contributions import MOST_STORED, REMAINING_SHAP, SHAP
from geoxai_app.analyses.data_warnings import DATA_WARNINGS
from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.analyses.main_driver import main_drivers
from geoxai_app.analyses.prediction_sets import PREDICTION_SETS, sets_at
from geoxai_app.analyses.predictions import FIT, PREDICTIONS
from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.classes import as_probabilities, likeliest, uncertainty
from geoxai_app.models.base import Model
from geoxai_app.models.classes import contributions_at
from geoxai_app.models.data import Contributions, Places
from geoxai_app.service.results import StudyResults
from geoxai_app.service.trust import interval_bounds
from geoxai_app.steps.sites import SITES
from geoxai_app.steps.times import TIMES
from geoxai_app.threads import OnProgress, chunks, ignore

if TYPE_CHECKING:
    import geopandas

EVERY_ROW = slice(None)
ROWS_AT_ONCE = 50_000
NAMING = ["id", "station", "time", "name", "lon", "lat", "split"]
MOST_FIELDS = 1990  # SQLite allows 2,000
FORMULA = r"^(?=\s*[=+\-@]|[\t\r])"
DETAILS = {name: name for name in ("censored", "deaths", "expected", "readings", "rounds")} | {
    "low": "observed_low",
    "high": "observed_high",
    "few": "few_deaths",
}


def models_for(results: StudyResults, named: Sequence[str], beside_usual: bool = False) -> list[Model]:
    usual = {results.model().name, *(model.name for model in results.models if model.leading)}
    wanted = {*named, *usual} if beside_usual else {results.model(name).name for name in named} or usual
    return [model for model in results.models_with() if model.name in wanted]


def needs_for(results: StudyResults, models: Sequence[Model], kind: str) -> list[str]:
    if kind == "html":
        return [name for name, step in results.plan.steps.items() if not step.name.endswith(REMAINING_SHAP.name)]
    steps = (step(model) for model in models for step in (CASES, INTERVALS, PREDICTION_SETS, REMAINING_SHAP))
    return [step.name for step in (DATA_WARNINGS, *steps) if results.offers(step)]


def predictions(results: StudyResults, models: Sequence[Model], rows: slice = EVERY_ROW) -> pd.DataFrame:
    """With each model's interval, case and applicability. A logarithm's are given in the target's own unit too."""
    columns, task = dict[str, Any](), results.task
    if results.has(TIMES):
        columns["forecast"] = results[TIMES].is_forecast[rows]
    for model in models:
        name, validated = model.name, results.offers(APPLICABILITY(model))
        values = {name: results.predicted(model)[rows]}
        if results.offers(INTERVALS(model)):
            values[f"{name}_low"], values[f"{name}_high"] = (bound[rows] for bound in interval_bounds(results, model))
        columns |= values
        if task.classes:
            columns |= {f"{name}_{column}": cells for column, cells in _class_columns(results, model, rows).items()}
        if task.is_transformed:
            columns |= {f"{column}_original": task.decode(modelled) for column, modelled in values.items()}
        labels = results[CASES(model)].labels[rows]
        columns[f"{name}_case"] = pd.Series(labels).mask(labels == "")
        if validated:
            columns[f"{name}_applicable"] = ~results[APPLICABILITY(model)].outside[rows]
    return pd.DataFrame(columns)


def _class_names(results: StudyResults, numbers: np.ndarray) -> pd.Series:
    return pd.Series(numbers).map(dict(enumerate(results.task.classes))).astype(str)


def _class_columns(results: StudyResults, model: Model, rows: slice) -> dict[str, Any]:
    classes, predicted = np.array(results.task.classes), results[PREDICTIONS(model)].predicted[rows]
    columns: dict[str, Any] = {"class": _class_names(results, likeliest(predicted))}
    columns |= {f"p_{name}": shares for name, shares in zip(classes, as_probabilities(predicted).T, strict=True)}
    columns["uncertainty"] = uncertainty(predicted)
    if results.offers(PREDICTION_SETS(model)) and (sets := sets_at(results, model, predicted, rows)) is not None:
        columns["set"] = [" | ".join(classes[members]) for members in sets]
    return columns


def observations(results: StudyResults, rows: slice = EVERY_ROW) -> pd.DataFrame:
    observed, task = results.sites.observed[rows], results.task
    if task.classes:
        return _class_names(results, observed).to_frame("observed")
    return pd.DataFrame(
        {"observed": observed} | ({"observed_original": task.decode(observed)} if task.is_transformed else {})
    )


def stores_every_shap(results: StudyResults) -> bool:
    return len(results.sites) <= MOST_STORED


def every_shap(results: StudyResults, model: Model, rows: slice = EVERY_ROW) -> Contributions:
    """Also for the sites that were not explained in advance."""
    if not stores_every_shap(results):
        return contributions_at(results[FIT(model)], Places.of(results.sites, rows), results.effort)
    shap = results[SHAP(model)]
    others = shap if shap.explained.all() else results[REMAINING_SHAP(model)]
    names = [field.name for field in fields(Contributions) if getattr(shap, field.name) is not None]
    return Contributions(**{name: np.fmax(getattr(shap, name)[rows], getattr(others, name)[rows]) for name in names})


def site_table(
    results: StudyResults, models: Sequence[Model], rows: slice = EVERY_ROW, explained: bool = True
) -> pd.DataFrame:
    table, predictors = (part[rows].reset_index(drop=True) for part in (results.sites.table, results.sites.predictors))
    parts = [
        table.filter(NAMING).assign(target=results.target.key, unit=results.task.unit),
        observations(results, rows),
        table.filter(list(DETAILS)).rename(columns=DETAILS),
        predictions(results, models, rows),
        predictors.add_prefix("value_"),
    ]
    for model in models:
        about = pd.DataFrame({"held_out": results[PREDICTIONS(model)].held_out[rows]})
        about = about.join(_explanations(results, model, rows)) if explained else about
        parts.append(about.add_prefix(f"{model.name}_"))
    return pd.concat(parts, axis=1)


def _explanations(results: StudyResults, model: Model, rows: slice) -> pd.DataFrame:
    shap = every_shap(results, model, rows)
    drivers, names = main_drivers(results, shap)
    parts = {"location": shap.location, "regional": shap.regional, "base": shap.base}
    about = {"main_driver": np.array([*names, ""])[drivers]} | {
        name: part for name, part in parts.items() if part is not None
    }
    return pd.DataFrame(about).join(
        pd.DataFrame(shap.values, columns=results.sites.predictors.columns).add_prefix("shap_")
    )


def csv_bytes(table: pd.DataFrame, header: bool = True) -> bytes:
    """Text that a spreadsheet would run as a formula gets an apostrophe. The mark at the start tells Excel of UTF-8."""
    import pyarrow as pa
    from pyarrow import csv

    def plain(cells: pd.Series) -> pa.Array:
        if pd.api.types.is_numeric_dtype(cells := cells.infer_objects()):
            return pa.array(cells)
        return pa.array(cells.astype(str).str.replace(FORMULA, "'", regex=True))

    names = plain(pd.Series(table.columns, dtype=str)).to_pylist()
    stream = pa.BufferOutputStream()
    csv.write_csv(
        pa.table([plain(cells) for _, cells in table.items()], names), stream, csv.WriteOptions(include_header=header)
    )
    return (codecs.BOM_UTF8 if header else b"") + stream.getvalue().to_pybytes()


def write_table(
    results: StudyResults, models: Sequence[Model], path: Path, explained: bool = True, on_progress: OnProgress = ignore
) -> None:
    """A part at a time, so that a long table needs no more memory than a short one."""
    for rows in chunks(len(results.sites), ROWS_AT_ONCE):
        table = site_table(results, models, rows, explained)
        if path.suffix.lower() == ".csv":
            with path.open("ab" if rows.start else "wb") as file:
                file.write(csv_bytes(table, header=not rows.start))
        else:
            _write_layer(table, results[SITES].geoseries(rows), path, append=rows.start > 0)
        on_progress(rows.stop / len(results.sites))


def _write_layer(table: pd.DataFrame, geometry: "geopandas.GeoSeries", path: Path, append: bool) -> None:
    import geopandas
    from pyogrio import read_info

    if table.shape[1] > MOST_FIELDS:
        raise GeoXAIError(f"A GeoPackage cannot hold {table.shape[1]:,} columns. Export CSV, or fewer models.")
    again = table.columns.to_series().groupby(table.columns.str.lower()).cumcount()  # its names ignore letter case
    table.columns = [f"{name}_{count + 1}" if count else name for name, count in again.items()]
    # Version 1.2 opens without a warning in QGIS releases with an older GDAL.
    options = {"append": True} if append else {"VERSION": "1.2"}
    geopandas.GeoDataFrame(table, geometry=geometry).to_file(path, "GPKG", layer="sites", use_arrow=True, **options)
    # GDAL writes the spatial index last, as it closes the file, and reports no failure then.
    if not read_info(path)["capabilities"]["fast_spatial_filter"]:
        raise OSError("The spatial index is missing.")
