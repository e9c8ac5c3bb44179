"""Progress on stderr, and results as tables on stdout."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from rich import box, progress
from rich.console import Console
from rich.table import Table

from geoxai_app.analyses.cases import CASES
from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.analyses.prediction_sets import PREDICTION_SETS
from geoxai_app.errors import listed
from geoxai_app.figures import wording
from geoxai_app.figures.formats import Formats, titled
from geoxai_app.figures.headline import headline_sentence
from geoxai_app.figures.notices import data_notices
from geoxai_app.figures.verdict import verdict_on
from geoxai_app.figures.waterfall import total, waterfall_bars
from geoxai_app.figures.whereabouts import town_of
from geoxai_app.models.base import Model
from geoxai_app.service.estimate import Estimate, time_left
from geoxai_app.service.explanation import explain_site
from geoxai_app.service.results import StudyResults
from geoxai_app.service.runner import OnStepProgress
from geoxai_app.service.subject import class_named, subject_at
from geoxai_app.service.summary import summary
from geoxai_app.service.warnings import warnings_for
from geoxai_app.steps import Result, Step
from geoxai_app.steps.sites import SITES

ROWS_SHOWN = 10
SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress_bars() -> Iterator[OnStepProgress]:
    """A bar for each step in a terminal; a line for each step in a log."""
    console = Console(stderr=True)
    columns = (progress.TextColumn("{task.description}"), progress.BarColumn(), progress.TimeElapsedColumn())
    bars = progress.Progress(
        *columns, progress.TextColumn("{task.fields[left]}"), console=console, redirect_stdout=False
    )
    tasks: dict[str, progress.TaskID] = {}
    estimate, logged = Estimate(), {"at": -math.inf}

    def update(step: Step[Result], done: float) -> None:
        activity, left = step.activity, time_left(estimate.seconds_left(step.name, done))
        if activity not in tasks:
            tasks[activity] = bars.add_task(activity, total=1, left="")
            if console.is_terminal:
                bars.start()
            else:
                console.print(f"{activity}...", highlight=False)
        elif left and not console.is_terminal and time.monotonic() - logged["at"] > SECONDS_BETWEEN_LINES:
            logged["at"] = time.monotonic()
            console.print(f"{activity}: {done:.0%}, {left}", highlight=False)
        bars.update(tasks[activity], completed=done, left=left)

    try:
        yield update
    finally:
        if bars.live.is_started:
            bars.stop()


def _print(*parts: str | Table) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    for part in parts:
        console.print(part)


def _table(headings: Sequence[str], rows: Iterable[Sequence[str]], left: int = 1) -> Table:
    table = Table(box=box.SIMPLE_HEAD, collapse_padding=len(headings) > 6)
    for position, heading in enumerate(headings):
        table.add_column(heading, justify="left" if position < left else "right")
    for row in rows:
        table.add_row(*row)
    return table


def _print_scores(results: StudyResults) -> None:
    """Each model once, by the score that is most worth quoting."""
    first_rows: dict[str, list[str]] = {}
    for row in wording.score_rows(results):
        first_rows.setdefault(row[0], row)
    (skill, *others), scale = results.task.score_names.values(), " of log" if results.task.is_transformed else ""
    headings = ["Model", "Scored on", skill, *(name.replace(" ", "\n") + scale for name in others)]
    if first_rows:
        _print(_table(headings, first_rows.values(), left=2))


def print_summary(results: StudyResults) -> None:
    everything, formats, study = summary(results), Formats(results), results.study
    unmeasured = len(results.sites.rows("unmeasured"))
    places = f"{len(results.sites) - unmeasured:,} {study.sites_noun}"
    if times := everything.get("times"):
        places = f"{times['stations']:,} {study.places_noun}, from {times['first']} to {times['last']}"
    if unmeasured:
        places += f", and {unmeasured:,} unmeasured places"
    _print(f"{study.title}: {formats.measured_title} at {places}")
    _print(headline_sentence(results, results.model()))
    if measured := everything["intervals"].get(results.model().name):
        _print(f"Its {measured['level']:.0%} intervals cover {measured['coverage']:.1%}.")
    if measured := everything.get("prediction_sets", {}).get(results.model().name):
        covers = f"cover {measured['coverage']:.1%}, with {measured['size']:.1f} classes each"
        _print(f"Its {measured['level']:.0%} prediction sets {covers}.")
    _print(*(f"Warning: {sentence}" for sentence in warnings_for(results, results.model())))
    _print(*filter(None, [study.stand_in]), *data_notices(results[SITES].notices))
    _print_scores(results)
    models, labels = (
        {model.name: model.label for model in results.models},
        {p.column: p.label for p in study.predictors},
    )
    for method, kept in everything["selection"].items():
        names = listed([labels.get(column, column) for column in kept], ROWS_SHOWN)
        _print(f"{models.get(method, method.title())} keeps {names or 'no predictor'}.")
    # One column a model: the others would not fit, and are in --json.
    leading = [model for model in results.models if model.leading]
    if shares := {model.label: results[SHAP(model)].shares for model in leading if results.has(SHAP(model))}:
        order = np.argsort(-np.sum(list(shares.values()), axis=0), kind="stable")[:ROWS_SHOWN]
        rows = [[study.predictors[j].label, *(f"{own[j]:.1f}%" for own in shares.values())] for j in order]
        _print(_table(["Share of mean |SHAP|", *shares], rows))
    if cases := {model.label: results[CASES(model)].counts for model in leading if results.has(CASES(model))}:
        rows = [
            [f"{case} {title}", *(f"{counts[case]:,}" for counts in cases.values())]
            for case, title in wording.CASE_TITLES.items()
        ]
        _print(_table([f"Cases among {wording.assessed(results)}", *cases], rows))
    _print("Add --json for every model's other scores and coverage.")


def print_explanation(results: StudyResults, row: int, model: Model, outcome: str | None = None) -> None:
    subject = subject_at(results, row, outcome=None if outcome is None else class_named(results, outcome))
    explanation, formats, sites = explain_site(results, subject, model), Formats(results), results.sites
    verdict = verdict_on(results, explanation)
    _print(
        verdict.sentence,
        f"{' '.join(filter(None, [formats.site(row), town_of(results, row)]))}. "
        f"Observed {formats.observed(explanation.observed)}.",
        *filter(None, [wording.ratio_line(results, row), wording.censored_line(results, row)]),
        *(f"{name}: {text}" for name, text in verdict.figures.items()),
    )
    step, name = (PREDICTION_SETS, "prediction set") if results.task.classes else (INTERVALS, "interval")
    if results.offers(step(model)) and not results.has(step(model)):
        _print(f"For its {name}, applicability and held-out skill, first use geoxai run.")
    _print(*(f"Warning: {sentence}" for sentence in warnings_for(results, model)))
    start, bars = waterfall_bars(results, explanation, "all")
    contributions = [[bar.label, bar.value, formats.effect(bar.size)] for bar in bars]
    base = ["Base value", "", total(results, start)]
    _print(_table(["Predictor", "Value", titled("SHAP", formats.effect_unit)], [base, *contributions]))
    if mates := explanation.influence:
        rows = [
            [formats.site(other), f"{weight:.1%}", formats.observed_level(sites.observed[other])]
            for other, weight in zip(mates.rows[:ROWS_SHOWN], mates.weights, strict=False)
            if weight
        ]
        headings = [f"Heaviest of {np.count_nonzero(mates.weights)}", "Weight", titled("Observed", formats.own_unit)]
        _print(_table(headings, rows))
