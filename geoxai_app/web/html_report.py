"""One HTML file that needs no network. It holds the page's own sections, with their controls left out."""

import re
from base64 import b64encode
from collections.abc import Sequence
from datetime import date
from importlib.metadata import version
from platform import python_version
from typing import Any

from dash import dcc
from flask import render_template
from markupsafe import Markup, escape
from plotly.offline import get_plotlyjs

from geoxai_app.figures.map_figure import MapFigure
from geoxai_app.service.explanation import contrasting_row, telling_row
from geoxai_app.service.results import StudyResults
from geoxai_app.settings import bundled
from geoxai_app.web.components import GRAPH_CONFIG, Fragment, graph
from geoxai_app.web.site_views import map_overlay, site_views
from geoxai_app.web.tabs import TABS
from geoxai_app.web.view import View

STYLES = ("base.css", "study.css", "map.css", "inspector.css", "plain/report.css")
HINT = r"(?:(?<=>)|(?<=\.) )(Click|Point at) [^.]*\."
PACKAGES = ("geoxai", "numpy", "scipy", "pandas", "scikit-learn", "numba", "geopandas", "plotly")


def _still(markup: str) -> Markup:
    """Without the captions' hints on clicking and pointing, which do nothing here."""
    return Markup(re.sub(r'<p class="caption">[^<]*', lambda caption: re.sub(HINT, "", caption[0]), markup))


def _markup(component: Any, figures: list[Any]) -> Markup:
    """Charts are left as places to draw in, and added to `figures`."""
    if isinstance(component, list | tuple):
        return Markup().join(_markup(child, figures) for child in component)
    if not hasattr(component, "to_plotly_json"):
        return escape(component or "")
    classes = getattr(component, "className", None) or ""
    if isinstance(component, dcc.Graph):
        figures.append(component.figure)  # type: ignore[attr-defined]
        return Markup('<div id="chart-{}"></div>').format(len(figures) - 1)
    if classes == "choice":
        return Markup()
    if isinstance(component, Fragment):
        return Markup('<div class="{}">{}</div>').format(classes, _still(component.markup))  # type: ignore[attr-defined]
    tag = type(component).__name__.lower()
    return Markup('<{0} class="{1}">{2}</{0}>').format(tag, classes, _markup(component.children, figures))


def _site(results: StudyResults, view: View, figures: list[Any]) -> dict[str, Any]:
    views = site_views(results, view)
    drawn = MapFigure.of(results, "observed", view.model, overlay=map_overlay(results, view)).svg()
    waterfall = _markup(graph(views["waterfall"]), figures)
    return views | {"waterfall": waterfall, "diagram": _still(views["diagram"]), "map": Markup(drawn)}


def _styles() -> Markup:
    assets = bundled("assets")
    font = f"data:font/woff2;base64,{b64encode((assets / 'fonts/inter.woff2').read_bytes()).decode()}"
    return Markup(re.sub(r"fonts/inter\.woff2", font, "\n".join((assets / name).read_text("utf-8") for name in STYLES)))


def report_html(results: StudyResults, sites: Sequence[str] = (), model: str = "") -> str:
    """With no `sites`, it explains a sound prediction and the largest miss. Needs an application context."""
    rows = [results.row_of(site) for site in sites] or [telling_row(results), contrasting_row(results)]
    views, figures = [View(site=results.sites.ids[row], model=model) for row in dict.fromkeys(rows)], list[Any]()
    tabs = {
        tab.label: [
            (section.half, markup)
            for section in tab.sections
            if section.reported and (markup := _markup(section.content(results, views[0]), figures))
        ]
        for tab in TABS
    }
    return render_template(
        "report.html",
        study=results.study,
        target=results.target,
        effort=results.effort,
        today=date.today().isoformat(),
        overview=Markup(MapFigure.of(results, "observed", model).svg()),
        sites=[_site(results, view, figures) for view in views],
        tabs={label: sections for label, sections in tabs.items() if sections},
        hashes=zip(results.study.all_sources, results.files.fingerprints(), strict=True),
        versions={"Python": python_version()} | {name: version(name) for name in PACKAGES},
        styles=_styles(),
        plotly=Markup(get_plotlyjs()),
        figures=figures,
        config=GRAPH_CONFIG | {"responsive": True, "modeBarButtons": [["zoom2d", "resetScale2d", "toImage"]]},
    )
