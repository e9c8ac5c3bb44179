"""Every kind of file, joins, second files, limits, and files that point elsewhere."""

import json
import sqlite3
import zipfile
from decimal import Decimal

import geopandas
import numpy as np
import openpyxl
import pandas as pd
import pytest
import rdata
import shapely
import xlwt

from geoxai_app import GeoXAIError
from geoxai_app.inputs import limits, workbooks
from geoxai_app.inputs.tables import read_table, sheets_of
from geoxai_app.service.authoring import write_study
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.summary import summary
from tests.reading import prepared
from tests.support import file_host, synthetic_table

TABLE = synthetic_table(40).assign(id=lambda table: table.id.replace("0003", "NA"))
POINTS = geopandas.GeoDataFrame(
    TABLE.drop(columns=["lon", "lat"]), geometry=shapely.points(TABLE.lon, TABLE.lat), crs=4326
)


AS_FOR_R = TABLE.astype({"kind": object, "id": object}).set_axis(TABLE.columns.astype(object), axis=1)


def opened(path, predictors=None, **data):
    write_study(path.parent / "study.toml", {"file": path} | data, {"column": "y"}, predictors)
    results = open_results(path.parent / "study.toml")
    results.run(["sites"])
    return results


def zipped(layer, path, parts=("shp", "shx", "dbf", "prj")):
    layer.to_file(path.with_suffix(".shp"))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("__MACOSX/folder/._sites.shp", "")
        for part in parts:
            archive.write(path.with_suffix(f".{part}"), f"folder/sites.{part.upper()}")


def workbook(path):
    with pd.ExcelWriter(path) as writer:
        TABLE.to_excel(writer, sheet_name="Data", index=False, startrow=3, startcol=1)
        writer.sheets["Data"]["B1"], writer.sheets["Data"]["B48"] = "Survey", "Source: synthetic"
        TABLE[:5].to_excel(writer, sheet_name="Other")


