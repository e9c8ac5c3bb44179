"""The report that an exported dashboard prints: the page's own sections, with their controls left out."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from importlib.metadata import version
from platform import python_version
from typing import Any

from flask import render_template
from markupsafe import Markup

from geoxai_app.figures.formats import whole_labels
from geoxai_app.figures.paper.plates import WIDTHS
from geoxai_app.service.results import StudyResults
from geoxai_app.web.blocks import printed
from geoxai_app.web.saved_figures import Framing, saved_figure
from geoxai_app.web.site_views import site_views
from geoxai_app.web.tabs import TABS
from geoxai_app.web.view import DEFAULTS, View

PACKAGES = ("geoxai", "numpy", "scipy", "pandas", "scikit-learn", "numba", "geopandas", "plotly")


def _site(results: StudyResults, view: View) -> dict[str, Any]:
    return site_views(results, view) | {"figure": Markup(saved_figure(results, "site", view, Framing()).svg)}


def report_html(results: StudyResults, sites: Sequence[str], view: View) -> str:
    """It explains these sites. Needs an application context."""
    # A what-if is the selected site's alone.
    views = [
        replace(view, site=site, tab=DEFAULTS["tab"], whatif=view.whatif if site == view.site else "")
        for site in dict.fromkeys(sites)
    ]
    with whole_labels():
        tabs = {
            tab.label: [
                (section.half, printed(blocks, WIDTHS[1 if section.half else 2]))
                for section in tab.sections
                if section.reported and (blocks := section.blocks(results, views[0]))
            ]
            for tab in TABS
        }
    report = render_template(
        "report.html",
        study=results.study,
        target=results.target,
        effort=results.effort,
        today=date.today().isoformat(),
        overview=Markup(saved_figure(results, "map", View(), Framing(), captioned=False).svg),
        sites=[_site(results, one) for one in views],
        tabs={label: sections for label, sections in tabs.items() if sections},
        hashes=zip(results.study.all_sources, results.files.fingerprints(), strict=True),
        versions={"Python": python_version()} | {name: version(name) for name in PACKAGES},
    )
    # Paper has no pointer to show a tip or open a fold.
    return re.sub(r' data-(tip|row)="[^"]*"', "", report).replace("<details data-fold", "<details open data-fold")
