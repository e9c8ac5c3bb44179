"""Opening a GeoTIFF safely, reading some of its cells, and writing a Cloud-Optimised one."""

import re
import tempfile
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.rasters.grid import RasterGrid

CACHE_BYTES = 64 * 2**20  # GDAL would take a twentieth of the computer's memory
BLOCK = 256
READ_AT_ONCE = 2_000_000  # values
LARGEST_BLOCK = 100_000_000  # values, which GDAL unpacks together
NAMES_A_FILE = re.compile(r"PARAMETERFILE|(grids|file|init|model)=(?!@null\b)")


@cache
def _rasterio() -> Any:
    """Loaded when it is needed, as a study without rasters would wait for its GDAL."""
    import rasterio
    import rasterio.shutil

    warnings.filterwarnings("ignore", category=rasterio.errors.NotGeoreferencedWarning)  # `opened` says so
    return rasterio


@contextmanager
def opened(path: Path, **options: Any) -> Iterator[Any]:
    rasterio = _rasterio()
    try:
        # Only this driver: others follow paths and addresses written in the file.
        with rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES), rasterio.open(path, driver="GTiff", **options) as raster:
            _check(raster, path.name)
            yield raster
    except rasterio.errors.RasterioError as error:
        raise GeoXAIError(f"{path.name} could not be read as a GeoTIFF. Save it again.") from error


def _check(raster: Any, name: str) -> None:
    if not raster.crs or raster.transform.is_identity or raster.transform.is_degenerate:
        raise GeoXAIError(f"{name} does not say where it is. Save it as a GeoTIFF with its CRS.")
    # GDAL would open a file of overviews as it looks for a mask, and PROJ a file of datum shifts.
    if raster.tags(ns="OVERVIEWS") or NAMES_A_FILE.search(raster.crs.to_wkt(version="WKT2_2019")):
        raise GeoXAIError(f"{name} refers to another file. Save it again, as a plain GeoTIFF with an EPSG code.")
    if not (raster.crs.is_geographic or raster.crs.is_projected):
        raise GeoXAIError(f"The CRS of {name} is not tied to the Earth. Save it with an EPSG code.")
    if raster.dtypes[0].startswith("complex"):
        raise GeoXAIError(f"{name} holds complex numbers. Save their amplitude or phase instead.")
    if np.prod(raster.block_shapes[0]) * raster.count > LARGEST_BLOCK:
        raise GeoXAIError(f"{name} is stored in pieces too large to read one at a time. Save it tiled.")


def grid_of(raster: Any) -> RasterGrid:
    return RasterGrid(raster.crs.to_wkt(), list(raster.transform)[:6], raster.width, raster.height)


def read_cells(raster: Any, bands: Sequence[int], cells: np.ndarray) -> np.ndarray:
    """Cells × bands as they are stored, with NaN where they are masked or the cell is -1."""
    values, inside = np.full((len(cells), len(bands)), np.nan), np.flatnonzero(cells >= 0)
    if not len(inside):
        return values
    rows, columns = np.divmod(cells[inside], raster.width)
    groups: Iterable[Any] = [slice(None)]
    if (np.ptp(rows) + 1) * (np.ptp(columns) + 1) * len(bands) > READ_AT_ONCE:
        height, width = raster.block_shapes[0]
        height, width = min(height, max(READ_AT_ONCE // (width * len(bands)), 1)), max(width, BLOCK)
        groups = pd.Series(inside).groupby([rows // height, columns // width]).indices.values()
    for group in groups:
        row, column = rows[group], columns[group]
        window = (row.min(), row.max() + 1), (column.min(), column.max() + 1)
        block = raster.read(list(bands), window=window, masked=True)
        values[inside[group]] = block[:, row - row.min(), column - column.min()].astype(float).filled(np.nan).T
    return values


def write_cog(
    path: Path,
    grid: RasterGrid,
    bands: dict[str, dict[str, str]],
    windows: Iterable[tuple[tuple[slice, slice], np.ndarray]],
    tags: dict[str, str],
) -> None:
    """`bands` are descriptions with their tags, and each window comes with its bands × rows × columns."""
    rasterio = _rasterio()
    profile = {"crs": grid.crs, "transform": grid.affine, "width": grid.width, "height": grid.height}
    with rasterio.Env(GDAL_CACHEMAX=CACHE_BYTES), tempfile.TemporaryDirectory(dir=path.parent) as folder:
        plain, finished = Path(folder) / "plain.tif", Path(folder) / "finished.tif"
        with rasterio.open(plain, "w", "GTiff", count=len(bands), dtype="float32", nodata=np.nan, **profile) as raster:
            raster.update_tags(**tags)
            for number, (description, band_tags) in enumerate(bands.items(), 1):
                raster.set_band_description(number, description)
                raster.set_band_unit(number, band_tags.get("unit", ""))
                raster.update_tags(number, **band_tags)
            for (rows, columns), values in windows:
                raster.write(values, window=rasterio.windows.Window.from_slices(rows, columns))
        # Overviews pick cells, as a mean of two drivers' numbers would be a third driver.
        options = {"blocksize": BLOCK, "overview_resampling": "nearest", "bigtiff": "if_safer"}
        packing = {"compress": "deflate", "level": 1, "predictor": "yes", "num_threads": "all_cpus"}
        try:
            rasterio.shutil.copy(plain, finished, driver="COG", **options, **packing)
        except rasterio._err.CPLE_BaseError as error:
            raise OSError(str(error)) from error
        finished.replace(path)


def png(image: np.ndarray) -> bytes:
    """Of rows × columns × red, green, blue and opacity."""
    with _rasterio().MemoryFile() as file:
        height, width, count = image.shape
        with file.open(driver="PNG", width=width, height=height, count=count, dtype="uint8", zlevel=3) as picture:
            picture.write(image.transpose(2, 0, 1))
        return bytes(file.read())
