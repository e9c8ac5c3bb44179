"""Geographically weighted regression with an adaptive bisquare kernel, and its bandwidth by AICc."""

from contextlib import nullcontext

import numpy as np
import pandas as pd

from geoxai_app.methods.linear import Lines, least_squares
from geoxai_app.methods.local.kernels import Kernel, Locations
from geoxai_app.methods.scaling import Scaling
from geoxai_app.threads import chunks, map_threads, one_blas_thread

MOST_PLACES = 1000  # that are searched on, and in a neighbourhood: the work grows with both
MOST_SEARCH_WORK = 2_000_000  # local fits × inputs²
FEWEST_FITS = 50
GRID = 14


class GWR:
    """Coordinates are longitude and latitude."""

    def __init__(self, X: np.ndarray, y: np.ndarray, coordinates: np.ndarray) -> None:
        self.scaling, self.places = Scaling.fit(X), Locations(coordinates, sphere=True)
        self._inputs, self._y, self._coordinates = self.scaling.apply(X), y, coordinates

    def search(self, seed: int) -> pd.Series:
        """AICc by bandwidth: a coarse grid, then a fine one about its best. Rows at one place are averaged."""
        table = pd.DataFrame(np.column_stack([self._coordinates, self._y, self._inputs]))
        table = table.groupby(self.places.of_row).agg(dict.fromkeys(table, "mean") | {0: "first", 1: "first"})
        values = table.sample(min(len(table), MOST_PLACES), random_state=seed).to_numpy()
        sample, aicc = GWR(values[:, 3:], values[:, 2], values[:, :2]), dict[int, float]()

        def scan(bandwidths: np.ndarray) -> pd.Series:
            aicc.update({new: sample.aicc(new) for new in {round(b) for b in bandwidths} - set(aicc)})
            return pd.Series(aicc).sort_index()

        narrowest = min(2 * np.linalg.matrix_rank(sample._inputs) + 6, len(values))
        coarse = scan(np.geomspace(narrowest, len(values), GRID))
        best = int(np.argmin(coarse))
        curve = scan(np.linspace(coarse.index[max(best - 1, 0)], coarse.index[min(best + 1, len(coarse) - 1)], GRID))
        # A sample's bandwidth covers as much ground among all the places.
        curve.index = np.rint(curve.index * len(table) / len(values)).astype(int)
        return curve[np.isfinite(curve)]

    def aicc(self, bandwidth: int) -> float:
        """For one row a place. Infinite where the places are too few for the parameters."""
        count, some = len(self._y), slice(max(MOST_SEARCH_WORK // self._inputs.shape[1] ** 2, FEWEST_FITS))
        intercepts, slopes, leverages = self._fits(bandwidth, self._coordinates[some], False)
        variance = np.mean((self._y[some] - Lines(intercepts, slopes, self._inputs[some]).predicted) ** 2)
        if (parameters := count * leverages.mean()) >= count - 2 - 1e-6 or not variance:
            return np.inf
        return count * (np.log(2 * np.pi * variance) + (count + parameters) / (count - 2 - parameters))

    def bandwidth(self, curve: pd.Series) -> int:
        return min(int(curve.idxmin()) if len(curve) else len(self.places), MOST_PLACES)

    def lines(self, bandwidth: int, X: np.ndarray, coordinates: np.ndarray, held_out: np.ndarray | bool) -> Lines:
        """A `held_out` row stands on a training place, which is left out of its own fit."""
        return Lines(*self._fits(bandwidth, coordinates, held_out)[:2], self.scaling.apply(X))

    def _fits(
        self, bandwidth: int, coordinates: np.ndarray, held_out: np.ndarray | bool
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        left_out, points = np.broadcast_to(held_out, len(coordinates)), self.places.points_at(coordinates)

        def fit(part: slice) -> tuple[np.ndarray, ...]:
            around = self.places.around(Kernel(bandwidth), points[part])
            around.weights[left_out[part], 0] = 0
            weights = np.take_along_axis(around.weights, around.rank, axis=1)
            return least_squares(self._inputs[around.rows], self._y[around.rows], weights)

        parts = chunks(len(points), max(1, 400_000 // (bandwidth * self._inputs.shape[1])))
        with one_blas_thread() if len(parts) > 1 else nullcontext():
            intercepts, slopes, leverages = map(np.concatenate, zip(*map_threads(fit, parts), strict=True))
        return intercepts, slopes, leverages
