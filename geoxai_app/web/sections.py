"""Tabs, and the sections that they are made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from dash import Dash, Input, Output, html
from markupsafe import Markup

from geoxai_app.analyses.cross_validation import CROSS_VALIDATION
from geoxai_app.analyses.model_step import ModelStep
from geoxai_app.errors import GeoXAIError
from geoxai_app.figures.formats import Formats
from geoxai_app.models.base import Model, core_models
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.cell_results import with_cells
from geoxai_app.service.results import StudyResults
from geoxai_app.steps import Result, Results, Step
from geoxai_app.web.blocks import Block, Text
from geoxai_app.web.components import macro, part
from geoxai_app.web.opening import opened
from geoxai_app.web.view import FRESH, AnyStep, View, Watcher, step_names

Blocks = list[Block]
WAITING = "This appears as soon as its results are computed."


def of_classes(results: Results) -> bool:
    return results.target.is_classes


def of_amounts(results: Results) -> bool:
    return not results.target.is_classes


def of_one_number(results: Results) -> bool:
    """An amount, or the probability of one of two classes."""
    return results.target.most_classes <= 2


@dataclass(frozen=True)
class Scene:
    """What a section is drawn from."""

    results: StudyResults
    view: View
    model: Model  # the one asked for, if the section can show it and it is ready
    offered: Sequence[Model]

    @property
    def formats(self) -> Formats:
        return Formats(self.results)

    @property
    def switch(self) -> Markup:
        return macro("model_switch", self.model, self.offered)

    def on_map(self, colour: str, split: str = "all") -> Markup:
        changes = {"colour": colour, "split": split, "case": "all"}
        return macro("action", "Show on the map", changes | ({"model": self.model.name} if self.offered else {}))


@dataclass(frozen=True)
class Section:
    id: str
    build: Callable[[Scene], Blocks]
    needs: tuple[Step[Result], ...] = ()
    of_model: tuple[ModelStep[Result], ...] = ()  # needed of the model shown; with any, the reader chooses it
    of_core: tuple[ModelStep[Result], ...] = ()  # needed of both core models
    keys: tuple[str, ...] = ()
    unwatched: tuple[str, ...] = ()  # keys of its own controls, which must not be redrawn while in use
    uses: tuple[AnyStep, ...] = ()  # further steps, on whose arrival it is rebuilt
    models: Callable[[Results], Sequence[Model]] | None = None  # those that it can show, if not all
    half: bool = False  # shares its row where there is room
    grows: bool = False  # is rebuilt as any further result arrives
    reported: bool = True  # is part of the exported report
    applies: Callable[[Results], bool] | None = None  # if not to every study that has its needs

    def _fixed_needs(self, results: StudyResults) -> list[Step[Result]]:
        return [*self.needs, *(step(model) for step in self.of_core for model in core_models(results))]

    def _offered(self, results: StudyResults) -> Sequence[Model]:
        if not self.of_model:
            return []
        return self.models(results) if self.models else results.models_with(*self.of_model)

    def suits(self, results: StudyResults) -> bool:
        if self.applies and not self.applies(results):
            return False
        return results.offers(*self._fixed_needs(results)) and bool(self._offered(results) or not self.of_model)

    def model_shown(self, results: StudyResults, view: View) -> Model | None:
        offered = self._offered(results)
        return results.ready_model(view.model, *self.of_model, among=offered) if offered else results.model()

    def blocks(self, results: StudyResults, view: View) -> Blocks:
        if not self.suits(results):
            return []
        offered, model = self._offered(results), self.model_shown(results, view)
        if model is None or not results.has(*self._fixed_needs(results)):
            return [Text(macro("waiting", WAITING))]
        try:
            results = with_cells(results, view.site, view.versus) if "versus" in self.keys else results
            return self.build(Scene(results, view, model, offered))
        except GeoXAIError as error:
            return [Text(macro("problem", str(error), FRESH))]

    def watcher(self, tab: str) -> Watcher:
        scores = [CROSS_VALIDATION] if self.of_model else []  # they decide which model is shown first
        steps = None if self.grows else step_names(*self.needs, *self.of_model, *self.of_core, *self.uses, *scores)
        keys = (*self.keys, "time") if "site" in self.keys else self.keys  # together they name a row
        return Watcher(self.id, ("model", *keys) if self.of_model else keys, steps, tab, self.unwatched)

    def connect(self, app: Dash, catalogue: Catalogue, watcher: Watcher) -> None:
        @app.callback(Output(self.id, "children"), Input(watcher.request, "data"))
        def draw(request: dict[str, Any] | None) -> Any:
            return [block.live() for block in self.blocks(*opened(catalogue, request))] or None


@dataclass(frozen=True)
class Tab:
    id: str
    label: str
    sections: tuple[Section, ...]

    def suits(self, results: StudyResults) -> bool:
        return any(section.suits(results) for section in self.sections)

    def watchers(self) -> list[Watcher]:
        return [section.watcher(self.id) for section in self.sections]

    def pane(self) -> html.Div:
        sections = [
            html.Section(part("waiting", "Loading…"), id=s.id, className="card half" if s.half else "card")
            for s in self.sections
        ]
        return html.Div(sections, id=f"pane-{self.id}", className="pane cards", hidden=True)

    def connect(self, app: Dash, catalogue: Catalogue) -> None:
        for section in self.sections:
            section.connect(app, catalogue, section.watcher(self.id))
