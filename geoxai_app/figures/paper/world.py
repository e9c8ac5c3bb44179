"""A map of the world in the Equal Earth projection, on which no region looks larger than it is."""

from typing import Any

import numpy as np
from pyproj import Proj

from geoxai_app.figures.sheet import SEA, Sheet
from geoxai_app.service.results import StudyResults

_EQUAL_EARTH = Proj(proj="eqearth", R=6371, over=True)


def _equal_earth(degrees: np.ndarray, meridian: float) -> np.ndarray:
    """In km, with y downwards. Longitudes are not wrapped, so that no outline is torn."""
    x, y = _EQUAL_EARTH(degrees[..., 0] - meridian, np.clip(degrees[..., 1], -90, 90))
    return np.stack([x, -y], axis=-1)


class WorldSheet(Sheet):
    def __init__(self, *arguments: Any, meridian: float, corner: np.ndarray, scale: float, **options: Any) -> None:
        """`corner` is the top left in projected km, and `scale` is in pixels a km."""
        self._meridian, self._corner, self._scale = meridian, corner, scale
        super().__init__(*arguments, **options)
        self.pixels_per_km = scale

    @classmethod
    def holding(cls, results: StudyResults, width: int, extent: np.ndarray, margin: float) -> Sheet:
        """`extent` is west and south, then east and north. The margin is in degrees."""
        (west, south), (east, north) = extent + np.array([[-margin], [margin]])
        meridian = (west + east) / 2
        if east - west > 240:
            west, east, meridian = -180, 180, 0
        grid = np.stack(np.meshgrid(np.linspace(west, east, 25), np.linspace(south, north, 25)), axis=-1)
        held = _equal_earth(grid.reshape(-1, 2), meridian)
        scale = width / np.ptp(held[:, 0])
        size = np.array([width, round(scale * np.ptp(held[:, 1]))])
        return cls.of(results, size, credit="", detailed=True, meridian=meridian, corner=held.min(axis=0), scale=scale)

    def _project(self, degrees: np.ndarray) -> np.ndarray:
        return ((_equal_earth(np.asarray(degrees, float), self._meridian) - self._corner) * self._scale).round(1)

    def degrees_at(self, pixels: np.ndarray) -> np.ndarray:
        """Beyond the globe's outline, a place that no raster has."""
        km = pixels / self._scale + self._corner
        lon, lat = _EQUAL_EARTH(km[..., 0], -km[..., 1], inverse=True)
        return np.where((np.abs(lon) <= 180)[..., None], np.stack([lon + self._meridian, lat], axis=-1), [0, 1000])

    def _sea(self) -> str:
        lat = np.linspace(-90, 90, 61)
        edge = np.column_stack([self._meridian + np.repeat([-180, 180], len(lat)), np.append(lat, lat[::-1])])
        return f'<path d="M{" ".join(map(str, self._project(edge).ravel().tolist()))}Z" fill="{SEA}"/>'