def zipped_table(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("README.txt", "Synthetic sites")
        archive.writestr("export/sites.csv", TABLE.to_csv(index=False))


def old_workbook(path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data")
    for (row, column), cell in np.ndenumerate(np.vstack([TABLE.columns, TABLE.to_numpy()])):
        sheet.write(row, column, cell)
    book.save(path)


WRITERS = {
    "sites.csv.gz": lambda path: TABLE.to_csv(path, index=False),
    "sites.tsv.bz2": lambda path: TABLE.to_csv(path, sep="\t", index=False),
    "table.zip": zipped_table,
    "sites.xls": old_workbook,
    "sites.ods": lambda path: TABLE.to_excel(path, index=False, engine="odf"),
    "sites.dta": lambda path: TABLE.astype({"kind": "category", "a": "float32"}).to_stata(path, write_index=False),
    "sites.rds": lambda path: rdata.write_rds(path, AS_FOR_R),
    "sites.rda": lambda path: rdata.write_rda(path, {"n": 3, "sites": AS_FOR_R}),
    "sites.tsv": lambda path: TABLE.to_csv(path, sep="\t", index=False),
    "sites.csv": lambda path: path.write_text("Survey; of 2020\n\n" + TABLE.to_csv(sep=";", decimal=",", index=False)),
    "sites.xlsx": workbook,
    "sites.parquet": lambda path: TABLE.set_index("id").to_parquet(path),
    "geo.parquet": lambda path: POINTS.to_crs(3035).to_parquet(path),
    "sites.geojson": lambda path: POINTS.to_crs(25832).to_file(path),
    "sites.gpkg": lambda path: POINTS.to_crs(3857).to_file(path),
    "sites.zip": lambda path: zipped(POINTS.to_crs(3035), path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_same_sites_with_nothing_but_the_target_named(tmp_path, name):
    WRITERS[name](tmp_path / name)
    sites = opened(tmp_path / name).sites
    assert sites.ids.tolist() == TABLE.id.tolist()
    np.testing.assert_allclose(np.c_[sites.coordinates, sites.observed], TABLE[["lon", "lat", "y"]], atol=1e-6)
    assert sites.predictors.to_dict("list") == TABLE[["a", "b", "noise", "kind"]].to_dict("list")


def test_sheets_are_listed_and_chosen(tmp_path):
    workbook(path := tmp_path / "sites.xlsx")
    assert sheets_of(path) == ["Data", "Other"] and len(read_table(path, sheet="other")) == 5
    with pytest.raises(GeoXAIError, match=r"no sheet or layer “Dta”\. Did you mean “Data”"):
        read_table(path, sheet="Dta")


def test_a_join_survives_lost_zeros_and_bad_polygons_and_lists_what_is_unmatched(tmp_path):
    table = synthetic_table(30)
    shapes = list(shapely.buffer(shapely.points(table.lon, table.lat), 0.1))
    shapes[1] = shapely.Polygon([(0, 0), (2, 2), (2, 0), (0, 2)])
    geopandas.GeoDataFrame({"CODE": table.id}, geometry=shapes, crs=4326)[:-1].to_file(tmp_path / "areas.geojson")
    table[1:].assign(id=range(1, 30)).drop(columns=["lon", "lat"]).to_csv(tmp_path / "rows.csv", index=False)
    results = opened(tmp_path / "rows.csv", boundaries=tmp_path / "areas.geojson")
    assert summary(results)["dropped"] == [{"row": 30, "id": "29", "reason": "No boundary has its key, “29”"}]
    assert summary(results)["boundaries_without_row"] == ["0000"]
    np.testing.assert_allclose(results.sites.coordinates, [[1, 1], *table[["lon", "lat"]][2:-1].to_numpy()], atol=1e-6)


def test_a_second_file_adds_unmeasured_places_and_limits_the_predictors(tmp_path):
    TABLE.to_csv(tmp_path / "sites.csv", index=False)
    POINTS[:7].drop(columns=["y", "b", "id"]).rename(columns={"a": "A"}).to_crs(3035).to_file(tmp_path / "grid.gpkg")
    sites = opened(tmp_path / "sites.csv", predict_at=tmp_path / "grid.gpkg").sites
    assert sites.ids[sites.rows("unmeasured")].tolist() == [f"new-{k}" for k in range(1, 8)]
    assert list(sites.predictors) == ["a", "kind", "noise"]
    np.testing.assert_allclose(np.c_[sites.X, sites.coordinates][40:], np.c_[sites.X, sites.coordinates][:7], atol=1e-6)
    with pytest.raises(GeoXAIError, match=r"grid\.gpkg has no column “b”"):
        opened(tmp_path / "sites.csv", ["a", "b"], predict_at=tmp_path / "grid.gpkg")


def test_an_unknown_crs_is_a_question(tmp_path):
    TABLE.assign(lon=TABLE.lon * 3e4, lat=TABLE.lat * 1e5).to_csv(tmp_path / "metres.csv", index=False)
    zipped(POINTS, tmp_path / "bare.zip", ("shp", "shx", "dbf"))
    for name in ("metres.csv", "bare.zip"):
        with pytest.raises(GeoXAIError, match=r"^Which CRS"):
            opened(tmp_path / name)
        assert not (tmp_path / "study.toml").exists()


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [("MAX_ROWS", 9, "rows"), ("MAX_COLUMNS", 3, "columns"), ("MAX_FILE_BYTES", 9, "larger")],
)
def test_an_excess_is_refused(tmp_path, monkeypatch, name, limit, value, message):
    WRITERS[name](tmp_path / name)
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(GeoXAIError, match=f"{message} than the limit"):
        read_table(tmp_path / name)


def test_small_files_that_unpack_to_much_are_refused(tmp_path, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "near", "far"
    book.save(tmp_path / "far.xlsx")
    with pytest.raises(GeoXAIError, match="than the limit"):
        read_table(tmp_path / "far.xlsx")
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 999)
    for name in ("sites.zip", "sites.xlsx", "sites.parquet", "sites.csv.gz", "sites.rds", "sites.ods"):
        WRITERS[name](tmp_path / name)
        with pytest.raises(GeoXAIError, match="unpacks to more"):
            read_table(tmp_path / name)


def test_a_file_cannot_point_at_another_file_or_address(tmp_path):
    TABLE.to_csv(tmp_path / "private.csv")
    with file_host(lambda _: b"") as (host, requests):
        for source in (tmp_path / "private.csv", f"/vsicurl/{host}/private.csv"):
            pointer = f"<SrcDataSource>{source}</SrcDataSource>"
            pointer = f'<OGRVRTDataSource><OGRVRTLayer name="private">{pointer}</OGRVRTLayer></OGRVRTDataSource>'
            with zipfile.ZipFile(tmp_path / "pointer.zip", "w") as archive:
                for part in ("shp", "shx", "dbf"):
                    archive.writestr(f"../escaped.{part}", pointer)
            for suffix in (".geojson", ".gpkg", ".shp", ".parquet", ".xlsx"):
                (tmp_path / "pointer").with_suffix(suffix).write_text(pointer)
            for path in tmp_path.glob("pointer.*"):
                with pytest.raises(GeoXAIError):
                    read_table(path)
        linked = json.loads(POINTS.to_json()) | {"crs": {"type": "link", "properties": {"href": f"{host}/crs"}}}
        (tmp_path / "linked.geojson").write_text(json.dumps(linked))
        assert read_table(tmp_path / "linked.geojson").crs is None
    assert requests == [] and not list(tmp_path.parent.glob("escaped.*"))

    POINTS.to_file(tmp_path / "virtual.gpkg")
    with sqlite3.connect(tmp_path / "virtual.gpkg") as database:
        database.execute("CREATE VIRTUAL TABLE other USING fts5(text)")
    with pytest.raises(GeoXAIError, match="not a plain GeoPackage"):
        read_table(tmp_path / "virtual.gpkg")


def test_one_long_text_repeated_is_refused_before_it_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10**6)
    monkeypatch.setattr(workbooks, "MAX_UNPACKED_BYTES", 10**6)
    table = pd.DataFrame({"a": range(200), "note": "x" * 20_000})
    table.to_parquet(tmp_path / "text.parquet")
    table.astype({"note": "category"}).to_parquet(tmp_path / "levels.parquet")
    table.to_parquet(tmp_path / "delta.parquet", use_dictionary=False, column_encoding={"note": "DELTA_BYTE_ARRAY"})
    table.astype({"note": "category"}).to_stata(tmp_path / "labels.dta")
    with zipfile.ZipFile(tmp_path / "shared.xlsx", "w") as archive:
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>{table.note[0]}</t></si></sst>")
        archive.writestr("xl/worksheets/sheet1.xml", '<c r="A1" t="s"><v>0</v></c>' * 200)
    for path in tmp_path.iterdir():
        with pytest.raises(GeoXAIError, match="unpacks to more"):
            read_table(path)


def test_parquet_decimals_are_numbers_whatever_the_text_beside_them(tmp_path):
    table = TABLE.assign(
        a=[Decimal(f"1.{234 + k}") for k in range(40)], b=TABLE.b.map("{:.2f}".format).str.replace(".", ",")
    )
    table.assign(lists=[[1, 2]] * 40).to_parquet(tmp_path / "sites.parquet")
    assert opened(tmp_path / "sites.parquet").sites.predictors.a[0] == 1.234


def test_the_sheet_that_is_read_is_visible_and_has_the_table(tmp_path):
    with pd.ExcelWriter(tmp_path / "sites.xlsx") as writer:
        TABLE.assign(y=TABLE.y + 1).to_excel(writer, sheet_name="Old", index=False)
        pd.DataFrame({"column": TABLE.columns, "meaning": "?", "unit": "m"}).to_excel(writer, sheet_name="Codebook")
        TABLE.to_excel(writer, sheet_name="Data", index=False)
        writer.sheets["Old"].sheet_state, writer.book.active = "hidden", 2
    assert sheets_of(tmp_path / "sites.xlsx") == ["Codebook", "Data", "Old"]
    assert opened(tmp_path / "sites.xlsx").sites.observed.tolist() == TABLE.y.tolist()


@pytest.mark.parametrize(
    ("kind", "name", "message"),
    [
        ("sites.xlsx", "a.csv", "This is an Excel workbook"),
        ("sites.xls", "a.txt", "This is an Excel workbook"),
        ("sites.ods", "a.csv", "This is an OpenDocument workbook"),
        ("sites.csv.gz", "a.csv", "Rename it to end in .gz"),
        ("sites.gpkg", "a.csv", "This is a GeoPackage"),
        ("sites.tsv", "a.xls", "If it is text, rename it"),
    ],
)
def test_a_file_with_the_wrong_suffix_is_told_what_it_is(tmp_path, kind, name, message):
    WRITERS[kind](tmp_path / kind)
    with pytest.raises(GeoXAIError, match=message):
        read_table((tmp_path / kind).rename(tmp_path / name))


@pytest.mark.parametrize("name", [name for name in WRITERS if not name.endswith("sv")])
def test_a_truncated_file_gets_our_own_message(tmp_path, name):
    WRITERS[name](path := tmp_path / name)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(GeoXAIError, match=r"it is damaged, or is no \.\w+ file\. [\w ,]+(\.csv)?\.$"):
        read_table(path)


def test_a_join_finds_its_layer_and_a_geopackages_key_takes_names_and_reports_repeats(tmp_path):
    table = synthetic_table(30).assign(id=range(101, 131))
    shapes = shapely.buffer(shapely.points(table.lon, table.lat), 0.1)
    areas = geopandas.GeoDataFrame({"gid": table.id, "NAME": "Ward " + table.id.astype(str)}, geometry=shapes, crs=4326)
    areas[:12].assign(gid=range(1, 13)).to_file(tmp_path / "areas.gpkg", layer="counties", FID="gid")
    areas.to_file(tmp_path / "areas.gpkg", layer="wards", FID="gid")
    pd.concat([table, table[:1]]).drop(columns=["lon", "lat"]).to_csv(tmp_path / "rows.csv", index=False)
    sites, notices = prepared(tmp_path / "rows.csv", boundaries=tmp_path / "areas.gpkg")
    assert sites.names[[0, 29, 30]].tolist() == ["Ward 101", "Ward 130", "Ward 101"]
    assert notices["keys_repeated_in_table"] == ["101"]
    pd.concat([areas, areas[4:5]]).to_file(tmp_path / "twice.geojson")
    assert prepared(tmp_path / "rows.csv", boundaries=tmp_path / "twice.geojson")[1]["keys_repeated_in_boundaries"] == [
        "105"
    ]


def test_a_shapefile_that_states_no_encoding_keeps_its_letters(tmp_path):
    POINTS.assign(kind=["центр", "окраина"] * 20).to_file(tmp_path / "sites.shp", encoding="cp1251")
    (tmp_path / "sites.cpg").unlink()
    assert prepared(tmp_path / "sites.shp")[0].predictors.kind[1] == "окраина"
