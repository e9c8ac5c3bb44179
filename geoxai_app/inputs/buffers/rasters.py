"""Statistics of GeoTIFFs within circles."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd
from pyproj import CRS, Transformer
from rasterio.features import geometry_mask
from rasterio.windows import Window

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.keys import BufferLayer
from geoxai_app.inputs.numbers import MISSING_CODES, missing_codes
from geoxai_app.inputs.rasters.geotiffs import opened
from geoxai_app.settings import MAX_RASTER_CELLS
from geoxai_app.threads import OnProgress, chunks, map_threads

CIRCLES_AT_ONCE = 500
INTEGER_ENDS = (-(2**15), -(2**31))


def raster_statistics(
    path: Path,
    layer: BufferLayer,
    centres: np.ndarray,
    crs: CRS,
    radii: list[int],
    outline: geopandas.GeoSeries | None,
    on_progress: OnProgress,
    on_note: Callable[[str], None],
) -> dict[tuple[str, int], np.ndarray]:
    """The layer's values by statistic and radius."""
    from geoxai_app.inputs.buffers.zonal import zonal_statistics  # numba is slow to import

    with opened(path) as raster:
        origins, axes = _in_cells(raster, centres, crs)
        reach = radii[-1] * np.abs(axes).sum(axis=1) + 1
        low = np.clip(np.floor((origins - reach).min(axis=0)), 0, np.array(raster.shape[::-1]) - 1).astype(int)
        high = np.clip(np.ceil((origins + reach).max(axis=0)), low + 1, raster.shape[::-1]).astype(int)
        cells = _read(raster, Window(*low, *(high - low)), layer, outline, on_note)
    codes = np.unique(cells[~np.isnan(cells)]) if layer.is_classes else np.empty(0, cells.dtype)

    def summarise(part: slice) -> dict[int, dict[str, np.ndarray]]:
        return {radius: zonal_statistics(cells, codes, origins[part] - low, axes[part], radius) for radius in radii}

    parts = map_threads(summarise, chunks(len(centres), CIRCLES_AT_ONCE), on_progress)
    return {
        (name, radius): np.concatenate([part[radius][name] for part in parts])
        for name in layer.statistics
        for radius in radii
    }


def _in_cells(raster: Any, centres: np.ndarray, crs: CRS) -> tuple[np.ndarray, np.ndarray]:
    """Each centre's column and row, and how those change with a metre east and north there."""
    to_raster = Transformer.from_crs(crs, CRS.from_user_input(raster.crs), always_xy=True)

    def placed(east: float, north: float) -> np.ndarray:
        return np.column_stack(~raster.transform @ to_raster.transform(*(centres + np.array([east, north])).T))

    axes = np.stack([placed(50, 0) - placed(-50, 0), placed(0, 50) - placed(0, -50)], axis=1) / 100
    if not np.isfinite(axes).all():
        raise GeoXAIError(f"Some sites lie outside the CRS of {Path(raster.name).name}.")
    return placed(0, 0), axes


def _undeclared(cells: np.ndarray) -> list[float]:
    """Customary codes for no data, which files often use without saying so."""
    ends = [round(float(end), 2) for end in (np.fmin.reduce(cells, None), np.fmax.reduce(cells, None))]
    if not (suspects := [end for end in ends if end in (*MISSING_CODES, *INTEGER_ENDS)]):
        return []
    others = cells[~np.isnan(cells) & ~np.isin(cells, np.array(suspects, cells.dtype))]
    far = missing_codes(pd.Series([*suspects, *([others.min(), others.max()] if len(others) else [])], dtype=float))
    return [*far, *(end for end in suspects if end in INTEGER_ENDS)]


def _read(
    raster: Any, window: Window, layer: BufferLayer, outline: geopandas.GeoSeries | None, on_note: Callable[[str], None]
) -> np.ndarray:
    """The band where the circles are, with NaN for no data."""
    name = Path(raster.name).name
    if window.width * window.height > MAX_RASTER_CELLS:
        raise GeoXAIError(f"The sites span more cells of {name} than the limit of {MAX_RASTER_CELLS:,}. Resample it.")
    if layer.field or layer.sheet or layer.where:
        raise GeoXAIError(f"{name} is a raster, so it has no field, sheet or where. Choose a band with band.")
    if (number := layer.band or 1) > raster.count or (raster.count > 1 and not layer.band):
        raise GeoXAIError(f"The bands of {name} are 1 to {raster.count}. Choose one with band.")
    band = raster.read(number, window=window, masked=True)
    cells = band.astype(np.promote_types(band.dtype, np.float32)).filled(np.nan)
    cells[np.abs(cells) > 1e30] = np.nan  # the ends of a float's range stand for no data too
    cells[np.isin(cells, np.array(layer.missing or (), cells.dtype))] = np.nan
    for code in () if layer.missing == () else dict.fromkeys(_undeclared(cells)):
        if raster.nodatavals[number - 1] is None:
            cells[cells == cells.dtype.type(code)] = np.nan
            on_note(f"{code:g} in {name} is read as no value. If it is a real value, give the layer missing = [].")
        else:  # a file that declares its code is believed
            on_note(f"{code:g} in {name} is read as a value. If it means none, list it under the layer's missing.")
    cells = cells * raster.scales[number - 1] + raster.offsets[number - 1]
    if isinstance(layer.fill, float):
        gaps = np.isnan(cells)
        if outline is not None:
            gaps &= geometry_mask(outline.to_crs(raster.crs), cells.shape, raster.window_transform(window), invert=True)
        cells[gaps] = layer.fill
    return cells
