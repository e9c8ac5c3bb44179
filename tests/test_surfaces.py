"""The map of every cell: its GeoTIFF, its tiles, and a click on it."""

import io
import json

import numpy as np
import pandas as pd
import pytest
import rasterio
from PIL import Image
from sklearn.linear_model import LinearRegression

from geoxai_app import explain
from geoxai_app.analyses import surface
from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.cross_validation import HELD_OUT
from geoxai_app.analyses.siting import SITING
from geoxai_app.figures.map_layers import layers_of, range_in_view, shown_layer
from geoxai_app.figures.surface_layers import styles_at
from geoxai_app.service.catalogue import Catalogue, open_results
from geoxai_app.service.geotiffs import write_geotiff
from geoxai_app.service.surfaces import surface_file
from geoxai_app.service.truth import recovery
from geoxai_app.settings import Settings
from geoxai_app.steps.folds import MATCHED_FOLDS
from geoxai_app.steps.sites import CELLS, cell_id
from geoxai_app.study import cells
from geoxai_app.web.factory import create_server
from tests.rasters import CORNER, RIPPLE, ROWS, SHAPE, SLOPE, UTM, geoxai, new_study, read_bands, stations, write_raster

HOLE = (ROWS == 0) & (SLOPE < 9)
ZONE = 1 + (ROWS > 14)


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    folder, (table, row, column) = tmp_path_factory.mktemp("mapped"), stations()
    stack = write_raster(folder / "a.tif", {"slope": np.where(HOLE, np.nan, SLOPE), "ripple": RIPPLE, "zone": ZONE})
    study = new_study(folder, table[(column < 30) & ~HOLE[row, column]], stack)
    assert geoxai("export", study, "-o", folder / "map.tif").exit_code == 0
    (results := open_results(study)).run(["click", SITING])
    return results, read_bands(folder / "map.tif")


def centres(results):
    grid = results[CELLS].grid
    return grid.coordinates(np.arange(grid.size)).reshape(*SHAPE, 2)


def test_the_geotiff_is_on_the_inputs_grid_and_adds_up(mapped):
    results, bands = mapped
    with rasterio.open(results.path.with_name("map.tif")) as raster:
        assert (raster.crs, raster.transform, raster.shape) == (UTM, CORNER, SHAPE)
        assert raster.tags(ns="IMAGE_STRUCTURE")["LAYOUT"] == "COG" and raster.tags(5)["value_2"] == "slope"
    names = ["prediction", "low", "high", "applicable", "main_driver", "base", "shap_ripple", "shap_slope", "shap_zone"]
    assert list(bands) == names and all(np.array_equal(np.isnan(band), HOLE) for band in bands.values())
    prediction, low, high, applicable, driver, base, *shap = (band[~HOLE] for band in bands.values())
    assert np.allclose(base + sum(shap), prediction, atol=1e-4) and ((low < prediction) & (prediction < high)).all()
    assert np.array_equal(driver, 1 + np.abs(shap).argmax(axis=0))
    assert applicable[SLOPE[~HOLE] < 29].mean() > 0.8 and not applicable[SLOPE[~HOLE] > 38].any()


def test_a_click_says_what_the_geotiff_does(mapped):
    results, bands = mapped
    answer = json.loads(geoxai("explain", results.path, cell_id(*centres(results)[7, 33] + 1e-4), "--json").stdout)
    told = {"prediction": answer["predicted"], "base": answer["base_value"]} | answer["trust"]
    told |= {f"shap_{name}": value for name, value in answer["contributions"].items()}
    assert all(
        bands[name][7, 33] == pytest.approx(float(told[name]), abs=1e-4) for name in set(bands) - {"main_driver"}
    )
    assert sum(site["weight"] * site["observed"] for site in answer["influential"]) == pytest.approx(told["prediction"])
    assert answer["site"] == cell_id(*centres(results)[7, 33]) and len(answer["neighbours"]) == 11
    assert "no value at" in geoxai("explain", results.path, cell_id(*centres(results)[0, 0])).output


def test_the_rasters_are_the_domain(mapped):
    results, _ = mapped
    assert results[MATCHED_FOLDS].domain == "places" and len(results.sites) < 80
    lat, lon = map(float, results[SITING].picks["id"][0][1:].split(","))
    assert results[CELLS].grid.cells_at(np.array([[lon, lat]]))[0] % SHAPE[1] >= 30


def test_an_interrupted_export_goes_on_where_it_stopped(mapped, monkeypatch, tmp_path):
    results, bands = mapped
    surface_file(results, forest := results.model("forest")).unlink()
    done, window = [], surface._window
    monkeypatch.setattr(cells, "WINDOW_CELLS", 200)
    monkeypatch.setattr(surface, "_window", lambda *given: done.append(given[-1]) or window(*given))

    def interrupt(_, share):
        if share >= 0.5:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_geotiff(results, forest, tmp_path / "map.tif", interrupt)
    done.clear()
    write_geotiff(results, forest, tmp_path / "map.tif")
    assert min(done) >= 3 and 5 in done
    assert np.array_equal([*read_bands(tmp_path / "map.tif").values()], [*bands.values()], equal_nan=True)


