"""Near-square blocks on the globe, for spatial cross-validation."""

import numpy as np

from geoxai_app.sphere import KM_PER_DEGREE, great_circle_km, unit_vectors, unwrapped

ROUND_SIZES = [round(step * 10.0**power, 6) for power in range(3, -5, -1) for step in (7.5, 5, 3, 2, 1.5, 1)]
BLOCKS_ACROSS = 5


def blocks(lon: np.ndarray, lat: np.ndarray, size_km: float) -> np.ndarray:
    """Each site's block: bands of latitude, each cut into a whole number of cells round the globe."""
    height = size_km / KM_PER_DEGREE
    band = np.floor((lat - lat.min()) / height)
    middle = np.radians(np.minimum(lat.min() + (band + 0.5) * height, 90))
    cells = np.maximum(np.rint(360 * np.cos(middle) / height), 1)
    # Counted from the westernmost site, so that the 180th meridian is no special line.
    lon = unwrapped(lon)
    cell = np.floor((lon - lon.min()) % 360 / 360 * cells)
    return np.unique(band + 1j * cell, return_inverse=True)[1]


def block_size(lon: np.ndarray, lat: np.ndarray, folds: int) -> float:
    """The largest round size, up to a fifth of the study's width, at which no block outgrows a fold."""
    points = unit_vectors(lon, lat)
    edge = points[np.argmax(np.linalg.norm(points - points[0], axis=1))]
    width = great_circle_km(np.linalg.norm(points - edge, axis=1)).max()
    for size in ROUND_SIZES:
        if size <= width / BLOCKS_ACROSS and np.bincount(blocks(lon, lat, size)).max() <= len(lon) / folds:
            return size
    return ROUND_SIZES[-1]
