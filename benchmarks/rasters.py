"""From a raster stack to a GeoTIFF of every band."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import rasterio
from rasterio.warp import Resampling

from benchmarks.large import measured
from benchmarks.page import geoxai
from benchmarks.timing import report, timed
from geoxai_app.service import geotiffs
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.surfaces import surface_file
from tests.support import SHARED

SAMPLE = SHARED / "samples/landslides"
PEER_CELLS = 3000  # that shap explains; its time is scaled up to all of them


def _study(folder, raster):
    """Landslides as 0 and 100, so that a regression forest gives their chance in %."""
    table = pd.read_csv(SAMPLE / "landslides.csv")
    table = table.assign(slid=table.pop("lslpts") * 100.0)
    table.to_csv(folder / "points.csv", index=False)
    geoxai(
        "new",
        folder / "points.csv",
        "--target",
        "slid",
        "--task",
        "number",
        "--rasters",
        raster,
        "-o",
        folder / "study.toml",
    )
    return table, folder / "study.toml"


def all_bands():
    import shap
    from quantile_forest import RandomForestQuantileRegressor
    from sklearn.ensemble import RandomForestRegressor

    with tempfile.TemporaryDirectory() as folder, rasterio.open(SAMPLE / "ta.tif") as raster:
        table, study = _study(Path(folder), SAMPLE / "ta.tif")
        results = open_results(study)

        def write():
            surface_file(results, forest := results.model("forest")).unlink(missing_ok=True)
            geotiffs.write_geotiff(results, forest, Path(folder) / "map.tif")

        results.run(["sites"])
        write()  # fits and calibrates, which the peers' times leave out too
        ours, _ = timed(write, 3)
        cells = raster.read().reshape(raster.count, -1).T
        cells, X = cells[np.isfinite(cells).all(axis=1)], table[list(raster.descriptions)].to_numpy()
    forest = RandomForestRegressor(100, n_jobs=-1, random_state=0).fit(X, table.slid)
    quantiles = RandomForestQuantileRegressor(100, n_jobs=-1, random_state=0).fit(X, table.slid)
    some = cells[:: len(cells) // PEER_CELLS]
    theirs = timed(lambda: forest.predict(cells))[0] + timed(lambda: quantiles.predict(cells, [0.05, 0.95]))[0]
    theirs += timed(lambda: shap.TreeExplainer(forest).shap_values(some))[0] * len(cells) / len(some)
    report(f"GeoTIFF of {len(cells):,} cells", ours, "scikit-learn, quantile-forest and shap", theirs)


def ten_million():
    with tempfile.TemporaryDirectory() as folder, rasterio.open(SAMPLE / "ta.tif") as raster:
        height, width = 8 * raster.height, 8 * raster.width
        profile = raster.profile | {"height": height, "width": width, "blockxsize": 256, "blockysize": 256}
        profile |= {"transform": raster.transform @ raster.transform.scale(1 / 8), "tiled": True}
        with rasterio.open(path := Path(folder) / "fine.tif", "w", **profile) as fine:
            fine.write(raster.read(out_shape=(raster.count, height, width), resampling=Resampling.bilinear))
            fine.descriptions = raster.descriptions
        _, study = _study(Path(folder), path)
        measured(f"Clickable, {height * width:,} cells", "run", study, "--only", "click")
        measured(f"GeoTIFF of {height * width:,} cells", "export", study, "-o", Path(folder) / "map.tif")
