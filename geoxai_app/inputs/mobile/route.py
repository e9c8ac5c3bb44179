"""From a mobile sensor's log to sites along its route (Venkatraman Jagatha et al. 2024, section 2.1)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from geoxai_app.inputs.keys import Mobile
from geoxai_app.inputs.mobile.readings import readings_of

WETTEST = 0.95  # the correction has no limit as the air saturates
CHARTED_PER_ROUND = 1500


@dataclass(frozen=True)
class Route:
    sites: pd.DataFrame  # x, y, readings, rounds, and the statistics
    charted: pd.DataFrame  # round, minutes, raw and local: an even sample of the readings
    rounds: list[dict[str, object]]


def humidity_factor(humidity: np.ndarray, kappa: float, density: float) -> np.ndarray:
    """The paper's Equation 1, by Köhler theory. Humidity is a fraction."""
    capped = np.minimum(humidity, WETTEST)
    return 1 + kappa / density * capped / (1 - capped)


def route_of(table: pd.DataFrame, xy: np.ndarray, settings: Mobile) -> Route:
    """`xy` is each reading's position in metres."""
    log = readings_of(table, xy, settings)
    typical, rounds, facts = log["humidity"].median(), [], []
    for name, readings in log.groupby("round", sort=False):
        measured, background = readings["humidity"].notna().any(), None
        treatment = "none" if not settings.humidity else "measured" if measured else settings.without_humidity
        if treatment != "drop":
            stand_in = typical if treatment == "typical" else 0.0
            local, background = _local_values(readings, stand_in, settings)
            rounds.append(readings.assign(local=local))
        facts.append({"round": name, "readings": len(readings), "humidity": treatment, "background": background})
        facts[-1]["minutes"] = float(np.ptp(readings["seconds"])) / 60
        facts[-1] |= {"typical": typical} if treatment == "typical" else {}

    centres = _thinned(_mean_route(rounds, 2 * settings.radius), settings.spacing or 2 * settings.radius)
    charted = [
        part.assign(minutes=(part["seconds"] - part["seconds"].min()) / 60)[:: -(-len(part) // CHARTED_PER_ROUND)]
        for part in rounds
    ]
    return Route(
        _summarised(pd.concat(rounds).dropna(subset="local"), centres, settings),
        pd.concat(charted, ignore_index=True)[["round", "minutes", "raw", "local"]],
        facts,
    )


def _local_values(readings: pd.DataFrame, stand_in: float, settings: Mobile) -> tuple[np.ndarray, float]:
    """One round's readings corrected, trimmed, smoothed and less their background; and that background."""
    seconds, known = readings["seconds"].to_numpy(), readings.dropna(subset="humidity")
    humidity = np.interp(seconds, known["seconds"], known["humidity"]) if len(known) else np.array(stand_in)
    values = pd.Series(readings["raw"].to_numpy() / humidity_factor(humidity, settings.kappa, settings.density))
    kept = values.between(*values.quantile([settings.trim, 1 - settings.trim]))
    values = values.where(kept).set_axis(pd.to_timedelta(seconds, "s"))
    if settings.window:
        values = values.rolling(pd.Timedelta(seconds=settings.window), center=True, closed="both").median()
    values = values.where(kept.to_numpy())
    background = float(values.quantile(settings.background)) if settings.background else 0.0
    return values.to_numpy() - background, background


def _mean_route(rounds: list[pd.DataFrame], reach: float) -> np.ndarray:
    """Each reading's position, averaged with the nearest position of every other round that passes it."""
    points = np.concatenate([part[["x", "y"]] for part in sorted(rounds, key=len, reverse=True)])
    sums, counts = np.zeros(points.shape), np.zeros((len(points), 1))
    for track in (part[["x", "y"]].to_numpy() for part in rounds):
        distances, closest = KDTree(track).query(points, distance_upper_bound=reach)
        passes = np.isfinite(distances)
        sums[passes] += track[closest[passes]]
        counts[passes] += 1
    return sums / counts


def _thinned(points: np.ndarray, spacing: float) -> np.ndarray:
    """In order, each point that is `spacing` from all before it. A street ridden twice gets its sites once."""
    tree, covered, kept = KDTree(points), np.zeros(len(points), bool), []
    for row in range(len(points)):
        if not covered[row]:
            kept.append(row)
            covered[tree.query_ball_point(points[row], spacing)] = True
    return points[kept]


def _summarised(log: pd.DataFrame, centres: np.ndarray, settings: Mobile) -> pd.DataFrame:
    near = KDTree(log[["x", "y"]]).query_ball_point(centres, settings.radius)
    site = np.repeat(np.arange(len(centres)), [len(rows) for rows in near])
    by_site = log.iloc[np.concatenate(near).astype(int)].groupby(site)
    table = by_site["local"].agg(["max", "mean", "min", "std"]).set_axis(settings.columns, axis=1)
    table = table.assign(readings=by_site.size(), rounds=by_site["round"].nunique())
    table[["x", "y"]] = centres[table.index]
    return table.set_axis(pd.RangeIndex(1, len(table) + 1))
