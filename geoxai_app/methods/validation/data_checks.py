"""Signs that a table will mislead a model, or flatter it."""

import numpy as np
import pandas as pd

MOST_WILD = 5  # values; more are a heavy tail
WILD_GAP = 5  # times as far from the median as the next value
WILD_SCORE = 10  # robust standard deviations; half that for the logarithm
SKEWED = 1.25
NEAR_COPY = 0.98  # of a rank correlation
GIVEN_AWAY = 0.995  # R²
FEWEST_ROWS = 20


def robust_sd(deviations: np.ndarray) -> float:
    """The standard deviation, were the deviations normal."""
    return 1.4826 * float(np.median(np.abs(deviations)))


def wild_values(values: np.ndarray, gap: float = WILD_GAP) -> np.ndarray:
    """The positions of the few values that lie far beyond all others, on a logarithmic scale too."""
    known = np.flatnonzero(~np.isnan(values))
    if len(known) < FEWEST_ROWS:
        return known[:0]
    deviations = np.abs(values[known] - np.median(values[known]))
    order, scale = np.argsort(-deviations)[: MOST_WILD + 1], robust_sd(deviations)
    apart = np.flatnonzero(deviations[order[:-1]] > np.maximum(gap * deviations[order[1:]], WILD_SCORE * scale))
    if not scale or not len(apart):
        return known[:0]
    wild = order[: apart[-1] + 1]
    if (values[known] > 0).all():
        logs = np.log(values[known] / np.median(values[known]))
        wild = wild[np.abs(logs[wild]) > WILD_SCORE / 2 * robust_sd(logs)]
    return known[wild]


def wants_logarithm(y: np.ndarray) -> bool:
    """Whether a positive target has a long upper tail that its logarithm lacks."""
    if y.min() <= 0 or np.quantile(y, 0.95) < 3 * np.quantile(y, 0.05):
        return False
    skew, log_skew = pd.Series(y).skew(), pd.Series(np.log(y)).skew()
    return bool(skew > SKEWED and abs(log_skew) < skew / 2)


def _r2(X: np.ndarray, y: np.ndarray) -> float:
    """Of least squares, on the rows that have every value, if those are most."""
    rows = np.isfinite(X).all(axis=1) & np.isfinite(y)
    if rows.sum() < max(FEWEST_ROWS, len(y) / 2) or not np.ptp(y[rows]):
        return 0.0
    X, y = X[rows] - X[rows].mean(axis=0), y[rows] - y[rows].mean()
    X = X / np.where(X.any(axis=0), X.std(axis=0), 1)
    return float(1 - np.var(y - X @ np.linalg.lstsq(X, y)[0]) / np.var(y))


def _best_pair(X: np.ndarray, y: np.ndarray) -> list[int]:
    correlations = pd.DataFrame(np.column_stack([X, y])).corr(min_periods=FEWEST_ROWS).fillna(0).to_numpy()
    between, with_y = correlations[:-1, :-1], correlations[:-1, -1]
    explained = with_y[:, None] ** 2 + with_y**2 - 2 * between * np.outer(with_y, with_y)
    r2 = explained / np.where(between**2 < 1 - 1e-9, 1 - between**2, np.inf)
    best = np.argsort(-r2, axis=None)[:20]  # gaps make these figures approximate, so several are fitted
    return max(([*np.unravel_index(k, r2.shape)] for k in best), key=lambda pair: _r2(X[:, pair], y))


def giveaways(X: np.ndarray, y: np.ndarray) -> list[int]:
    """One column that ranks as the target does, or two whose sum, difference, product or ratio is the target."""
    ranked = [abs(pd.DataFrame({"x": column, "y": y}).corr("spearman", FEWEST_ROWS).iloc[0, 1]) for column in X.T]
    if np.nanmax([0, *ranked]) >= NEAR_COPY:
        return [int(np.nanargmax(ranked))]
    logs = [np.log(np.where(values > 0, values, np.nan)) for values in (X, y)]
    for inputs, target in ((X, y), logs) if X.shape[1] > 1 else ():
        if _r2(inputs[:, pair := _best_pair(inputs, target)], target) >= GIVEN_AWAY:
            return sorted(map(int, pair))
    return []


def class_giveaways(X: np.ndarray, y: np.ndarray) -> list[int]:
    """One column on which no two classes overlap."""
    for j, column in enumerate(X.T):
        ranges = pd.Series(column).groupby(y).agg(["min", "max", "count"]).sort_values("min")
        if ranges["count"].min() >= MOST_WILD and (ranges["min"].to_numpy()[1:] > ranges["max"].to_numpy()[:-1]).all():
            return [j]
    return []


def coordinate_copies(X: np.ndarray, lon: np.ndarray, lat: np.ndarray) -> list[int]:
    """Columns that are a coordinate in some projection: nearly a plane over the map, or ranked as one axis is."""
    place, ranks = np.column_stack([lon, lat]), pd.DataFrame(X).rank().to_numpy()
    axes = pd.DataFrame(place).rank().to_numpy()
    return [
        j
        for j in range(X.shape[1])
        if max(_r2(place, X[:, j]), _r2(axes[:, :1], ranks[:, j]), _r2(axes[:, 1:], ranks[:, j])) >= GIVEN_AWAY
    ]
