"""The diagnostics that a reviewer of a spatial model asks for."""

from markupsafe import Markup

from geoxai_app.analyses.applicability import APPLICABILITY
from geoxai_app.analyses.autocorrelation import AUTOCORRELATION
from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.figures import errors, wording
from geoxai_app.figures.formats import Formats, capital, fixed, number
from geoxai_app.figures.headline import headline_sentence, why_this_score
from geoxai_app.figures.scores import coverage_bars, distance_curves, score_bars
from geoxai_app.figures.verdict import FEWEST_CHECKED
from geoxai_app.methods.validation.autocorrelation import FALSE_DISCOVERY_RATE, NEIGHBOURS
from geoxai_app.steps.folds import SPATIAL_FOLDS
from geoxai_app.web.blocks import Chart, Heading, SideBySide, Table
from geoxai_app.web.sections import Blocks, Scene


def score_to_quote(scene: Scene) -> Blocks:
    results, title = scene.results, "Which score to quote"
    caption = Markup("<strong>{}</strong> {}").format(
        headline_sentence(results, scene.model), why_this_score(results, scene.model)
    )
    return [
        Heading(title, caption, controls=scene.switch + scene.on_map("matched")),
        Chart(distance_curves(results)),
    ]


def cross_validation(scene: Scene) -> Blocks:
    results, folds = scene.results, scene.results[SPATIAL_FOLDS]
    units = f"blocks of {number(folds.block_km)} km" if folds.block_km else f"groups ({results.study.data.group})"
    baselines = "logistic and class-share" if results.task.classes else "linear and mean"
    caption = (
        f"Random folds show skill right beside the training {results.study.sites_noun}, and matched folds where the "
        f"model predicts. Spatial folds hold out whole areas ({folds.units} {units}, in {folds.get_n_splits()} folds). "
        f"A model should beat the {baselines} baselines."
    )
    return [
        Heading("Does the skill hold in new areas?", caption, controls=scene.on_map("folds")),
        Chart(score_bars(results)),
    ]


def intervals(scene: Scene) -> Blocks:
    results, formats, result = scene.results, scene.formats, scene.results[INTERVALS(scene.model)]
    if not (calibration := result.calibration):
        return [Heading("Do the intervals hold?", result.refusal, controls=scene.switch)]
    overall, noun = calibration.overall, results.study.sites_noun
    caption = Markup(
        "<strong>They hold {:.1%} of {:,} held-out observations.</strong> They are wider where held-out errors were "
        "larger, and are calibrated on other {} than those counted. Each bar should reach the dotted line."
    ).format(overall.coverage, overall.sites, noun)
    rows = [
        [label, f"{part.sites:,}", f"{part.coverage:.1%}", f"±{formats.value(part.half_width)}"]
        for label, part in ({"All": overall} | calibration.regions).items()
    ]
    table = Table(["Region", capital(noun), "Covered", formats.titled("Half-width")], rows, scroll=True)
    return [
        Heading(
            f"Do the {calibration.level:.0%} intervals hold?", caption, controls=scene.switch + scene.on_map("interval")
        ),
        SideBySide([Chart(coverage_bars(calibration, scene.model.colour)), table]),
    ]


def _typical_misfit(formats: Formats, verdict: dict[str, float]) -> str:
    return formats.change(verdict["rmse"], signed=False) if "rmse" in verdict else f"{verdict['misclassified']:.0%}"


def applicability(scene: Scene) -> Blocks:
    results, formats, rows = scene.results, scene.formats, []
    by_split = results[APPLICABILITY(scene.model)].errors
    for split, verdicts in by_split.items():
        rows.append([wording.scored_on(results, split)])
        for verdict in verdicts.values():
            rows[-1] += [f"{verdict['sites']:,}", _typical_misfit(formats, verdict) if verdict["sites"] else "–"]
    caption = (
        "A place is outside the area of applicability when its predictors are further from the training data than was "
        "usual in the matched folds (Meyer and Pebesma 2021). The verdict means something if errors outside are larger."
    )
    if all(verdicts["outside"]["sites"] < FEWEST_CHECKED for verdicts in by_split.values()):
        caption += f" Here too few {results.study.sites_noun} lie outside to tell."
    error = "Misclassified" if results.task.classes else formats.titled("RMSE")
    headings = ["Held out by", "Inside", error, "Outside", error]
    controls = scene.switch + scene.on_map("applicability")
    return [Heading("Where does the model apply?", caption, controls=controls), Table(headings, rows)]


def autocorrelation(scene: Scene) -> Blocks:
    clusters, title = scene.results[AUTOCORRELATION(scene.model)], "Do errors cluster in space?"
    if clusters.moran is None:
        return [Heading(title, "Too few places have a held-out error to tell.", controls=scene.switch)]
    p_value = "p < 0.001" if clusters.p_value < 0.001 else f"p = {clusters.p_value:.3f}"
    caption = (
        f"Moran's I of held-out residuals is {fixed(clusters.moran, 2)} ({p_value}). Above zero, nearby places share "
        f"errors, so the predictors leave something spatial out. Nearby means the {NEIGHBOURS} nearest places; "
        f"clusters are marked at a false discovery rate of {FALSE_DISCOVERY_RATE:.0%}."
    )
    caption += wording.residual_note(scene.results)
    if clusters.by_site["residual"].count() > errors.MOST_SITES:
        caption += f" A random {errors.MOST_SITES:,} are drawn."
    return [
        Heading(title, caption, controls=scene.switch + scene.on_map("clusters")),
        Chart(errors.moran_scatter(scene.results, scene.model)),
    ]