def test_a_cluster_gives_the_same_bands(mapped, monkeypatch, tmp_path):
    distributed, (results, bands) = pytest.importorskip("distributed"), mapped
    surface_file(results, results.model("forest")).unlink()
    monkeypatch.setattr(cells, "WINDOW_CELLS", 400)
    with distributed.LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as local:
        assert (
            geoxai("export", results.path, "-o", tmp_path / "a.tif", "--scheduler", local.scheduler_address).exit_code
            == 0
        )
    assert np.array_equal([*read_bands(tmp_path / "a.tif").values()], [*bands.values()], equal_nan=True)


def test_every_layer_is_the_same_before_and_after_the_geotiff(mapped):
    results, _ = mapped
    keys = ["observed", "predicted", "interval", "applicability", "driver", "siting", "value:zone", "shap:slope"]
    assert set(keys) <= set(layers_of(results))

    def images():
        return [styles_at(shown_layer(results, key, "forest").colouring, centres(results), 60)[0] for key in keys]

    stored, path = images(), surface_file(results, results.model("forest"))
    aside = path.rename(path.with_suffix(".aside"))
    computed = images()
    aside.rename(path)
    assert np.abs(np.subtract(stored, computed)).max() <= 1 and (np.not_equal(stored, computed)).mean() < 0.01
    assert all(np.array_equal(image < 0, HOLE) and len(np.unique(image)) > 2 for image in stored)


def test_the_page_serves_tiles_a_range_and_the_file(mapped):
    results, _ = mapped
    client = create_server(Catalogue([results.path], Settings.from_environment())).test_client()
    tile = np.array(Image.open(io.BytesIO(client.get("/data/study/tiles/9/275/168.png?model=forest").data)))
    assert (tile[..., 3] > 0).sum() == pytest.approx((~HOLE).sum() * (100 / 186.8) ** 2, rel=0.1)
    assert client.post("/data/study/geotiff?model=forest").json == {"done": 1}
    assert client.get("/data/study/export.tif?model=forest").data[:2] == b"II"
    saved = client.get(
        "/data/study/figures/map.svg?colour=value:slope&range=5,15&model=forest&explained=1&site=@52.325,13.56"
    ).text
    assert "Star: Cell at 52.32" in saved
    assert "data:image/png" in saved and "≤ 5<" in saved and "≥ 15<" in saved
    (west, north), (east, south) = centres(results)[0, 10], centres(results)[-1, 20]
    colouring = shown_layer(results, "value:slope", "").colouring
    fitted = range_in_view(results, colouring, np.ones(len(results.sites), bool), [west, south, east, north])
    assert np.allclose(np.array(fitted.split(","), float), [10, 20], atol=1.5)
    assert "A range is" in shown_layer(results, "predicted", "", "9,nan").notices[0]


def test_your_own_model_is_mapped_from_python(tmp_path):
    table, row, column = stations()
    frame = table.assign(slope=SLOPE[row, column], ripple=RIPPLE[row, column])
    model = LinearRegression().fit(frame[["slope", "ripple"]], np.log(frame.no2))
    raster = write_raster(tmp_path / "a.tif", {"ripple": RIPPLE, "slope": SLOPE})
    explain(frame, "no2", model=model, rasters=raster, log=True, effort="quick").export(tmp_path / "map.tif")
    bands, expected = read_bands(tmp_path / "map.tif"), model.intercept_ + np.dstack([SLOPE, RIPPLE]) @ model.coef_
    assert np.allclose(bands["prediction"], expected, atol=1e-5)
    assert np.allclose(bands["prediction_original"], np.exp(expected), rtol=1e-5)


def test_a_second_file_on_a_regular_grid_is_exported_on_it(tmp_path):
    table, row, column = stations()
    x, y = CORNER @ (np.indices(SHAPE)[1] + 0.5, ROWS + 0.5)
    pd.DataFrame({"x": x[~HOLE], "y": y[~HOLE], "slope": SLOPE[~HOLE]}).to_csv(tmp_path / "grid.csv", index=False)
    options = ["--predict-at", tmp_path / "grid.csv", "--predict-crs", UTM, "--predictors", "slope"]
    study = new_study(tmp_path, table.assign(slope=SLOPE[row, column]), options=options)
    assert geoxai("export", study, "-o", tmp_path / "map.tif").exit_code == 0
    with rasterio.open(tmp_path / "map.tif") as raster:
        assert raster.transform.almost_equals(CORNER, 1e-3) and raster.crs == UTM
        results = open_results(study)
        assert np.allclose(raster.read(1)[~HOLE], results.predicted(results.model("forest"))[80:])


def test_the_synthetic_example_recovers_its_truth():
    results = open_results("valley")
    hybrid = results.model("hybrid")
    results.run([SHAP(hybrid), HELD_OUT(hybrid)])
    known = recovery(results, hybrid)
    true, recovered = (pd.DataFrame(values, columns=known.names) for values in (known.true, known.recovered))
    real = ["Elevation", "Nearby traffic", "Vegetation index"]
    # Kriging takes up the forest's own local errors too, so the regional gradient comes back only roughly.
    assert true["Location"].corr(recovered["Location"]) > 0.5
    assert (true[real].corrwith(recovered[real]) > 0.9).all()
    assert np.allclose(recovered[real].abs().mean(), true[real].abs().mean(), rtol=0.3)
    assert recovered["Soil pH"].abs().mean() < 0.2 * true[real].abs().mean().min()
    assert known.faulty == {"S042": 1} and "Synthetic" in results.study.stand_in
