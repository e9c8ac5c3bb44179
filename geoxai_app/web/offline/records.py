"""A record is a part's answers to one request, by model. It holds each distinct value once."""

import math
import zlib
from base64 import b64decode, b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import orjson

from geoxai_app.figures.formats import SMALL_TIPS
from geoxai_app.service.results import StudyResults
from geoxai_app.threads import chunks, core_count, one_blas_thread, thread_limit
from geoxai_app.web import inspector
from geoxai_app.web.offline.page import Answer, Page
from geoxai_app.web.site_views import BATCH, Batch
from geoxai_app.web.view import View

MOST_CIRCLES, MOST_TIPS = 25, 5  # behind a site of a large study
CIRCLE_DECIMALS = {"radii": 1, "shares": 3, "weights": 4}
MOST_WORKERS = 6
SITES_A_TASK = 100
_worker: dict[str, Page] = {}


def json_of(value: Any) -> str:
    def plain(other: Any) -> Any:
        return other.to_plotly_json() if hasattr(other, "to_plotly_json") else other.tolist()

    return orjson.dumps(value, default=plain).decode()


def record_of(answers: dict[str, Answer]) -> str:
    values = dict[str, int]()
    positions = {
        model: {output: values.setdefault(json_of(value), len(values)) for output, value in answer.items()}
        for model, answer in answers.items()
    }
    return f"[{json_of(positions)},{','.join(values)}]"


def as_shown(values: str) -> str:
    """The map's values, in base 64, to the four digits of its tips. A byte of each is then zero."""
    numbers = np.array([float(f"{number:.4g}") for number in np.frombuffer(b64decode(values), "<f4")], "<f4")
    return b64encode(((numbers.view("<u4") + 0x80) & 0xFFFFFF00).astype("<u4").tobytes()).decode()


def as_drawn(value: Any, digits: int) -> Any:
    """With so many digits of each list's spread, and without a chart's table, which only its server reads."""
    if isinstance(value, dict) and "styleOfSite" in value:
        return value | {"values": value["values"] and as_shown(value["values"])}
    if isinstance(value, dict) and "radii" in value:
        rounded = {key: np.round(value[key], places).tolist() for key, places in CIRCLE_DECIMALS.items() if value[key]}
        return value | rounded | {"tips": value["tips"][:MOST_TIPS]}
    if isinstance(value, dict):
        return {
            key: as_drawn(inner, digits) if isinstance(inner, dict | list) else inner
            for key, inner in value.items()
            if key != "table"
        }
    if not isinstance(value, list) or not value:
        return value
    if isinstance(value[0], dict):
        return [as_drawn(inner, digits) for inner in value]
    if not isinstance(value[0], float):
        return value
    numbers = {number for number in value if isinstance(number, float) and math.isfinite(number)}
    spread = (max(numbers) - min(numbers) if numbers else 0) or math.inf
    drawn = {one: round(one, digits - 1 - math.floor(math.log10(min(abs(one), spread)))) for one in numbers if one}
    return [drawn.get(number, number) for number in value]


def _site_record(page: Page, models: Sequence[str], is_large: bool, view: View) -> str:
    part, context = page.part(inspector.WATCHER.id), copy_context()
    context.run(BATCH.set, Batch(MOST_CIRCLES if is_large else None))
    context.run(SMALL_TIPS.set, not is_large)
    answers = {model: context.run(page.answer, part, replace(view, model=model)) for model in models}
    return record_of(as_drawn(answers, digits=3) if is_large else answers)


def _start_worker(*study: Any) -> None:
    _worker["page"] = Page(StudyResults(*study))


def _in_worker(models: Sequence[str], views: Sequence[View]) -> bytes:
    """Compressed, as it may have to wait its turn."""
    with _worker["page"].open(), thread_limit(1), one_blas_thread():
        return zlib.compress("\n".join(_site_record(_worker["page"], models, True, view) for view in views).encode(), 1)


@contextmanager
def site_records(page: Page, views: Sequence[View], models: Sequence[str], is_large: bool) -> Iterator[Iterator[str]]:
    """The inspector's record for each view. Those of a large study are begun at once, in other processes."""
    results, workers = page.results, min(core_count(), MOST_WORKERS)
    if not is_large or workers == 1 or results.own:  # a user's model may not outlive its process
        yield map(partial(_site_record, page, models, is_large), views)
        return
    from joblib.externals.loky import ProcessPoolExecutor

    study = (results.path, results.study, results.target.key, results.settings)
    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=study)
    try:
        tasks = pool.map(partial(_in_worker, models), [views[some] for some in chunks(len(views), SITES_A_TASK)])
        yield chain.from_iterable(zlib.decompress(task).decode().split("\n") for task in tasks)
    finally:
        pool.shutdown(kill_workers=True)
