"""Places as agencies write them."""

import json
import re

import geopandas
import numpy as np
import pytest
import shapely
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from geoxai_app import GeoXAIError
from geoxai_app.cli import main
from geoxai_app.inputs.angles import parse_angle
from geoxai_app.study.areas import Areas
from geoxai_app.study.crs_choices import crs_choices
from tests.reading import from_table
from tests.support import synthetic_table

TABLE = synthetic_table(30)
TABLE["lon"] -= 10.2  # to both sides of Greenwich
LON, LAT, REST = TABLE.lon.round(4), TABLE.lat, TABLE.drop(columns=["lon", "lat"])
STYLES = [
    "{d}°{m:02}'{s:05.2f}\"{h}",
    "{h} {d}° {m}′ {s:.2f}″",
    "{d} {m} {s:.2f} {h}",
    "{sign}{d}:{m}:{s:.2f}",
    "{d}d{m}m{s:.2f}s{h}",
    "{d}-{m:02}-{s:.2f}{h}",
    "{h}{d}º{minutes:.5f}’",
    "{value:.7f}°{h}",
    "{sign}{d}度{m}分{s:.2f}秒",
    "{d}°{m}'{s:.2f}''{h}",
]


def parts(value, sides):
    minutes, seconds = divmod(round(abs(value) * 3600, 2), 60)
    degrees, minutes = divmod(int(minutes), 60)
    named = {"d": degrees, "m": minutes, "s": round(seconds, 2), "minutes": minutes + seconds / 60, "value": abs(value)}
    return named | {"h": sides[value < 0], "sign": "-" if value < 0 else ""}


def written(style, values, sides):
    return [style.format(**parts(value, sides)) for value in values.tolist()]


def each(form):
    return [form(lon, lat) for lon, lat in zip(LON, LAT, strict=True)]


def in_columns(names, styles):
    pairs = ((axis, name, style) for axis in (0, 1) for name, style in zip(names[axis], styles, strict=True))
    return {name: written(style, (LON, LAT)[axis], ("EW", "NS")[axis]) for axis, name, style in pairs}


@given(st.floats(-180, 180), st.sampled_from(STYLES), st.sampled_from(["EW", "NS"]), st.sampled_from(".,"))
def test_an_angle_survives_however_it_is_written(value, style, sides, mark):
    text = style.format(**parts(value, sides)).replace(".", mark)
    assert parse_angle(text)[0] == pytest.approx(value, abs=1e-5)


NAMES = (
    "decimalLongitude/decimalLatitude|Längengrad/Breitengrad|Długość geograficzna/Szerokość geograficzna|Долгота/Широта"
    "|经度/纬度|経度/緯度|경도/위도|Boylam/Enlem|INTPTLON/INTPTLAT"
    "|GPS_Long (DD)/GPS_Lat (DD)|LONDD/LATDD|Longitudine/Latitudine"
    "|coordx/coordy|POINT_X/POINT_Y|lengtegraad/breedtegraad|geoLaenge/geoBreite"
)
FORMS = {
    **{pair: dict(zip(pair.split("/"), (LON, LAT), strict=True)) for pair in NAMES.split("|")},
    "symbols": {"lon": written(STYLES[0], LON, "EW"), "lat": written(STYLES[0], LAT, "NS")},
    "signed parts": in_columns([["lon_deg", "lon_min"], ["lat_deg", "lat_min"]], ["{sign}{d}", "{minutes}"]),
    "four parts": in_columns(
        [["LonD", "LonM", "LonS", "EW"], ["LatD", "LatM", "LatS", "NS"]], ["{d}", "{m}", "{s}", "{h}"]
    ),
    "parts in words": in_columns(
        [
            [f"{axis} {part}" for part in ("degrees", "minutes", "seconds", "hemisphere")]
            for axis in ("Longitude", "Latitude")
        ],
        ["{d}", "{m}", "{s}", "{h}"],
    ),
    "shortened parts": in_columns(
        [["Longitude_deg", "Long_min"], ["Latitude_deg", "Lat_min"]], ["{sign}{d}", "{minutes}"]
    ),
    "packed": in_columns([["lon"], ["lat"]], ["{d:03}{m:02}{s:05.2f}{h}"]),
    "keys": {"position": each(lambda x, y: str({"longitude": str(x), "latitude": str(y)}))},
    "WKT": {"the_geom": each(lambda x, y: f"POINT ({x} {y})")},
    "EWKT": {"geom": each(lambda x, y: f"SRID=4326;POINT Z({x} {y} 3)")},
    "WKB": {"geom": each(lambda x, y: shapely.Point(x, y).wkb_hex)},
    "polygons": {"WKT": each(lambda x, y: shapely.Point(x, y).buffer(0.01).wkt)},
    "Earth Engine": {
        ".geo": each(lambda x, y: json.dumps({"geodesic": False, "type": "Point", "coordinates": [x, y]}))
    },
    "pair": {"Location": each(lambda x, y: f"({y}, {x})")},
    "bare pair": {"geo_point_2d": each(lambda x, y: f"{y},{x}")},
    "pair with commas": {"GPS": each(lambda x, y: f"{y}; {x}".replace(".", ","))},
    "address": {"Location 1": each(lambda x, y: f"1 Main St\nTown ({y}, {x})")},
    "named order": {"lon_lat": each(lambda x, y: f"{x} {y}")},
    "R": {"geometry": each(lambda x, y: f"c({x}, {y})")},
    "pair of angles": {
        "where": each(lambda x, y: " ".join(STYLES[0].format(**parts(*p)) for p in ((y, "NS"), (x, "EW"))))
    },
}


