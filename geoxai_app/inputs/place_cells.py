"""A whole place in one cell: WKT, WKB, GeoJSON or a pair of coordinates."""

import re

import geopandas
import numpy as np
import pandas as pd
import shapely

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.angles import parse_angle
from geoxai_app.inputs.axes import rest_of_name
from geoxai_app.inputs.names import words
from geoxai_app.inputs.numbers import BLANK, narrow_text

FORMATS = {
    r"(?i)(SRID=\d+;)?\s*(MULTI)?(POINT|POLYGON|LINESTRING|GEOMETRYCOLLECTION)\b": shapely.from_wkt,
    r"\{": shapely.from_geojson,
    r"0[01][0-9a-fA-F]{40}": shapely.from_wkb,
}
# Between the two of a pair, from the surest on. The last but two is the gap after a hemisphere.
PARTINGS = (r"\s*[;/|]\s*", r",\s+", r"(?<=[NSEW])[\s,]+(?=[-\d])|[\s,]+(?=[NSEW]\s?\d)", r"\s+", ",")
KEYS = ("lat|latitude", "lon|lng|long|longitude")  # as in {"lat": 51.6, "lng": 19.8}
LISTED_AS_XY = r"\[|c\("  # as GeoJSON and R write them
SAMPLE = 50


def _pair(text: str) -> tuple[tuple[float, str], ...] | None:
    """Each coordinate with its hemisphere. What stands before brackets, such as an address, is passed over."""
    lat, lon = (re.search(rf"(?i)\b(?:{axis})['\"]? ?[:=] ?['\"]?(-?\d+\.?\d*)", text) for axis in KEYS)
    if lat and lon:
        return (float(lat[1]), "N"), (float(lon[1]), "E")
    inner = bracketed[1][1:-1] if (bracketed := re.search(r"(\([^()]*\)|\[[^\[\]]*\])$", text)) else text
    for parting in PARTINGS if len(inner) < 100 else ():
        halves = re.split(parting, inner.strip())
        # "51,6182" is one number, and "19 49" one angle.
        if len(halves) == 2 and all(re.search(r"\d[.,°º]|\d{5}", half) or bracketed for half in halves):
            pair = tuple(map(parse_angle, halves))
            if not np.isnan([value for value, _ in pair]).any():
                return pair
    return None


def _shapes(text: pd.Series) -> pd.Series:
    shapes = pd.Series(None, text.index, object)
    for start, parse in FORMATS.items():
        if (written := text.str.match(start)).any():
            cells = text[written].str.replace(r"(?i)^SRID=\d+;", "", regex=True).str.replace("'", '"')
            shapes[written] = shapely.force_2d(parse(cells.to_numpy(object), on_invalid="ignore"))
    return shapes


def holds_places(cells: pd.Series) -> bool:
    """Whether most cells hold a place. A few pairs, much repeated, are more likely ranges."""
    text = narrow_text(cells[cells.notna() & (cells != "")][:SAMPLE])
    shapes = _shapes(text).dropna()
    pairs = [pair for cell in text if re.search(r"\d[.,°º]\d|°|\d{5}", cell) and (pair := _pair(cell))]
    if 2 * len(pairs) > len(text):
        return bool(cells.nunique() >= min(10, len(cells) / 2))
    return bool(2 * (~shapely.is_empty(shapes.to_numpy())).sum() > len(text))


def read_place_cells(cells: pd.Series, x_first: bool | None) -> tuple[geopandas.GeoSeries, list[str]]:
    """Each cell's shape or None, with the CRS if the cells state one; and notes on how they were read."""
    text = narrow_text(cells)
    shapes, notes = _shapes(text), []
    rest = text[shapes.isna() & ~text.str.lower().str.fullmatch(f"({BLANK})")]
    pairs = pd.Series([_pair(cell) for cell in rest], rest.index, object)
    if (wrong := pairs.isna() & rest.str.contains(r"^\{|\d[.,°]\d|(?i:point|polygon)")).any():
        row = wrong.idxmax()
        raise GeoXAIError(
            f"Row {row} of “{cells.name}” holds “{rest[row][:60]}”, which is no place. "
            "Write it like POINT (19.82 51.62) or (51.62, 19.82), or leave the cell empty."
        )
    if len(pairs := pairs.dropna()):
        values = np.array([[value for value, _ in pair] for pair in pairs])
        sides = np.array([[side for _, side in pair] for pair in pairs])
        if (unsure := (sides == "O").any(axis=1)).any():
            row = pairs.index[unsure][0]
            raise GeoXAIError(f"Row {row} of “{cells.name}” has O, which may be east or west. Write E or W.")
        x_first = _is_x_first(str(cells.name), rest, values) if x_first is None else x_first
        swapped = np.where(sides[:, 0] == "", not x_first, np.isin(sides[:, 0], ["N", "S"]))
        shapes[pairs.index] = shapely.points(np.where(swapped[:, None], values[:, ::-1], values))
        if (sides[:, 0] == "").any():
            order = "longitude or x, then latitude or y" if x_first else "latitude, then longitude"
            notes = [f"“{cells.name}” is read as {order}."]
    code = text.str.extract(r"(?i)^SRID=(\d+);")[0].dropna().unique()
    if len(code) > 1:
        raise GeoXAIError(f"The places in “{cells.name}” are in several CRSs: {', '.join(code)}. Put them in one.")
    places = geopandas.GeoSeries(shapes.where(shapes.notna(), None), index=cells.index)
    places.attrs["crs"] = f"EPSG:{code[0]}" if len(code) else None
    return places, notes


def _is_x_first(name: str, text: pd.Series, values: np.ndarray) -> bool:
    """Latitude comes first by custom, unless the values, the column's name or the brackets say otherwise."""
    first, second = np.abs(np.quantile(np.abs(values), 0.9, axis=0))
    if max(first, second) <= 360 and (first > 90) != (second > 90):
        return bool(first > 90)
    named = [
        axis
        for word in words(name)
        for axis in (0, 1)
        for kind in ("degrees", "plane")
        if rest_of_name(word, axis, kind) == ""
    ]
    if glued := re.search(r"(lon|lng|long|x)(lat|y)\b|(lat)(lon|lng)", " ".join(words(name))):
        return bool(glued[1])
    if len(named) == 2:
        return named[0] == 0
    return bool(max(first, second) > 360 or text.str.match(LISTED_AS_XY).all())
