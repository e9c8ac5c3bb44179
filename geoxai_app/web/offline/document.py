"""Puts the file together."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, replace
from datetime import date
from operator import itemgetter
from typing import Any

import orjson
import pandas as pd
from flask import get_template_attribute, render_template
from markupsafe import Markup

from geoxai_app.service.explanation import contrasting_row, telling_row
from geoxai_app.service.results import StudyResults
from geoxai_app.service.search import searched_texts
from geoxai_app.settings import bundled
from geoxai_app.web.html_report import report_html
from geoxai_app.web.offline.packing import deflated
from geoxai_app.web.offline.page import Page, modules, styles
from geoxai_app.web.offline.recording import Holdings, Recording
from geoxai_app.web.offline.records import MOST_CIRCLES, json_of
from geoxai_app.web.view import DEFAULTS, View

DRAWINGS = re.compile(r'(<div class="(?:figure|card drawn)">)(?:(?!</div>).)*', re.DOTALL)


def _over_time(results: StudyResults, holdings: Holdings, opening: View) -> dict[str, Any] | None:
    if not (timeline := results.sites.timeline):
        return None
    times, row_of = timeline.keys[timeline.step_of_row], results.sites.row_of_id
    rows = [
        {"id": site, "station": timeline.stations[row_of[site]], "time": times[row_of[site]]} for site in holdings.sites
    ]
    return {"rows": sorted(rows, key=itemgetter("time")), "times": holdings.times, "first": times[opening.row(results)]}


def dashboard_html(
    results: StudyResults,
    view: View,
    sites: Sequence[str] = (),
    models: Sequence[str] = (),
    browser_only: Mapping[str, str] | None = None,
    on_progress: Callable[[float], None] = lambda _: None,
) -> tuple[str, str]:
    """The file, and a sentence on what it holds. It opens on `view`, and prints `sites` or two telling ones.

    `browser_only` is what only the browser reads of an address: its `focus` and its `hash`.
    """
    browser_only = dict(browser_only or {})
    is_first = results.target == results.study.targets[0]
    view = replace(view, study="", editing="", target="" if is_first else results.target.key)
    telling = results.sites.ids[[telling_row(results), contrasting_row(results)]].tolist()
    opening = replace(view, site=view.site or telling[0])
    if results.sites.timeline:  # a station and a time name a row
        opening = replace(opening, site=results.sites.ids[view.row(results)])
    holdings = Holdings.of(results, [*sites, *telling, opening.site], [*models, *filter(None, [view.model])])
    page = Page(results)
    page.setup["defaults"]["target"] = view.target  # an address that names none means this file's
    with page.open():
        about = {"results": results, "holdings": holdings, "most_circles": MOST_CIRCLES, "today": date.today()}
        page.server.jinja_env.globals["about_file"] = get_template_attribute("in_file.html", "about")(**about)
        recording = Recording(page, opening, holdings)
        recording.make(on_progress)
        report = report_html(results, sites or telling, opening)
        settings, scripts = page.scripts()
        contents: dict[str, Any] = {
            "settings": settings,
            "scripts": scripts,
            "modules": modules(),
            "files": page.files(),
            "opening": {key: value for key, value in asdict(view).items() if value != DEFAULTS[key]}
            | {key: browser_only[key] for key in ["focus"] if key in browser_only},
            "hash": browser_only.get("hash", ""),
            "parts": page.parts,
            "firstModel": results.model().name,
            "firstSite": opening.site,
            "cells": holdings.cells,
            "overTime": _over_time(results, holdings, opening),
            "ready": list(results.keys),
            "index": recording.index,
            "searched": pd.concat(searched_texts(results.sites), axis=1, keys=[1, 2]).reset_index().to_numpy().tolist(),
            "missing": {name: get_template_attribute("in_file.html", name)(**about) for name in ("site", "section")},
            "report": recording.packer.add(orjson.dumps(report).decode()),
        }
        html = render_template(
            "dashboard.html",
            study=results.study,
            styles=Markup(styles()),
            report=Markup(DRAWINGS.sub(r"\1", report)),
            contents=Markup(deflated(json_of(contents).encode())),
            answers=Markup(orjson.dumps(recording.packer.packed()).decode()),
            start=Markup((bundled("assets") / "offline/start.js").read_text("utf-8")),
        )
        return html, Markup(get_template_attribute("in_file.html", "held")(**about)).striptags()
