"""Study files and tables: untidy ones give the clean result, faulty ones a message."""

import re

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely

from geoxai_app import GeoXAIError
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.summary import site_report, summary
from tests.support import synthetic_table, write_study


def read(path):
    results = open_results(path)
    results.run(["sites"])
    return results


def table_with(**changes):
    table = synthetic_table().astype(object)
    for column, value in changes.items():
        table.loc[3, column] = value
    return table


TABLE = synthetic_table().assign(name="Zürich Süd", big=lambda table: (table.y * 1000).round(2))
CLEAN = TABLE.to_csv(index=False)
VARIANTS = {
    "semicolons": TABLE.to_csv(index=False, sep=";", decimal=",").encode(),
    "tabs in UTF-16": TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "Windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "title": f"Survey of 2020, by y\n\n{CLEAN}".encode(),
    "empty rows": (CLEAN.replace("\n", "\n\n", 5) + ",,,,,,,,,\n").encode(),
    "capitals": TABLE.rename(columns=lambda name: f" {name.upper()}").to_csv(index=False).encode(),
    "levels in capitals": CLEAN.replace("urban", "URBAN", 2).encode(),
    "units and totals": (CLEAN.replace("\n", "\nm,m,m,,ppb,deg,deg,,,\n", 1) + "Total,1,1,,9,9,9,,,9\n").encode(),
    "minus signs": CLEAN.replace("-", "−").encode(),
    "dashes for minus": CLEAN.replace("-", "–").encode(),
    "thousands": TABLE.assign(big=TABLE.big.map("{:,}".format)).to_csv(index=False).encode(),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_table_as_people_save_it_reads_like_the_clean_one(tmp_path, variant):
    path = write_study(tmp_path, TABLE, data={"name": "name"}, predictors=["a", "kind", "big"])
    clean = read(path).sites
    (tmp_path / "sites.csv").write_bytes(VARIANTS[variant])
    untidy = read(path).sites
    pd.testing.assert_frame_equal(untidy.table.drop(columns="row"), clean.table.drop(columns="row"))
    pd.testing.assert_frame_equal(untidy.predictors, clean.predictors)
    assert (untidy.ids[1], untidy.names[1]) == ("0001", "Zürich Süd")


@pytest.mark.parametrize(
    ("table", "keys", "message"),
    [
        (None, {"predictors": ["nois"]}, "no column “nois”. Did you mean “noise”?"),
        (None, {"predictors": ["a", "y"]}, "“y” is listed twice"),
        (None, {"predictors": ["a", "Y"]}, "“y” and “Y” are the same column"),
        (None, {"data": {"crs": "EPSG:25833"}}, "Are the coordinates degrees?"),
        (None, {"predictors": []}, "predictors: "),
        (None, {"predictors": [{"label": "A"}]}, "predictors[1].column is required"),
        (None, {"forest": {"tres": 60}}, "forest.tres is not a known key"),
        (None, {"forest": {"trees": 3}}, "forest.trees: Input should be greater than or equal to 50"),
        (None, {"format": 2}, "upgrade GeoXAI"),
        (None, {"targets": ["kind"], "predictors": ["a"]}, "holds text, not numbers"),
        (None, {"targets": [{"column": "a", "log": True}], "predictors": ["b"]}, "has no logarithm"),
        (None, {"data": {"file": "absent.csv"}}, "absent.csv was not found"),
        (None, {"data": {"crs": "EPSG:1"}}, "not a known CRS"),
        (None, {"data": {"split": "kind"}}, "Use train, validation, test or reference"),
        (None, {"predictors": [{"column": "id", "kind": "category"}]}, "The limit is 60"),
        (table_with(a="12 m"), {}, "Row 5 of column “a” holds “12 m”"),
        (table_with(a="1e60"), {}, "Row 5 of column “a”"),
        (table_with(id="0001"), {}, "Rows 3 and 5 have the same id"),
        (table_with(lon=391000), {}, "Row 5 of “lon” has 391000, which is no longitude"),
        (synthetic_table(10), {}, "Only 10 distinct training places"),
        (synthetic_table(0), {}, "has no rows"),
        (synthetic_table().assign(y=1), {}, "nothing to predict"),
        (synthetic_table().assign(a=None), {}, "“a” has no value at any training site"),
    ],
)
def test_a_fault_is_named(tmp_path, table, keys, message):
    with pytest.raises(GeoXAIError, match=re.escape(message)):
        read(write_study(tmp_path, table, **keys))


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("synthetic.toml", b"title = \n", "line 1"),
        ("sites.csv", b"", "is empty"),
        ("sites.csv", CLEAN.replace("Zürich Süd", "Zürich, Süd", 1).encode(), "Row 2 of sites.csv has more cells"),
    ],
)
def test_an_unreadable_file_is_named(tmp_path, file, content, message):
    path = write_study(tmp_path)
    (tmp_path / file).write_bytes(content)
    with pytest.raises(GeoXAIError, match=message):
        read(path)


