"""Buffer predictors on constructed layers, whose areas and lengths are known."""

import geopandas
import numpy as np
import pytest
import rasterio
import shapely
from rasterio.transform import from_origin

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.buffers.circles import corners
from geoxai_app.inputs.buffers.predictors import buffer_predictors
from geoxai_app.inputs.buffers.zonal import zonal_statistics
from geoxai_app.inputs.keys import Buffers
from geoxai_app.service.catalogue import open_results
from tests.support import synthetic_table, write_study

CRS, X, Y = "EPSG:25833", 400_000.0, 5_800_000.0
CLASSES = ["cat_max", "cat_min"]


def segment_area(radius, distance):
    """Of a circle, beyond a straight line."""
    return radius**2 * np.arccos(distance / radius) - distance * np.sqrt(radius**2 - distance**2)


def measured(path, radii=(100,), outline=None, **layer):
    buffers = Buffers(radii=radii, layers=[{"name": "v", "file": path.name} | layer])
    centre = geopandas.GeoSeries.from_xy([X], [Y], crs=CRS)
    return buffer_predictors(buffers, {path.name: path}, centre, outline).iloc[0].rename(lambda name: name[2:])


def vector(folder, shapes, crs=CRS, **fields):
    moved = geopandas.GeoSeries(shapes, crs=CRS).translate(X, Y).to_crs(crs)
    geopandas.GeoDataFrame(fields, geometry=moved).to_file(folder / "layer.gpkg")
    return folder / "layer.gpkg"


def raster(folder, cells, crs=CRS, transform=None, nodata=None):
    transform = transform or from_origin(X - 200, Y + 200, 10, 10)
    profile = {"height": cells.shape[0], "width": cells.shape[1], "count": 1, "dtype": cells.dtype, "nodata": nodata}
    with rasterio.open(folder / "layer.tif", "w", crs=crs, transform=transform, **profile) as out:
        out.write(cells, 1)
    return folder / "layer.tif"


@pytest.mark.parametrize("crs", [CRS, "EPSG:4326"])
def test_lines_count_by_their_chords(tmp_path, crs):
    lines = [shapely.LineString([(-500, 60), (0, 60), (0, 60), (500, 60)]), shapely.LineString([(0, 0), (0, -900)])]
    path = vector(tmp_path, lines, crs, traffic=[1000, 4000], kind=["side", "main"])
    values = measured(path, (50, 100), field="traffic", statistics=["min", "max", "mean"])
    assert values["mean_100"] == pytest.approx((160 * 1000 + 100 * 4000) / 260)
    assert values[["min_50", "min_100", "max_100"]].tolist() == [4000, 1000, 4000]
    assert measured(path, (50, 100), statistics=["sum"]).tolist() == pytest.approx([50, 260])
    classes = measured(path, (50, 100), field="kind", statistics=CLASSES).to_dict()
    assert classes == {"cat_max_50": "main", "cat_min_50": "main", "cat_max_100": "side", "cat_min_100": "main"}


def test_a_circle_that_holds_nothing_is_missing_unless_filled(tmp_path):
    path = vector(tmp_path, [shapely.LineString([(-500, 60), (500, 60)])], traffic=[7], kind=["A"])
    assert np.isnan(measured(path, (50, 100), field="traffic")["mean_50"])
    assert measured(path, (50, 100), field="traffic", fill=0, scale=2).tolist() == [0, 14]
    named = {"field": "kind", "statistics": ["cat_max"], "fill": "None", "classes": {"a": "Motorway"}}
    assert measured(path, (50, 100), **named).tolist() == ["None", "Motorway"]


def test_polygons_count_by_their_area(tmp_path):
    path = vector(
        tmp_path, [shapely.box(40, -900, 900, 900), shapely.box(-10, -10, 10, 10)], h=[10, 30], use=["a", "b"]
    )
    cap, disc = segment_area(100, 40), np.pi * 100**2
    assert measured(path, statistics=["sum", "mean"]).tolist() == pytest.approx([cap + 400, (cap + 400) / disc], 1e-4)
    assert measured(path, field="h")["mean_100"] == pytest.approx((10 * cap + 30 * 400) / (cap + 400), 1e-4)
    assert measured(path, field="h", fill=0)["mean_100"] == pytest.approx((10 * cap + 30 * 400) / disc, 1e-4)
    assert measured(path, field="use", statistics=CLASSES).tolist() == ["a", "b"]
    assert measured(path, field="use", statistics=CLASSES, fill="open").tolist() == ["open", "b"]


def test_ground_under_two_polygons_counts_once(tmp_path):
    path = vector(tmp_path, [shapely.box(40, -900, 900, 900), shapely.box(50, -900, 900, 900)])
    assert measured(path, statistics="sum")["sum_100"] == pytest.approx(segment_area(100, 40), 1e-4)


