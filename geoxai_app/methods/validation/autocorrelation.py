"""Moran's I of residuals, and their local clusters."""

from dataclasses import dataclass

import numpy as np

NEIGHBOURS = 8
DRAWS = 100_000
FALSE_DISCOVERY_RATE = 0.05
CLUSTERS = ("none", "high", "low among high", "low", "high among low")  # in the order of esda's quadrants


@dataclass(frozen=True)
class Autocorrelation:
    moran: float
    p_value: float
    lag: np.ndarray  # the mean of each place's neighbours
    clusters: np.ndarray


def autocorrelation(values: np.ndarray, neighbours: np.ndarray, seed: int) -> Autocorrelation:
    from esda import Moran, Moran_Local
    from libpysal.weights import W
    from scipy.stats import false_discovery_control

    lag = values[neighbours].mean(axis=1)
    if np.ptp(values) == 0:
        return Autocorrelation(0.0, 1.0, lag, np.full(len(values), CLUSTERS[0]))
    weights = W(dict(enumerate(neighbours.tolist())), silence_warnings=True)
    overall = Moran(values, weights, permutations=0)
    quadrants = Moran_Local(values, weights, permutations=0).q
    significant = false_discovery_control(local_p_values(values, neighbours, seed)) <= FALSE_DISCOVERY_RATE
    return Autocorrelation(float(overall.I), float(overall.p_rand), lag, np.array(CLUSTERS)[quadrants * significant])


def local_p_values(values: np.ndarray, neighbours: np.ndarray, seed: int) -> np.ndarray:
    """Two-sided conditional permutation tests of each place's neighbours.

    Every place has as many neighbours, so one set of draws serves all, less the draws that hold the place
    itself. esda's own test takes 17 s to compile, and has too few draws for thousands of comparisons.
    """
    draws = np.sort(np.random.default_rng(seed).integers(len(values), size=(DRAWS, neighbours.shape[1])))
    draws = draws[(np.diff(draws) > 0).all(axis=1)]
    drawn, observed = values[draws].sum(axis=1), values[neighbours].sum(axis=1)
    usable = len(draws) - np.bincount(draws.ravel(), minlength=len(values))
    tails = []
    for sign in (1, -1):
        limit = sign * observed + 1e-9 * values.std()  # equal sums differ by rounding
        own = np.bincount(draws[sign * drawn[:, None] <= limit[draws]], minlength=len(values))
        tails.append(np.searchsorted(np.sort(sign * drawn), limit) - own)
    return np.minimum(2 * (np.minimum(*tails) + 1) / (usable + 1), 1)
