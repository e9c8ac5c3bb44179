"""Every site's results as one table, and as CSV or GeoPackage."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.analyses.applicability import APPLICABILITY
from geoxai_app.analyses.cases import CASES
from geoxai_app.analyses.contributions import REMAINING_SHAP, SHAP
from geoxai_app.analyses.data_warnings import DATA_WARNINGS
from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.analyses.main_driver import main_drivers
from geoxai_app.analyses.prediction_sets import PREDICTION_SETS, sets_at
from geoxai_app.analyses.predictions import PREDICTIONS
from geoxai_app.errors import GeoXAIError
from geoxai_app.methods.classes import as_probabilities, likeliest, uncertainty
from geoxai_app.models.base import Model
from geoxai_app.models.data import Contributions
from geoxai_app.service.results import StudyResults
from geoxai_app.service.trust import interval_bounds
from geoxai_app.steps.sites import SITES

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


def predictions(results: StudyResults, models: Sequence[Model]) -> pd.DataFrame:
    """With each model's interval, case and applicability. A logarithm's are given in the target's own unit too."""
    columns, task = dict[str, Any](), results.task
    for model in models:
        name, validated = model.name, results.offers(APPLICABILITY(model))
        values = {name: results.predicted(model)}
        if results.offers(INTERVALS(model)):
            values[f"{name}_low"], values[f"{name}_high"] = interval_bounds(results, model)
        columns |= values
        if task.classes:
            columns |= {f"{name}_{column}": cells for column, cells in _class_columns(results, model).items()}
        if task.is_transformed:
            columns |= {f"{column}_original": task.decode(modelled) for column, modelled in values.items()}
        labels = results[CASES(model)].labels
        columns[f"{name}_case"] = pd.Series(labels).mask(labels == "")
        if validated:
            columns[f"{name}_applicable"] = ~results[APPLICABILITY(model)].outside
    return pd.DataFrame(columns)


def _class_names(results: StudyResults, numbers: np.ndarray) -> pd.Series:
    return pd.Series(numbers).map(dict(enumerate(results.task.classes)))


def _class_columns(results: StudyResults, model: Model) -> dict[str, Any]:
    classes, predicted = np.array(results.task.classes), results[PREDICTIONS(model)].predicted
    columns: dict[str, Any] = {"class": _class_names(results, likeliest(predicted))}
    columns |= {f"p_{name}": shares for name, shares in zip(classes, as_probabilities(predicted).T, strict=True)}
    columns["uncertainty"] = uncertainty(predicted)
    if results.offers(PREDICTION_SETS(model)) and (sets := sets_at(results, model, predicted)) is not None:
        columns["set"] = [" | ".join(classes[members]) for members in sets]
    return columns


def observations(results: StudyResults) -> pd.DataFrame:
    if results.task.classes:
        return _class_names(results, results.sites.observed).to_frame("observed")
    table = results.sites.table[["observed"]]
    return (
        table.assign(observed_original=results.task.decode(table["observed"])) if results.task.is_transformed else table
    )


def every_shap(results: StudyResults, model: Model) -> Contributions:
    """Also for the sites that were not explained in advance."""
    shap, remaining = results[SHAP(model)], results[REMAINING_SHAP(model)]
    if shap.explained.all():
        return shap
    parts = {name: values for name, values in vars(remaining).items() if values is not None}
    return Contributions(**{name: np.fmax(getattr(shap, name), values) for name, values in parts.items()})


def site_table(results: StudyResults, models: Sequence[Model]) -> pd.DataFrame:
    sites = results.sites
    parts = [
        sites.table.filter(NAMING).assign(target=results.target.key, unit=results.task.unit),
        observations(results),
        sites.table.filter(list(DETAILS)).rename(columns=DETAILS),
        predictions(results, models),
        sites.predictors.add_prefix("value_"),
    ]
    for model in models:
        shap = every_shap(results, model)
        drivers, names = main_drivers(results, shap)
        about = {
            "held_out": results[PREDICTIONS(model)].held_out,
            "main_driver": np.array([*names, ""])[drivers],
            **({} if shap.location is None else {"location": shap.location}),
            **({} if shap.regional is None else {"regional": shap.regional}),
            "base": shap.base,
        }
        parts.append(pd.DataFrame(about).add_prefix(f"{model.name}_"))
        parts.append(pd.DataFrame(shap.values, columns=sites.predictors.columns).add_prefix(f"{model.name}_shap_"))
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


def write_table(results: StudyResults, models: Sequence[Model], path: Path) -> None:
    table = site_table(results, models)
    if path.suffix.lower() == ".csv":
        path.write_bytes(csv_bytes(table))
        return
    import geopandas
    from pyogrio import read_info

    if table.shape[1] > MOST_FIELDS:
        raise GeoXAIError(f"A GeoPackage cannot hold {table.shape[1]:,} columns. Export CSV, or fewer models.")
    again = table.columns.to_series().groupby(table.columns.str.lower()).cumcount()  # its names ignore letter case
    table.columns = [f"{name}_{count + 1}" if count else name for name, count in again.items()]
    geometry = results[SITES].geoseries()
    # Version 1.2 opens without a warning in QGIS releases with an older GDAL.
    geopandas.GeoDataFrame(table, geometry=geometry).to_file(path, "GPKG", layer="sites", VERSION="1.2", use_arrow=True)
    # GDAL writes the spatial index last, as it closes the file, and reports no failure then.
    if not read_info(path)["capabilities"]["fast_spatial_filter"]:
        raise OSError("The spatial index is missing.")
