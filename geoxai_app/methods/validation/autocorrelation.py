"""Moran's I of residuals, and their local clusters."""

import math
from dataclasses import dataclass

import numpy as np

NEIGHBOURS = 8
DRAWS = 100_000
FALSE_DISCOVERY_RATE = 0.05
CLUSTERS = ("none", "high", "low among high", "low", "high among low")  # then the quadrants, anticlockwise


@dataclass(frozen=True)
class Autocorrelation:
    moran: float
    p_value: float
    lag: np.ndarray  # the mean of each place's neighbours
    clusters: np.ndarray


def autocorrelation(values: np.ndarray, neighbours: np.ndarray, seed: int) -> Autocorrelation:
    from scipy.stats import false_discovery_control

    lag = values[neighbours].mean(axis=1)
    if np.ptp(values) == 0:
        return Autocorrelation(0.0, 1.0, lag, np.full(len(values), CLUSTERS[0]))
    high, among_high = values > values.mean(), lag > values.mean()
    quadrants = np.select([high & among_high, among_high, ~high], [1, 2, 3], 4)
    significant = false_discovery_control(local_p_values(values, neighbours, seed)) <= FALSE_DISCOVERY_RATE
    return Autocorrelation(*morans_i(values, neighbours), lag, np.array(CLUSTERS)[np.where(significant, quadrants, 0)])


def morans_i(values: np.ndarray, neighbours: np.ndarray) -> tuple[float, float]:
    """With equal weights that add up to 1 for each place, and its two-sided p-value under randomisation.

    The variance is that of Cliff and Ord (1981), in their notation.
    """
    (n, k), z = neighbours.shape, values - values.mean()
    moran, expected = z @ z[neighbours].mean(axis=1) / (z @ z), -1 / (n - 1)
    mutual = (neighbours[neighbours] == np.arange(n)[:, None, None]).sum()
    s0, s1 = n, (n * k + mutual) / k**2
    s2 = ((1 + np.bincount(neighbours.ravel(), minlength=n) / k) ** 2).sum()
    kurtosis = np.mean(z**4) / np.mean(z**2) ** 2
    second_moment = (
        n * ((n**2 - 3 * n + 3) * s1 - n * s2 + 3 * s0**2) - kurtosis * ((n**2 - n) * s1 - 2 * n * s2 + 6 * s0**2)
    ) / ((n - 1.0) * (n - 2) * (n - 3) * s0**2)
    return float(moran), math.erfc(abs(moran - expected) / np.sqrt(2 * (second_moment - expected**2)))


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
