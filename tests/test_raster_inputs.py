"""Sites take the right cell's value, whatever the raster's grid and encoding."""

import io
import re

import geopandas
import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from affine import Affine

from geoxai_app.analyses.predictions import FIT
from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.keys import Raster
from geoxai_app.inputs.rasters.stack import Stack
from geoxai_app.service.catalogue import Catalogue, open_results
from geoxai_app.settings import Settings
from geoxai_app.steps.sites import CELLS, SITES
from geoxai_app.study.lattices import grid_through
from geoxai_app.study.loading import load_study
from geoxai_app.web.factory import create_server
from tests.rasters import CORNER, RIPPLE, SLOPE, UTM, geoxai, new_study, stations, write_raster
from tests.support import shared


def read(study):
    (results := open_results(study)).run([SITES])
    return results


def values_at(path, *coordinates, **keys):
    stack = Stack.of([Raster(file="a", **keys)], {"a": path})
    return stack.values_at(np.array(coordinates, float)).iloc[:, 0].tolist()


def test_sites_take_their_cells_values_from_rasters_on_different_grids(tmp_path):
    table, row, column = stations()
    degrees = Affine(0.01, 0, 13, 0, -0.01, 53)
    coarse = write_raster(tmp_path / "heat.tif", {"_": np.arange(10_000).reshape(100, 100)}, degrees, 4326, "int16")
    with rasterio.open(coarse, "r+") as raster:
        raster.scales, raster.offsets = [0.1], [-5]
    classes = write_raster(tmp_path / "landcover.tif", {"_": 10 + 10 * (SLOPE > 20)}, dtype="uint8")
    fine = write_raster(tmp_path / "stack.tif", {"slope": SLOPE, "_": RIPPLE})
    results = read(new_study(tmp_path, table, coarse, fine, classes))
    predictors = results.sites.predictors
    assert list(predictors) == ["heat", "landcover", "slope", "stack_2"]
    assert np.allclose(predictors["slope"], SLOPE[row, column])
    assert np.allclose(predictors["heat"], (100 * ((53 - table.lat) // 0.01) + (table.lon - 13) // 0.01) / 10 - 5)
    assert predictors["landcover"].tolist() == np.where(SLOPE[row, column] > 20, "20", "10").tolist()
    assert results[CELLS].grid.affine == CORNER


def test_the_real_sample_matches_its_own_table_and_lends_its_crs(tmp_path):
    folder = shared("samples/landslides")
    table = pd.read_csv(folder / "landslides.csv")
    results = read(new_study(tmp_path, table[["x", "y"]].assign(no2=table.elev + table.slope), folder / "ta.tif"))
    assert results.study.data.crs == "EPSG:32717"
    assert np.allclose(results.sites.predictors, table[results.sites.predictors.columns], atol=1e-2)


def test_longitudes_may_run_to_360_or_across_180(tmp_path):
    world = write_raster(tmp_path / "w.tif", {"a": np.tile(np.arange(360), (180, 1))}, Affine(1, 0, 0, 0, -1, 90), 4326)
    assert values_at(world, (-0.5, 0), (10.5, 0), (-179.5, 5)) == [359, 10, 180]
    fiji = write_raster(tmp_path / "f.tif", {"a": np.tile(np.arange(4), (2, 1))}, Affine(1, 0, 178, 0, -1, -16), 4326)
    assert np.array_equal(values_at(fiji, (178.5, -17), (-178.5, -17), (0, -17)), [0, 3, np.nan], equal_nan=True)
    assert Stack.of([Raster(file="a")], {"a": fiji}).finest.grid.bounds_of(np.arange(8), 1) == [178, -18, 182, -16]


@pytest.mark.parametrize(
    ("code", "profile", "keys", "is_missing"),
    [
        (7, {"nodata": 7}, {}, True),
        (-9999, {}, {}, True),
        (-3.4e38, {}, {}, True),
        (-9999, {}, {"missing": []}, False),
        (-99.9, {}, {}, True),
        (7, {}, {"missing": [7]}, True),
        (999, {}, {}, False),
    ],
)
def test_codes_for_no_value(tmp_path, code, profile, keys, is_missing):
    path = write_raster(tmp_path / "a.tif", {"a": np.array([[code, 1, 2]])}, Affine(1, 0, 0, 0, -1, 1), 4326, **profile)
    assert np.isnan(values_at(path, (0.5, 0.5), **keys)[0]) == is_missing


def test_sites_outside_are_reported(tmp_path):
    table, *_ = stations()
    table.loc[:1, "lon"] += 1
    results = read(new_study(tmp_path, table, write_raster(tmp_path / "a.tif", {"slope": SLOPE})))
    assert [(row["row"], "outside" in row["reason"]) for row in results[SITES].notices["dropped"]] == [
        (2, True),
        (3, True),
    ]
    table.assign(lat=table.lat - 9).to_csv(tmp_path / "sites.csv")
    with pytest.raises(GeoXAIError, match=r"no value at any row\. The raster lies around 52"):
        read(tmp_path / "study.toml")


def test_the_tables_own_column_wins_and_other_rasters_refit_nothing(tmp_path):
    table, row, column = stations()
    study = new_study(
        tmp_path, table.assign(Slope=SLOPE[row, column] / 10), write_raster(tmp_path / "a.tif", {"slope": SLOPE})
    )
    before = read(study)
    assert np.allclose(before.sites.predictors["Slope"], SLOPE[row, column] / 10)
    assert "differs from a.tif" in " ".join(before[SITES].notices["notes"])
    write_raster(tmp_path / "a.tif", {"slope": SLOPE[:10]})
    after, fit = read(study), FIT(before.model("forest")).name
    assert after.keys[fit] == before.keys[fit] and after[CELLS].grid.height == 10


def test_a_study_file_needs_only_to_name_its_rasters(tmp_path):
    stations()[0].to_csv(tmp_path / "sites.csv")
    write_raster(tmp_path / "a.tif", {"slope": SLOPE, "ripple": RIPPLE})
    text = 'title = "A"\ntargets = ["no2"]\nrasters = ["a.tif"]\n[data]\nfile = "sites.csv"\nx = "lon"\ny = "lat"\n'
    (tmp_path / "a.toml").write_text(text)
    assert list(read(tmp_path / "a.toml").sites.predictors) == ["slope", "ripple"]


def test_a_raster_that_names_another_file_is_refused(tmp_path):
    other = write_raster(tmp_path / "other.tif", {"a": SLOPE})
    source = f"<SimpleSource><SourceFilename>{other}</SourceFilename></SimpleSource>"
    vrt = f'<VRTDataset rasterXSize="40" rasterYSize="30"><VRTRasterBand band="1">{source}</VRTRasterBand></VRTDataset>'
    (tmp_path / "vrt.tif").write_text(vrt)
    with rasterio.open(write_raster(tmp_path / "overviews.tif", {"a": SLOPE}), "r+") as raster:
        raster.update_tags(ns="OVERVIEWS", OVERVIEW_FILE=str(other))
    for name, message in {"vrt": "could not be read as a GeoTIFF", "overviews": "refers to another file"}.items():
        with pytest.raises(GeoXAIError, match=message):
            values_at(tmp_path / f"{name}.tif", (13.6, 52.3))


def test_too_many_cells_are_refused_before_anything_is_written(tmp_path):
    with rasterio.open(
        tmp_path / "vast.tif", "w", "GTiff", 20_000, 20_000, 1, UTM, CORNER, "uint8", tiled=True, sparse_ok=True
    ):
        stations()[0].to_csv(tmp_path / "sites.csv")
    made = geoxai(
        "new", tmp_path / "sites.csv", "--target", "no2", "--rasters", tmp_path / "vast.tif", "-o", tmp_path / "a.toml"
    )
    assert "400,000,000 cells, and the limit with these predictors is 50,000,000" in made.output
    assert not (tmp_path / "a.toml").exists()


def test_regular_grids_are_recognised():
    x, y = (axis.ravel()[3:] for axis in np.meshgrid(np.arange(9) / 12 + 5, np.arange(7) / 24 + 50))
    grid = grid_through(x.round(4), y.round(4), "EPSG:4326")
    assert (grid.width, grid.height) == (9, 7)
    assert np.allclose(grid.coordinates(grid.cells_at(np.column_stack([x, y]))), np.column_stack([x, y]), atol=1e-4)
    scattered = np.random.default_rng(0).uniform(0, 100, (2, 200))
    assert grid_through(*scattered, UTM) is None and grid_through(*scattered.round(), UTM) is None


def test_layers_are_added_and_removed_in_the_editor(tmp_path, empty_home):
    client = create_server(Catalogue([], Settings(empty_home))).test_client()
    table, row, column = stations()
    client.post(
        "/new", data={"file": (io.BytesIO(table.assign(extra=row % 7 / 3).to_csv(index=False).encode()), "air.csv")}
    )
    road = shapely.LineString([CORNER @ (0, -50), CORNER @ (0, 80)])
    geopandas.GeoSeries([road], crs=UTM).to_file(tmp_path / "roads.gpkg")
    write_raster(tmp_path / "a.tif", {"slope": SLOPE, "ripple": RIPPLE})

    def send(**changes):
        page = client.get("/edit/air").text
        ticked = re.findall(r'name="(predictor|layer-statistic:\d)" value="(\w+)"[^>]* checked', page)
        form = {key: [value for name, value in ticked if name == key] for key, _ in ticked}
        return client.post("/edit/air", data={"target": "no2"} | form | changes)

    def columns():
        assert send(run="").status_code == 303
        return [predictor.column for predictor in load_study(empty_home / "studies/air/air.toml").predictors]

    send(layers=[((tmp_path / name).open("rb"), name) for name in ("a.tif", "roads.gpkg")])
    assert columns() == ["ripple", "slope", "roads_distance"]
    assert np.allclose(read("air").sites.predictors["roads_distance"], 100 * column + 50, rtol=2e-3)
    assert "both have a band called" in send(layers=[((tmp_path / "a.tif").open("rb"), "a.tif")]).text
    send(layer_action="circles:0", radii="200")
    assert columns() == ["extra", "slope_mean_200", "ripple_mean_200", "roads_distance"]
    send(spacing="500", layer_action="remove-layer:2")
    assert columns() == ["slope_mean_200", "roads_distance"]
    assert read("air")[SITES].cells["count"] > 40


def test_a_column_that_a_raster_holds_is_not_guessed_to_be_the_target(empty_home, tmp_path):
    table, row, column = stations()
    table.rename(columns={"no2": "moss"}).assign(ripple=RIPPLE[row, column]).to_csv(tmp_path / "air.csv", index=False)
    client = create_server(Catalogue([], Settings(empty_home))).test_client()
    client.post("/new", data={"file": ((tmp_path / "air.csv").open("rb"), "air.csv")})
    assert 'value="ripple" selected' in client.get("/edit/air").text
    raster = write_raster(tmp_path / "land.tif", {"slope": SLOPE, "ripple": RIPPLE})
    page = client.post("/edit/air", data={"target": "ripple", "layers": (raster.open("rb"), "land.tif")}).text
    assert 'value="moss" selected' in page and 'name="predictor" value="ripple" checked' in page


def test_plant_richness_is_guessed_once_its_raster_is_added(empty_home):
    client, folder = create_server(Catalogue([], Settings(empty_home))).test_client(), shared("samples/plant_richness")
    client.post("/new", data={"file": ((folder / "plots.csv").open("rb"), "plots.csv")})
    upload = ((folder / "predictors_chile.tif").open("rb"), "chile.tif")
    page = client.post("/edit/plots", data={"target": "elev", "layers": upload}).text
    assert 'value="Species_richness" selected' in page
    assert len(re.findall(r'name="predictor" value="(bio_\d+|elev)" checked', page)) == 11
