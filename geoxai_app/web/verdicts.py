"""The top of the inspector: the site, and each model's prediction and verdict."""

from typing import Any

import numpy as np
from flask import get_template_attribute
from markupsafe import Markup

from geoxai_app.figures import theme, wording
from geoxai_app.figures.class_verdict import class_bars
from geoxai_app.figures.formats import Formats
from geoxai_app.figures.verdict import Verdict
from geoxai_app.figures.verdict_scale import scales
from geoxai_app.figures.whereabouts import town_of
from geoxai_app.service.cell_results import cell_at
from geoxai_app.service.explanation import Explanation
from geoxai_app.service.results import StudyResults
from geoxai_app.sphere import degrees


def render(name: str, /, **context: Any) -> Markup:
    return get_template_attribute("inspector.html", name)(**context)


def _repeats(results: StudyResults, row: int) -> dict[str, Any] | None:
    """Where this row stands among the others at its place, which the map draws under one mark."""
    sites = results.sites
    rows = np.flatnonzero(sites.places == sites.places[row]).tolist()
    if len(rows) == 1 or sites.timeline:
        return None
    at = rows.index(row)
    return {
        "at": at + 1,
        "of": len(rows),
        "before": sites.ids[rows[at - 1]],
        "after": sites.ids[[*rows, rows[0]][at + 1]],
    }


def _absence(results: StudyResults, row: int, time: str) -> str:
    timeline = results.sites.timeline
    if not timeline or not time or timeline.step_at(time) == timeline.step_of_row[row]:
        return ""
    return f"It has no row at {timeline.label(timeline.step_at(time))}, which the map shows. This is its nearest."


def site_heading(results: StudyResults, row: int, time: str = "") -> Markup:
    sites, formats = results.sites, Formats(results)
    split = f"{wording.SPLIT_NAMES[sites.splits[row]]} {'observation' if sites.timeline else results.study.site_noun}"
    if sites.timeline and sites.splits[row] == "unmeasured":
        split = "Not measured at this time"
    is_cell = cell_at(results, row) is not None
    return render(
        "site_heading",
        id=sites.ids[row],
        name="Map cell" if is_cell else formats.site(row),
        town=town_of(results, row),
        split="Predicted from the rasters"
        if is_cell
        else ", ".join(filter(None, [split, sites.table["type"].iat[row].lower()])),
        position=degrees(*sites.coordinates[row]),
        target=results.target.title,
        ratio=wording.ratio_line(results, row),
        few=sites.is_ratio and sites.table["few"].iat[row] in (True,),
        observed=formats.observed(sites.observed[row]),
        repeats=_repeats(results, row),
        absence=_absence(results, row, time),
        censored=wording.censored_line(results, row),
    )


def verdict_cards(results: StudyResults, verdicts: list[Verdict], shown: Explanation) -> Markup:
    drawn = [None] * len(verdicts) if results.task.classes else scales(results, verdicts)
    cards = [
        render(
            "verdict_card",
            verdict=verdict,
            scale=scale,
            bars=class_bars(results, verdict.explanation, verdict.sets) if results.task.classes else None,
            shown=verdict.explanation is shown,
            style=theme.CASE_STYLES.get(verdict.case.label) if verdict.case else None,
            study=results.study,
        )
        for verdict, scale in zip(verdicts, drawn, strict=True)
    ]
    return render("verdicts", cards=cards)
