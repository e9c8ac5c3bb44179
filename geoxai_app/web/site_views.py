"""The four views of one site, for the inspector and the report."""

from dataclasses import replace
from typing import Any

from markupsafe import Markup

from geoxai_app.analyses.base import LOCAL_FORESTS
from geoxai_app.analyses.families import REPEATED
from geoxai_app.figures import wording
from geoxai_app.figures.formats import Formats, shortened
from geoxai_app.figures.leaf_map import buffer_of, leaf_map
from geoxai_app.figures.links import links_of
from geoxai_app.figures.local_layers import FORESTS
from geoxai_app.figures.map_figure import Overlay
from geoxai_app.figures.network_diagram import network_diagram
from geoxai_app.figures.waterfall import BARS, waterfall
from geoxai_app.service.explanation import (
    NEEDS,
    Attribution,
    Explanation,
    Influence,
    influence,
)
from geoxai_app.service.local import explain_locally
from geoxai_app.service.models import (
    attribution_by,
    explain_by,
    first_model,
    further_forests,
    global_models,
    models_of,
    needs_of,
)
from geoxai_app.service.results import StudyResults
from geoxai_app.service.subject import Subject, subject
from geoxai_app.web.tabs.local import LOCAL
from geoxai_app.web.tabs.similarity import SIMILARITY
from geoxai_app.web.verdicts import render, site_heading, verdict_card
from geoxai_app.web.view import View


def _model(results: StudyResults, view: View) -> str:
    """The model asked for; until a slower one is ready, the forest."""
    model = view.among(FORESTS) if view.tab == LOCAL.id and LOCAL.suits(results) else view.model
    model = model if model in models_of(results) else first_model(results)
    return model if results.has(*needs_of(results, model)) else "forest"


def site_views(results: StudyResults, view: View) -> dict[str, Any]:
    view = replace(view, model=_model(results, view))
    if not results.has("sites") or not (view.site or results.has(*NEEDS)):
        return {"verdicts": render("not_yet", study=results.study)}
    row = view.row(results)
    if results.has(*NEEDS):
        return _explained(results, view)
    formats = Formats(results)
    values = [[p.label, formats.predictor(j, row)] for j, p in enumerate(results.study.predictors)]
    return {"verdicts": site_heading(results, row) + render("predictors_only", values=values), "overlay": {"row": row}}


def _subject(results: StudyResults, view: View) -> Subject:
    return subject(results, view.row(results), view.changes if view.tab != LOCAL.id else None)


def _explain(results: StudyResults, view: View, asked: Subject) -> tuple[Attribution, str, Overlay]:
    """The shown model's attribution and name, and what the map draws round the site."""
    name, kernel = wording.MODEL_NAMES[view.model], None
    if view.model in LOCAL_FORESTS:
        local = explain_locally(results, asked, view.model, view.number("bandwidth"), view.number("share"))
        shown, name = local.attribution, wording.local_model(results, local)
        mates: Influence | None = local.influence
        kernel = {"centre": local.centre, "km": local.radius_km, "rows": local.members.tolist()}
    else:
        shown, mates = explain_by(results, asked, view.model)
    if view.tab == SIMILARITY.id and results.has("similarity"):
        return shown, name, Overlay(asked.row, links=links_of(results, asked.row))
    mates = influence(results, asked) if view.model == "network" else mates
    leaves = leaf_map(results, mates, by_count=view.size == "count") if mates else None
    about = Formats(results).subject(asked, "Forest" if view.model == "network" else name)
    return shown, name, Overlay(asked.row, leaves, kernel, buffer_of(results, view.predictor), subject=about)


def _as_drawn(overlay: Overlay, view: View) -> Overlay:
    return replace(overlay, leaves=None, kernel=None) if view.size in ("off", "paused") else overlay


def map_overlay(results: StudyResults, view: View) -> Overlay:
    view = replace(view, model=_model(results, view))
    return _as_drawn(_explain(results, view, _subject(results, view))[2], view)


def _explained(results: StudyResults, view: View) -> dict[str, Any]:
    formats, asked = Formats(results), _subject(results, view)
    (shown, name, overlay), row = _explain(results, view, asked), asked.row
    # A forest on chosen predictors takes the card of the forest on all of them.
    forest = view.model if view.model in further_forests(results) else "forest"
    models = [forest if model == "forest" else model for model in global_models(results)]
    found = {model: shown if model == view.model else attribution_by(results, asked, model) for model in models}
    if overlay.links:
        legend = render("links_legend", count=len(overlay.links["rows"]))
    else:
        legend = render(
            "leaf_legend", view=view, leaves=overlay.leaves, local=bool(overlay.kernel), study=results.study
        )
    drawn = _as_drawn(overlay, view)
    cards = [verdict_card(results, attribution, view.model) for attribution in found.values()]
    why = {
        "models": models_of(results),
        "other": f"{name}: {formats.quantity(shown.predicted)}, {wording.basis(results, shown)}."
        * (view.model not in found),
        "more": len(shown.contributions) >= BARS,
        "spread": shown.spread is not None,
        "buffers": any(predictor.radius for predictor in results.study.predictors),
    }
    diagram = Markup(network_diagram(results, asked, show_weights=view.diagram == "weights"))
    similar = found["network" if view.model == "network" else forest]
    return {
        "site": results.sites.ids[row],
        "verdicts": site_heading(results, row) + render("verdicts", cards=cards),
        "why": render("why", view=view, **why),
        "waterfall": waterfall(results, shown, every_bar=view.bars == "all"),
        "diagram": render("diagram", view=view, svg=diagram, beside_own=bool(results.own)),
        "neighbours": _neighbours(results, similar) if isinstance(similar, Explanation) else render("no_neighbours"),
        "leaf-legend": legend,
        "selected": render("selected", name=formats.site(row)),
        "overlay": {
            "row": row,
            "site": results.sites.ids[row],
            "asked": view.site,
            "circles": drawn.leaves and drawn.leaves.circles,
            "kernel": drawn.kernel,
            "buffer": drawn.buffer,
            "links": drawn.links,
        },
    }


def _neighbours(results: StudyResults, explanation: Explanation) -> Markup:
    sites, formats, by_leaves = results.sites, Formats(results), explanation.model != "network"
    residuals = results.residuals(explanation.model)
    rows = [
        {
            "row": other,
            "id": sites.ids[other],
            "label": shortened(sites.ids[other], 18),
            "name": sites.names[other],
            "closeness": f"{closeness:,}" if by_leaves else f"{closeness:.3f}",
            "observed": formats.value(sites.observed[other]),
            "residual": formats.value(residuals[other], signed=True),
        }
        for other, closeness in zip(explanation.neighbours, explanation.closeness, strict=True)
    ]
    basis = {"network": "in-sample", REPEATED: "held out"}.get(explanation.model, "out-of-bag")
    return render("neighbours", rows=rows, study=results.study, by_leaves=by_leaves, basis=basis, unit=formats.unit)
