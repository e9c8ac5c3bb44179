"""The colour of each site on the map, with its legend and the lists that choose it."""

from hashlib import sha256
from typing import Any
from urllib.parse import urlencode

import numpy as np
from dash import Dash, Input, Output, no_update
from flask import render_template
from markupsafe import escape

from geoxai_app.analyses.cases import CASES
from geoxai_app.figures.colouring import Colouring, Style
from geoxai_app.figures.map_layers import ShownLayer, layers_of, shown_layer, shown_sites
from geoxai_app.figures.moments import at_moment
from geoxai_app.figures.wording import SPLIT_NAMES
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.service.results import StudyResults
from geoxai_app.steps.sites import CELLS
from geoxai_app.web.components import as_options
from geoxai_app.web.map_geometry import packed
from geoxai_app.web.opening import opened
from geoxai_app.web.view import View, Watcher

WATCHER = Watcher("colouring", ("colour", "model", "split", "case", "range", "time", "period"), unwatched=("site",))
HIDDEN = 255


def connect(app: Dash, catalogue: Catalogue) -> None:
    @app.callback(
        Output("paint", "data"),
        Output("legend", "markup"),
        Output({"view": "colour"}, "options"),
        Output({"view": "split"}, "options"),
        Input(WATCHER.request, "data"),
    )
    def colour(request: dict[str, Any] | None) -> tuple[Any, ...]:
        results, view = opened(catalogue, request)
        return _colour(results, view) if results.has("sites") else (None, "", no_update, no_update)


def _colour(results: StudyResults, view: View) -> tuple[Any, ...]:
    sites, layers = results.sites, layers_of(results)
    layer = shown_layer(results, view.colour, view.model, view.range)
    colouring, model, models = layer.colouring, layer.model, layer.offered
    visible, filtered = shown_sites(results, view.split, view.case, view.model)
    if not models and view.case != "all":
        model, models = results.ready_model(view.model, CASES), results.models_with(CASES)
    when = None
    if sites.timeline and (moment := view.moment(results)):
        colouring, visible = at_moment(sites.timeline, moment, colouring, visible)
        when = vars(moment) | {"time": sites.timeline.keys[moment.step], "label": sites.timeline.label(moment.step)}
    counts = np.bincount(colouring.style_of_site[visible], minlength=len(colouring.styles))
    legend = render_template(
        "map_legend.html",
        colouring=colouring,
        counts=counts,
        surface_styles=_cell_styles(colouring, counts),
        notices=layer.notices + filtered,
        model=model,
        models=models,
        is_set=bool(view.range),
    )
    splits = {"all": f"All {results.study.places_noun}"}
    splits |= {split: name for split, name in SPLIT_NAMES.items() if len(sites.rows(split))}
    colours = as_options({key: entry.label for key, entry in layers.items()})
    paint = _paint(results, colouring, visible) | {"surface": _surface(results, view, layer), "moment": when}
    return paint, legend, colours, as_options(splits)


def _cell_styles(colouring: Colouring, counts: np.ndarray) -> list[Style]:
    """The classes that cells may have and no site has."""
    if not colouring.surface or colouring.scale:
        return []
    return [style for style, count in zip(colouring.styles, counts, strict=True) if not count and style.shape != "dot"]


def _surface(results: StudyResults, view: View, layer: ShownLayer) -> dict[str, Any] | None:
    """The tiles' address changes with all that they show."""
    if not (surface := layer.colouring.surface):
        return None
    model = layer.model or results.model()
    shown = [results.keys, model.name, layer.colouring.styles, layer.colouring.scale, surface.mark, surface.is_stored]
    query = {"target": view.target, "colour": view.colour, "model": model.name, "range": view.range}
    edition = sha256(repr(shown).encode()).hexdigest()[:16]
    return {
        "query": urlencode(query | {"edition": edition}),
        "bounds": results[CELLS].bounds,
        "stored": surface.is_stored,
    }


def _paint(results: StudyResults, colouring: Colouring, visible: np.ndarray) -> dict[str, Any]:
    """Over time, only the few rows that stand for their stations are sent."""
    rows = np.flatnonzero(visible) if results.sites.timeline else slice(None)
    return {
        "geometry": results.keys["sites"],
        "title": colouring.site_title or colouring.title,
        "credit": escape(results.study.map_credit),
        "styles": [[style.colour, style.shape, style.label] for style in colouring.styles],
        "rows": None if isinstance(rows, slice) else packed(rows, "<u4"),
        "styleOfSite": packed(np.where(visible[rows], colouring.style_of_site[rows], HIDDEN), "u1"),
        "marked": [] if colouring.marked is None else np.flatnonzero(colouring.marked & visible).tolist(),
        "mark": colouring.mark,
        "points": [] if colouring.points is None else colouring.points.tolist(),
        "values": None if colouring.values is None else packed(colouring.values[rows], "<f4"),
    }
