"""Small synthetic studies with the features of the published ones, so that those are tested without any download."""

from importlib.util import find_spec
from pathlib import Path
from zipfile import ZipFile

import geopandas
import numpy as np
import pandas as pd
import shapely
import tomli_w

from geoxai_app.inputs.mobile.route import humidity_factor
from tests.rasters import CORNER, RIPPLE, SLOPE, UTM, write_raster

GEORGIA = Path(find_spec("libpysal").origin).parent / "examples" / "georgia"
SMALL_MODELS = {"forest": {"trees": 50}, "network": {"penalty": 1.0, "hidden": [6, 3]}}


def saved(path, study):
    path.write_text(tomli_w.dumps(study | SMALL_MODELS), encoding="utf-8")
    return path


def zipped_counties(folder):
    with ZipFile(folder / "G_utm.zip", "w") as archive:
        for suffix in ("shp", "shx", "dbf", "cpg"):
            archive.write(GEORGIA / f"G_utm.{suffix}", f"G_utm.{suffix}")
    return folder / "G_utm.zip"


def town_study(folder):
    """Samplers in every split, predictors from buffers, a grid, predictor selection and a published figure."""
    rng, corner, size = np.random.default_rng(0), np.array(CORNER @ (0, 30)), np.array([4000, 3000])
    roads = geopandas.GeoDataFrame(
        {"vehicles": rng.integers(1, 40, 40) * 1000, "street": rng.choice(["main", "side", "lane"], 40)},
        geometry=shapely.linestrings(corner + size * rng.random((40, 2, 2))),
        crs=UTM,
    )
    roads.to_file(folder / "roads.gpkg")
    write_raster(folder / "green.tif", {"green": SLOPE + 10 * RIPPLE})
    places = corner + size * rng.uniform(0.05, 0.95, (100, 2))
    near = shapely.distance(shapely.points(places)[:, None], roads.geometry.to_numpy()) < 100
    traffic = np.where(near, roads["vehicles"], 0).max(axis=1)
    table = pd.DataFrame(places.round(), columns=["x", "y"]).assign(
        id=[f"s{k}" for k in range(100)],
        name=[f"Street {k}" for k in range(99)] + ["Place de la Réunion"],
        no2=(20 + traffic / 1500 - (places[:, 0] - corner[0]) / 800 + rng.normal(0, 1, 100)).round(1),
        split=["train"] * 60 + ["validation"] * 12 + ["test"] * 20 + ["reference"] * 8,
        type=["Traffic", "Background"] * 50,
    )
    table.to_csv(folder / "samplers.csv", index=False)
    from_roads = {"file": "roads.gpkg"}
    layers = [
        from_roads | {"name": "traffic", "field": "vehicles", "statistics": ["max"], "fill": 0},
        from_roads | {"name": "street", "field": "street", "statistics": ["cat_max"], "fill": "none"},
        {"name": "green", "file": "green.tif"},
    ]
    columns = {"id": "id", "name": "name", "x": "x", "y": "y", "split": "split", "site_type": "type"}
    study = {
        "title": "A synthetic town",
        "stand_in": "Synthetic data: generated values stand in for the paper's.",
        "first_model": "forest",
        "targets": [{"column": "no2", "label": "NO2", "unit": "µg/m³"}],
        "published": [{"label": "Forest R², test", "value": 0.5, "figure": ["scores", "forest", "test", "r2"]}],
        "data": {"file": "samplers.csv", "crs": UTM} | columns,
        "buffers": {"radii": [100, 300], "layers": layers},
        "grid": {"spacing": 250},
        "selection": {"forced": ["street_*"], "samples": 256},
    }
    return saved(folder / "town.toml", study)


def districts_study(folder):
    """Areas over two years: a mortality ratio, groups of predictors, repeated cross-validation and similarity."""
    rng, count = np.random.default_rng(0), 42
    lon, lat = np.indices((7, 6)).reshape(2, -1) / 2 + [[10], [46]]
    ids = [f"D{k:02}" for k in range(count)]
    shapes = shapely.box(lon, lat, lon + 0.5, lat + 0.5)
    geopandas.GeoDataFrame({"id": ids}, geometry=shapes, crs=4326).to_file(folder / "districts.geojson")
    groups = {"Air": ["O3", "NO2", *"abcde"], "Society": [*"fghijklm"]}
    columns, years = [column for members in groups.values() for column in members], []
    for year in (2020, 2021):
        themes = rng.normal(size=(count, 2)) @ rng.normal(size=(2, len(columns)))
        table = pd.DataFrame(20 + themes + rng.normal(0, 0.7, themes.shape), columns=columns).round(2)
        risk, people = np.exp((table["O3"] - 20) / 4), rng.integers(2000, 9000, count)
        table = table.assign(people=people, deaths=rng.poisson(people * risk / 100), admissions=(30 * risk).round(1))
        years.append(table.assign(id=ids, name=[f"Valley {k}" for k in range(count)], year=year))
    pd.concat(years).to_csv(folder / "districts.csv", index=False)
    columns = {"id": "id", "name": "name", "year": "year", "key": "id"}
    study = {
        "title": "Synthetic districts",
        "site_noun": "district",
        "sites_noun": "districts",
        "first_model": "repeated",
        "targets": [
            {"column": "smr", "label": "SMR", "years": [2021]},
            {"column": "admissions", "label": "Admissions", "unit": "per 10,000", "years": [2020, 2021]},
        ],
        "predictors": [
            {"column": column, "group": group, "unit": "µg/m³", "featured": column == "O3"}
            for group, members in groups.items()
            for column in members
        ],
        "data": {"file": "districts.csv", "boundaries": "districts.geojson"} | columns,
        "mortality": {"deaths": ["deaths"], "population": ["people"]},
        "repeated": {"trees": 50, "boruta_trees": 50, "iterations": 15, "similarity": "standardised"},
        "sources": [{"file": "districts.geojson", "map_credit": "Synthetic boundaries"}],
    }
    return saved(folder / "districts.toml", study)


def ride_study(folder):
    """Two rides along one street across a raster. The first has no humidity."""
    rng, along, rides = np.random.default_rng(0), np.arange(0, 3000, 5.0), []
    for day, humidity in ((1, np.nan), (2, 70)):
        time = pd.Timestamp(2024, 3, day, 9) + pd.to_timedelta(np.arange(len(along)), "s")
        dry = 10 * day + along / 200 + rng.normal(0, 1, len(along))
        ride = {"round": f"2024-03-0{day}", "time": time, "pm25": dry * humidity_factor(np.array(0.7), 0.4, 1.65)}
        rides.append(pd.DataFrame(ride | {"rh": humidity, "x": CORNER.c + 500 + along, "y": CORNER.f - 1500}))
    pd.concat(rides).to_csv(folder / "rides.csv", index=False)
    write_raster(folder / "green.tif", {"green": SLOPE})
    study = {
        "title": "Synthetic rides",
        "targets": [{"column": "pm25_max", "unit": "µg/m³"}],
        "skip": ["cross_validation"],
        "data": {"file": "rides.csv", "x": "x", "y": "y", "crs": UTM},
        "mobile": {"value": "pm25", "time": "time", "round": "round", "humidity": "rh"},
        "buffers": {"radii": [100, 400], "layers": [{"name": "green", "file": "green.tif"}]},
    }
    return saved(folder / "rides.toml", study)
