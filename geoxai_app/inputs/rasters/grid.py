"""Where a raster's cells are. A cell is known by its number, counted along the rows."""

from dataclasses import dataclass
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
from affine import Affine

DEGREES = "EPSG:4326"


@lru_cache(maxsize=32)
def _transformer(source: str, destination: str) -> Any:
    from pyproj import Transformer

    return Transformer.from_crs(source, destination, always_xy=True)


@dataclass(frozen=True)
class RasterGrid:
    crs: str
    transform: list[float]  # the six terms of an affine transform
    width: int
    height: int

    @property
    def size(self) -> int:
        return self.width * self.height

    @property
    def affine(self) -> Affine:
        return Affine(*self.transform)

    @property
    def is_geographic(self) -> bool:
        return bool(_transformer(self.crs, DEGREES).source_crs.is_geographic)

    def cells_at(self, coordinates: np.ndarray) -> np.ndarray:
        """The cell at each longitude and latitude, or -1."""
        x, y = _transformer(DEGREES, self.crs).transform(*coordinates.T.copy())
        with np.errstate(invalid="ignore"):  # a place beyond a projection's reach is infinite
            if self.is_geographic:  # its longitudes may run from 0 to 360, or across 180
                west = min((self.affine @ (column, 0))[0] for column in (0, self.width)) - 1e-9
                x = x - 360 * np.floor((x - west) / 360)
            # A place on an edge stays in the cell to its right and below, whatever the round trip did to it.
            column, row = np.floor(np.add(~self.affine @ (x, y), 1e-6))
            inside = (column >= 0) & (column < self.width) & (row >= 0) & (row < self.height)
            return np.where(inside, row * self.width + column, -1).astype(np.int64)

    def coordinates(self, cells: np.ndarray, across: float = 0.5, down: float = 0.5) -> np.ndarray:
        """The longitude and latitude of each cell's centre, or of another point in it."""
        row, column = np.divmod(cells, self.width)
        a, b, c, d, e, f = self.transform
        column, row = column + across, row + down
        lon, lat = _transformer(self.crs, DEGREES).transform(a * column + b * row + c, d * column + e * row + f)
        with np.errstate(invalid="ignore"):
            return np.column_stack([np.where(np.abs(lon) >= 180, (lon + 180) % 360 - 180, lon), lat])

    def corners(self, cells: np.ndarray) -> np.ndarray:
        """Cells × four corners × longitude and latitude. Each stays on its centre's side of 180°."""
        corners = np.stack([self.coordinates(cells, *corner) for corner in ((0, 0), (1, 0), (1, 1), (0, 1))], axis=1)
        corners[..., 0] -= 360 * np.round((corners[..., 0] - self.coordinates(cells)[:, :1]) / 360)
        return corners

    @property
    def cell_metres(self) -> float:
        """The side of a square as large as the middle cell."""
        from pyproj import Geod

        [corners] = self.corners(np.array([self.height // 2 * self.width + self.width // 2]))
        return float(abs(Geod(ellps="WGS84").polygon_area_perimeter(*corners.T)[0]) ** 0.5)

    def bounds_of(self, cells: np.ndarray, margin: int) -> list[float]:
        """West, south, east and north of these cells and `margin` more around them. East runs on past 180°."""
        rows, columns = np.divmod(cells, self.width)
        low = np.maximum(np.array([columns.min(), rows.min()]) - margin + 1, 0)
        high = np.minimum(np.array([columns.max(), rows.max()]) + margin, [self.width, self.height])
        x, y = np.transpose([self.affine @ corner for corner in product(*zip(low, high, strict=True))])
        west, south, east, north = _transformer(self.crs, DEGREES).transform_bounds(x.min(), y.min(), x.max(), y.max())
        span = east - west + (360 if east < west else 0)
        if not span < 350:  # the whole world, or a projection whose corners are off it
            return [-180.0, float(np.fmax(south, -90)) if south < 90 else -90.0, 180.0, float(np.fmin(north, 90))]
        west = (west + 180) % 360 - 180
        return [float(side) for side in (west, max(south, -90), west + span, min(north, 90))]

    def cells_in(self, rows: slice, columns: slice) -> np.ndarray:
        return np.arange(self.height)[rows, None] * self.width + np.arange(self.width)[columns]

    def lattice(self, most: int) -> np.ndarray:
        """Evenly spaced cells, about `most` at the most."""
        step = int(np.ceil(np.sqrt(self.size / most)))
        rows, columns = (slice(min(step, side) // 2, None, step) for side in (self.height, self.width))
        return self.cells_in(rows, columns).ravel()

    def windows(self, cells: int, in_strips: bool) -> list[tuple[slice, slice]]:
        """Rows and columns that cover the grid, each with `cells` at the most."""
        width = min(self.width, cells if in_strips else 256)
        height = max(cells // width, 1)
        return [
            (slice(top, min(top + height, self.height)), slice(left, min(left + width, self.width)))
            for top in range(0, self.height, height)
            for left in range(0, self.width, width)
        ]
