"""Which training places make up a place's neighbourhood, and with what weight."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from geoxai_app.errors import GeoXAIError
from geoxai_app.sphere import EARTH_KM, great_circle_km, unit_vectors
from geoxai_app.threads import chunks

FEWEST_PLACES = 3
MARGIN = 1.0000001  # keeps the farthest neighbour's weight above zero, for when all are equally far


def bisquare(distance: np.ndarray, radius: np.ndarray) -> np.ndarray:
    return (1 - np.minimum(distance / (radius * MARGIN), 1) ** 2) ** 2


@dataclass(frozen=True)
class Kernel:
    """A bandwidth counts places, the centre among them, or is a distance if `fixed`."""

    bandwidth: float
    weighted: bool = True
    fixed: bool = False


@dataclass(frozen=True)
class Neighbourhoods:
    """One row per centre, padded to equal length. Padding belongs to a last place of weight zero."""

    weights: np.ndarray  # per place, nearest first
    sizes: np.ndarray  # how many places
    radii: np.ndarray
    rows: np.ndarray  # the places' training rows
    rank: np.ndarray  # each of those rows' place, as a position in `weights`


class Locations:
    """The distinct training locations. On the `sphere`, coordinates are degrees and distances kilometres."""

    def __init__(self, coordinates: np.ndarray, sphere: bool) -> None:
        from scipy.spatial import KDTree

        self.sphere = sphere
        points = self.points_at(coordinates)
        # Rounded, so that a pole or the 180th meridian is one place however it is written.
        _, first, self.of_row = np.unique(points.round(12) + 0.0, axis=0, return_index=True, return_inverse=True)
        self.points = points[first]
        self._tree = KDTree(self.points)
        self._by_place = np.argsort(self.of_row, kind="stable")
        self._counts = np.bincount(self.of_row)
        self._starts = np.cumsum(self._counts) - self._counts

    def __len__(self) -> int:
        return len(self._counts)

    def points_at(self, coordinates: np.ndarray) -> np.ndarray:
        return unit_vectors(*coordinates.T) if self.sphere else np.asarray(coordinates, float)

    def _distance(self, straight: np.ndarray) -> np.ndarray:
        return great_circle_km(straight) if self.sphere else straight

    def nearest(self, coordinates: np.ndarray) -> np.ndarray:
        return self._tree.query(self.points_at(coordinates))[1]

    def reach(self, count: int) -> np.ndarray:
        """Each place's distance to its `count`th nearest, itself being the first."""
        return self._distance(self._tree.query(self.points, [count])[0][:, 0])

    @cached_property
    def widest_gap(self) -> float:
        return float(self.reach(2).max())

    def workable(self, bandwidth: float, fixed: bool) -> float:
        """The nearest bandwidth that gives every place a neighbour."""
        if fixed:
            return max(float(bandwidth), float(f"{self.widest_gap * 1.001:.4g}"))
        return int(np.clip(round(bandwidth), FEWEST_PLACES, len(self)))

    def usual_bandwidths(self, fixed: bool) -> list[float]:
        counts = np.geomspace(min(10, len(self)), min(200, len(self)), 8).round().astype(int).tolist()
        return [float(f"{np.median(self.reach(count)):.3g}") for count in counts] if fixed else counts

    def check(self, kernel: Kernel) -> None:
        if len(self) < FEWEST_PLACES:
            raise GeoXAIError(f"Local models need at least {FEWEST_PLACES} distinct places, not {len(self)}.")
        given = kernel.bandwidth
        if kernel.fixed and not self.widest_gap * (1 + 1e-9) < given < np.inf:
            unit = "km" if self.sphere else "coordinate units"
            raise GeoXAIError(
                f"A fixed bandwidth of {given:g} leaves some place with no neighbour. "
                f"Use {self.workable(0, fixed=True):g} {unit} or more, or an adaptive bandwidth."
            )
        if not kernel.fixed and not (FEWEST_PLACES <= given <= len(self) and given == int(given)):
            raise GeoXAIError(
                f"A bandwidth of {given:g} cannot work. Use a whole number of places from {FEWEST_PLACES} to "
                f"{len(self)}, or set fixed for a distance."
            )

    def sizes(self, kernel: Kernel, centres: np.ndarray) -> np.ndarray:
        if not kernel.fixed:
            return np.full(len(centres), int(kernel.bandwidth))
        straight = 2 * np.sin(min(kernel.bandwidth / EARTH_KM, np.pi) / 2) if self.sphere else kernel.bandwidth
        return self._tree.query_ball_point(centres, straight, return_length=True)

    def around(self, kernel: Kernel, centres: np.ndarray) -> Neighbourhoods:
        """`centres` are points, as `points` and `points_at` give them."""
        sizes = self.sizes(kernel, centres)
        width = int(sizes.max())
        straight, nearest = self._tree.query(centres, width)
        distances, inside = self._distance(straight), np.arange(width) < sizes[:, None]
        radii = np.full(len(centres), float(kernel.bandwidth)) if kernel.fixed else distances[:, -1]
        weights = np.zeros((len(centres), width + 1))
        weights[:, :-1] = np.where(inside, bisquare(distances, radii[:, None]) if kernel.weighted else 1, 0)

        counts = np.where(inside, self._counts[nearest], 0).ravel()
        totals = counts.reshape(nearest.shape).sum(axis=1)
        filled = np.arange(totals.max()) < totals[:, None]
        within_place = np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - counts, counts)
        rows, rank = np.zeros(filled.shape, np.int64), np.full(filled.shape, width)
        rows[filled] = self._by_place[np.repeat(self._starts[nearest].ravel(), counts) + within_place]
        rank[filled] = np.repeat(np.tile(np.arange(width), len(centres)), counts)
        return Neighbourhoods(weights, sizes, radii, rows, rank)

    def local_r2(self, kernel: Kernel, observed: np.ndarray, predicted: np.ndarray) -> np.ndarray:
        """For each training row, the R² of `predicted` over its neighbourhood. NaN where nothing varies."""
        r2, outputs = np.empty(len(self)), observed.reshape(len(observed), -1).T  # one, or each of many classes
        squares = ((observed - predicted) ** 2).reshape(len(observed), -1).sum(axis=1)
        for part in chunks(len(self), 256):
            around = self.around(kernel, self.points[part])
            inside = around.rank < around.sizes[:, None]
            variance = sum(np.var(y[around.rows] - y[around.rows[:, :1]], axis=1, where=inside) for y in outputs)
            error = np.mean(squares[around.rows], axis=1, where=inside)
            r2[part] = 1 - error / np.where(variance > 0, variance, np.nan)
        return r2[self.of_row]
