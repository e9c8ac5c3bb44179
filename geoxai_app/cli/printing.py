"""Progress on stderr, and results as tables on stdout."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich import box, progress
from rich.console import Console
from rich.table import Table

from geoxai_app.analyses import ANALYSES
from geoxai_app.analyses.families import SELECTED
from geoxai_app.errors import listed
from geoxai_app.figures import wording
from geoxai_app.figures.formats import Formats
from geoxai_app.figures.waterfall import waterfall_steps
from geoxai_app.service.estimate import Estimate, time_left
from geoxai_app.service.explanation import Explanation
from geoxai_app.service.models import explain_by
from geoxai_app.service.results import Progress, StudyResults
from geoxai_app.service.summary import summary
from geoxai_app.service.trust import trust_in

ROWS_SHOWN = 10
SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each step in a terminal; a line for each step in a log."""
    console = Console(stderr=True)
    columns = (progress.TextColumn("{task.description}"), progress.BarColumn(), progress.TimeElapsedColumn())
    bars = progress.Progress(
        *columns, progress.TextColumn("{task.fields[left]}"), console=console, redirect_stdout=False
    )
    tasks: dict[str, progress.TaskID] = {}
    estimate, logged = Estimate(), {"at": -math.inf}

    def update(analysis: str, done: float) -> None:
        activity, left = ANALYSES[analysis].activity, time_left(estimate.seconds_left(analysis, done))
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
    found, formats = summary(results), Formats(results)
    unmeasured = len(results.sites.rows("unmeasured"))
    places = f"{found['sites'] - unmeasured:,} {results.study.sites_noun}"
    places += f", and {unmeasured:,} unmeasured places" * bool(unmeasured)
    _print(f"{results.study.title}: {formats.target_title} at {places}")
    _print(*filter(None, [results.study.stand_in]), *wording.data_notices(found))
    if found["scores"]:
        _print(
            _table(["Model", "Scored on", "R²", "RMSE", "MAE"], wording.score_rows(found["scores"], formats), left=2)
        )
    for method, kept in found["selection"].items():
        _print(f"{wording.MODEL_NAMES.get(method, method.title())} keeps {listed(kept, ROWS_SHOWN) or 'no predictor'}.")
    # One column a model: the forests on chosen predictors would not fit, and are in --json.
    found |= {key: {m: found[key][m] for m in found[key] if m not in SELECTED} for key in ("importance", "cases")}
    if importance := found["importance"]:
        predictors = sorted(results.study.predictors, key=lambda p: -sum(m[p.column] for m in importance.values()))
        rows = [[p.label, *(f"{m[p.column]:.1f}%" for m in importance.values())] for p in predictors[:ROWS_SHOWN]]
        _print(_table(["Share of mean |SHAP|", *(wording.MODEL_NAMES[model] for model in importance)], rows))
    if cases := found["cases"]:
        rows = [
            [f"{case} {title}", *(f"{counts[case]:,}" for counts in cases.values())]
            for case, title in wording.CASE_TITLES.items()
        ]
        heading = f"Cases among {wording.assessed(results)}"
        _print(_table([heading, *(wording.MODEL_NAMES[model] for model in cases)], rows))
    for model, measured in found["intervals"].items():
        _print(f"{wording.MODEL_NAMES[model]}: {measured['level']:.0%} intervals cover {measured['coverage']:.1%}.")


def print_explanation(results: StudyResults, row: int, model: str) -> None:
    (found, mates), formats, sites = explain_by(results, row, model), Formats(results), results.sites
    _print(
        formats.site(row),
        *filter(None, [wording.ratio_line(results, row)]),
        f"Observed {formats.in_full(found.observed)}. {wording.MODEL_NAMES[model]}: "
        f"{formats.in_full(found.predicted)} ({wording.basis(results, found)}).",
    )
    if isinstance(found, Explanation):
        verdict, trust = wording.verdict(results, found), trust_in(results, found)
        _print(f"{verdict.title}{f' ({found.case})' if found.case else ''}. {verdict.meaning}", *verdict.evidence)
        unchecked = ["For its interval, applicability and held-out skill, first use geoxai run."]
        _print(*wording.trust_lines(results, trust) if trust else unchecked)
        _print(*filter(None, [wording.no_skill(results, model)]))
    start, steps = waterfall_steps(results, found, every_bar=True)
    contributions = [[label, value, formats.change(step)] for label, value, step in steps]
    base = ["Base value", "", formats.change(start, signed=False)]
    _print(_table(["Predictor", "Value", formats.titled("SHAP")], [base, *contributions]))
    if mates:
        rows = [
            [formats.site(other), f"{weight:.1%}", formats.value(sites.observed[other])]
            for other, weight in zip(mates.rows[:ROWS_SHOWN], mates.weights, strict=False)
            if weight > 0
        ]
        _print(_table([f"Heaviest of {(mates.weights > 0).sum()}", "Weight", formats.titled("Observed")], rows))
