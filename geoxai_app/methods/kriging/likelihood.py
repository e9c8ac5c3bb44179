"""Choosing the covariance, and the ridge penalty on the trend's slopes, by restricted maximum likelihood.

A table's columns are 1, then the trend's terms, then the target.
"""

from itertools import product

import numpy as np
from scipy.special import expit

from geoxai_app.methods.kriging.covariance import Covariance
from geoxai_app.methods.kriging.systems import SAME_PLACE_KM

MOST_PLACES = 2000  # in the likelihood, each with its neighbours among all places
PENALTIES = np.geomspace(1e-3, 1e7, 101)  # times the residual variance; standardised terms make them comparable
PRIOR_ROWS = 2  # the nugget stands in for the variance within places, with the weight of this many rows
TINY = 1e-12  # of the target's variance


def best_penalty(gram: np.ndarray, count: float) -> tuple[float, float, float]:
    """From `count` whitened rows' cross products: the likeliest penalty, its deviance and the errors' variance."""
    centred = gram[1:, 1:] - np.outer(gram[0, 1:], gram[0, 1:]) / gram[0, 0]
    spreads, axes = np.linalg.eigh(centred[:-1, :-1])
    spreads, freedom = np.maximum(spreads, 0), max(count - 1, 1)
    penalties = np.maximum(PENALTIES, 1e-9 * spreads[-1])[:, None]  # the floor keeps the equations solvable
    explained = ((centred[-1, :-1] @ axes) ** 2 / (spreads + penalties)).sum(axis=1)
    variances = np.maximum((centred[-1, -1] - explained) / freedom, TINY)
    deviances = freedom * np.log(variances) + np.log1p(spreads / penalties).sum(axis=1) + np.log(gram[0, 0])
    best = np.argmin(deviances)
    return float(penalties[best, 0]), float(deviances[best]), float(variances[best])


def fit_between(positions: np.ndarray, means: np.ndarray, earlier: np.ndarray, seed: int) -> Covariance:
    """The covariance of the places' means, as if each were one row."""
    from scipy.optimize import minimize

    places = np.sort(np.random.default_rng(seed).permutation(len(means))[:MOST_PLACES])
    extent = max(float(np.linalg.norm(np.ptp(positions, axis=0))), SAME_PLACE_KM)
    # Only the sample and its neighbours are read.
    read = np.union1d(places, np.maximum(earlier[places], 0))
    earlier = np.where(earlier[places] < 0, earlier[places], np.searchsorted(read, earlier[places])).astype(np.int32)
    positions, means, places, sizes = positions[read], means[read], np.searchsorted(read, places), np.ones(len(read))

    def covariance_at(point: np.ndarray, variance: float = 1.0) -> Covariance:
        nugget = float(expit(point[1]))
        return Covariance((1 - nugget) * variance, extent * float(np.exp(point[0])), 0.0, nugget * variance)

    def deviance_and_variance(point: np.ndarray) -> tuple[float, float]:
        whitening, log_determinant = covariance_at(point).whitening(positions, sizes, places, earlier)
        errors = whitening @ means
        _, deviance, variance = best_penalty(errors.T @ errors, len(places))
        return deviance + log_determinant, variance

    def deviance(point: np.ndarray) -> float:
        return deviance_and_variance(point)[0]

    # A point is the logarithm of the range as a share of the extent, and the logit of the nugget's share.
    start = min(np.array(list(product((-6.0, -4.0, -2.0, 0.0), (-2.0, 0.5)))), key=deviance)
    options = {"initial_simplex": start + np.array([[0, 0], [1, 0], [0, 1]]), "xatol": 0.2, "fatol": 0.1, "maxfev": 60}
    best = minimize(deviance, start, method="Nelder-Mead", bounds=[(-12, 1.5), (-8, 8)], options=options).x
    return covariance_at(best, deviance_and_variance(best)[1])


def split_nugget(between: Covariance, within: np.ndarray, sizes: np.ndarray) -> tuple[Covariance, float]:
    """Parts the nugget into the place's and the row's, by the cross products of rows about their places' means.

    Also gives the number of independent rows that this scatter amounts to, which is none for mere copies.
    """
    slopes, _, rank, _ = np.linalg.lstsq(within[:-1, :-1], within[:-1, -1], rcond=1e-10)
    squares = max(within[-1, -1] - slopes @ within[:-1, -1], 0.0)
    freedom = max(sizes.sum() - len(sizes) - rank, 0)
    row_variance = float((squares + PRIOR_ROWS * between.row_variance) / (freedom + PRIOR_ROWS))
    place_variance = max(between.row_variance - row_variance * float(np.mean(1 / sizes)), 0.0)
    covariance = Covariance(between.partial_sill, between.range_km, place_variance, row_variance)
    return covariance, float(squares / row_variance + rank)
