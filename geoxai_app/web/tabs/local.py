"""The Local models tab: one site's own forest, the comparison of models, bandwidths and local maps."""

from dataclasses import replace
from itertools import groupby

import numpy as np
from markupsafe import Markup

from geoxai_app.analyses.local import (
    LOCAL_COMPARISON,
    LOCAL_STATISTICS,
    adjustable_models,
    compared_with_local,
    local_fit,
    local_models,
)
from geoxai_app.analyses.predictions import FIT, PREDICTIONS
from geoxai_app.figures import wording
from geoxai_app.figures.bandwidths import bandwidth_curves
from geoxai_app.figures.formats import fixed, number
from geoxai_app.figures.local_layers import local_importance, local_layers
from geoxai_app.figures.map_layers import shown_layer
from geoxai_app.figures.static_maps import small_multiples
from geoxai_app.figures.waterfall import on_one_scale, waterfall
from geoxai_app.models.base import Model, reference_model
from geoxai_app.models.local import AdjustableFit
from geoxai_app.service.cell_results import with_cells
from geoxai_app.service.explanation import explain_site
from geoxai_app.service.headline import scores_of
from geoxai_app.service.subject import subject_at
from geoxai_app.web.blocks import Chart, Heading, SideBySide, Table, Text, Titled
from geoxai_app.web.components import rendered
from geoxai_app.web.sections import Blocks, Scene, Section, Tab
from geoxai_app.web.sliders import slider

MOST_MAPPED = 6  # predictors


def _adjusted(scene: Scene) -> AdjustableFit:
    fitted = scene.view.adjusted(scene.results[FIT(scene.model)])
    assert isinstance(fitted, AdjustableFit)
    return fitted


def controls(scene: Scene) -> Blocks:
    study, fitted = scene.results.study, _adjusted(scene)
    (low, high), unit = fitted.bandwidth_range, wording.bandwidth_unit(scene.results, fitted)
    step = 1 if fitted.counts_places else 10.0 ** np.floor(np.log10(max(high - low, low) / 100))
    caption = (
        f"Click any {study.site_noun}. The map shows its neighbourhood, and the training "
        f"{study.sites_noun} behind its own forest. The sliders regrow that forest, and change nothing else."
    )
    sliders = [
        slider(f"Bandwidth ({unit})", "bandwidth", fitted.bandwidth, low, high, step),
        slider("Local share of the prediction", "share", fitted.local_weight, 0, 1, 0.05),
    ]
    return [Heading("A forest for each place", caption, controls=scene.switch), SideBySide(sliders)]


def one_site(scene: Scene) -> Blocks:
    scene = replace(scene, results=with_cells(scene.results, scene.view.site))
    results, formats, row, fitted = scene.results, scene.formats, scene.view.row(scene.results), _adjusted(scene)
    local = explain_site(
        results, subject_at(results, row, outcome=scene.view.picked_class(results)), scene.model, fitted
    )
    whole = explain_site(results, replace(local.subject, outcome=local.outcome), reference_model(results))
    names = [wording.model_title(results, local), f"Global {whole.model.in_sentence}"]
    figures = on_one_scale([waterfall(results, local), waterfall(results, whole)])
    sides = [
        Titled(f"{name}: {formats.measured(explanation.predicted)}", Chart(figure))
        for name, explanation, figure in zip(names, (local, whole), figures, strict=True)
    ]
    around = fitted.neighbourhood(local.subject.place)
    whose = "" if results.sites.splits[row] == "train" else f" The forest is that of {formats.site(around.centre)}."
    caption = (
        f"Observed {formats.observed(local.observed)}; neither model saw that. “Location” leads from the "
        f"global to the local base value. The kernel reaches {number(around.radius_km)} km.{whose}"
    )
    return [Heading(formats.site(row), caption), SideBySide(sides)]


