"""Observations apart from places to predict at, and splits at shared places."""

import geopandas
import numpy as np
import pandas as pd
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

from geoxai_app import GeoXAIError, explain
from geoxai_app.figures.notices import data_notices
from tests.reading import from_table, read_study
from tests.support import synthetic_table, write_study

TABLE = synthetic_table(40).assign(name=lambda table: "Mast " + table.id)
PLACES = synthetic_table(8, seed=1).drop(columns="y").assign(id=[f"P{k}" for k in range(8)])


def with_places(folder, places, **keys):
    places.to_csv(folder / "schools.csv", index=False)
    sites, notices = from_table(folder, TABLE, predict_at=folder / "schools.csv", **keys)
    return sites.table[40:].join(sites.predictors).reset_index(drop=True), notices


def test_the_second_file_keeps_its_ids_names_coordinates_and_crs(tmp_path):
    metres = geopandas.GeoSeries.from_xy(PLACES.lon, PLACES.lat, crs=4326).to_crs(3035)
    places = PLACES.drop(columns=["lon", "lat"]).rename(columns={"id": "school_id"})
    places = places.assign(easting=metres.x, northing=metres.y, school_name="School " + PLACES.id, kind="URBAN", a="<1")
    rows, _ = with_places(tmp_path, places, predict_crs="EPSG:3035")
    np.testing.assert_allclose(rows[["lon", "lat"]], PLACES[["lon", "lat"]])
    assert rows.loc[1, ["id", "name", "kind", "censored"]].tolist() == [
        "P1",
        "School P1",
        "urban",
        "a below 1, read as 0.5",
    ]
    with pytest.raises(GeoXAIError, match=r"\(schools\.csv\): Which CRS.*predict_crs"):
        with_places(tmp_path, places)


def test_its_faults_name_it_and_its_ids_never_clash(tmp_path):
    with pytest.raises(GeoXAIError, match=r"\(schools\.csv\): Row 3 of column “a”"):
        with_places(tmp_path, PLACES.assign(a=["1", "x", *"123456"]))
    assert with_places(tmp_path, PLACES.assign(id=TABLE.id))[0].id[1] == "new-0001"
    assert with_places(tmp_path, PLACES.assign(id="same"))[0].id[1] == "new-2"


def test_a_place_has_one_number_in_both_files(tmp_path):
    rows, _ = with_places(tmp_path, PLACES.assign(lon=[TABLE.lon[7], *[1] * 7], lat=[TABLE.lat[7], *[50] * 7]))
    assert rows.place.tolist() == [7, *[40] * 7]


@settings(max_examples=8, phases=[Phase.generate])
@given(
    st.lists(st.sampled_from(["URBAN", "Urban", "new", ""]), min_size=1, max_size=60),
    st.sampled_from(["5000", "-2000", "1.5", "<3", ""]),
    st.integers(0, 39),
)
def test_unmeasured_rows_do_not_change_how_the_others_are_read(tmp_path_factory, levels, cell, place):
    table = TABLE.assign(a=[999.0, -999.0, *TABLE.a[2:]], b=[f"1.{100 + k}" for k in range(40)])
    added = table.loc[[place] * len(levels)].assign(y=None, kind=levels, a=cell, b=cell, id=range(len(levels)))
    readings = []
    for rows in (table, pd.concat([added, table])):
        path = write_study(tmp_path_factory.mktemp("rows"), data={"group": "kind"})
        rows = rows.map(lambda cell: str(cell).replace(".", ",") if isinstance(cell, float) else cell, "ignore")
        rows.to_csv(path.parent / "sites.csv", index=False, sep=";")
        sites = read_study(path).sites
        readings.append(sites.table.drop(columns="row").join(sites.predictors)[-40:].reset_index(drop=True))
    pd.testing.assert_frame_equal(*readings)


@pytest.mark.parametrize("rule", ["first", "train"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_split_by_year_at_the_same_stations_is_kept_and_labelled(tmp_path, rule, order):
    later = pd.concat([TABLE, synthetic_table(3, seed=2)]).assign(split="test")
    table = pd.concat([TABLE.assign(split="train"), later])[::order].assign(id=range(83))
    read = read_study(write_study(tmp_path, table, data={"split": "split", "split_places": rule}))
    assert read.sites.splits.tolist() == table.split.tolist() and not read.notices["rows_moved"]
    assert "40 of its 43 rows are at the same places as training rows" in data_notices(read.notices)[0]


def test_a_users_model_keeps_its_later_year_as_the_test():
    frame = pd.concat([TABLE, TABLE], ignore_index=True).drop(columns="id")
    model = LinearRegression().fit(frame[["a", "b"]][:40], frame.y[:40])
    with pytest.warns(UserWarning, match="40 of its 40 rows are at the same places"):
        explained = explain(frame, "y", model=model, train=frame.index[:40])
    assert read_study(explained.study_file).sites.rows("test").tolist() == list(range(40, 80))
