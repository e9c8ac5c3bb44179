"""The rows' own geometry, as it was given. Only exports and derived predictors read it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

if TYPE_CHECKING:
    import geopandas


def distinct(geometry: "geopandas.GeoSeries") -> tuple["geopandas.GeoSeries", np.ndarray]:
    """Each geometry once, and each row's position among them. Rows that share a place hold one object."""
    of_row = pd.factorize(np.fromiter(map(id, geometry.to_numpy()), np.int64, len(geometry)))[0]
    return geometry.iloc[np.unique(of_row, return_index=True)[1]], of_row


@dataclass(frozen=True)
class Geometries:
    """Well-known binary, end to end in one array, which the store can map without reading it."""

    wkb: np.ndarray
    starts: np.ndarray  # of each distinct geometry, and then the end
    of_row: np.ndarray

    @classmethod
    def of(cls, geometry: "geopandas.GeoSeries") -> "Geometries":
        geometry, of_row = distinct(geometry)
        pieces = geometry.to_wkb().tolist()
        return cls(np.frombuffer(b"".join(pieces), np.uint8), np.cumsum([0, *map(len, pieces)]), of_row)

    def __add__(self, other: "Geometries") -> "Geometries":
        return Geometries(
            np.append(self.wkb, other.wkb),
            np.append(self.starts[:-1], len(self.wkb) + other.starts),
            np.append(self.of_row, len(self.starts) - 1 + other.of_row),
        )

    def geoseries(self, crs: str, rows: slice) -> "geopandas.GeoSeries":
        import geopandas

        used, of_row = np.unique(self.of_row[rows], return_inverse=True)
        spans = zip(self.starts[used].tolist(), self.starts[used + 1].tolist(), strict=True)
        shapes = geopandas.GeoSeries.from_wkb([self.wkb[start:end].tobytes() for start, end in spans], crs=crs)
        return shapes.iloc[of_row].reset_index(drop=True)
