"""Where a place is, by the towns of 15,000 people or more."""

from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.spatial import KDTree

from geoxai_app.settings import bundled
from geoxai_app.sphere import great_circle_km, unit_vectors

NEAR_KM = 50
CANDIDATES = 8
# Denser than most towns are, so that "in" is said only of the middle of one.
PEOPLE_PER_KM2 = 14_000


@cache
def towns() -> pd.DataFrame:
    """Name, lon, lat and thousands of people, largest first."""
    return pd.read_csv(bundled("assets") / "basemap" / "towns.csv", keep_default_na=False, encoding="utf-8")


@cache
def _index() -> tuple[KDTree, np.ndarray, np.ndarray]:
    """The towns' tree, names and radii in km."""
    table = towns()
    radii = np.sqrt(1000 * table["thousands"].to_numpy() / (np.pi * PEOPLE_PER_KM2))
    tree = KDTree(unit_vectors(table["lon"].to_numpy(), table["lat"].to_numpy()))
    return tree, table["name"].to_numpy(dtype=object), radii


def near(lon: ArrayLike, lat: ArrayLike) -> np.ndarray:
    """For each position, "in Athens", "near Athens", or "" where no town is near enough to help.

    Distance counts in a town's own radii, so a city is named rather than a small town that is a little closer.
    """
    tree, names, radii = _index()
    chords, candidates = tree.query(unit_vectors(np.atleast_1d(lon), np.atleast_1d(lat)), CANDIDATES)
    km = great_circle_km(chords)
    radii_away = np.where(km <= NEAR_KM, km / radii[candidates], np.inf)
    best, closest = candidates[np.arange(len(km)), radii_away.argmin(axis=1)], radii_away.min(axis=1)
    phrases = np.where(closest <= 1, "in ", "near ").astype(object) + names[best]
    return np.where(np.isfinite(closest), phrases, "")
