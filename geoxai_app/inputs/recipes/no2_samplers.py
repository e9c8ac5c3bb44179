"""NO2 at Berlin's passive samplers, and the official stations' annual means for 2017 as reference."""

import json
import re
from pathlib import Path

import geopandas
import pandas as pd

FILES = ("no2_atlas.json", "districts.geojson", "blume_stations.csv", "eea_stations_2017.csv")
METRIC = "EPSG:25833"
OFFICIAL_CAMPAIGNS = ("SenUVK", "Tempo 30")
EXPOSURE_DAYS = (5, 90)
SAME_STATION_METRES = 30


def _located(table: pd.DataFrame, lon: str = "lon", lat: str = "lat") -> geopandas.GeoDataFrame:
    points = geopandas.points_from_xy(table[lon], table[lat], crs="EPSG:4326")
    return geopandas.GeoDataFrame(table, geometry=points).to_crs(METRIC)


def _samples(path: Path) -> pd.DataFrame:
    """Addresses and names are never read, and volunteers' homes are rounded to about 100 m."""
    text = re.sub(r",(\s*[\]}])", r"\1", path.read_text(encoding="utf-8-sig"))
    rows = []
    for place in json.loads(text, strict=False)["places"]:
        private = any(sample["campaign"] not in OFFICIAL_CAMPAIGNS for sample in place["measurements"])
        lon, lat = (round(float(place[key]), 3 if private else 7) for key in ("long", "lat"))
        for sample in place["measurements"]:
            start = sample.get("start") or sample.get("sstart") or sample.get("tart")
            if "Innenraum" not in sample["location"]:
                rows.append((lon, lat, start, sample["end"], sample["campaign"], sample["value"]))
    table = pd.DataFrame(rows, columns=["lon", "lat", "start", "end", "campaign", "no2"]).drop_duplicates()
    start, end = (pd.to_datetime(table[key], format="%d.%m.%Y", errors="coerce") for key in ("start", "end"))
    return table[(table["no2"] > 0) & (end - start).dt.days.between(*EXPOSURE_DAYS)]


def _stations(blume: Path, eea: Path) -> pd.DataFrame:
    columns = ["Longitude", "Latitude", "mean_value", "AirQualityStationType", "AirQualityStationArea"]
    means = _located(pd.read_csv(eea, usecols=columns), "Longitude", "Latitude")
    stations = _located(pd.read_csv(blume).query("station_id.str.startswith('mc')"))
    matched = stations.sjoin_nearest(means, max_distance=SAME_STATION_METRES).drop_duplicates("index_right")
    setting = matched["AirQualityStationArea"].map({"urban": "Urban background"}).fillna("Suburban")
    return pd.DataFrame(
        {
            "id": matched["station_id"],
            "name": matched["station_name"].str.replace(r"^\d+ ", "", regex=True),
            "lon": matched["lon"],
            "lat": matched["lat"],
            "no2": matched["mean_value"],
            "role": "reference",
            "type": setting.mask(matched["AirQualityStationType"] == "traffic", "Traffic"),
        }
    )


def build(files: dict[str, Path]) -> pd.DataFrame:
    atlas, districts_file, blume, eea = (files[name] for name in FILES)
    districts = (
        geopandas.read_file(districts_file, columns=["name"]).to_crs(METRIC).rename(columns={"name": "district"})
    )
    sites = _samples(atlas).groupby(["lon", "lat"])["no2"].agg(no2="mean", samples="size").reset_index()
    sites = _located(sites).sjoin(districts, predicate="within").sort_index()
    sites = sites.assign(id=range(1, len(sites) + 1), name=sites["district"], role="train")
    table = pd.concat([pd.DataFrame(sites), _stations(blume, eea)], ignore_index=True)
    table = table[["id", "name", "lon", "lat", "no2", "samples", "role", "type"]].astype({"id": str})
    table["district"] = _located(table).sjoin_nearest(districts)["district"].groupby(level=0).first()
    return table.set_axis(pd.RangeIndex(1, len(table) + 1))
