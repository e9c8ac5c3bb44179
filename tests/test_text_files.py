"""Encodings, headers and decimal marks."""

import unicodedata

import pandas as pd
import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from geoxai_app import GeoXAIError
from geoxai_app.cli import main
from geoxai_app.inputs.numbers import to_numbers
from geoxai_app.inputs.tables import read_table
from tests.reading import from_table, prepared, read_study
from tests.support import synthetic_table, write_study

TABLE = synthetic_table(30)


def saved(folder, text, encoding="utf-8"):
    (folder / "sites.csv").write_bytes(text.encode(encoding))
    return folder / "sites.csv"


@pytest.mark.parametrize(
    ("encoding", "name", "levels"),
    [
        ("cp1252", "PM (µg/m³)", "a b c"),
        ("cp1252", "street", "Bäckerstraße b c"),
        ("cp1252", "town", "Città Forlì Tromsø"),
        ("cp1250", "Położenie", "śródmieście łąka wieś"),
        ("cp1250", "Město", "Plzeň Třebíč Ústí"),
        ("cp1251", "Район", "центр парк окраина"),
        ("gbk", "类型", "城区 郊区 农村"),
        ("cp932", "測定局", "東京 大阪 さいたま"),
        ("cp949", "측정소", "서울 부산 대구"),
        ("utf-16", "Район", "центр 城区 ä"),
    ],
)
def test_text_keeps_its_letters(tmp_path, encoding, name, levels):
    table = TABLE.assign(**{name: levels.split() * 10})
    assert read_table(saved(tmp_path, table.to_csv(index=False), encoding))[name].tolist() == table[name].tolist()


def test_a_stated_encoding_is_used_and_a_wrong_one_is_named(tmp_path):
    path = saved(tmp_path, TABLE.assign(kind=["Győr", "a", "b"] * 10).to_csv(index=False), "cp1250")
    command = ["new", str(path), "--target", "y", "--force", "-o", str(tmp_path / "study.toml"), "--encoding"]
    assert "Line 2 of sites.csv is not UTF-8" in CliRunner().invoke(main, [*command, "utf8"]).stderr
    assert "not a known encoding" in CliRunner().invoke(main, [*command, "base64"]).stderr
    assert CliRunner().invoke(main, [*command, "Windows-1250"]).exit_code == 0
    assert read_study(tmp_path / "study.toml").sites.predictors.kind[0] == "Győr"


def test_a_study_that_was_saved_with_garbled_names_still_opens(tmp_path):
    garbled = "Район".encode("cp1251").decode("cp1252")
    path = write_study(tmp_path, predictors=["a", garbled])
    saved(tmp_path, TABLE.assign(Район=["центр", "парк", "окраина"] * 10).to_csv(index=False), "cp1251")
    assert read_study(path).sites.predictors[garbled][0] == "центр"


def test_levels_that_differ_in_form_or_width_are_one(tmp_path):
    levels = ["forêt", "forêt", unicodedata.normalize("NFD", "Forêt"), "A1", "A1", "Ａ１"]
    assert set(from_table(tmp_path, TABLE.assign(kind=levels * 5))[0].predictors.kind) == {"forêt", "A1"}


@settings(max_examples=6)
@given(
    st.permutations(
        ["a", "b", "noise", "kind", "y", "lon", "lat", "id", "row", "site_name", "town_name", "lon2", "lat2"]
    )
)
def test_the_order_of_columns_changes_nothing(tmp_path_factory, order):
    table = TABLE.assign(
        row=range(30), site_name="S" + TABLE.id, town_name="T" + TABLE.id, lon2=TABLE.lon + 1, lat2=TABLE.lat + 1
    )
    sites, _ = from_table(tmp_path_factory.mktemp("order"), table[order])
    assert list(sites.predictors) == ["a", "b", "kind", "noise"]
    assert sites.table.loc[1, ["id", "name", "lon"]].tolist() == ["0001", "S0001", TABLE.lon[1]]


