"""Reading map layers.

GDAL picks a driver by a file's content, and some drivers follow paths and addresses written in the file. So it
sees only files that are checked to be a shapefile or a plain GeoPackage, and GeoJSON is read without it.
"""

import json
import re
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path, PurePosixPath

import geopandas
import pyogrio

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.limits import check_shape, open_archive

SHAPEFILE_PARTS = (".shp", ".shx", ".dbf", ".prj", ".cpg")
SHAPEFILE_MAGIC = b"\x00\x00\x27\x0a"


def read_geojson(path: Path, _: str | None) -> geopandas.GeoDataFrame:
    content = json.loads(path.read_bytes())
    if not isinstance(content, dict) or not isinstance(content.get("features"), list):
        raise GeoXAIError(f"{path.name} is not a GeoJSON FeatureCollection.")
    features = [{"geometry": None} | f | {"properties": _properties(f)} for f in content["features"]]
    check_shape(path, len(features), len({name for feature in features for name in feature["properties"]}))
    stated = json.dumps(content.get("crs") or "CRS84")
    code = re.search(r"EPSG:+(?:[\d.]+:)?(\d+)", stated, re.IGNORECASE)
    crs = f"EPSG:{code[1]}" if code else "EPSG:4326" if "CRS84" in stated else None
    return geopandas.GeoDataFrame.from_features(features, crs=crs)


def _properties(feature: dict) -> dict:
    return ({"id": feature["id"]} if "id" in feature else {}) | (feature.get("properties") or {})


def _through_gdal(path: Path, shown_as: Path, layer: str | None = None) -> geopandas.GeoDataFrame:
    found = pyogrio.read_info(path, layer=layer, force_feature_count=True)
    check_shape(shown_as, found["features"], len(found["fields"]))
    return geopandas.read_file(path, layer=layer, on_invalid="fix")


def read_shapefile(path: Path, _: str | None, shown_as: Path | None = None) -> geopandas.GeoDataFrame:
    with path.open("rb") as stream:
        if stream.read(4) != SHAPEFILE_MAGIC:
            raise GeoXAIError(f"{(shown_as or path).name} is not a shapefile.")
    return _through_gdal(path, shown_as or path)


def zipped_layers(path: Path) -> list[str]:
    with open_archive(path) as archive:
        names = [name for name in archive.namelist() if name.lower().endswith(".shp") and "__MACOSX" not in name]
    if not names:
        raise GeoXAIError(f"{path.name} holds no shapefile (.shp).")
    return [name[:-4] for name in names]


def read_zipped_shapefile(path: Path, layer: str | None) -> geopandas.GeoDataFrame:
    with open_archive(path) as archive, tempfile.TemporaryDirectory() as folder:
        for name in archive.namelist():
            suffix = PurePosixPath(name).suffix.lower()
            if suffix in SHAPEFILE_PARTS and name[:-4] == layer:
                with archive.open(name) as packed, (Path(folder) / f"layer{suffix}").open("wb") as unpacked:
                    shutil.copyfileobj(packed, unpacked)
        if absent := [suffix for suffix in SHAPEFILE_PARTS[:3] if not (Path(folder) / f"layer{suffix}").exists()]:
            raise GeoXAIError(f"{path.name} lacks the shapefile's {absent[0]} file. Zip all of its files together.")
        return read_shapefile(Path(folder) / "layer.shp", None, path)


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
    return _through_gdal(path, path, layer)
