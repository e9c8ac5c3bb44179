"""How the trend's residuals differ with distance."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import pdist

from geoxai_app.methods.kriging.kriging import Kriging
from geoxai_app.sphere import EARTH_KM, great_circle_km

BINS = 15
MOST_PLACES = 2500


@dataclass(frozen=True)
class Variogram:
    """Between places' mean residuals, in the target's unit squared. The arrays hold the bins that have pairs."""

    distances_km: np.ndarray
    semivariances: np.ndarray
    pairs: np.ndarray
    nugget: float
    sill: float  # includes the nugget
    range_km: float  # where the curve has risen 95% of the way from the nugget to the sill

    def curve(self, distances_km: np.ndarray) -> np.ndarray:
        """The fitted model. Its range is a chord, which is within 1% of the distance over the ground up to 3,000 km."""
        chords = 2 * EARTH_KM * np.sin(distances_km / (2 * EARTH_KM))
        return self.sill - (self.sill - self.nugget) * np.exp(-3 * chords / self.range_km)


def residual_variogram(kriging: Kriging) -> Variogram:
    covariance = kriging.covariance
    sample = np.random.default_rng(0).permutation(len(kriging.sizes))[:MOST_PLACES]
    distances = great_circle_km(pdist(kriging.positions[sample]) / EARTH_KM)
    halves = pdist(kriging.place_residuals()[sample, None], "sqeuclidean") / 2
    # Far enough to show the sill, but few pairs lie beyond half the extent.
    extent = distances.max(initial=0)
    span = (0, np.clip(2 * covariance.range_km, extent / 10, extent / 2))
    pairs, lengths, sums = (np.histogram(distances, BINS, span, weights=w)[0] for w in (None, distances, halves))
    filled = pairs > 0
    nugget = kriging.scale**2 * float(covariance.nuggets(kriging.sizes).mean())
    sill = nugget + kriging.scale**2 * covariance.partial_sill
    pairs = pairs[filled]
    return Variogram(lengths[filled] / pairs, sums[filled] / pairs, pairs, nugget, sill, covariance.range_km)
