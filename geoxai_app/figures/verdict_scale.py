"""A card's small scale: the observed value, the prediction, its interval and the neighbours' observed values."""

from dataclasses import dataclass

import numpy as np

from geoxai_app.analyses.cases import SIMILAR
from geoxai_app.figures.formats import SMALL_TIPS, Formats
from geoxai_app.figures.verdict import Verdict
from geoxai_app.service.results import StudyResults

MARGIN = 3  # per cent of the scale, at each end


@dataclass(frozen=True)
class Mark:
    at: float  # per cent along the scale
    text: str
    row: int | None = None


@dataclass(frozen=True)
class Scale:
    predicted: Mark
    observed: Mark | None
    held_out: Mark | None  # where the prediction shown is not
    interval: tuple[Mark, Mark] | None
    neighbours: list[Mark]


def _neighbours(results: StudyResults, verdict: Verdict) -> list[int]:
    explanation = verdict.explanation
    if explanation.subject.changed or not results.has(SIMILAR(explanation.model)):
        return []
    return results[SIMILAR(explanation.model)].rows[explanation.row].tolist()


def _values(verdict: Verdict) -> list[float]:
    """Predicted, observed, held out, low and high; NaN for any that is not drawn."""
    explanation, case, trust = verdict.explanation, verdict.case, verdict.trust
    return [
        explanation.predicted,
        np.nan if explanation.subject.changed else explanation.observed,
        case.held_out_prediction if case and not explanation.held_out else np.nan,
        *((trust.low, trust.high) if trust else (np.nan, np.nan)),
    ]


def scales(results: StudyResults, verdicts: list[Verdict]) -> list[Scale]:
    """One for each card, all over the same range."""
    formats, observed = Formats(results), results.sites.observed
    drawn = np.concatenate([[*_values(verdict), *observed[_neighbours(results, verdict)]] for verdict in verdicts])
    ends = drawn[np.isfinite(drawn)].min(), drawn[np.isfinite(drawn)].max()

    def mark(value: float, row: int | None = None) -> Mark:
        at = round(float(np.interp(value, ends, (MARGIN, 100 - MARGIN))), 1) if ends[0] < ends[1] else 50.0
        if row is None:
            return Mark(at, formats.level(value))
        return Mark(at, f"{formats.site(row)}\nObserved {formats.measured(value)}" if SMALL_TIPS.get() else "", row)

    def scale(verdict: Verdict) -> Scale:
        predicted, measured, held_out, low, high = _values(verdict)
        return Scale(
            mark(predicted),
            None if np.isnan(measured) else mark(measured),
            None if np.isnan(held_out) else mark(held_out),
            None if np.isnan(low) else (mark(low), mark(high)),
            [mark(observed[row], row) for row in _neighbours(results, verdict)],
        )

    return list(map(scale, verdicts))
