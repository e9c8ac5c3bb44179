import numpy as np
import pandas as pd
import pytest

from geoxai_app.service.search import search, whereabouts
from geoxai_app.study.sites import Sites
from geoxai_app.towns import near


@pytest.mark.parametrize(
    ("lon", "lat", "phrase"),
    [
        (23.73, 37.98, "in Athens"),
        (-83.30, 34.05, "near Athens"),
        (-74.17, 40.735, "in Newark"),  # not its larger neighbour
        (-30, 30, ""),
        (0, -90, ""),
        (179.37 - 360, -16.43, "in Labasa"),
    ],
)
def test_a_position_is_named_by_its_town(lon, lat, phrase):
    assert near(lon, lat).tolist() == near(np.array([lon]), np.array([lat])).tolist() == [phrase]


def test_only_sites_without_a_name_of_their_own_go_by_their_town():
    names = ["", "Greece", "Greece", "Acropolis", "Acropolis", "Athens Road"]
    table = pd.DataFrame({"id": list("abcdef"), "name": names, "lon": 23.73, "lat": 37.98, "place": [0, 1, 2, 3, 3, 4]})
    sites = Sites(table, pd.DataFrame())
    assert whereabouts(sites).tolist() == ["in Athens"] * 3 + [""] * 3
    assert sites.ids[search(sites, "ATHENS")].tolist() == ["f", "a", "b", "c"]
    assert sites.ids[search(sites, "athens, greece")].tolist() == ["b", "c"]
