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
from geoxai_app.errors import listed
from geoxai_app.figures import wording
from geoxai_app.figures.formats import Formats
from geoxai_app.figures.headline import headline_sentence
from geoxai_app.figures.notices import data_notices
from geoxai_app.figures.waterfall import waterfall_steps
from geoxai_app.models.base import Model
from geoxai_app.service.estimate import Estimate, time_left
from geoxai_app.service.explanation import case_of, explain_site
from geoxai_app.service.results import StudyResults
from geoxai_app.service.runner import OnStepProgress
from geoxai_app.service.summary import summary
from geoxai_app.service.trust import trust_in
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
    table = Table(box=box.SIMPLE_HEAD)
    for position, heading in enumerate(headings):
        table.add_column(heading, justify="left" if position < left else "right")
    for row in rows:
        table.add_row(*row)
    return table


def print_summary(results: StudyResults) -> None:
    everything, formats, study = summary(results), Formats(results), results.study
    unmeasured = len(results.sites.rows("unmeasured"))
    places = f"{len(results.sites) - unmeasured:,} {study.sites_noun}"
    if unmeasured:
        places += f", and {unmeasured:,} unmeasured places"
    _print(f"{study.title}: {formats.target_title} at {places}")
    _print(headline_sentence(results, results.model()))
    _print(*(f"Warning: {sentence}" for sentence in warnings_for(results, results.model())))
    _print(*filter(None, [study.stand_in]), *data_notices(results[SITES].notices))
    if rows := wording.score_rows(results):
        _print(_table(["Model", "Scored on", "R²", "RMSE", "MAE"], rows, left=2))
    labels = {model.name: model.label for model in results.models}
    for method, kept in everything["selection"].items():
        _print(f"{labels.get(method, method.title())} keeps {listed(kept, ROWS_SHOWN) or 'no predictor'}.")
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
    for model, measured in everything["intervals"].items():
        _print(f"{labels[model]}: {measured['level']:.0%} intervals cover {measured['coverage']:.1%}.")


def print_explanation(results: StudyResults, row: int, model: Model) -> None:
    explanation, formats, sites = explain_site(results, row, model), Formats(results), results.sites
    _print(
        formats.site(row),
        *filter(None, [wording.ratio_line(results, row)]),
        f"Observed {formats.in_full(explanation.observed)}. {model.label}: "
        f"{formats.in_full(explanation.predicted)} ({wording.basis(results, explanation)}).",
    )
    if case := case_of(results, explanation):
        verdict, trust = wording.verdict(results, explanation, case), trust_in(results, explanation)
        _print(f"{verdict.title}{f' ({case.label})' if case.label else ''}. {verdict.meaning}", *verdict.evidence)
        unchecked = ["For its interval, applicability and held-out skill, first use geoxai run."]
        _print(*wording.trust_lines(results, trust) if trust else [] if results.has(INTERVALS(model)) else unchecked)
    _print(*(f"Warning: {sentence}" for sentence in warnings_for(results, model)))
    start, steps = waterfall_steps(results, explanation, every_bar=True)
    contributions = [[label, value, formats.change(step)] for label, value, step in steps]
    base = ["Base value", "", formats.change(start, signed=False)]
    _print(_table(["Predictor", "Value", formats.titled("SHAP")], [base, *contributions]))
    if mates := explanation.influence:
        rows = [
            [formats.site(other), f"{weight:.1%}", formats.value(sites.observed[other])]
            for other, weight in zip(mates.rows[:ROWS_SHOWN], mates.weights, strict=False)
            if weight > 0
        ]
        _print(_table([f"Heaviest of {(mates.weights > 0).sum()}", "Weight", formats.titled("Observed")], rows))
