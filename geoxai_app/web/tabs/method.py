"""The Method & data tab: scores, published figures, methods, sources and citation."""

from importlib.metadata import version

from geoxai_app.analyses.cases import TOLERANCE
from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.cross_validation import HELD_OUT
from geoxai_app.analyses.predictions import FIT, PREDICTIONS
from geoxai_app.analyses.similarity import SIMILARITY
from geoxai_app.figures import wording
from geoxai_app.figures.formats import fixed, number, titled
from geoxai_app.figures.methods_paragraph import methods_of
from geoxai_app.figures.mobile_log import before_and_after
from geoxai_app.figures.notices import data_notices
from geoxai_app.figures.truth import recovered_chart, recovered_rows
from geoxai_app.inputs.recipes import synthetic_recipe
from geoxai_app.methods.trees.indexed import MOST_GROWN_ROWS
from geoxai_app.models.base import Model
from geoxai_app.service.summary import computed_figures
from geoxai_app.service.truth import recovery
from geoxai_app.steps import Results
from geoxai_app.steps.sites import SITES
from geoxai_app.web.blocks import Chart, Control, Heading, SideBySide, Table, Text
from geoxai_app.web.components import choice, macro, rendered
from geoxai_app.web.sections import Blocks, Scene, Section, Tab

HUMIDITY = {
    "none": "Not corrected for",
    "measured": "Measured",
    "typical": "Not measured: corrected at {:.0%}, the other rounds' median",
    "uncorrected": "Not measured: left uncorrected",
    "drop": "Not measured: the round is left out",
}


def about(scene: Scene) -> Blocks:
    results = scene.results
    return [Text(rendered("about.html", study=results.study, target=results.target, version=version("geoxai")))]


def mobile_log(scene: Scene) -> Blocks:
    results = scene.results
    if not (settings := results.study.mobile):
        return []
    rounds = results[SITES].facts["rounds"]
    used = {one["round"]: one["round"] for one in rounds if one["humidity"] != "drop"}
    name = scene.view.round if scene.view.round in used else next(iter(used))
    caption = (
        f"In each round, readings are {'corrected for humidity, ' if settings.humidity else ''}trimmed by "
        f"{settings.trim:.0%} at each end and smoothed by a {settings.window:g} s median, and the background is "
        f"subtracted. Those within {settings.radius:g} m of a point on the mean route are summarised. "
        "The chart draws an even sample, and cuts off the highest spikes."
    )
    rows = [
        [
            one["round"],
            HUMIDITY[one["humidity"]].format(one.get("typical")),
            f"{one['readings']:,}",
            f"{one['minutes']:,.0f}",
            "–" if one["background"] is None else number(one["background"]),
        ]
        for one in rounds
    ]
    headings = ["Round", "Humidity", "Readings", "Minutes", titled("Background", results.target.unit)]
    return [
        Heading(f"From the log to {results.study.sites_noun}", caption),
        Control(choice("Round", "round", name, used)),
        Chart(before_and_after(results, name)),
        Table(headings, rows, left=2, scroll=True),
    ]


def truth(scene: Scene) -> Blocks:
    results, model, formats = scene.results, scene.model, scene.formats
    if not (known := recovery(results, model)):
        return []
    caption = (
        "These data are synthetic, so what each predictor really adds is known. Lines are that truth, and dots are the "
        f"{model.in_sentence}'s SHAP values. Both are measured from their means. "
    ) + " ".join(
        f"The faulty {results.study.site_noun} {site} ranks {rank} of {len(results.sites)} by held-out error."
        for site, rank in known.faulty.items()
    )
    charts = [Chart(recovered_chart(results, known, j, model)) for j in range(len(results.study.predictors))]
    headings = ["Contribution", formats.titled("True mean size"), "Recovered", "Correlation"]
    return [
        Heading("Recovered and true contributions", caption, controls=scene.switch),
        *(SideBySide(charts[k : k + 2]) for k in range(0, len(charts), 2)),
        Table(headings, recovered_rows(results, known)),
    ]


def _models_of_known_truth(results: Results) -> list[Model]:
    is_known = synthetic_recipe(results.study.data.recipe) and not results.target.is_classes
    return [model for model in results.models if is_known and results.offers(SHAP(model), HELD_OUT(model))]


def scores(scene: Scene) -> Blocks:
    caption = "Folds divide the training data. In-sample rows show how closely a model fits, not how well it predicts."
    headings = ["Model", "Scored on", *wording.score_headings(scene.results)]
    return [Heading("Scores", caption), Table(headings, wording.score_rows(scene.results), left=2, scroll=True)]


def published(scene: Scene) -> Blocks:
    results, rows = scene.results, []
    if not results.study.published or results.target != results.study.targets[0]:
        return []
    for figure, ours in zip(results.study.published, computed_figures(results), strict=True):
        decimals = 3 if abs(figure.value) < 1 else 0 if isinstance(ours, int) or abs(figure.value) >= 1000 else 2
        rows.append([figure.label, fixed(figure.value, decimals), "–" if ours is None else fixed(ours, decimals)])
    return [
        Heading("Published and computed", "The paper's figures beside those computed here."),
        Table(["Figure", "Published", "Computed"], rows),
    ]


def methods(scene: Scene) -> Blocks:
    results, sites = scene.results, scene.results.sites
    fitted = [(model, results[FIT(model)]) for model in results.models_with() if results.has(FIT(model))]
    meanings = wording.CLASS_CASE_MEANINGS if results.task.classes else wording.CASE_MEANINGS
    text = rendered(
        "methods.html",
        classes=results.task.classes,
        study=results.study,
        target=results.target,
        formats=scene.formats,
        effort=results.effort,
        splits={name.lower(): len(sites.rows(split)) for split, name in wording.SPLIT_NAMES.items()},
        notices=data_notices(results[SITES].notices, most=5000),
        descriptions={model.label: model.describe(results, fit) for model, fit in fitted},
        similarity=results[SIMILARITY] if results.has(SIMILARITY) else None,
        explained=len(sites.explained),
        core=len(sites.core),
        grown=MOST_GROWN_ROWS,
        total=len(sites),
        tolerance=results[TOLERANCE].value,
        cases={case: (title, meanings[case]) for case, title in wording.CASE_TITLES.items()},
    )
    return [Text(text)]


def paragraph(scene: Scene) -> Blocks:
    caption = "A draft, with this study's settings, scores and references."
    methods = methods_of(scene.results, scene.model)
    return [Heading("For your paper", caption, controls=scene.switch), Text(macro("methods_paragraph", methods))]


METHOD = Tab(
    "method",
    "Method & data",
    (
        Section("about", about),
        Section("mobile-log", mobile_log, (SITES,), keys=("round",)),
        Section("truth", truth, of_model=(SHAP, HELD_OUT), models=_models_of_known_truth),
        Section("scores", scores, of_core=(PREDICTIONS,), grows=True),
        Section("published", published, (TOLERANCE,), grows=True),
        Section("methods", methods, (TOLERANCE,), grows=True),
        Section("paragraph", paragraph, of_model=(PREDICTIONS,), grows=True),
    ),
)
