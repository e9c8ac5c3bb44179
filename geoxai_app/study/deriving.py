"""What a study derives from raw files: sites from a mobile log, a mortality ratio, a grid, and buffer predictors."""

from dataclasses import asdict, replace
from pathlib import Path

import geopandas
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS, Geod

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.keys import Mobile
from geoxai_app.inputs.mortality.counts import from_columns
from geoxai_app.inputs.mortality.ratios import checked_ratios
from geoxai_app.inputs.mortality.rows import filled_down, from_rows
from geoxai_app.inputs.rasters.grid import RasterGrid
from geoxai_app.inputs.tables import read_table
from geoxai_app.settings import MAX_CELLS, MAX_SITES
from geoxai_app.study.assembling import Part, in_year
from geoxai_app.study.locations import WGS84, centres, known_crs
from geoxai_app.study.schema import Study, Target
from geoxai_app.threads import OnProgress

MOST_DISTORTION = 0.01
GLOBE = Geod(ellps="WGS84")


def _points(geometry: geopandas.GeoSeries) -> geopandas.GeoSeries:
    return geopandas.GeoSeries.from_xy(*centres(geometry)[["lon", "lat"]].to_numpy().T, crs=WGS84)


def metric_crs(study: Study, geometry: geopandas.GeoSeries, centred_on: geopandas.GeoSeries | None = None) -> CRS:
    """The study's CRS for circles, or one centred on its sites. A metre in it must be a metre on the ground."""
    points, stated = _points(geometry), study.buffers and study.buffers.crs
    sites = points if centred_on is None else _points(centred_on)
    middle = sites.iloc[np.argsort(sites.x.to_numpy())[len(sites) // 2]]
    crs = known_crs(stated) if stated else CRS(proj="sterea", lon_0=middle.x, lat_0=sites.y.median(), datum="WGS84")
    moved = geopandas.GeoSeries.from_xy(
        *GLOBE.fwd(points.x, points.y, *np.full((2, len(points)), [[45], [100]]))[:2], crs=WGS84
    )
    if (
        crs.is_geographic
        or not (np.abs(points.to_crs(crs).distance(moved.to_crs(crs)) / 100 - 1) <= MOST_DISTORTION).all()
    ):
        raise GeoXAIError(
            f"Distances in {crs.name} are not metres on the ground here, to 1%. Leave crs out of [buffers]."
            if stated
            else "The sites are too far apart for circles in one map projection. They must lie within about 2,500 km."
        )
    return crs


def along_route(study: Study, settings: Mobile, log: Part) -> Part:
    from geoxai_app.inputs.mobile.readings import strays
    from geoxai_app.inputs.mobile.route import route_of

    astray = strays(shapely.get_coordinates(_points(log.geometry).to_numpy()))
    points = _points(log.geometry[~astray])
    crs = metric_crs(study, points)
    route = route_of(log.table[~astray], shapely.get_coordinates(points.to_crs(crs).to_numpy()), settings)
    geometry = geopandas.GeoSeries.from_xy(route.sites["x"], route.sites["y"], crs=crs).to_crs(log.geometry.crs)
    return Part(
        route.sites,
        route.sites.index.to_series().astype(str),
        geometry,
        log.dropped + [(row, "", "Its position is far from all others") for row in log.table.index[astray].tolist()],
        details=route.sites[["readings", "rounds"]],
        tables={"log": route.charted},
        facts={"rounds": route.rounds},
    )


def with_ratio(study: Study, target: Target, part: Part, files: dict[str, Path]) -> Part:
    """Adds the mortality ratio, if it is the target."""
    settings, data = study.mortality, study.data
    if not settings or target.column != settings.target:
        return part
    if settings.file:
        naming = [str(settings.key), *filter(None, [data.year])]
        table = read_table(files[settings.file], [*naming, str(settings.age), *settings.columns], settings.sheet)
        table = in_year(filled_down(table, naming, str(settings.age)), data, target)
        counts = from_rows(table, part.table[data.key] if data.key else part.ids, settings, data.missing)
    else:
        counts = from_columns(part.table, settings, data.missing)
    ratios, notes = checked_ratios(counts, part.ids, settings)
    return replace(
        part, table=part.table.assign(**{target.column: ratios.pop("ratio")}), details=ratios, notes=part.notes + notes
    )


def grid_part(study: Study, spacing: float, sites: geopandas.GeoSeries, outline: geopandas.GeoSeries | None) -> Part:
    """The centres of square cells within the outline, or else within the sites' hull."""
    crs = metric_crs(study, sites)
    hull = _points(sites).to_crs(crs).union_all().convex_hull.buffer(spacing)
    area = hull if outline is None else outline.to_crs(crs).make_valid().union_all()
    most = min(MAX_SITES, MAX_CELLS // len(study.predictors))
    west, south, east, north = np.array(area.bounds) // spacing
    if max(area.area / spacing**2, (east - west) * (north - south) / 100) > most:
        raise GeoXAIError(f"A grid of {spacing:g} m has more cells than the limit of {most:,}. Widen its spacing.")
    x, y = (
        (k.ravel() + 0.5) * spacing for k in np.meshgrid(np.arange(west, east + 1), np.arange(north, south - 1, -1))
    )
    inside = shapely.contains_xy(area, x, y)
    if not inside.any():
        raise GeoXAIError(f"No cell of a {spacing:g} m grid has its centre in the study's area. Narrow its spacing.")
    transform = [float(term) for term in (spacing, 0, west * spacing, 0, -spacing, (north + 1) * spacing)]
    grid = RasterGrid(crs.to_wkt(), transform, int(east - west) + 1, int(north - south) + 1)
    index = pd.RangeIndex(1, inside.sum() + 1)
    cells = geopandas.GeoSeries.from_xy(x[inside], y[inside], index=index, crs=crs)
    return Part(
        pd.DataFrame(index=index),
        "cell-" + index.to_series().astype(str),
        cells.to_crs(sites.crs),
        [],
        facts={"cells": {"count": len(index), "grid": asdict(grid)}},
    )


def with_buffers(
    study: Study,
    part: Part,
    files: dict[str, Path],
    outline: geopandas.GeoSeries | None,
    on_progress: OnProgress,
    measured: geopandas.GeoSeries | None = None,
) -> tuple[pd.DataFrame, list[str]]:
    """The part's table with its buffer predictors, and notes on them.

    Unmeasured places get their circles in the CRS of the `measured` ones, and may lie where a layer has no data.
    """
    if not study.buffers:
        return part.table, []
    from geoxai_app.inputs.buffers.predictors import buffer_predictors, gap_notes

    earlier = 0 if measured is None else len(measured)
    if (earlier + len(part.table)) * len(study.predictors) > MAX_CELLS:
        raise GeoXAIError(f"Sites times predictors is past the limit of {MAX_CELLS:,}. Use fewer radii or statistics.")
    points, notes = _points(part.geometry).to_crs(metric_crs(study, part.geometry, measured)), list[str]()
    derived = buffer_predictors(study.buffers, files, points, outline, on_progress, measured is None, notes.append)
    table = pd.DataFrame(part.table).drop(columns=derived.columns, errors="ignore")
    table = table.join(derived.set_axis(part.table.index))
    table.attrs = part.table.attrs
    return table, notes + gap_notes(study.buffers, derived, "sites" if measured is None else "places to predict at")
