"""One HTML file that needs no network. It holds the page's own sections, with their controls left out."""

from base64 import b64encode
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from importlib.metadata import version
from platform import python_version
from typing import Any

from flask import render_template
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from geoxai_app.figures.map_figure import MapFigure
from geoxai_app.figures.theme import Figure
from geoxai_app.service.explanation import contrasting_row, telling_row
from geoxai_app.service.results import StudyResults
from geoxai_app.settings import bundled
from geoxai_app.web.blocks import Chart, printed
from geoxai_app.web.components import GRAPH_CONFIG
from geoxai_app.web.site_views import map_overlay, site_views
from geoxai_app.web.tabs import TABS
from geoxai_app.web.view import DEFAULTS, View

STYLES = ("base.css", "study.css", "map.css", "inspector.css", "plain/report.css")
PACKAGES = ("geoxai", "numpy", "scipy", "pandas", "scikit-learn", "numba", "geopandas", "plotly")


def _site(results: StudyResults, view: View, figures: list[Figure]) -> dict[str, Any]:
    views = site_views(results, view)
    drawn = MapFigure.of(results, "observed", view.model, overlay=map_overlay(results, view)).svg()
    return views | {"waterfall": Chart(views["waterfall"]).printed(figures), "map": Markup(drawn)}


def _styles() -> Markup:
    assets = bundled("assets")
    font = f"data:font/woff2;base64,{b64encode((assets / 'fonts/inter.woff2').read_bytes()).decode()}"
    return Markup("\n".join((assets / name).read_text("utf-8") for name in STYLES).replace("fonts/inter.woff2", font))


def report_html(results: StudyResults, sites: Sequence[str], view: View) -> str:
    """With no `sites`, it explains a sound prediction and the largest miss. Needs an application context."""
    rows = [results.row_of(site) for site in sites] or [telling_row(results), contrasting_row(results)]
    selected = view.row(results)  # the what-if is this site's alone
    views = [
        replace(view, site=results.sites.ids[row], tab=DEFAULTS["tab"], whatif=view.whatif if row == selected else "")
        for row in dict.fromkeys(rows)
    ]
    figures: list[Figure] = []
    tabs = {
        tab.label: [
            (section.half, printed(blocks, figures))
            for section in tab.sections
            if section.reported and (blocks := section.blocks(results, views[0]))
        ]
        for tab in TABS
    }
    return render_template(
        "report.html",
        study=results.study,
        target=results.target,
        effort=results.effort,
        today=date.today().isoformat(),
        overview=Markup(MapFigure.of(results, "observed", view.model).svg()),
        sites=[_site(results, one, figures) for one in views],
        tabs={label: sections for label, sections in tabs.items() if sections},
        hashes=zip(results.study.all_sources, results.files.fingerprints(), strict=True),
        versions={"Python": python_version()} | {name: version(name) for name in PACKAGES},
        styles=_styles(),
        plotly=Markup(get_plotlyjs()),
        figures=figures,
        config=GRAPH_CONFIG | {"responsive": True, "modeBarButtons": [["zoom2d", "resetScale2d", "toImage"]]},
    )
