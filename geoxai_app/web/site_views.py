"""The four views of one site, for the inspector and the report."""

from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from markupsafe import Markup

from geoxai_app.analyses.cases import SIMILAR
from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.cross_validation import HELD_OUT
from geoxai_app.analyses.local import adjustable_models
from geoxai_app.analyses.predictions import FIT, PREDICTIONS
from geoxai_app.analyses.similarity import SIMILARITY
from geoxai_app.figures import wording
from geoxai_app.figures.formats import Formats, shortened
from geoxai_app.figures.headline import headline_sentence
from geoxai_app.figures.leaf_map import buffer_of, leaf_map
from geoxai_app.figures.links import links_of
from geoxai_app.figures.map_figure import Overlay
from geoxai_app.figures.network_diagram import network_diagram
from geoxai_app.figures.verdict import verdict_on
from geoxai_app.figures.waterfall import BARS, waterfall
from geoxai_app.figures.whereabouts import town_of, where_the_weight_lies
from geoxai_app.methods.classes import likeliest
from geoxai_app.models.base import Model, reference_model
from geoxai_app.models.local import AdjustableFit
from geoxai_app.service.cell_results import cell_at, with_cells
from geoxai_app.service.explanation import Explanation, explain_site, paired_with
from geoxai_app.service.results import StudyResults
from geoxai_app.service.subject import Subject, subject_at
from geoxai_app.service.warnings import warnings_for
from geoxai_app.steps.sites import SITES
from geoxai_app.web.tabs.local import LOCAL
from geoxai_app.web.tabs.similarity import SIMILARITY_TAB
from geoxai_app.web.verdicts import render, site_heading, verdict_cards
from geoxai_app.web.view import DEFAULTS, View


@dataclass
class Batch:
    """For drawing one site with several models, in an export of thousands."""

    most_circles: int | None = None
    diagram: Markup | None = None  # which is the same whatever the model


BATCH: ContextVar[Batch | None] = ContextVar("batch", default=None)


def site_views(results: StudyResults, view: View) -> dict[str, Any]:
    if not results.has(SITES) or not (view.site or results.is_clickable):
        return {"verdicts": render("not_yet", study=results.study, is_first=_is_first_study(results))}
    results = with_cells(results, view.site)
    row = view.row(results)
    if results.is_clickable:
        return _explained(results, view)
    formats = Formats(results)
    values = [[p.label, formats.predictor(j, row)] for j, p in enumerate(results.study.predictors)]
    overlay = {"row": row, "cell": cell_at(results, row)}
    return {"verdicts": site_heading(results, row) + render("predictors_only", values=values), "overlay": overlay}


def _is_first_study(results: StudyResults) -> bool:
    explained = SHAP(reference_model(results)).name
    return not any(results.store.folder.parent.glob(f"*/{explained}-*.zip"))


def model_shown(results: StudyResults, view: View) -> Model:
    """The model asked for. Until a slower one is ready, another stands in."""
    local = (
        results.ready_model(view.model, PREDICTIONS, among=adjustable_models(results)) if view.tab == LOCAL.id else None
    )
    return local or results.ready_model(view.model, PREDICTIONS) or reference_model(results)


def explanation_shown(results: StudyResults, view: View) -> Explanation:
    """A what-if holds only on the tab that shows its changes."""
    changes = view.changes if view.tab == DEFAULTS["tab"] else None
    subject = subject_at(results, view.row(results), changes, view.picked_class(results))
    model = model_shown(results, view)
    return explain_site(results, subject, model, view.adjusted(results[FIT(model)]))


def _overlay(results: StudyResults, view: View, shown: Explanation) -> Overlay:
    name, cell = Formats(results).site(shown.row), cell_at(results, shown.row)
    if view.tab == SIMILARITY_TAB.id and results.has(SIMILARITY) and not cell:
        return Overlay(shown.row, links=links_of(results, shown.row), name=name)
    kernel = None
    if isinstance(shown.fitted, AdjustableFit):
        around = shown.fitted.neighbourhood(shown.subject.place)
        kernel = {"centre": around.centre, "km": around.radius_km, "rows": around.rows.tolist()}
    leaves = leaf_map(results, shown, by_count=view.size == "count", most=(BATCH.get() or Batch()).most_circles)
    about = Formats(results).subject(shown.subject, wording.model_title(results, shown))
    return Overlay(shown.row, leaves, kernel, buffer_of(results, view.predictor), name=name, subject=about, cell=cell)


def _as_drawn(overlay: Overlay, view: View) -> Overlay:
    return replace(overlay, leaves=None, kernel=None) if view.size in ("off", "paused") else overlay


