"""The diagnostics that a reviewer of a spatial model asks for."""

from typing import Any

from geoxai_app.analyses.base import MODELS
from geoxai_app.figures import errors, wording
from geoxai_app.figures.formats import Formats, capital, fixed, number
from geoxai_app.figures.scores import score_bars
from geoxai_app.figures.wording import MODEL_NAMES
from geoxai_app.methods.validation.autocorrelation import FALSE_DISCOVERY_RATE, NEIGHBOURS
from geoxai_app.service.results import StudyResults
from geoxai_app.service.summary import summary
from geoxai_app.web.components import graph, macro, on_map, part
from geoxai_app.web.view import View


def cross_validation(results: StudyResults, _: View) -> Any:
    found = summary(results)
    folds = found["spatial_folds"]
    units = f"blocks of {number(folds['block_km'])} km" if folds["block_km"] else f"groups ({results.study.data.group})"
    caption = (
        f"Random folds show skill among the training {results.study.sites_noun}. Spatial folds hold out whole areas "
        f"({folds['units']} {units}, in {folds['folds']} folds) and show skill away from them. "
        "A model should beat the linear and mean baselines."
    )
    return [
        part("heading", "Does the skill hold in new areas?", caption, on_map("folds")),
        graph(score_bars(found["scores"])),
    ]


def intervals(results: StudyResults, _: View) -> Any:
    formats, found = Formats(results), results.result("intervals").facts["summary"]["intervals"]

    def row(label: str, count: int, parts: list[dict[str, float]]) -> list[str]:
        cells = [(f"{part['coverage']:.1%}", f"±{formats.value(part['half_width'])}") for part in parts]
        return [label, f"{count:,}", *(cell for pair in cells for cell in pair)]

    rows = [row("All", len(results.sites.assessed), [found[model] for model in MODELS])]
    rows += [
        row(region, measured["sites"], [found[model]["regions"][region] for model in MODELS])
        for region, measured in found["forest"]["regions"].items()
    ]
    checked = "which had no part in that" if results.sites.has_split else "each fold with intervals set by the others"
    caption = (
        "Intervals are calibrated on spatially held-out residuals, and widen where predictors are unlike the training "
        f"data. Coverage is measured on the {wording.assessed(results)}, {checked}."
    )
    headings = ["Region", capital(results.study.sites_noun)]
    headings += [text for model in MODELS for text in (f"{MODEL_NAMES[model]} covers", formats.titled("Half-width"))]
    title = f"Do the {results.study.validation.level:.0%} intervals hold?"
    return [part("heading", title, caption, on_map("interval")), part("table", headings, rows, scroll=True)]


def applicability(results: StudyResults, _: View) -> Any:
    formats, found = Formats(results), results.result("applicability").facts["summary"]["applicability"]
    rows = []
    for split in found["forest"]["errors"]:
        for model in MODELS:
            cells = [
                (
                    f"{verdict['sites']:,}",
                    "–" if verdict["rmse"] is None else formats.change(verdict["rmse"], signed=False),
                )
                for verdict in found[model]["errors"][split].values()
            ]
            rows.append([wording.SCORED_ON[split], MODEL_NAMES[model], *cells[0], *cells[1]])
    caption = (
        "A place is outside the area of applicability when its predictors are further from the training data than was "
        "usual in the spatial folds (Meyer and Pebesma 2021). The verdict means something if errors outside are larger."
    )
    headings = ["Held out by", "Model", "Inside", formats.titled("RMSE"), "Outside", formats.titled("RMSE")]
    return [
        part("heading", "Where do the models apply?", caption, on_map("applicability")),
        part("table", headings, rows, left=2),
    ]


def _p(value: float) -> str:
    return "p < 0.001" if value < 0.001 else f"p = {value:.3f}"


def autocorrelation(results: StudyResults, view: View) -> Any:
    found = results.result("autocorrelation").facts["summary"]["autocorrelation"]
    morans = " and ".join(
        f"{fixed(facts['moran'], 2)} for the {model} ({_p(facts['p_value'])})" for model, facts in found.items()
    )
    measured = len(results.sites) - len(results.sites.rows("unmeasured"))
    sample = f" A random {errors.MOST_SITES:,} are drawn." if measured > errors.MOST_SITES else ""
    caption = (
        f"Moran's I of held-out residuals is {morans}. Above zero, nearby places share errors, so the predictors leave "
        f"something spatial out. Nearby means the {NEIGHBOURS} nearest places; clusters are marked at a false "
        f"discovery rate of {FALSE_DISCOVERY_RATE:.0%}.{sample}"
    )
    controls = macro("model_switch", view.model) + on_map("clusters")
    return [
        part("heading", "Do errors cluster in space?", caption, controls),
        graph(errors.moran_scatter(results, view.model)),
    ]