def test_a_polygons_count_is_shared_out_by_area(tmp_path):
    path = vector(tmp_path, [shapely.box(40, -900, 940, 900), shapely.box(-10, -10, 10, 10)], people=[8100, 30])
    values = measured(path, field="people", statistics="sum")["sum_100"]
    assert values == pytest.approx(30 + 8100 * segment_area(100, 40) / 900 / 1800, 1e-4)


def test_where_keeps_some_features(tmp_path):
    path = vector(tmp_path, shapely.points([[30, 0], [0, 70], [9, 9]]), kind=["Bus", "bus", "tram"])
    assert measured(path, statistics="sum", where={"KIND": "bus"}).tolist() == [2]
    with pytest.raises(GeoXAIError, match="It has: Bus, bus, tram"):
        measured(path, statistics="sum", where={"kind": "ferry"})
    with pytest.raises(GeoXAIError, match="no field to summarise"):
        measured(path)


@pytest.mark.parametrize(("code", "keys"), [(-9999, {}), (-999.9, {}), (-3.4e38, {}), (255, {"missing": 255})])
def test_a_code_for_no_data_is_not_averaged_in(tmp_path, code, keys):
    cells = np.full((40, 40), 10, np.float32)
    cells[:16] = code
    assert measured(raster(tmp_path, cells), **keys).tolist() == pytest.approx([10])


@pytest.mark.parametrize(("nodata", "highest", "said"), [(-1, 999, "as a value"), (None, 10, "as no value")])
def test_a_raster_that_declares_its_code_is_believed(tmp_path, nodata, highest, said):
    cells, notes = np.full((40, 40), 10, np.float32), []
    cells[20, 20] = 999
    buffers = Buffers(radii=[100], layers=[{"name": "v", "file": "v.tif", "statistics": "max"}])
    files, centre = {"v.tif": raster(tmp_path, cells, nodata=nodata)}, geopandas.GeoSeries.from_xy([X], [Y], crs=CRS)
    assert buffer_predictors(buffers, files, centre, on_note=notes.append).iloc[0, 0] == highest
    assert f"999 in layer.tif is read {said}" in notes[0]


def test_a_band_must_be_chosen(tmp_path):
    profile = {"height": 40, "width": 40, "count": 2, "dtype": "uint8", "crs": CRS}
    with rasterio.open(
        path := tmp_path / "two.tif", "w", transform=from_origin(X - 200, Y + 200, 10, 10), **profile
    ) as out:
        out.write(np.broadcast_to(np.uint8([1, 2])[:, None, None], (2, 40, 40)))
    assert measured(path, band=2).tolist() == pytest.approx([2])
    with pytest.raises(GeoXAIError, match="Choose one with band"):
        measured(path)


def test_points_are_counted(tmp_path):
    path = vector(tmp_path, shapely.points([[30, 0], [0, 70], [90, 90]]))
    assert measured(path, (20, 50, 100), statistics=["sum"]).tolist() == [0, 1, 2]


def test_raster_cells_count_by_the_share_covered(tmp_path):
    cells = np.zeros((40, 40), np.float32)
    cells[:16] = 8  # north of a line 40 m above the site
    values = measured(raster(tmp_path, cells), (30, 100), statistics=["min", "max", "mean", "sum"])
    assert values["mean_100"] == pytest.approx(8 * segment_area(100, 40) / (np.pi * 100**2), 1e-4)
    assert values["sum_100"] == pytest.approx(8 * segment_area(100, 40) / 100, 1e-4)
    assert values[["max_30", "max_100", "min_100"]].tolist() == [0, 8, 0]
    assert measured(raster(tmp_path, cells.astype(np.uint8)), statistics=CLASSES).tolist() == ["0", "8"]


@pytest.mark.parametrize("radius", [1, 7, 30, 400])
@pytest.mark.parametrize("axes", [[[0.1, 0], [0, -0.1]], [[0.08, 0.03], [-0.02, 0.11]]], ids=["north up", "skewed"])
def test_raster_statistics_are_exactextracts(radius, axes):
    """With gaps, and circles within one cell, over the edge, outside, and round the whole raster."""
    exactextract = pytest.importorskip("exactextract", reason="exactextract has no wheel for Linux on ARM")
    rng = np.random.default_rng(radius)
    cells = np.where(rng.random((20, 30)) < 0.1, np.nan, rng.integers(-3, 9, (20, 30)))
    origins, codes = rng.uniform(-5, 35, (100, 2)), np.arange(-3.0, 9)
    ours = zonal_statistics(cells, codes, origins, np.tile(axes, (100, 1, 1)), radius)
    rings = (origins[:, None] + corners(np.zeros((1, 2)), radius) @ axes) * [1, -1] + [0, len(cells)]
    circles = geopandas.GeoDataFrame(geometry=shapely.polygons(rings), crs=CRS)
    names = ["min", "max", "mean", "sum", "majority", "minority"]
    source = exactextract.raster.NumPyRasterSource(cells)
    theirs = exactextract.exact_extract(source, circles, [*names, "count"], output="pandas")
    expected = theirs[names].where(theirs["count"] > 0).to_numpy(float)
    np.testing.assert_allclose(
        np.column_stack(list(ours.values())), expected, rtol=1e-6, atol=1e-6
    )  # theirs is float32


