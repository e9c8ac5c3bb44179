"""For stations over time: the slider under the map, and the selected station's series."""

from dataclasses import replace
from typing import Any

from dash import Dash, Input, Output, html

from geoxai_app.analyses.cross_validation import HELD_OUT
from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.figures import series
from geoxai_app.figures.formats import capital
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.series import contributions_over_time
from geoxai_app.steps.times import TIMES
from geoxai_app.study.timeline import ONE_TIME, PERIODS, WHOLE
from geoxai_app.web.blocks import Chart, Heading
from geoxai_app.web.components import rendered
from geoxai_app.web.opening import opened
from geoxai_app.web.sections import Blocks, Scene, Section
from geoxai_app.web.view import LAST_FOR_A_CLICK, Watcher

PERIOD_LABELS = {ONE_TIME: "One time"} | {name: f"{capital(name)}'s mean" for name in PERIODS} | {WHOLE: "Mean of all"}


def _series(scene: Scene) -> Blocks:
    results, model, timeline = scene.results, scene.model, scene.results.sites.timeline
    if not timeline or not results.is_clickable:
        return []
    row = scene.view.row(results)
    station, rows = str(timeline.stations[row]), series.drawn_rows(timeline, row)
    explained, contributions = contributions_over_time(results, model, station)
    total = len(timeline.rows_of[station])
    caption = f"{model.label}. Training times are predicted without this {results.study.site_noun}'s own observations."
    if len(rows) < total:
        caption += f" These are the {len(rows):,} of its {total:,} times round the selected one."
    moved = "Above zero raises the prediction."
    if len(explained) < total:
        moved += f" At {len(explained):,} of its {total:,} times."
    return [
        Heading(f"{station} through time", caption, "Click a time to explain it; drag to zoom."),
        Chart(series.observed_and_predicted(results, model, timeline, rows)),
        Heading("What moved it", moved),
        Chart(series.contribution_lines(results, timeline, explained, contributions)),
    ]


SERIES = Section("series", _series, (TIMES,), of_model=(HELD_OUT,), uses=(INTERVALS, *LAST_FOR_A_CLICK))
# A step in time only moves the chart's ring.
SERIES_WATCHER = replace(SERIES.watcher("map"), keys=("model", "site"), only_with=TIMES.name)
SLIDER_WATCHER = Watcher("slider", needs=(TIMES.name,), only_with=TIMES.name)


def series_card() -> html.Section:
    return html.Section(id=SERIES.id, className="card")


def connect(app: Dash, catalogue: Catalogue) -> None:
    SERIES.connect(app, catalogue, SERIES_WATCHER)

    @app.callback(Output(SLIDER_WATCHER.id, "markup"), Input(SLIDER_WATCHER.request, "data"))
    def slider(request: dict[str, Any] | None) -> str:
        results, _ = opened(catalogue, request)
        if not results.has(TIMES) or not (timeline := results.sites.timeline):
            return ""
        return rendered(
            "slider.html",
            keys=timeline.keys.tolist(),
            line=series.network_mean(results, timeline),
            periods={name: PERIOD_LABELS[name] for name in timeline.periods},
            noun=results.study.places_noun,
        )