@pytest.mark.parametrize("form", FORMS)
def test_places_are_found_and_are_no_predictors(tmp_path, form):
    sites, _ = from_table(tmp_path, REST.assign(**FORMS[form]))
    np.testing.assert_allclose(sites.coordinates, np.c_[LON, LAT], atol=1e-5)
    assert list(sites.predictors) == ["a", "b", "kind", "noise"] and sites.ids[1] == "0001"


def test_the_edge_of_a_box_is_no_minutes(tmp_path):
    sites, _ = from_table(tmp_path, TABLE.assign(lat_min=LAT - 1, lat_max=LAT + 1))
    np.testing.assert_allclose(sites.coordinates[:, 1], LAT)


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("lat", 509.9, "Row 7 of “lat” has 509.9, which is no latitude"),
        ("lat", "51°73'N", "Row 7 of “lat” holds “51°73'N”, which is no coordinate"),
        ("lat", "19°49'E", "Row 7 of “lat” has E, so it is no latitude"),
        ("lon", "3°10'O", "may be east or west"),
    ],
)
def test_one_mistyped_coordinate_names_its_row(tmp_path, column, cell, message):
    table = TABLE.astype(object)
    table.loc[5, column] = cell
    with pytest.raises(GeoXAIError, match=re.escape(message)):
        from_table(tmp_path, table)


def test_a_row_far_from_the_others_is_noted(tmp_path):
    _, notices = from_table(tmp_path, TABLE.assign(lat=LAT.mask(LAT.index == 5, -LAT)))
    assert "far from the others: 7 (" in notices["notes"][0]


@pytest.mark.parametrize(
    ("country", "code", "lon", "lat"),
    [("netherlands", 28992, 5.9, 52), ("UK", 27700, -1.5, 53), ("France", 27572, 2, 47), ("Germany", 25832, 9, 50)],
)
def test_a_country_gives_the_crs(country, code, lon, lat):
    points = geopandas.GeoSeries.from_xy(lon + LON / 50, lat + (LAT - 50) / 50, crs=4326).to_crs(code)
    assert f"EPSG:{code}" in [choice.code for choice in crs_choices(country, points.get_coordinates().to_numpy())]


def test_new_offers_the_country_and_then_its_crss(tmp_path):
    REST.assign(east=160_000 + LON * 1000, north=400_000 + LAT * 1000).to_csv(tmp_path / "sites.csv", index=False)
    command = ["new", str(tmp_path / "sites.csv"), "--target", "y", "-o", str(tmp_path / "study.toml")]
    assert "--country" in CliRunner().invoke(main, command).stderr
    assert "EPSG:28992, Amersfoort" in CliRunner().invoke(main, [*command, "--country", "Netherlands"]).stderr


def test_an_area_across_the_180th_meridian_is_drawn_as_two_small_pieces():
    projected = geopandas.GeoSeries([shapely.Point(180, -17)], crs=4326).to_crs(3460).buffer(20_000)
    for area in (projected, projected.to_crs(4326)):
        drawn = Areas.of(area).polygons()[0]
        assert len(drawn.geoms) == 2 and drawn.area == pytest.approx(
            np.pi * 20**2 / 111.2**2 / np.cos(np.radians(17)), rel=0.02
        )