def test_equal_values_have_exactly_that_mean_and_equal_classes_a_fixed_order(tmp_path):
    assert measured(raster(tmp_path, np.full((40, 40), 0.1)), (3, 77, 150)).tolist() == [0.1] * 3
    quarters = np.kron([[5, 2], [9, 4]], np.ones((20, 20))).astype(np.uint8)
    assert measured(raster(tmp_path, quarters), statistics=CLASSES).tolist() == ["9", "2"]


def test_a_raster_in_degrees_gets_circles_on_the_ground(tmp_path):
    site = geopandas.GeoSeries.from_xy([X], [Y], crs=CRS).to_crs(4326)[0]
    cells = np.zeros((100, 100), np.float32)
    cells[:, 55:] = 1
    path = raster(tmp_path, cells, "EPSG:4326", from_origin(site.x - 0.005, site.y + 0.005, 1e-4, 1e-4))
    east = geopandas.GeoSeries.from_xy([site.x + 5e-4], [site.y], crs=4326).to_crs(CRS)[0].distance(shapely.Point(X, Y))
    assert measured(path)["mean_100"] == pytest.approx(segment_area(100, east) / (np.pi * 100**2), 1e-3)


def test_gaps_are_skipped_or_filled_within_the_outline(tmp_path):
    cells = np.full((40, 40), -1, np.int16)
    cells[:20] = 6
    path, west = raster(tmp_path, cells, nodata=-1), geopandas.GeoSeries([shapely.box(0, 0, X, 2 * Y)], crs=CRS)
    assert measured(path)["mean_100"] == pytest.approx(6)
    assert measured(path, fill=0)["mean_100"] == pytest.approx(3)
    assert measured(path, fill=0, outline=west)["mean_100"] == pytest.approx(4)


def test_faulty_layers_are_named(tmp_path):
    with pytest.raises(GeoXAIError, match="has no data within 100 m of any site"):
        measured(raster(tmp_path, np.ones((4, 4)), transform=from_origin(0, 0, 10, 10)))
    (tmp_path / "layer.tif").write_text('<VRTDataset rasterXSize="1" rasterYSize="1"></VRTDataset>')
    with pytest.raises(GeoXAIError, match="could not be read as a GeoTIFF"):
        measured(tmp_path / "layer.tif")
    with pytest.raises(GeoXAIError, match="only points, only lines or only polygons"):
        measured(vector(tmp_path, [shapely.Point(0, 0), shapely.box(0, 0, 5, 5)]))


def buffer_study(folder, **keys):
    table = synthetic_table(40).assign(lon=lambda t: X + 30 * (t.lon - 10), lat=lambda t: Y + 30 * (t.lat - 50))
    raster(folder, np.arange(1600.0).reshape(40, 40))
    buffers = {"radii": [20], "layers": [{"name": "v", "file": "layer.tif"}]} | keys.pop("buffers", {})
    return write_study(folder, table, data={"crs": CRS}, buffers=buffers, **keys)


def test_a_grid_is_predicted_from_its_buffers(tmp_path):
    results = open_results(buffer_study(tmp_path, predictors=[], grid={"spacing": 50}))
    results.run(["forest"])
    cells = results.sites.rows("unmeasured")
    assert 36 <= len(cells) <= 64 and results.sites.ids[cells[0]] == "cell-1"
    assert (
        results.study.predictors[0].label == "Mean v, 20 m"
        and np.isfinite(results.predicted(results.model("forest"))).all()
    )


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"grid": {"spacing": 50}}, "all predictors come from"),
        ({"buffers": {"crs": "EPSG:3857"}}, "not metres on the ground"),
        ({"buffers": {"crs": "EPSG:4326"}}, "not metres on the ground"),
        ({"buffers": {"radii": []}}, "give radii"),
        ({"selection": {"forced": ["nothing*"]}}, "matches no predictor"),
    ],
)
def test_mistakes_in_the_study_file_are_named(tmp_path, keys, message):
    with pytest.raises(GeoXAIError, match=message):
        open_results(buffer_study(tmp_path, **keys)).run(["sites"])
