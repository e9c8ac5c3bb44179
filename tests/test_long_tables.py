"""What keeps a million rows within memory, tried on a small table with the thresholds lowered."""

import geopandas
import numpy as np
import orjson
import pandas as pd
import pytest
import shapely
from scipy.spatial.distance import cdist

from geoxai_app import GeoXAIError
from geoxai_app.analyses.predictions import FIT
from geoxai_app.methods.neighbours import nearest
from geoxai_app.service import exporting
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.store import Store
from geoxai_app.service.summary import site_report
from geoxai_app.steps.folds import Folds
from geoxai_app.study.areas import Areas
from geoxai_app.web.export import export
from geoxai_app.web.map_geometry import geometry_json
from tests.support import station_days, write_station_study, write_study

LOWERED = {
    "methods.trees.indexed.MOST_GROWN_ROWS": 300,
    "study.sites.CORE_SITES": 200,
    "study.sites.MOST_EXPLAINED": 100,
    "study.sites.EXPLAINED_SAMPLE": 50,
    "analyses.contributions.MOST_STORED": 100,
    "service.exporting.MOST_STORED": 100,
    "service.exporting.ROWS_AT_ONCE": 130,
    "service.memory.LEAST_MAPPED": 1000,
}


@pytest.fixture(scope="module")
def lowered():
    with pytest.MonkeyPatch.context() as patch:
        for name, value in LOWERED.items():
            patch.setattr(f"geoxai_app.{name}", value)
        yield


@pytest.fixture(scope="module")
def long(lowered, tmp_path_factory):
    (results := open_results(write_station_study(tmp_path_factory.mktemp("long"), station_days(days=20)))).run(
        ["click", "hybrid"]
    )
    return results


@pytest.mark.parametrize("model", ["forest", "hybrid"])
def test_a_row_outside_the_trees_sample_is_still_explained_without_its_station(long, model):
    index = long[FIT(long.model("forest"))].index
    outside = np.setdiff1d(np.arange(len(long.sites)), [*index.members, *index.next_twin])
    assert len(outside) == 480 - 300
    for row in outside[::45]:
        report = site_report(long, long.sites.ids[row], model)
        mates = pd.DataFrame(report["influential"])
        assert not mates["site"].str.startswith(report["station"]).any() and mates["weight"].sum() == pytest.approx(1)
        assert mates["weight"] @ mates["observed"] == pytest.approx(report["predicted"])


def test_the_core_holds_every_station(long):
    assert 200 <= len(long.sites.core) <= 224 and len(np.unique(long.sites.places[long.sites.core])) == 24


def test_an_export_in_parts_explains_every_row_and_the_pages_leaves_that_out(long, tmp_path):
    for name in ("all.csv", "all.gpkg"):
        export(long, tmp_path / name, models=["forest"])
    table, layer = pd.read_csv(tmp_path / "all.csv"), geopandas.read_file(tmp_path / "all.gpkg")
    assert table["id"].tolist() == layer["id"].tolist() == long.sites.ids.tolist()
    assert layer.geometry.x.to_numpy() == pytest.approx(table["lon"]) and layer["forest"].to_numpy() == pytest.approx(
        table["forest"]
    )
    assert table.filter(regex="forest_(base|shap)").sum(axis=1).to_numpy() == pytest.approx(table["forest"])
    quick = exporting.site_table(long, [long.model("forest")], explained=exporting.stores_every_shap(long))
    assert "forest_high" in quick and "forest_base" not in quick


def test_the_map_is_sent_each_station_once(long):
    geometry = orjson.loads(geometry_json(long))
    assert len(geometry["ids"]) == len(geometry["lon"]) == 24 and len(geometry["times"]["keys"]) == 20


def test_the_limit_on_sites_counts_stations_and_not_their_rows(tmp_path, monkeypatch):
    monkeypatch.setattr("geoxai_app.study.assembling.MAX_SITES", 24)
    table = station_days(days=2).assign(row=range(48))
    open_results(write_station_study(tmp_path, table)).run(["sites"])
    with pytest.raises(GeoXAIError, match="48 sites, which is more than the limit of 24"):
        open_results(write_study(tmp_path, table, data={"id": "row"}, predictors=["wind"])).run(["sites"])


def test_a_mapped_array_is_aligned_and_checked_and_never_written_to(lowered, tmp_path):
    store, values = Store(tmp_path), np.arange(1000.0)
    store.write("key", Folds(values))
    mapped = store.read("key", Folds).of_row
    assert mapped.flags.aligned and not mapped.flags.owndata and np.array_equal(mapped, values)
    mapped[:] = 0
    assert np.array_equal(store.read("key", Folds).of_row, values)
    damaged = bytearray((tmp_path / "key.zip").read_bytes())
    damaged[4000] ^= 1
    (tmp_path / "other.zip").write_bytes(damaged)
    (tmp_path / "other.zip").replace(tmp_path / "key.zip")
    assert store.read("key", Folds) is None


def test_the_nearest_rows_elsewhere_are_exact_for_crowded_and_lone_places():
    rng = np.random.default_rng(0)
    places = np.append(np.repeat([0, 1, 2], 60), np.arange(3, 40))
    points = rng.normal(size=(40, 3))[places] + 0.01 * rng.normal(size=(len(places), 3))
    own = np.where(np.arange(len(places)) % 7, places, -1)
    distances = np.where(places == own[:, None], np.inf, cdist(points, points))
    positions, measured = nearest(points, points, 4, places, own)
    assert np.array_equal(positions, np.argsort(distances)[:, :4]) and measured == pytest.approx(
        np.sort(distances)[:, :4]
    )


def test_outlines_are_held_once_and_simplified_to_a_budget(monkeypatch):
    circles = shapely.buffer(shapely.points(np.arange(30), 0), 0.4, quad_segs=50)
    geometry = geopandas.GeoSeries(
        np.concatenate([circles, circles, shapely.from_wkb(shapely.to_wkb(circles))]), crs=4326
    )
    fine = Areas.of(geometry)
    assert len(fine) == 90 and fine.of_row.tolist() == list(range(30)) * 3
    monkeypatch.setattr("geoxai_app.study.areas.MOST_CORNERS", 700)
    coarse = Areas.of(geometry).polygons()
    assert shapely.get_num_coordinates(coarse).sum() <= 700 and shapely.area(coarse) == pytest.approx(
        shapely.area(circles), rel=0.15
    )
