"""Places to predict at: the rows of a second file or sheet, and the cells of a grid."""

from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
from pyproj import CRS

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.tables import read_table
from geoxai_app.settings import MAX_SITES
from geoxai_app.study.assembling import UNSTATED, Part, Prepared, check_ids, located
from geoxai_app.study.columns import ColumnReader
from geoxai_app.study.deriving import grid_part, with_buffers
from geoxai_app.study.locations import centres, read_outline
from geoxai_app.study.schema import Data, Study
from geoxai_app.study.sites import Sites
from geoxai_app.threads import OnProgress, ignore, portion

UNMEASURED = {"name": "", "type": "", "group": "", "region": UNSTATED, "fold": "", "split": "unmeasured"}


def read_places(
    study: Study,
    files: dict[str, Path],
    observations: Sites,
    geometry: geopandas.GeoSeries,
    on_progress: OnProgress = ignore,
) -> Prepared:
    """Rows that can follow `observations`, whose shapes are `geometry`, in one table of sites."""
    data = study.data
    if not study.has_places:
        nowhere = Sites(observations.table[:0], observations.predictors[:0], observations.ordered)
        return Prepared(nowhere, geometry[:0], None, {}, {}, {})
    outline = read_outline(files[data.outline]) if data.outline else None
    parts = (
        [second_part(data, files, study.table_predictors, geometry.crs)]
        if data.predict_at or data.predict_sheet
        else []
    )
    parts += [grid_part(study, study.grid.spacing, geometry, outline)] if study.grid else []
    ids = pd.concat([part.ids for part in parts])
    if len(observations) + len(ids) > MAX_SITES:
        raise GeoXAIError(f"With the places to predict at there are more rows than the limit of {MAX_SITES:,}.")
    check_ids(pd.concat([observations.table.set_index("row")["id"], ids]).rename(data.id))

    reader, measured = ColumnReader(study), observations.predictors[~np.isnan(observations.observed)]
    predictors = []
    for step, part in enumerate(parts):
        part = with_buffers(study, part, files, outline, portion(on_progress, step, len(parts)), geometry)
        predictors.append(reader.predictors(part.table, measured))
    shapes = pd.concat([part.geometry for part in parts], ignore_index=True)
    table = centres(shapes).assign(**UNMEASURED, id=ids.to_numpy(), row=ids.index)
    table["place"] = _place_numbers(observations.table, table)
    sites = Sites(
        table.reindex(columns=observations.table.columns),
        pd.concat(predictors, ignore_index=True),
        observations.ordered,
    )
    notices = parts[0].notices() | reader.notices
    return Prepared(
        sites, shapes, None, notices, {}, {name: fact for part in parts for name, fact in part.facts.items()}
    )


def _place_numbers(observations: pd.DataFrame, places: pd.DataFrame) -> np.ndarray:
    both = pd.concat([observations[["lon", "lat"]], places[["lon", "lat"]]])
    return pd.factorize(both["lon"] + 1j * both["lat"])[0][len(observations) :]


def second_part(data: Data, files: dict[str, Path], predictors: list[str], crs: CRS) -> Part:
    """Places to predict at. They are numbered, and located as the main table is unless they have geometry."""
    path = files[str(data.predict_at or data.file)]
    table = read_table(path, predictors, data.predict_sheet)
    own_shapes = isinstance(table, geopandas.GeoDataFrame)
    if not own_shapes:
        table = read_table(path, [*predictors, *filter(None, (data.x, data.y, data.key))], data.predict_sheet)
    placed = {"x": None, "y": None, "key": None, "crs": None if table.crs else data.crs} if own_shapes else {}
    part = located(table, data.model_copy(update={"id": None, "exclude": ()} | placed), files, prefix="new-")
    dropped = [(row, site, f"{reason} (places to predict at)") for row, site, reason in part.dropped]
    return Part(part.table, part.ids, part.geometry.to_crs(crs), dropped)
