"""The Selection tab: which predictors each method chooses, and what that does to the error."""

from typing import Any

import numpy as np
from markupsafe import Markup

from geoxai_app.analyses.cross_validation import IN_RANDOM_FOLDS
from geoxai_app.analyses.selection import SELECTION, run_scores
from geoxai_app.analyses.similarity import WITH_CENTRALITIES
from geoxai_app.figures import selected_scores, selection, wording
from geoxai_app.figures.formats import capital, fixed
from geoxai_app.models.repeats import REPEATS
from geoxai_app.models.selection import SELECTION_RUNS, selection_settings
from geoxai_app.service.results import StudyResults
from geoxai_app.web.blocks import Chart, Heading, SideBySide, Table, Text, Titled
from geoxai_app.web.components import macro
from geoxai_app.web.sections import Blocks, Scene, Section, Tab, of_amounts
from geoxai_app.web.tabs import repeated


def _split_name(results: StudyResults, split: str) -> str:
    if split == "held_out":
        return "Random folds, selecting inside each"
    return f"{len(selected_scores.predictions(results, split)[0]):,} {split} {results.study.sites_noun}"


def _score_table(scene: Scene, split: str) -> Text:
    results, task, chosen, rows = scene.results, scene.results.task, scene.results[SELECTION], []
    further = {} if task.classes else {"mse": "MSE", "nrmse": "NRMSE"}
    sites, predicted = selected_scores.predictions(results, split)
    for name, model in selected_scores.compared(results).items():
        scores: Any = chosen.scores.get(model.name, {}).get(split)
        scores = scores or run_scores(task, results.sites.observed[sites], predicted[name][0])
        kept = chosen.kept[model.name].sum(axis=1)
        cells = {key: wording.score_text(results, key, scores[key]) for key in task.score_names | further}
        if spread := scores.get("sd", {}).get(task.loss):
            cells[task.loss] += f" ± {wording.score_text(results, task.loss, spread)}"
        rows.append(
            [
                macro("link", name, {"model": model.name, "tab": "map"}),
                "–".join(map(str, dict.fromkeys([kept.min(), kept.max()]))),
                *cells.values(),
            ]
        )
    return Table([_split_name(results, split), "Predictors", *wording.score_headings(results), *further.values()], rows)


def metrics(scene: Scene) -> Blocks:
    results, runs, chosen = scene.results, scene.results[SELECTION_RUNS], scene.results[SELECTION]
    splits = selected_scores.scored_splits(results)
    caption = f"Predictors are chosen on {len(runs.rows):,} training {results.study.sites_noun} only. "
    if chosen.scores:
        caption += f"Figures with ± are means and standard deviations over {runs.count} Monte Carlo runs. "
    if "held_out" in splits:
        caption += "In random folds, each fold chooses once. "
    caption += "The baseline is the forest on all predictors, and GSA chooses by Sobol index."
    if other := chosen.other_splits:
        skill = results.task.skill
        caption += (
            f" The split matters too: over {other['splits']} others, the baseline's test "
            f"{results.task.score_names[skill]} averages "
            f"{fixed(other[skill], 2)} ({fixed(other['low'], 2)} to {fixed(other['high'], 2)})."
        )
    heading = Heading("Does selection lower the error?", caption, "Click a model to map it.")
    return [heading, *(_score_table(scene, split) for split in splits)]


def kept_predictors(scene: Scene) -> Blocks:
    results = scene.results
    labels = {predictor.column: predictor.label for predictor in results.study.predictors}
    lists = {
        results.model(model).label: [labels[column] for column in columns]
        for model, columns in results[SELECTION].first_kept.items()
    }
    caption = "Those of the forests on the map. Where each run chooses for itself, that is the first run."
    return [Heading("Which predictors are kept?", caption), Text(macro("folded_lists", lists, len(labels)))]


def indices(scene: Scene) -> Blocks:
    results, converged = scene.results, scene.results[SELECTION_RUNS].converged
    if converged is None:
        return []
    caption = Markup(
        "First order is a predictor's own share of the variance; the grey gap to its total is its interactions. "
        "Whiskers are standard deviations over runs, and the dotted line is the {:g} that keeps a predictor. "
        "The indices assume independent, uniform predictors, which {} are not.{} <strong>{}</strong>"
    ).format(
        selection_settings(results.study).threshold,
        "nested buffers" if results.study.buffers else "real ones often",
        wording.top_rows_note(results, selection.MOST_ROWS),
        "" if converged else "They have not converged: raise samples or runs under [selection].",
    )
    return [Heading("Sobol indices", caption), Chart(selection.sobol_bars(results))]


