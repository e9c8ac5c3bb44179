"""The Local models tab: one site's own forest, the comparison of models, bandwidths and local maps."""

from typing import Any

import numpy as np
from dash import dcc, html
from markupsafe import Markup

from geoxai_app.analyses.base import LOCAL_FORESTS
from geoxai_app.analyses.local_forests import local_settings
from geoxai_app.figures import bandwidths, wording
from geoxai_app.figures.formats import Formats, fixed, number
from geoxai_app.figures.local_layers import FORESTS, local_layers
from geoxai_app.figures.static_maps import small_multiples
from geoxai_app.figures.waterfall import on_one_scale, waterfall
from geoxai_app.figures.wording import MODEL_NAMES
from geoxai_app.service.explanation import NEEDS, attribute
from geoxai_app.service.local import bandwidth_range, explain_locally, forests_of, within_range
from geoxai_app.service.results import StudyResults
from geoxai_app.service.summary import summary
from geoxai_app.web.components import fragment, graph, macro, part
from geoxai_app.web.sections import Section, Tab
from geoxai_app.web.view import View

COMPARED = ("linear", "forest", "gwr", *LOCAL_FORESTS)
MOST_MAPPED = 6  # predictors


def _slider(label: str, key: str, value: float, low: float, high: float, step: float) -> html.Div:
    slider = dcc.Slider(low, high, step, value=value, marks=None, id={"view": key}, updatemode="drag")
    return html.Div([html.Span(label), slider], className="choice", role="group", **{"aria-label": label})  # type: ignore[arg-type]


def controls(results: StudyResults, view: View) -> Any:
    (low, high), kernel = bandwidth_range(results, view.model), forests_of(results, view.model).kernel
    bandwidth, share = within_range(results, view.model, view.number("bandwidth"), view.number("share"))
    step = 10.0 ** np.floor(np.log10(max(high - low, low) / 100)) if kernel.fixed else 1
    caption = (
        f"Click any {results.study.site_noun}. The map shows its neighbourhood, and the training "
        f"{results.study.sites_noun} behind its own forest. The sliders regrow that forest, and change nothing else."
    )
    return [
        part("heading", "A forest for each place", caption, macro("model_switch", view.model, LOCAL_FORESTS)),
        html.Div(
            [
                _slider(f"Bandwidth ({wording.bandwidth_unit(results)})", "bandwidth", bandwidth, low, high, step),
                _slider("Local share of the prediction", "share", share, 0, 1, 0.05),
            ],
            className="pair",
        ),
    ]


def one_site(results: StudyResults, view: View) -> Any:
    formats, row = Formats(results), view.row(results)
    local = explain_locally(results, row, view.model, view.number("bandwidth"), view.number("share"))
    found = [local.attribution, attribute(results, row, "forest")]
    names = [wording.local_model(results, local), "Global forest"]
    figures = on_one_scale([waterfall(results, attribution) for attribution in found])
    sides = [
        html.Div([html.H3(f"{name}: {formats.quantity(attribution.predicted)}"), graph(figure)])
        for name, attribution, figure in zip(names, found, figures, strict=True)
    ]
    whose = "" if results.sites.splits[row] == "train" else f" The forest is that of {formats.site(local.centre)}."
    caption = (
        f"Observed {formats.quantity(found[0].observed)}; neither model saw that. “Location” leads from the "
        f"global to the local base value. The kernel reaches {number(local.radius_km)} km.{whose}"
    )
    return [part("heading", formats.site(row), caption), html.Div(sides, className="pair")]


def comparison(results: StudyResults, _: View) -> Any:
    found, formats, settings = summary(results), Formats(results), local_settings(results)
    published = {p.figure: p.value for p in results.study.published if results.target == results.study.targets[0]}
    paper = any(("scores", model, "held_out", "r2") in published for model in COMPARED)

    def cell(model: str, measure: str) -> str:
        ours, theirs = (
            found["scores"][model]["held_out"][measure],
            published.get(("scores", model, "held_out", measure)),
        )
        texts = [
            fixed(v, 2) if measure == "r2" else formats.change(v, signed=False) for v in (ours, theirs) if v is not None
        ]
        return Markup('{} <span class="caption">({})</span>').format(*texts) if len(texts) > 1 else texts[0]

    def widths(model: str) -> str:
        chosen = found["fold_bandwidths"].get(model, [])
        return " to ".join(dict.fromkeys(map(number, sorted(chosen)[:1] + sorted(chosen)[-1:]))) or "–"

    rows = [
        [
            MODEL_NAMES[model],
            widths(model),
            *(cell(model, measure) for measure in ("r2", "rmse", "mae")),
            fixed(found["scores"][model]["spatial"]["r2"], 2),
        ]
        for model in COMPARED
    ]
    chosen = "The forests' bandwidth is fixed by the study; GWR's is" if settings.bandwidth else "Bandwidths are"
    caption = (
        f"All on the same random folds{', with the published figure in brackets' if paper else ''}. {chosen} chosen "
        "inside each fold. Local models borrow from nearby observations, so the last column, with whole areas held "
        "out, is the harder test."
    )
    headings = ["Model", "Bandwidth", "R²", formats.titled("RMSE"), formats.titled("MAE"), "R², spatial folds"]
    return [part("heading", "Do local models predict better?", caption), part("table", headings, rows)]


def gwr_curve(results: StudyResults, _: View) -> Any:
    caption = "The information criterion weighs fit against complexity. The ring is the bandwidth in use."
    if results.result("gwr").tables["curve"].empty:
        return part("heading", "GWR's bandwidth", "No bandwidth has a usable fit, so every place is in the kernel.")
    return [part("heading", "GWR's bandwidth", caption), graph(bandwidths.gwr_curve(results))]


def maps(results: StudyResults, view: View) -> Any:
    layers, predictors = local_layers(results), results.study.predictors
    importance = np.nan_to_num(results.result(view.model).arrays["importance"]).mean(axis=0)
    columns = [predictors[j].column for j in np.sort(np.argsort(-importance)[:MOST_MAPPED])]
    wanted = [*(f"{kind}:{column}" for kind in ("importance", "gwr") for column in columns), "leading", "local_r2"]
    colourings = {key: layers[key].colour(results, view.model) for key in wanted if key in layers}
    drawn = map(Markup, small_multiples(results, list(colourings.values())))
    return fragment(
        "local_maps.html",
        maps=zip(colourings.items(), drawn, strict=True),
        view=view,
        models=LOCAL_FORESTS,
        study=results.study,
    )


LOCAL = Tab(
    "local",
    "Local models",
    (
        Section(
            "local-controls", controls, FORESTS, ("model",), ("bandwidth", "share"), models=FORESTS, reported=False
        ),
        Section("local-site", one_site, (*NEEDS, *FORESTS), ("model", "site", "bandwidth", "share"), models=FORESTS),
        Section("local-scores", comparison, ("local_comparison",)),
        Section.chart(
            "forest-curves",
            "The forests' bandwidth",
            "Each place is predicted by its own forest, grown without it. The ring is the bandwidth in use.",
            bandwidths.forest_curves,
            *FORESTS,
            half=True,
        ),
        Section("gwr-curve", gwr_curve, ("gwr",), half=True),
        Section("local-maps", maps, (*FORESTS, "gwr"), ("model",), models=FORESTS),
    ),
)
