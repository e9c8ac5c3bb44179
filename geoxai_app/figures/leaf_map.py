"""The training sites behind a prediction, as circles for the map."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from geoxai_app.analyses.cases import SIMILAR
from geoxai_app.figures.colouring import Colouring, observed
from geoxai_app.figures.formats import Formats
from geoxai_app.figures.moments import by_station
from geoxai_app.models.data import Influence
from geoxai_app.service.explanation import Explanation
from geoxai_app.service.results import StudyResults

LARGEST_RADIUS = 17  # pixels
MOST_AREA = 20  # of all circles together, in largest ones; many even weights would otherwise bury the map
MOST_CIRCLES = 1500
MOST_OF_TWO_KINDS = 150  # nearly every site has some weight for being near
FAINTEST = 0.02  # of the heaviest, below which such weights would only speckle the map


@dataclass(frozen=True)
class LeafMap:
    circles: dict[str, Any]  # rows, radii, colours, shares, weights, kinds and tips, largest first
    scale: Colouring
    total: int
    key: list[tuple[float, str]]  # radius, and what it stands for
    mates: Influence | None  # None if the circles are only the model's nearest sites
    by_count: bool = False


def _largest_radius(sizes: np.ndarray) -> float:
    return LARGEST_RADIUS * min(1.0, float(MOST_AREA * sizes.max() / sizes.sum())) ** 0.5


def _circles(scale: Colouring, rows: np.ndarray, sizes: np.ndarray, tips: list[str]) -> dict[str, Any]:
    return {
        "rows": rows.tolist(),
        "radii": (_largest_radius(sizes) * np.sqrt(sizes / sizes.max())).round(2).tolist(),
        "colours": [scale.styles[style].colour for style in scale.style_of_site[rows]],
        "shares": (sizes / sizes.sum()).round(5).tolist(),
        "weights": None,
        "kinds": None,
        "tips": tips,
    }


def leaf_map(
    results: StudyResults, explanation: Explanation, by_count: bool = False, most: int | None = None
) -> LeafMap | None:
    """A circle's area is its site's weight, or the paper's count of shared leaves."""
    if not (mates := explanation.influence):
        return _nearest_sites(results, explanation)
    if timeline := results.sites.timeline:
        mates = by_station(timeline, mates, explanation.row)
    scale, formats = observed(results), Formats(results)
    sizes = mates.shared if by_count else np.abs(mates.weights)
    most = most or (MOST_CIRCLES if mates.near is None else MOST_OF_TWO_KINDS)
    least = 0 if mates.near is None else FAINTEST * sizes.max()
    shown = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes > least), most)]
    rows, weights, largest = mates.rows[shown], mates.weights[shown], sizes.max()
    if mates.near is None:
        kinds, details = None, [f", shared leaves {shared}" for shared in mates.shared[shown]]
    else:
        near, alike = mates.near[shown], weights - mates.near[shown]
        kinds = np.where((np.abs(near) > np.abs(alike)) & (not by_count), "near", "alike").tolist()
        details = [f": {a:z.1%} for being alike, {n:z.1%} for being near" for a, n in zip(alike, near, strict=True)]
    tips = [
        f"Observed {formats.observed(value)}\nWeight {weight:z.1%}{detail}"
        for value, weight, detail in zip(results.sites.observed[rows].tolist(), weights.tolist(), details, strict=True)
    ]
    circles = _circles(scale, rows, sizes[shown], tips) | {
        "shares": (sizes[shown] / sizes.sum()).round(5).tolist(),
        "weights": weights.round(5).tolist(),
        "kinds": kinds,
    }
    examples = sorted({-(-largest // 4), largest}) if by_count else [largest / 4, largest]
    radius = _largest_radius(sizes[shown])
    key = [(radius * (size / largest) ** 0.5, f"{size}" if by_count else f"{size:.1%}") for size in examples]
    return LeafMap(circles, scale, int(np.count_nonzero(sizes)), key, mates, by_count)


def _nearest_sites(results: StudyResults, explanation: Explanation) -> LeafMap | None:
    """For a model whose prediction is no weighted mean. The closest is drawn largest."""
    if explanation.subject.changed or not results.has(SIMILAR(explanation.model)):
        return None
    rows, scale, formats = (
        results[SIMILAR(explanation.model)].rows[explanation.row],
        observed(results),
        Formats(results),
    )
    tips = [
        f"Observed {formats.observed(value)}\nNeighbour {rank} of {len(rows)}"
        for rank, value in enumerate(results.sites.observed[rows], 1)
    ]
    circles = _circles(scale, rows, np.linspace(1, 0.3, len(rows)), tips)
    circles["radii"] = [round(0.7 * radius, 2) for radius in circles["radii"]]
    return LeafMap(circles, scale, len(rows), [], None)


def buffer_of(results: StudyResults, column: str) -> dict[str, object] | None:
    """The circle within which this predictor was measured, if it has one."""
    predictor = next((p for p in results.study.predictors if p.column == column and p.radius), None)
    return {"km": (predictor.radius or 0) / 1000, "label": predictor.label} if predictor else None