def curve(scene: Scene) -> Blocks:
    if scene.results[SELECTION_RUNS].runs.curve is None:
        return []
    caption = (
        "Each fold drops its least important predictors step by step. Whiskers are standard deviations over runs; "
        "the dotted line is the median best count. A flat curve means that the count hardly matters."
    )
    caption += wording.r2_note(scene.results)
    return [Heading("How many predictors are needed?", caption), Chart(selection.elimination_curve(scene.results))]


def frequency(scene: Scene) -> Blocks:
    caption = "The share of runs, or for Boruta of folds, in which each method keeps a predictor."
    caption += wording.top_rows_note(scene.results, selection.MOST_ROWS)
    return [Heading("How often is each predictor chosen?", caption), Chart(selection.frequency_map(scene.results))]


def radii(scene: Scene) -> Blocks:
    if not any(predictor.radius for predictor in scene.results.study.predictors):
        return []
    figure = selection.layer_by_radius(scene.results)
    caption = (
        f"{figure['data'][0]['name']}, for one layer's statistics at one radius. Dark cells show the scale at which a "
        "layer counts."
    )
    return [Heading("Which layer, at which radius?", caption), Chart(figure)]


def quantiles(scene: Scene) -> Blocks:
    results = scene.results
    plots = [
        Titled(_split_name(results, split), Chart(selected_scores.quantile_plot(results, split)))
        for split in selected_scores.scored_splits(results)
    ]
    caption = (
        "Sorted predictions against sorted observations. On the dotted line they are distributed alike; a flatter run "
        "means that highs and lows are smoothed away."
    )
    return [Heading("Q–Q plots", caption, "Click a name in the key to hide it."), SideBySide(plots)] if plots else []


def stations(scene: Scene) -> Blocks:
    results, formats = scene.results, scene.formats
    if not len(results.sites.rows("reference")):
        return []
    sites, types, errors = selected_scores.stations(results)

    def rmse(within: Any) -> list[str]:
        return [formats.change(np.sqrt(np.mean(runs[:, within] ** 2)), False) for runs in errors.values()]

    rows: list[list[Any]] = []
    for kind in dict.fromkeys(types):
        members = np.flatnonzero(np.array(types) == kind)
        rows.append([Markup("<strong>{}</strong>").format(cell) for cell in (kind or "All", *rmse(members))])
        for k in members:
            row, ids = sites[k], results.sites.ids
            rows.append([macro("site_link", ids[row], results.sites.names[row] or ids[row], row), *rmse([k])])
    caption = "Right of zero, a model predicts too little there."
    if len(sites) > selected_scores.MOST_STATIONS:
        caption += f" The first {selected_scores.MOST_STATIONS} are drawn."
    return [
        Heading(f"Error at each reference {results.study.site_noun}", caption, "Click a mark to select the place."),
        Chart(selected_scores.station_errors(results)),
        Table([capital(formats.titled("RMSE over runs")), *errors], rows),
    ]


SELECTION_TAB = Tab(
    "selection",
    "Selection",
    (
        Section("repeated-scores", repeated.scores, (REPEATS,), uses=(WITH_CENTRALITIES,)),
        Section("boruta", repeated.boruta, (REPEATS,), half=True),
        Section("impurity", repeated.impurity, (REPEATS,), uses=(WITH_CENTRALITIES,), half=True),
        Section("selected-scores", metrics, (SELECTION,), uses=(IN_RANDOM_FOLDS,)),
        Section("kept", kept_predictors, (SELECTION,)),
        Section("sobol", indices, (SELECTION_RUNS,)),
        Section("frequency", frequency, (SELECTION_RUNS,), uses=(REPEATS,), half=True),
        Section("elimination", curve, (SELECTION_RUNS,), half=True),
        Section("radii", radii, (SELECTION_RUNS,)),
        Section("quantiles", quantiles, (SELECTION,), uses=(IN_RANDOM_FOLDS,), applies=of_amounts),
        Section("stations", stations, (SELECTION,), applies=of_amounts),
    ),
)
