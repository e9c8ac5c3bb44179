"""Reading map layers.

GDAL picks a driver by a file's content, and some drivers follow paths and addresses written in the file. So it
sees only files that are checked to be a shapefile or a plain GeoPackage, and GeoJSON is read without it.
"""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

import geopandas
import pyogrio

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.encodings import decoded, guess_encoding
from geoxai_app.inputs.limits import check_shape
from geoxai_app.inputs.sources import companions

NO_CODE_PAGE = (0, 0x57)  # in the header of a .dbf
SHAPEFILE_MAGIC = b"\x00\x00\x27\x0a"


def read_geojson(path: Path, encoding: str | None) -> geopandas.GeoDataFrame:
    text, encoding = decoded(path.read_bytes(), encoding, path.name)
    content = json.loads(text)
    if not isinstance(content, dict) or not isinstance(content.get("features"), list):
        raise GeoXAIError(f"{path.name} is not a GeoJSON FeatureCollection.")
    features = [{"geometry": None} | f | {"properties": _properties(f)} for f in content["features"]]
    check_shape(path, len(features), len({name for feature in features for name in feature["properties"]}))
    stated = json.dumps(content.get("crs") or "CRS84")
    code = re.search(r"EPSG:+(?:[\d.]+:)?(\d+)", stated, re.IGNORECASE)
    crs = f"EPSG:{code[1]}" if code else "EPSG:4326" if "CRS84" in stated else None
    layer = geopandas.GeoDataFrame.from_features(features, crs=crs)
    layer.attrs = {"encoding": encoding}
    return layer


def _properties(feature: dict) -> dict:
    return ({"id": feature["id"]} if "id" in feature else {}) | (feature.get("properties") or {})


def _through_gdal(path: Path, **options: Any) -> geopandas.GeoDataFrame:
    info = pyogrio.read_info(path, force_feature_count=True, **options)
    check_shape(path, info["features"], len(info["fields"]))
    table = geopandas.read_file(path, on_invalid="fix", fid_as_index=True, **options)
    if (key := info["fid_column"]) and key not in table:  # GDAL keeps a GeoPackage's key apart from its fields
        table.insert(0, key, table.index.to_numpy())
    return table


def read_shapefile(path: Path, encoding: str | None) -> geopandas.GeoDataFrame:
    with path.open("rb") as stream:
        if stream.read(4) != SHAPEFILE_MAGIC:
            raise GeoXAIError(f"{path.name} is not a shapefile.")
    parts = {part.suffix.lower(): part for part in companions(path)}
    if absent := [suffix for suffix in (".shx", ".dbf") if suffix not in parts]:
        raise GeoXAIError(f"{path.name} needs its {absent[0]} file beside it.")
    if not encoding and ".cpg" not in parts and (table := parts[".dbf"].read_bytes())[29] in NO_CODE_PAGE:
        records = int.from_bytes(table[8:10], "little")
        names = b",".join(table[start : start + 11].split(b"\0")[0] for start in range(32, records - 1, 32))
        encoding = guess_encoding(names + b"," + re.sub(rb" {2,}", b",", table[records:]))
    layer = _through_gdal(path, encoding=encoding)
    layer.attrs = {"encoding": encoding} if encoding else {}
    return layer


def geopackage_layers(path: Path) -> list[str]:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro&immutable=1", uri=True)) as database:
        schema = database.execute("SELECT name, type, rootpage, sql FROM sqlite_master").fetchall()
        tables = {name for name, kind, page, _ in schema if kind == "table" and page}
        virtual = [sql for _, kind, page, sql in schema if kind == "table" and not page]
        spatial_index = r'CREATE VIRTUAL TABLE ("[^"]+"|\w+) USING rtree\s*\([\w\s,]+\)'
        views = [name for name, kind, *_ in schema if kind == "view" and name.lower().startswith(("gpkg", "rtree"))]
        if views or "gpkg_contents" not in tables or not all(re.fullmatch(spatial_index, sql, re.I) for sql in virtual):
            raise GeoXAIError(f"{path.name} is not a plain GeoPackage. Export the layer to a new one.")
        listed = database.execute("SELECT table_name FROM gpkg_contents WHERE data_type = 'features'").fetchall()
    if not (layers := [name for (name,) in listed if name in tables]):
        raise GeoXAIError(f"{path.name} holds no layer of points or polygons.")
    return layers


def read_geopackage(path: Path, layer: str | None) -> geopandas.GeoDataFrame:
    return _through_gdal(path, layer=layer)
