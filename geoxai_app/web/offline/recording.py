"""Chooses which of the server's answers a file holds, and records them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextvars import copy_context
from dataclasses import dataclass, replace
from itertools import chain, product, takewhile, zip_longest
from typing import Any

import numpy as np

from geoxai_app.figures.formats import SMALL_TIPS
from geoxai_app.methods.samples import sample_of
from geoxai_app.models.base import Model
from geoxai_app.service.exporting import models_for
from geoxai_app.service.results import StudyResults
from geoxai_app.threads import OnProgress
from geoxai_app.web import inspector, map_colours, what_if
from geoxai_app.web.offline.packing import Packer
from geoxai_app.web.offline.page import Answer, Page, Part
from geoxai_app.web.offline.records import as_drawn, json_of, record_of, site_records
from geoxai_app.web.offline.surfaces import sampled_cells, surface_image
from geoxai_app.web.tabs import LOCAL, SIMILARITY_TAB
from geoxai_app.web.view import DEFAULTS, View

MOST_SITES, SAMPLED_SITES = 6000, 3000
FEW_SITES = 1000  # up to here, a site's answers are the live page's to the last digit and circle
MOST_TIMES = 400
MOST_WITH_EVERY_MODEL = 2500  # sites × models
# Of answers beyond those that every file holds, by effort: other predictors, filters, pairs of sites and the like.
FURTHER_WORDS = {"quick": 300_000, "standard": 4_000_000, "paper": 12_000_000}
SITE_KEYS = ("site", "time", "versus", "model")  # their values are not looked for on the page
SWITCH = re.compile(r"""data-set='\{\\"(\w+)\\": \\"([^\\"]*)\\"\}' aria-pressed""")


@dataclass(frozen=True)
class Holdings:
    sites: list[str]  # those that can be clicked
    cells: list[str]  # of rasters
    times: list[str]  # that the map of a study over time can show
    models: list[Model]  # that explain each of them

    @classmethod
    def of(cls, results: StudyResults, named: Sequence[str], named_models: Sequence[str]) -> "Holdings":
        rows, models, row_of = np.arange(len(results.sites)), results.models_with(), results.sites.row_of_id
        cells = list(
            dict.fromkeys(
                [*(site for site in named if site.startswith("@") and site not in row_of), *sampled_cells(results)]
            )
        )
        named_rows, is_sampled = [results.row_of(site) for site in named if site not in cells], len(rows) > MOST_SITES
        candidates, times = results.sites.explained, []
        if timeline := results.sites.timeline:
            # Whole times are kept, so that any station on the map can be clicked.
            most = min(MOST_TIMES, SAMPLED_SITES * len(timeline.steps) // len(rows) if is_sampled else MOST_TIMES)
            steps = np.union1d(
                np.linspace(0, len(timeline.steps) - 1, most).astype(int), timeline.step_of_row[named_rows]
            )
            candidates, times = rows[np.isin(timeline.step_of_row, steps)], timeline.keys[steps].tolist()
        if is_sampled:
            rows = np.union1d(sample_of(candidates, MOST_SITES if timeline else SAMPLED_SITES), named_rows)
        if len(rows) * len(models) > MOST_WITH_EVERY_MODEL or cells or results.effort == "quick":
            models = models_for(results, named_models, beside_usual=True)
        return cls(results.sites.ids[rows].tolist(), cells, times, models)

    @property
    def is_large(self) -> bool:
        return len(self.sites) > FEW_SITES


class Recording:
    def __init__(self, page: Page, opening: View, holdings: Holdings) -> None:
        self._page, self._opening, self._holdings = page, opening, holdings
        self._plain = View(target=opening.target)
        timeline = page.results.sites.timeline
        # The map has a time of its own. Elsewhere a row's id says when it is.
        self._time = timeline.keys[timeline.step_of_row[opening.row(page.results)]] if timeline else ""
        self._parts = [part for part in page.parts if part["id"] != what_if.WATCHER.id]
        self._colours, self._inspector = page.part(map_colours.WATCHER.id), page.part(inspector.WATCHER.id)
        self._recorded: dict[tuple[str, str], set[str]] = defaultdict(set)  # the models, by part and request
        self._choices: dict[str, dict[str, None]] = defaultdict(dict)  # the values that the page offers for each key
        self._images: dict[str, dict[str, Any]] = {}  # of a surface, by its tiles' address
        self.packer = Packer()
        self.index: dict[str, dict[str, list[tuple[int, int]]]] = {part["id"]: {} for part in page.parts}

    def make(self, on_progress: OnProgress) -> None:
        holdings = self._holdings
        views = [replace(self._plain, site=site) for site in (*holdings.sites, *holdings.cells)]
        with site_records(self._page, views, [model.name for model in holdings.models], holdings.is_large) as records:
            self._record_tabs_and_colours()
            enough = self.packer.words + FURTHER_WORDS[self._page.results.effort]
            for part, view, models in takewhile(
                lambda _: self.packer.words < enough, self._further(views[: len(holdings.sites)])
            ):
                self._record(part, view, models)
            for done, (view, record) in enumerate(zip(views, records, strict=True), 1):
                self._keep(self._inspector, view, record)
                on_progress(done / len(views))

    def _record_tabs_and_colours(self) -> None:
        results, opening, plain, held = self._page.results, self._opening, self._plain, self._holdings.models
        for part in self._parts:
            for view in (opening, replace(plain, site=opening.site), plain):
                for answer in self._record(part, view, held):
                    self._note(_offered(answer))
        self._note(_listed(json.loads(json_of(self._page.layout))))
        self._note([("bars", "all"), ("size", "paused"), *(("outcome", name) for name in results.task.classes)])
        self._note([("tab", tab.id) for tab in (LOCAL, SIMILARITY_TAB) if tab.suits(results)])
        for view in self._variations(plain, ["colour"]):
            self._record(self._colours, view, held)
        for colour, time in product((opening.colour, plain.colour), self._holdings.times):
            self._record(self._colours, replace(plain, colour=colour, time=time), held)

    def _further(self, sites: list[View]) -> Iterator[tuple[Part, View, Sequence[Model]]]:
        """The most wanted first."""
        opening, plain, held = self._opening, self._plain, self._holdings.models
        first = [self._page.results.model(opening.model)]
        looks = [key for key in self._inspector["keys"] if key != "predictor"]
        sections = [part for part in self._parts if part["tab"]]
        for view in self._variations(replace(plain, site=opening.site), looks):
            yield self._inspector, view, held
        for colour in (opening.colour, plain.colour, "case"):
            for view in self._variations(replace(plain, colour=colour), ("split", "case")):
                yield self._colours, view, held
        series = [part for part in sections if "site" in part["keys"] and "time" not in part["keys"]]
        yield from ((part, site, first) for site in sites for part in series)
        timeline = self._page.results.sites.timeline
        for period in timeline.periods if timeline else ():
            yield self._colours, replace(plain, colour=opening.colour, period=period), held
        # In turns, so that every card has the leading predictors.
        turns = zip_longest(*([(part, view) for view in self._variations(plain, part["keys"])] for part in sections))
        varied = list(filter(None, chain.from_iterable(turns)))
        yield from ((part, view, first) for part, view in varied)
        if not self._holdings.is_large:
            yield from ((self._inspector, view, first) for site in sites for view in self._variations(site, looks))
            of_a_site = [part for part in sections if "site" in part["keys"]]
            yield from ((part, replace(site, versus=opening.versus), first) for site in sites for part in of_a_site)
            yield from ((part, view, held) for part, view in varied)
        yield from ((part, site, held) for site in sites for part in series)
        for view, time in product(self._variations(plain, ["colour"]), self._holdings.times):
            yield self._colours, replace(view, time=time), first

    def _note(self, offers: Iterable[tuple[str, str]]) -> None:
        for key, value in offers:
            self._choices[key][value] = None

    def _variations(self, view: View, keys: Sequence[str]) -> Iterator[View]:
        """With one of these keys changed."""
        for key in (key for key in keys if key not in SITE_KEYS):
            yield from (replace(view, **{key: value}) for value in self._choices[key] if value != DEFAULTS[key])

    def _record(self, part: Part, view: View, models: Sequence[Model]) -> list[Answer]:
        """Returns the answers that are new."""
        view = self._in_time(part, view)
        recorded = self._recorded[part["id"], _request(part, view)]
        names = [model.name for model in models] if "model" in part["keys"] else [""]
        answers = {name: self._answer(part, replace(view, model=name)) for name in names if name not in recorded}
        if answers:
            recorded.update(answers)
            self._keep(part, view, record_of(answers))
        return list(answers.values())

    def _in_time(self, part: Part, view: View) -> View:
        """As assets/offline/times.js asks for it."""
        if not (timeline := self._page.results.sites.timeline):
            return view
        if "site" not in part["keys"]:
            return replace(view, time=view.time or self._time)
        if "time" in part["keys"] or not view.site:
            return replace(view, time="")
        return replace(view, site=timeline.stations[self._page.results.row_of(view.site)])

    def _answer(self, part: Part, view: View) -> Answer:
        context, results = copy_context(), self._page.results
        context.run(SMALL_TIPS.set, not self._holdings.is_large)
        answer = context.run(self._page.answer, part, view)
        if surface := (answer.get("paint.data") or {}).get("surface"):
            if surface["query"] not in self._images:
                is_first = view.colour == self._opening.colour and view.model == results.model(self._opening.model).name
                self._images[surface["query"]] = surface_image(results, view, is_first)
            surface["image"] = self._images[surface["query"]]
        return as_drawn(json.loads(json_of(answer)), digits=5) if self._holdings.is_large else answer

    def _keep(self, part: Part, view: View, record: str) -> None:
        self.index[part["id"]].setdefault(_request(part, view), []).append(self.packer.add(record))


def _request(part: Part, view: View) -> str:
    """As assets/offline/answers.js looks it up."""
    keys = [key for key in sorted(part["keys"]) if key != "model" and getattr(view, key) != DEFAULTS[key]]
    return json_of([[key, getattr(view, key)] for key in keys])


def _offered(answer: Answer) -> Iterator[tuple[str, str]]:
    """The key and each value of its switches and lists."""
    for output, value in answer.items():
        yield from SWITCH.findall(text := json_of(value))
        if output.endswith(".options"):
            yield from ((json.loads(output.removesuffix(".options"))["view"], option["value"]) for option in value)
        elif '"view":' in text:
            yield from _listed(json.loads(text))


def _listed(tree: Any) -> list[tuple[str, str]]:
    """The key and each value of the lists among these Dash components."""
    if isinstance(tree, dict) and isinstance(tree.get("id"), dict):
        return [(tree["id"].get("view"), option["value"]) for option in tree.get("options", [])]
    branches = tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else []
    return [offer for branch in branches for offer in _listed(branch)]
