"""Geographically weighted regression with an adaptive bisquare kernel. mgwr gives the bandwidth's AICc."""

import warnings

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from geoxai_app.models.kernels import Kernel, Places
from geoxai_app.models.linear import Lines, least_squares
from geoxai_app.models.scaling import Scaling
from geoxai_app.threads import chunks

MOST_SEARCHED = 1000  # places: mgwr's work grows with their square
GRID = 14


class GWR:
    """Coordinates are longitude and latitude."""

    def __init__(self, X: np.ndarray, y: np.ndarray, coordinates: np.ndarray) -> None:
        self.scaling, self.places = Scaling.fit(X), Places(coordinates, sphere=True)
        self._inputs, self._y, self._coordinates = self.scaling.apply(X), y, coordinates

    def search(self, seed: int) -> pd.Series:
        """AICc by bandwidth: a coarse grid, then a fine one about its best. Rows at one place are averaged."""
        from scipy.linalg import qr

        table = pd.DataFrame(np.column_stack([self._coordinates, self._y, self._inputs]))
        table = table.groupby(self.places.of_row).agg(dict.fromkeys(table, "mean") | {0: "first", 1: "first"})
        values = table.sample(min(len(table), MOST_SEARCHED), random_state=seed).to_numpy()
        inputs = values[:, 3:] - values[:, 3:].mean(axis=0)
        # A category's levels sum to one, and mgwr needs columns that are independent.
        inputs = inputs[:, qr(inputs, mode="r", pivoting=True)[1][: np.linalg.matrix_rank(inputs)]]
        found: dict[int, float] = {}

        def scan(bandwidths: np.ndarray) -> pd.Series:
            with threadpool_limits(1, "blas"):  # on a busy machine, threads make tiny solves several times slower
                for bandwidth in {round(b) for b in bandwidths} - set(found):
                    found[bandwidth] = _aicc(values[:, :2], values[:, 2:3], inputs, bandwidth)
            return pd.Series(found).sort_index()

        coarse = scan(np.geomspace(min(2 * inputs.shape[1] + 6, len(values)), len(values), GRID))
        best = int(np.argmin(coarse))
        curve = scan(np.linspace(coarse.index[max(best - 1, 0)], coarse.index[min(best + 1, len(coarse) - 1)], GRID))
        # A sample's bandwidth covers as much ground among all the places.
        curve.index = np.rint(curve.index * len(table) / len(values)).astype(int)
        return curve[np.isfinite(curve)]

    def bandwidth(self, curve: pd.Series) -> int:
        return int(curve.idxmin()) if len(curve) else len(self.places)

    def lines(self, bandwidth: int, X: np.ndarray, coordinates: np.ndarray, held_out: np.ndarray | bool) -> Lines:
        """A `held_out` row stands on a training place, which is left out of its own fit.

        Solved here, as mgwr can neither leave a place out nor fit a predictor that is locally constant.
        """
        intercepts, slopes = np.empty(len(X)), np.empty(X.shape)
        left_out, points = np.broadcast_to(held_out, len(X)), self.places.points_at(coordinates)
        for part in chunks(len(X), max(1, 2_000_000 // (bandwidth * X.shape[1]))):
            around = self.places.around(Kernel(bandwidth), points[part])
            around.weights[left_out[part], 0] = 0
            weights = np.take_along_axis(around.weights, around.rank, axis=1)
            intercepts[part], slopes[part] = least_squares(self._inputs[around.rows], self._y[around.rows], weights)
        return Lines(intercepts, slopes, self.scaling.apply(X))


def _aicc(coordinates: np.ndarray, y: np.ndarray, X: np.ndarray, bandwidth: int) -> float:
    """Infinite where some local fit is singular, or has too few sites for its parameters."""
    from mgwr.diagnostics import get_AICc
    from mgwr.gwr import GWR as Reference

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            fit = Reference(coordinates, y, X, bandwidth, spherical=True, n_jobs=1).fit(lite=True)
        except ValueError:  # LinAlgError is one
            return np.inf
        sound = (fit.influ > -1e-6).all() and (fit.influ < 1 + 1e-6).all() and fit.tr_S < len(y) - 2
        return get_AICc(fit).item() if sound else np.inf