def test_years_can_be_a_header_and_the_header_can_be_chosen(tmp_path):
    rows = "id,lon,lat,2018,2019,2020\n" + "S,5.7,50.9,1,2,3\n" * 5 + "T,5.7,50.9,n.d.,<LOD,NA\n"
    assert read_table(saved(tmp_path, f"Zinc by year\n{rows}")).shape == (6, 6)
    table = read_table(saved(tmp_path, f"a,b,c,d,e,f\n{rows}"), header_row=2)
    assert (table.columns[0], table.index[0]) == ("id", 3)


def test_columns_of_one_name_are_told_apart(tmp_path):
    path = saved(tmp_path, TABLE.assign(copy=TABLE.lon).rename(columns={"b": "a", "copy": "lon"}).to_csv(index=False))
    assert prepared(path)[0].predictors["a (2)"].tolist() == TABLE.b.tolist()
    with pytest.raises(GeoXAIError, match=r"Choose “a \(1\)” or “a \(2\)”"):
        prepared(path, predictors=["a"])


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("v;w\n7,909;5.75\n7,5;5.5", 7.909),
        ("v;w\n7,909;5,75\n6,983;5,5", 7.909),
        ("v;w\n7.909;5,75\n6.983;5,5", 7909),
        ('v,w\n"7,909",5.75\n"6,983",5.5', 7909),
        ("v;w\n7,909;5.75\n950;5.5", 7909),
        ("v;w\n7.909;a\n1.200.300;b", 7909),
        ("v;w\n7.909;a\n6.983;b", 7.909),
        ("v;w\n7,909;5.75\n6,983;5.5", None),
        ("v;w\n7,909;a\n6,983;b", None),
        ("v;w;lon\n7.909;5,75;1.5\n6.983;5,5;", None),
    ],
)
def test_a_mark_before_three_digits_is_settled_by_the_file_or_asked_about(tmp_path, text, first):
    path = saved(tmp_path, text)
    if first is None:
        with pytest.raises(GeoXAIError, match=r"in row 2 of “v” 7\.909 or 7909\?"):
            to_numbers(read_table(path)["v"])
        assert {to_numbers(read_table(path, decimal=mark)["v"])[2] for mark in ".,"} == {7.909, 7909}
    else:
        assert to_numbers(read_table(path)["v"])[2] == first


@pytest.mark.parametrize(
    ("row", "message"), [("1,2,3,,,x", "Row 4 .* more cells"), ('1,"2,3', "Row 4 .* never closed")]
)
def test_a_row_that_does_not_fit_is_named(tmp_path, row, message):
    with pytest.raises(GeoXAIError, match=message):
        read_table(saved(tmp_path, f"a,b,c\n1,2,3\n1,2,3,,,\n{row}\n1,2,3"))


def test_a_short_row_is_noted_and_a_lone_quote_among_tabs_is_text(tmp_path):
    assert "read as empty: 3." in read_table(saved(tmp_path, "a,b,c\n1,2,3\n1,2\n" + "1,2,3\n" * 20)).attrs["notes"][0]
    assert read_table(saved(tmp_path, 'a\tb\tc\n1\t"Old mill\t3\n1\t5" pipe\t3')).shape == (2, 3)


def test_typed_codes_add_to_the_customary_ones(tmp_path):
    table = TABLE.assign(a=[-999, -77, *TABLE.a[2:]])
    for missing, gaps in ((None, 1), ([-77], 2), ([], 0)):
        assert pd.isna(from_table(tmp_path, table, missing=missing)[0].predictors.a).sum() == gaps


@pytest.mark.parametrize(
    "above",
    [
        "# a, b, c, d, e, f, g, h, i, j\n" * 80,
        "station,1,2\nlat,52.1\n\n",
        "exported,2020,11,5,by me,1\n\n",
        ",,Soil,,Place\n",
    ],
)
def test_what_stands_above_the_header_is_passed_over(tmp_path, above):
    assert list(read_table(saved(tmp_path, above + TABLE.to_csv(index=False)))) == list(TABLE)


def test_spaces_part_cells_where_nothing_else_does(tmp_path):
    assert read_table(saved(tmp_path, TABLE.to_string(index=False))).id.tolist() == TABLE.id.tolist()
