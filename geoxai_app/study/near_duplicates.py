"""Rows that are one place, though their coordinates differ by a GPS receiver's error."""

import numpy as np
import pandas as pd

from geoxai_app.sphere import EARTH_KM, unit_vectors

RADII_METRES = (30, 10, 3, 1, 0.3)
SPACING = 10  # radii between places, at the median: closer than that, small steps may be real
REACH = 2  # radii from a place's middle to its rows; further, they are a path or a plot


def merged_places(lon: np.ndarray, lat: np.ndarray) -> np.ndarray:
    """A number for each row. Rows share one if they huddle within metres, and such huddles stand well apart."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.spatial import KDTree

    exact, locations = pd.factorize(lon + 1j * lat)
    points = 1000 * EARTH_KM * unit_vectors(locations.real, locations.imag)
    closest = KDTree(points).query(points, [2])[0].min()
    for radius in (radius for radius in RADII_METRES if radius >= closest):
        # Snapped to cells first, so that thousands of visits to one station are not millions of pairs.
        cells, cell_of_point = np.unique(np.rint(points * 4 / radius), axis=0, return_inverse=True)
        pairs = KDTree(cells).query_pairs(4, output_type="ndarray")
        links = coo_array((np.ones(len(pairs)), pairs.T), shape=(len(cells), len(cells)))
        places = connected_components(links, directed=False)[1][cell_of_point]
        middles = pd.DataFrame(points).groupby(places).mean().to_numpy()
        is_tight = np.linalg.norm(points - middles[places], axis=1).max() <= REACH * radius
        if is_tight and len(middles) > 1 and np.median(KDTree(middles).query(middles, [2])[0]) >= SPACING * radius:
            return pd.factorize(places[exact])[0]
    return exact
