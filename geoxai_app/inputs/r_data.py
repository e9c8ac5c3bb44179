"""R's .rds and .rda files. Their data frames are read, with sf's shapes; no R code is run."""

import io
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import geopandas
import numpy as np
import pandas as pd
import shapely
from pyproj import CRS

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.archives import decompress

SHAPES: dict[str, Callable[[Any], Any]] = {
    "POINT": shapely.Point,
    "POLYGON": lambda rings: shapely.Polygon(*_shell_and_holes(rings)),
    "MULTIPOLYGON": lambda parts: shapely.MultiPolygon([_shell_and_holes(rings) for rings in parts]),
}


def _shell_and_holes(rings: list[np.ndarray]) -> tuple[np.ndarray | None, list[np.ndarray]]:
    return (np.asarray(rings[0]) if rings else None), [np.asarray(ring) for ring in rings[1:]]


def data_frames(path: Path) -> dict[str, pd.DataFrame]:
    """By name, the longest first."""
    stat = path.stat()
    return _data_frames(path, stat.st_mtime_ns, stat.st_ctime_ns, stat.st_size)


@lru_cache(maxsize=1)
def _data_frames(path: Path, *_unchanged: int) -> dict[str, pd.DataFrame]:
    import rdata

    constructors: dict[Any, Any] = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        **{kind: lambda values, _, build=build: build(values) for kind, build in SHAPES.items()},
        "sfc": _shapes,
        "data.frame": _data_frame,
        "Date": lambda days, _: pd.to_datetime(np.ma.filled(days.astype(float), np.nan), unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(seconds, unit="s"),
    }
    decompress(path, content := io.BytesIO())
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about classes, such as tibbles, that are read as plain data frames
        converter = rdata.conversion.SimpleConverter(constructors, default_encoding="utf-8")
        saved, frames = rdata.parser.parse_data(content.getvalue()).object, {}
        if saved.info.type.name != "LIST":  # an .rds file: one object, which may be a list of data frames
            value = converter.convert(saved)
            frames = dict(value) if isinstance(value, dict) else {path.stem: value}
        while saved.info.type.name == "LIST":  # a workspace, whose functions and models are passed over
            value, rest = saved.value
            if saved.tag and value.info.type.name == "VEC" and value.info.object:
                with suppress(AssertionError, NotImplementedError, TypeError, ValueError):
                    frames[converter.convert(saved.tag)] = converter.convert(value)
            saved = rest
    frames = {str(name): frame for name, frame in frames.items() if isinstance(frame, pd.DataFrame)}
    if not frames:
        raise GeoXAIError(f"{path.name} holds no data frame. In R, save as.data.frame(x) or sf::st_as_sf(x).")
    return dict(sorted(frames.items(), key=lambda item: -len(item[1])))


def _shapes(shapes: list[Any], attributes: dict[str, Any]) -> geopandas.GeoSeries:
    # Only WKT or a code: PROJ's other forms can name files.
    crs = {key: value[0] for key, value in attributes.get("crs", {}).items() if not pd.isna(value[0])}
    stated = CRS.from_wkt(str(crs["wkt"])) if "wkt" in crs else int(crs["epsg"]) if "epsg" in crs else None
    return geopandas.GeoSeries([shape if np.isfinite(shape.bounds).all() else None for shape in shapes], crs=stated)


def _data_frame(columns: dict[str, Any], attributes: dict[str, Any]) -> pd.DataFrame:
    shapes = next((cells for cells in columns.values() if isinstance(cells, geopandas.GeoSeries)), None)
    flat = {
        str(name): pd.Series(cells)
        for name, cells in columns.items()
        if cells is not shapes and not isinstance(cells, list | dict) and np.ndim(cells) == 1
    }
    if (labels := np.asarray(attributes["row.names"])).dtype.kind in "UO":
        flat = {"row name": pd.Series(labels)} | flat
    return pd.DataFrame(flat) if shapes is None else geopandas.GeoDataFrame(flat, geometry=shapes)
