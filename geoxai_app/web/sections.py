"""Tabs, and the sections that they are made of."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from dash import Dash, Input, Output, html

from geoxai_app.analyses.base import MODELS
from geoxai_app.errors import GeoXAIError
from geoxai_app.figures.theme import Figure
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.results import StudyResults
from geoxai_app.web.components import graph, part
from geoxai_app.web.opening import opened
from geoxai_app.web.view import FRESH, View, Watcher


@dataclass(frozen=True)
class Section:
    id: str
    build: Callable[[StudyResults, View], Any]
    needs: tuple[str, ...]
    keys: tuple[str, ...] = ()
    unwatched: tuple[str, ...] = ()  # keys of its own controls, which must not be redrawn while in use
    uses: tuple[str, ...] = ()  # further analyses, on whose arrival it is rebuilt
    half: bool = False  # shares its row where there is room
    grows: bool = False  # is rebuilt as any further result arrives
    models: tuple[str, ...] = MODELS  # those that it can show, the default first; none if it chooses by itself
    reported: bool = True  # is part of the exported report

    @classmethod
    def chart(
        cls,
        id: str,
        title: str,
        caption: str,
        figure: Callable[[StudyResults], Figure],
        *needs: str,
        half: bool = False,
    ) -> "Section":
        """A section that is one figure with a sentence on how to read it."""
        return cls(id, lambda results, _: [part("heading", title, caption), graph(figure(results))], needs, half=half)

    def content(self, results: StudyResults, view: View) -> Any:
        if not results.offers(*self.needs):
            return None
        try:
            view = replace(view, model=view.among(self.models)) if self.models else view
            return self.build(results, view) if results.has(*self.needs) else part("waiting")
        except GeoXAIError as error:
            return part("problem", str(error), FRESH)


@dataclass(frozen=True)
class Tab:
    id: str
    label: str
    sections: tuple[Section, ...]

    def suits(self, results: StudyResults) -> bool:
        return any(results.offers(*section.needs) for section in self.sections)

    def watchers(self) -> list[Watcher]:
        return [
            Watcher(s.id, s.keys, None if s.grows else s.needs + s.uses, self.id, s.unwatched) for s in self.sections
        ]

    def pane(self) -> html.Div:
        sections = [
            html.Section(part("waiting", "Loading…"), id=s.id, className="card half" if s.half else "card")
            for s in self.sections
        ]
        return html.Div(sections, id=f"pane-{self.id}", className="pane cards", hidden=True)

    def connect(self, app: Dash, catalogue: Catalogue) -> None:
        for section, watcher in zip(self.sections, self.watchers(), strict=True):
            app.callback(Output(section.id, "children"), Input(watcher.request, "data"))(
                lambda request, section=section: section.content(*opened(catalogue, request))
            )
