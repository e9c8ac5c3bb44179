"""The Method & data tab: scores, published figures, methods, sources and citation."""

from importlib.metadata import version
from itertools import compress
from typing import Any

from geoxai_app.analyses.fitting import node_size
from geoxai_app.analyses.local_forests import most_scored
from geoxai_app.figures import wording
from geoxai_app.figures.formats import Formats, fixed, number, titled
from geoxai_app.figures.mobile_log import before_and_after
from geoxai_app.methods.local.gwr import MOST_PLACES
from geoxai_app.methods.trees.training import most_draws
from geoxai_app.service.results import StudyResults
from geoxai_app.service.summary import computed_figures, summary
from geoxai_app.web.components import choice, fragment, graph, part
from geoxai_app.web.sections import Section, Tab
from geoxai_app.web.view import View

HUMIDITY = {
    "none": "Not corrected for",
    "measured": "Measured",
    "typical": "Not measured: corrected at {:.0%}, the other rounds' median",
    "uncorrected": "Not measured: left uncorrected",
    "drop": "Not measured: the round is left out",
}


def about(results: StudyResults, _: View) -> Any:
    return fragment("about.html", study=results.study, target=results.target, version=version("geoxai"))


def mobile_log(results: StudyResults, view: View) -> Any:
    if not (settings := results.study.mobile):
        return None
    rounds = results.result("sites").facts["summary"]["rounds"]
    used = {found["round"]: found["round"] for found in rounds if found["humidity"] != "drop"}
    name = view.round if view.round in used else next(iter(used))
    caption = (
        f"In each round, readings are {'corrected for humidity, ' * bool(settings.humidity)}trimmed by "
        f"{settings.trim:.0%} at each end and smoothed by a {settings.window:g} s median, and the background is "
        f"subtracted. Those within {settings.radius:g} m of a point on the mean route are summarised. "
        "The chart draws an even sample, and cuts off the highest spikes."
    )
    rows = [
        [
            found["round"],
            HUMIDITY[found["humidity"]].format(found.get("typical")),
            f"{found['readings']:,}",
            f"{found['minutes']:,.0f}",
            "–" if found["background"] is None else number(found["background"]),
        ]
        for found in rounds
    ]
    headings = ["Round", "Humidity", "Readings", "Minutes", titled("Background", results.target.unit)]
    return [
        part("heading", f"From the log to {results.study.sites_noun}", caption),
        choice("Round", "round", name, used),
        graph(before_and_after(results, name)),
        part("table", headings, rows, left=2, scroll=True),
    ]


def scores(results: StudyResults, _: View) -> Any:
    formats = Formats(results)
    caption = "Folds divide the training data. In-sample rows show how closely a model fits, not how well it predicts."
    if results.study.network.penalty is None and len(results.sites.rows("validation")):
        caption += " The network's penalty was chosen on the validation split, so its score there is optimistic."
    headings = ["Model", "Scored on", "R²", formats.titled("RMSE"), formats.titled("MAE")]
    rows = wording.score_rows(summary(results)["scores"], formats)
    return [part("heading", "Scores", caption), part("table", headings, rows, left=2)]


def published(results: StudyResults, _: View) -> Any:
    if not results.study.published or results.target != results.study.targets[0]:
        return None
    rows = []
    for figure, ours in zip(results.study.published, computed_figures(results), strict=True):
        decimals = 3 if abs(figure.value) < 1 else 0 if isinstance(ours, int) or abs(figure.value) >= 1000 else 2
        rows.append([figure.label, fixed(figure.value, decimals), "–" if ours is None else fixed(ours, decimals)])
    return [
        part("heading", "Published and computed", "The paper's figures beside those computed here."),
        part("table", ["Figure", "Published", "Computed"], rows),
    ]


def methods(results: StudyResults, _: View) -> Any:
    sites, found, study = results.sites, summary(results), results.study
    forced = compress(study.predictors, study.matching(study.selection.forced if study.selection else ()))
    return fragment(
        "methods.html",
        study=results.study,
        target=results.target,
        formats=Formats(results),
        extras=list(dict.fromkeys(f"{p.group.lower()} buffers" if p.radius else p.label for p in forced)),
        most_places=MOST_PLACES,
        most_scored=most_scored(results),
        effort=results.effort,
        found=found,
        splits={name.lower(): len(sites.rows(split)) for split, name in wording.SPLIT_NAMES.items()},
        notices=wording.data_notices(found, most=5000),
        own=results.own,
        node_size=node_size(results, len(sites.training)),
        draws=most_draws(len(sites.columns)),
        explained=len(sites.explained),
        core=len(sites.core),
        total=len(sites),
        inputs=len(sites.columns),
        penalty=results.result("network").facts["penalty"],
        shap=results.result("network_shap").facts,
        tolerance=found["tolerance"],
        cases={case: (title, wording.CASE_MEANINGS[case]) for case, title in wording.CASE_TITLES.items()},
    )


METHOD = Tab(
    "method",
    "Method & data",
    (
        Section("about", about, ()),
        Section("mobile-log", mobile_log, ("sites",), ("round",)),
        Section("scores", scores, ("forest", "network"), grows=True),
        Section("published", published, ("cases",), grows=True),
        Section("methods", methods, ("cases",), grows=True),
    ),
)
