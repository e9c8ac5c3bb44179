"""Small synthetic rasters, and studies of them."""

import numpy as np
import pandas as pd
import rasterio
from affine import Affine
from click.testing import CliRunner
from pyproj import Transformer

from geoxai_app.cli import main

UTM, CORNER, SHAPE = "EPSG:32633", Affine(100, 0, 400_000, 0, -100, 5_800_000), (30, 40)
ROWS, COLUMNS = np.indices(SHAPE)
SLOPE, RIPPLE = COLUMNS + ROWS / 100, np.sin(ROWS / 3.0) + COLUMNS / 1000


def write_raster(path, bands, transform=CORNER, crs=UTM, dtype="float32", **profile):
    """`bands` maps descriptions to arrays. One that starts with _ is not written down."""
    height, width = next(iter(bands.values())).shape
    with rasterio.open(path, "w", "GTiff", width, height, len(bands), crs, transform, dtype, **profile) as raster:
        for number, (name, cells) in enumerate(bands.items(), 1):
            raster.write(cells.astype(dtype), number)
            raster.set_band_description(number, "" if name.startswith("_") else name)
    return path


def stations(count=80):
    """At cells' centres of the usual grid, whose row and column they remember."""
    rng = np.random.default_rng(0)
    row, column = np.divmod(rng.choice(np.prod(SHAPE), count, replace=False), SHAPE[1])
    lon, lat = Transformer.from_crs(UTM, 4326, always_xy=True).transform(*(CORNER @ (column + 0.5, row + 0.5)))
    no2 = 20 + SLOPE[row, column] / 2 + 4 * RIPPLE[row, column] + rng.normal(0, 0.5, count)
    return pd.DataFrame({"lon": lon, "lat": lat, "no2": no2}), row, column


def geoxai(*words):
    return CliRunner().invoke(main, [str(word) for word in words], catch_exceptions=False)


def new_study(folder, table, *rasters, options=()):
    table.to_csv(folder / "sites.csv", index=False)
    named = [word for raster in rasters for word in ("--rasters", raster)]
    made = geoxai("new", folder / "sites.csv", "--target", "no2", *named, *options, "-o", folder / "study.toml")
    assert made.exit_code == 0, made.output
    return folder / "study.toml"


def read_bands(path):
    with rasterio.open(path) as raster:
        return dict(zip(raster.descriptions, raster.read(), strict=True))