def comparison(scene: Scene) -> Blocks:
    results, formats, models = scene.results, scene.formats, compared_with_local(scene.results)
    skill, names = results.task.skill, results.task.score_names
    published = {p.figure: p.value for p in results.study.published if results.target == results.study.targets[0]}
    has_paper = any(("scores", model.name, "held_out", "r2") in published for model in models)

    def cell(model: Model, measure: str) -> str:
        values = (
            scores_of(results, model)["held_out"][measure],
            published.get(("scores", model.name, "held_out", measure)),
        )
        texts = [fixed(v, 2) if measure == skill else formats.change(v, signed=False) for v in values if v is not None]
        return Markup('{} <span class="caption">({})</span>').format(*texts) if len(texts) > 1 else "".join(texts)

    def widths(model: Model) -> str:
        chosen = sorted(results[LOCAL_COMPARISON].by_model.get(model.name, []))
        return " to ".join(dict.fromkeys(map(number, chosen[:1] + chosen[-1:]))) or "–"

    rows = [
        [
            model.label,
            widths(model),
            *(cell(model, measure) for measure in list(names)[:3]),
            fixed(scores_of(results, model)["spatial"][skill] or 0.0, 2),
        ]
        for model in models
    ]
    is_fixed = results.study.local and results.study.local.bandwidth
    caption = (
        f"All on the same random folds{', with the published figure in brackets' if has_paper else ''}. "
        f"{'Bandwidths that the study does not fix' if is_fixed else 'Bandwidths'} are chosen inside each fold. Local "
        "models borrow from nearby observations, so the last column, with whole areas held out, is the harder test."
    )
    headings = ["Model", "Bandwidth", *wording.score_headings(results)[:3], f"{names[skill]}, spatial folds"]
    return [Heading("Do local models predict better?", caption), Table(headings, rows)]


def curves(scene: Scene) -> Blocks:
    results = scene.results
    searched = [m for m in local_models(results) if results.has(FIT(m)) and len(local_fit(results, m).curve)]
    charts = [Chart(bandwidth_curves(results, list(models))) for _, models in groupby(searched, lambda m: m.criterion)]
    caption = (
        "The ring is the bandwidth in use. For R², each place is predicted by its own forest, grown without it; "
        "AICc weighs a regression's fit against its complexity."
    )
    caption += wording.r2_note(results)
    return [Heading("Which bandwidth?", caption), SideBySide(charts)]


def maps(scene: Scene) -> Blocks:
    results, predictors = scene.results, scene.results.study.predictors
    importance = np.nan_to_num(local_importance(results, scene.model)).mean(axis=0)
    columns = [predictors[j].column for j in np.argsort(-importance)[:MOST_MAPPED]]
    keys = [key for key in local_layers(results) if key.partition(":")[2] in columns] + ["leading", "local_r2"]
    layers = {key: shown_layer(results, key, scene.model.name) for key in keys}
    colourings = {key: layer.colouring for key, layer in layers.items() if layer.model}
    drawn = small_multiples(results, colourings)
    caption = "Importance is a predictor's share in each local forest; a slope is the local regression's coefficient."
    return [
        Heading("What matters where", caption, "Click a map to see it large.", scene.switch),
        Text(rendered("local_maps.html", maps=drawn, model=scene.model)),
    ]


ADJUSTED = ("bandwidth", "share")
LOCAL = Tab(
    "local",
    "Local models",
    (
        Section(
            "local-controls", controls, of_model=(FIT,), unwatched=ADJUSTED, models=adjustable_models, reported=False
        ),
        Section(
            "local-site",
            one_site,
            of_model=(PREDICTIONS,),
            keys=("site", "outcome", *ADJUSTED),
            models=adjustable_models,
        ),
        Section("local-scores", comparison, (LOCAL_COMPARISON,)),
        Section("bandwidths", curves, of_model=(FIT,), models=local_models),
        Section("local-maps", maps, of_model=(LOCAL_STATISTICS,), models=adjustable_models),
    ),
)
