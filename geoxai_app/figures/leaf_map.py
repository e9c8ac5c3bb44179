"""The training sites behind a prediction, as circles for the map."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from geoxai_app.analyses.cases import SIMILAR
from geoxai_app.figures.colouring import Colouring, observed
from geoxai_app.figures.formats import Formats
from geoxai_app.models.data import Influence
from geoxai_app.service.explanation import Explanation
from geoxai_app.service.results import StudyResults

LARGEST_RADIUS = 17  # pixels
MOST_CIRCLES = 1500


@dataclass(frozen=True)
class LeafMap:
    circles: dict[str, Any]  # rows, radii, colours, shares, weights and tips, largest first
    scale: Colouring
    total: int
    key: list[tuple[float, str]]  # radius, and what it stands for
    mates: Influence | None  # None if the circles are only the model's nearest sites
    by_count: bool = False


def _circles(scale: Colouring, rows: np.ndarray, sizes: np.ndarray, tips: list[str]) -> dict[str, Any]:
    return {
        "rows": rows.tolist(),
        "radii": (LARGEST_RADIUS * np.sqrt(sizes / sizes.max())).round(2).tolist(),
        "colours": [scale.styles[style].colour for style in scale.style_of_site[rows]],
        "shares": (sizes / sizes.sum()).round(5).tolist(),
        "weights": None,
        "tips": tips,
    }


def leaf_map(results: StudyResults, explanation: Explanation, by_count: bool = False) -> LeafMap | None:
    """A circle's area is its site's weight, or the paper's count of shared leaves."""
    if not (mates := explanation.influence):
        return _nearest_sites(results, explanation)
    scale, formats = observed(results), Formats(results)
    sizes = mates.shared if by_count else np.abs(mates.weights)
    shown = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), MOST_CIRCLES)]
    rows, largest = mates.rows[shown], sizes.max()
    tips = [
        f"Observed {formats.quantity(value)}\nWeight {weight:.1%}, shared leaves {shared}"
        for value, weight, shared in zip(
            results.sites.observed[rows], mates.weights[shown], mates.shared[shown], strict=True
        )
    ]
    circles = _circles(scale, rows, sizes[shown], tips) | {"weights": mates.weights[shown].round(5).tolist()}
    examples = sorted({-(-largest // 4), largest}) if by_count else [largest / 4, largest]
    key = [(LARGEST_RADIUS * (size / largest) ** 0.5, f"{size}" if by_count else f"{size:.1%}") for size in examples]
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
        f"Observed {formats.quantity(value)}\nNeighbour {rank} of {len(rows)}"
        for rank, value in enumerate(results.sites.observed[rows], 1)
    ]
    circles = _circles(scale, rows, np.linspace(1, 0.3, len(rows)), tips)
    circles["radii"] = [round(0.7 * radius, 2) for radius in circles["radii"]]
    return LeafMap(circles, scale, len(rows), [], None)


def buffer_of(results: StudyResults, column: str) -> dict[str, object] | None:
    """The circle within which this predictor was measured, if it has one."""
    predictor = next((p for p in results.study.predictors if p.column == column and p.radius), None)
    return {"km": (predictor.radius or 0) / 1000, "label": predictor.label} if predictor else None