def test_gaps_are_kept_predicted_or_listed(tmp_path):
    table = table_with(y=-999, a="n/a", kind=None)
    table.loc[5, "lon"], table.loc[0, "id"] = 0, "NA"
    table.loc[5, "lat"] = 0
    results = open_results(write_study(tmp_path, table, data={"missing": [-999]}))
    results.run()
    assert summary(results)["sites"] == 119
    assert summary(results)["dropped"] == [{"row": 7, "id": "0005", "reason": "It has no location"}]
    report = site_report(results, "0003", "forest")
    assert (report["split"], report["observed"], report["case"]) == ("unmeasured", None, None)
    assert report["base_value"] + sum(report["contributions"].values()) == pytest.approx(report["predicted"])
    assert results.row_of("NA") == 0


def test_projected_coordinates_land_in_the_right_place(tmp_path):
    table = synthetic_table()
    metres = geopandas.GeoSeries.from_xy(table.lon, table.lat, crs=4326).to_crs(3035)
    path = write_study(tmp_path, table.assign(lon=metres.x, lat=metres.y), data={"crs": "EPSG:3035"})
    np.testing.assert_allclose(read(path).sites.table[["lon", "lat"]], table[["lon", "lat"]], atol=1e-6)


def test_an_area_cut_at_the_180th_meridian_has_its_centre_there(tmp_path):
    table = synthetic_table(30)
    shapes = list(shapely.buffer(shapely.points(table.lon + 160, table.lat), 0.1))
    shapes[0] = shapely.MultiPolygon([shapely.box(178, 0, 180, 1), shapely.box(-180, 0, -179, 1)])
    path = write_study(tmp_path)
    geopandas.GeoDataFrame(table, geometry=shapes, crs=4326).to_file(tmp_path / "areas.gpkg")
    path.write_text(re.sub(r'\n[xy] = "l.."', "", path.read_text()).replace("sites.csv", "areas.gpkg"))
    assert read(path).sites.table["lon"][0] == pytest.approx(179.5)


FORMAT_1 = """
format = 1
title = "Kept"
skip = ["siting"]
targets = [{ column = "y", label = "Y", unit = "ppb", log = true, tolerance = 0.1 }]
predictors = ["a", { column = "kind", kind = "category" }]
[data]
file = "sites.csv"
id = "id"
x = "lon"
y = "lat"
crs = "EPSG:4326"
missing = [-999]
[local]
bandwidth = 20
"""


def test_a_format_1_study_in_the_library_opens_by_name(empty_home):
    """What users have stored. Change this only with a migration."""
    write_study(empty_home / "studies" / "kept", name="kept").write_text(FORMAT_1)
    results = read("kept")
    np.testing.assert_allclose(results.sites.observed, np.log(synthetic_table().y))
    assert results.offers("grf_fit") and not results.offers("siting")
