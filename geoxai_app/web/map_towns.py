"""The place names that the map draws, and the town that each site is near."""

import numpy as np
import orjson
import pandas as pd
from flask import Flask, Response, request

from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.search import whereabouts
from geoxai_app.sphere import unit_vectors
from geoxai_app.study.sites import Sites
from geoxai_app.towns import towns

CITY_THOUSANDS = 300  # these are named all over the world, and smaller towns only round the study
MARGIN = 0.05  # in Earth radii: about 300 km


def add_towns(server: Flask, catalogue: Catalogue) -> None:
    @server.get("/data/<name>/towns")
    def place_names(name: str) -> Response:
        sites = catalogue.open(name, request.args.get("target") or None).sites
        codes, phrases = pd.factorize(whereabouts(sites))
        names = {
            "towns": _around(sites).to_numpy().tolist(),
            "phrases": list(phrases),
            "phraseOfMarker": codes.tolist(),
        }
        return Response(orjson.dumps(names), mimetype="application/json")


def _around(sites: Sites) -> pd.DataFrame:
    table, places = towns(), unit_vectors(*sites.coordinates[sites.markers.rows].T)
    middle = places.mean(axis=0)
    reach = np.linalg.norm(places - middle, axis=1).max() + MARGIN
    distances = np.linalg.norm(unit_vectors(table["lon"].to_numpy(), table["lat"].to_numpy()) - middle, axis=1)
    return table[(distances <= reach) | (table["thousands"] >= CITY_THOUSANDS)]
