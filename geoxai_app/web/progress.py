"""Starts a study's missing computations, and shows how far they are."""

from typing import Any

from dash import Dash, Input, Output, ctx, dcc, html
from dash.exceptions import PreventUpdate
from flask import render_template, url_for

from geoxai_app.errors import GeoXAIError
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.estimate import time_left
from geoxai_app.service.jobs import CANCELLED, Job
from geoxai_app.service.results import StudyResults
from geoxai_app.steps.sites import SITES
from geoxai_app.web.components import Fragment, macro
from geoxai_app.web.view import View, Watcher

WATCHER = Watcher("progress", needs=())
POLL_MILLISECONDS = 500
READ_ONLY = "These results are not computed yet, and this dashboard is read-only. Try again later."


def bar() -> html.Div:
    poll = dcc.Interval(id="poll", interval=POLL_MILLISECONDS, disabled=True)
    return html.Div([Fragment(id="progress"), poll, dcc.Store(id="ready")], role="status")


def connect(app: Dash, catalogue: Catalogue) -> None:
    @app.callback(
        Output("progress", "markup"),
        Output("ready", "data"),
        Output("poll", "disabled"),
        Input(WATCHER.request, "data"),
        Input("poll", "n_intervals"),
    )
    def poll(request: dict[str, Any] | None, _: int | None) -> tuple[str, list[str], bool]:
        if not request:
            raise PreventUpdate
        view = View.of(request)
        try:
            results = catalogue.open(view.study, view.target or None)
            return _status(catalogue, results, just_opened=ctx.triggered_id != "poll")
        except (GeoXAIError, OSError) as error:
            return macro("failure", str(error)), [], True

    app.clientside_callback("ready => { geoxai.view.arrived(ready); }", Input("ready", "data"))


def _status(catalogue: Catalogue, results: StudyResults, just_opened: bool) -> tuple[str, list[str], bool]:
    job = Job(results)
    running = job.is_running()  # read first: a job that ends in between has then left its results
    ready = [name for name in results.keys if results.has(name)]
    if len(ready) == len(results.keys):
        return "", ready, True
    if not running:
        if catalogue.settings.public:
            return macro("failure", READ_ONLY), ready, True
        if job.is_cancelled():  # for every page and visit, until someone asks to go on
            resume_at = url_for("resume", name=results.name)
            edit_at = _edit_at(catalogue, results)
            return (
                render_template("cancelled.html", message=CANCELLED, resume_at=resume_at, edit_at=edit_at),
                ready,
                True,
            )
        if (error := job.state().error) and not just_opened:
            return _failure(catalogue, results, error), ready, True
        job.start()
    state = job.state()
    step = next(step for name, step in results.plan.steps.items() if name not in ready)
    activity = f"{step.activity} ({step.model.in_sentence})" if step.model else step.activity
    if not results.has(SITES) and results.files.to_download():
        activity = "Downloading the data"
    if state.ahead:
        activity = f"Waiting for {state.ahead} other {'computation' if state.ahead == 1 else 'computations'}"
    left, step_done = (time_left(state.seconds_left), state.done) if state.analysis == step.name else ("", 0.0)
    done = (len(ready) + step_done) / len(results.keys)
    cancel_at = "" if catalogue.settings.public else url_for("cancel", name=results.name, target=results.target.key)
    return macro("progress", activity, len(ready) + 1, len(results.keys), done, cancel_at, left), ready, False


def _edit_at(catalogue: Catalogue, results: StudyResults) -> str:
    return url_for("edit", name=results.name) if catalogue.is_saved(results.name) else ""


def _failure(catalogue: Catalogue, results: StudyResults, error: str) -> str:
    files = [(source, results.files.download_path(source)) for source in results.files.to_download()]
    if results.has(SITES) or not files:
        return macro("failure", error, edit_at=_edit_at(catalogue, results))
    return macro("failure", error, files, catalogue.offline_examples())
