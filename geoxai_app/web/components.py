"""The few pieces that every part of the page is made of."""

from typing import Any

from dash import dcc, html
from dash.development.base_component import Component
from flask import get_template_attribute, render_template
from markupsafe import Markup

from geoxai_app.figures.theme import Figure

GRAPH_CONFIG: Any = {
    "displaylogo": False,
    "showSendToCloud": False,
    "modeBarButtons": [["lasso2d", "zoom2d", "resetScale2d"]],
    "toImageButtonOptions": {"format": "svg", "filename": "geoxai"},
}


class Fragment(Component):
    """HTML from our own escaping templates. One of these paints far sooner than a tree of Dash components."""

    _namespace, _type = "geoxai", "Fragment"

    def __init__(self, **props: Any) -> None:
        self._prop_names = self.available_properties = ["id", "markup", "className"]
        self._valid_wildcard_attributes = self.available_wildcard_properties = []
        super().__init__(**props)


def macro(name: str, *arguments: Any, **named: Any) -> Markup:
    return Markup(get_template_attribute("parts.html", name)(*arguments, **named))


def part(name: str, *arguments: Any, **named: Any) -> Fragment:
    return Fragment(markup=macro(name, *arguments, **named))


def rendered(template: str, **context: Any) -> Markup:
    return Markup(render_template(template, **context))


def saveable(chart: dcc.Graph) -> html.Div:
    return html.Div([chart, part("save", "chart")], className="figure")


def graph(figure: Figure) -> html.Div:
    height = {"height": figure["layout"]["height"]}
    return saveable(dcc.Graph(figure=figure, config=GRAPH_CONFIG, responsive=True, style=height))


def choice(label: str, key: str, value: str, options: dict[str, str] | None = None, **dropdown: Any) -> html.Label:
    """A list that sets one key of the view."""
    listed: Any = as_options(options or {})
    dropdown.setdefault("searchable", len(listed) > 12)
    control = dcc.Dropdown(listed, value, id={"view": key}, clearable=False, **dropdown)
    return html.Label([html.Span(label), control], className="choice")


def as_options(labels: dict[str, str]) -> list[dict[str, str]]:
    return [{"value": value, "label": label} for value, label in labels.items()]