def map_overlay(results: StudyResults, view: View) -> Overlay:
    results = with_cells(results, view.site)
    return _as_drawn(_overlay(results, view, explanation_shown(results, view)), view)


def _explained(results: StudyResults, view: View) -> dict[str, Any]:
    shown = explanation_shown(results, view)
    overlay, subject, row = _overlay(results, view, shown), shown.subject, shown.row
    if overlay.links:
        legend = render("links_legend", count=len(overlay.links["rows"]))
    else:
        influence = overlay.leaves and overlay.leaves.mates
        where = where_the_weight_lies(results, row, influence) if influence else ""
        legend = render(
            "leaf_legend",
            view=view,
            leaves=overlay.leaves,
            where=where,
            model=shown.model,
            weighted=reference_model(results),
            study=results.study,
        )
    has_the_room = results.own is not None and not shown.model.core
    explanations = [
        shown if model is shown.model else explain_site(results, subject, model)
        for model in ([shown.model] if has_the_room else paired_with(results, shown.model))
    ]
    verdicts = [verdict_on(results, explanation) for explanation in explanations]
    why = {
        "model": shown.model,
        "models": results.models_with(),
        "more": len(shown.contributions) >= BARS,
        "located": shown.location is not None,
        "spread": shown.spread is not None,
        "buffers": any(predictor.radius for predictor in results.study.predictors),
        "factors": results.task.is_transformed,
        "classes": results.task.classes,
        "outcome": shown.outcome,
    }
    drawn = _as_drawn(overlay, view)
    return {
        "site": results.sites.ids[row],
        "headline": headline(results, shown.model),
        "verdicts": site_heading(results, row, view.time) + verdict_cards(results, verdicts, shown),
        "why": render("why", view=view, **why),
        "waterfall": waterfall(results, shown, view.bars),
        "diagram": "" if has_the_room else _diagram(results, view, subject),
        "neighbours": _neighbours(results, shown),
        "leaf-legend": legend,
        "selected": render("selected", name=overlay.name, verdict=next(v for v in verdicts if v.explanation is shown)),
        "overlay": {
            "row": row,
            "site": results.sites.ids[row],
            "asked": view.site,
            "cell": overlay.cell,
            "time": timeline.keys[timeline.step_of_row[row]] if (timeline := results.sites.timeline) else None,
            "circles": drawn.leaves and drawn.leaves.circles,
            "kernel": drawn.kernel,
            "buffer": drawn.buffer,
            "links": drawn.links,
        },
    }


def _diagram(results: StudyResults, view: View, subject: Subject) -> Markup:
    batch = BATCH.get() or Batch()
    if batch.diagram is None:
        svg = Markup(network_diagram(results, subject, show_weights=view.diagram == "weights"))
        batch.diagram = render("diagram", view=view, svg=svg)
    return batch.diagram


def headline(results: StudyResults, model: Model) -> Markup:
    return render("headline", sentence=headline_sentence(results, model), warnings=warnings_for(results, model))


def _neighbours(results: StudyResults, explanation: Explanation) -> Markup:
    sites, formats, model, closeness = results.sites, Formats(results), explanation.model, explanation.fitted.closeness
    if explanation.subject.changed:
        return render("no_neighbours")
    if not results.has(SIMILAR(model)):
        return render("pending_neighbours", study=results.study)
    similar, town = results[SIMILAR(model)], town_of(results, explanation.row)
    held_out, of_classes = results[HELD_OUT(model)] if results.has(HELD_OUT(model)) else None, bool(sites.classes)

    def outcome(other: int) -> str:
        if held_out is None or np.isnan(held_out.errors[other]):
            return "–"
        if not of_classes:
            return formats.effect(held_out.errors[other])
        return f"✗ {sites.classes[int(likeliest(held_out.predicted[[other]])[0])]}" if held_out.misfits[other] else "✓"

    rows = [
        {
            "row": other,
            "id": sites.ids[other],
            "label": shortened(sites.timeline.stations[other] if sites.timeline else sites.ids[other], 18),
            "name": formats.time(other)
            or sites.names[other]
            or ("" if town_of(results, other) == town else town_of(results, other)),
            "closeness": f"{close:,.{closeness.decimals}f}",
            "observed": formats.observed_level(sites.observed[other]),
            "residual": outcome(other),
        }
        for other, close in zip(similar.rows[explanation.row], similar.closeness[explanation.row], strict=True)
    ]
    return render(
        "neighbours",
        rows=rows,
        study=results.study,
        closeness=closeness,
        unit=formats.effect_unit,
        of_classes=of_classes,
    )
