"""The forest's leaf activation, as circles for the map."""

from dataclasses import dataclass

import numpy as np

from geoxai_app.figures.colouring import Colouring, observed
from geoxai_app.figures.formats import Formats
from geoxai_app.service.explanation import Influence
from geoxai_app.service.results import StudyResults

LARGEST_RADIUS = 17  # pixels
MOST_CIRCLES = 1500


@dataclass(frozen=True)
class LeafMap:
    circles: dict[str, list]  # rows, radii, colours, shares and tips, largest first
    scale: Colouring
    total: int
    key: list[tuple[float, str]]  # radius, and what it stands for
    mates: Influence
    by_count: bool


def leaf_map(results: StudyResults, mates: Influence, by_count: bool = False) -> LeafMap:
    """A circle's area is its site's weight, or the paper's count of shared leaves."""
    scale, formats = observed(results), Formats(results)
    sizes = mates.shared if by_count else mates.weights
    shown = np.argsort(-sizes, kind="stable")[: min(np.count_nonzero(sizes), MOST_CIRCLES)]
    rows, largest = mates.rows[shown], sizes.max()
    circles = {
        "rows": rows.tolist(),
        "radii": (LARGEST_RADIUS * np.sqrt(sizes[shown] / largest)).round(2).tolist(),
        "colours": [scale.styles[style].colour for style in scale.style_of_site[rows]],
        "shares": (sizes[shown] / sizes.sum()).round(5).tolist(),
        "tips": [
            f"Observed {formats.quantity(value)}\nWeight {weight:.1%}, shared leaves {shared}"
            for value, weight, shared in zip(
                results.sites.observed[rows], mates.weights[shown], mates.shared[shown], strict=True
            )
        ],
    }
    examples = sorted({-(-largest // 4), largest}) if by_count else [largest / 4, largest]
    key = [(LARGEST_RADIUS * (size / largest) ** 0.5, f"{size}" if by_count else f"{size:.1%}") for size in examples]
    return LeafMap(circles, scale, int(np.count_nonzero(sizes)), key, mates, by_count)


def buffer_of(results: StudyResults, column: str) -> dict[str, object] | None:
    """The circle within which this predictor was measured, if it has one."""
    found = next((p for p in results.study.predictors if p.column == column and p.radius), None)
    return {"km": (found.radius or 0) / 1000, "label": found.label} if found else None
