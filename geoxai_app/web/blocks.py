"""What a section holds. Each block draws itself on the live page, and in the report."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Protocol

from dash import html
from dash.development.base_component import Component
from markupsafe import Markup

from geoxai_app.figures.paper.charts import chart_drawing
from geoxai_app.figures.paper.plates import WIDTHS, Panel, plate
from geoxai_app.figures.theme import Figure
from geoxai_app.web.components import Fragment, graph, macro


class Block(Protocol):
    def live(self) -> Component: ...

    def printed(self, width: int) -> Markup:
        """For the report, in a column of this many pixels."""


def printed(blocks: Iterable[Block], width: int) -> Markup:
    return Markup().join(block.printed(width) for block in blocks)


@dataclass(frozen=True)
class Text:
    """Markup from one of our escaping templates."""

    markup: Markup
    classes: str = ""

    def live(self) -> Component:
        return Fragment(markup=self.markup, className=self.classes)

    def printed(self, width: int) -> Markup:
        return Markup('<div class="{}">{}</div>').format(self.classes, self.markup)


@dataclass(frozen=True)
class Heading:
    title: str
    caption: str
    hint: str = ""  # what can be clicked or pointed at, which a report leaves out
    controls: Markup = field(default_factory=Markup)

    def live(self) -> Component:
        return Fragment(markup=macro("heading", self.title, self.caption, self.controls, self.hint))

    def printed(self, width: int) -> Markup:
        return macro("heading", self.title, self.caption, self.controls)


def Table(headings: Sequence[Any], rows: Iterable[Sequence[Any]], left: int = 1, scroll: bool = False) -> Text:
    """The first `left` columns are text, and the others numbers."""
    return Text(macro("table", headings, rows, left, scroll))


@dataclass(frozen=True)
class Chart:
    figure: Figure

    def live(self) -> Component:
        return graph(self.figure)

    def printed(self, width: int) -> Markup:
        drawn = plate([Panel("", partial(chart_drawing, self.figure))], 1 if width < WIDTHS[2] else 2, "", "")
        return Markup('<div class="figure">{}</div>').format(Markup(drawn.svg))


@dataclass(frozen=True)
class Control:
    """A list or slider, which a report leaves out."""

    component: Component

    def live(self) -> Component:
        return self.component

    def printed(self, width: int) -> Markup:
        return Markup()


@dataclass(frozen=True)
class Titled:
    title: str
    block: Block

    def live(self) -> Component:
        return html.Div([html.H3(self.title), self.block.live()])

    def printed(self, width: int) -> Markup:
        return Markup("<div><h3>{}</h3>{}</div>").format(self.title, self.block.printed(width))


@dataclass(frozen=True)
class SideBySide:
    blocks: Sequence[Block]

    @property
    def _classes(self) -> str:
        return "pair" if len(self.blocks) > 1 else ""

    def live(self) -> Component:
        return html.Div([block.live() for block in self.blocks], className=self._classes)

    def printed(self, width: int) -> Markup:
        return Markup('<div class="{}">{}</div>').format(self._classes, printed(self.blocks, width // len(self.blocks)))
