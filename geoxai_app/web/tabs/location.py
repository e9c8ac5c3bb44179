"""The Location tab: how much of a prediction is just the place, and where predictors act differently."""

import numpy as np
from markupsafe import Markup

from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.location import LOCATION_EFFECTS, VARIOGRAM, located_models
from geoxai_app.figures import location, location_layers, wording
from geoxai_app.figures.formats import distance
from geoxai_app.figures.static_maps import small_multiples
from geoxai_app.models.base import reference_model
from geoxai_app.service.headline import at_training_times, clearly_differ
from geoxai_app.steps.folds import MATCHED_FOLDS
from geoxai_app.web.blocks import Chart, Control, Heading, Text
from geoxai_app.web.components import choice, rendered
from geoxai_app.web.sections import Blocks, Scene, Section, Tab

NOTICEABLE = 0.02  # change in RMSE, or in the Brier score


def shares(scene: Scene) -> Blocks:
    results, effects = scene.results, scene.results[LOCATION_EFFECTS(scene.model)]
    own, _, interaction = effects.shares
    sample = (
        f", at a random {len(effects.rows):,} {results.study.sites_noun}"
        if len(effects.rows) < len(results.sites)
        else ""
    )
    caption = Markup(
        "<strong>The place itself makes {:.0f}% of what moves the predictions, and changes what predictors do for "
        "another {:.0f}%.</strong> The other {:.0f}% is the same everywhere. The place stands for whatever the "
        "predictors leave out, and takes some credit from those that vary smoothly. By {} (Li 2024){}.{}"
    ).format(
        own,
        interaction.sum(),
        100 - round(own) - round(interaction.sum()),
        effects.method,
        sample,
        wording.top_rows_note(results, location.MOST_ROWS),
    )
    if results[SHAP(scene.model)].regional is not None:
        caption += " What the whole region shares at a time is left out."
    heading = Heading("How much is just the place?", caption, "Click a predictor to map it below.", scene.switch)
    return [heading, Chart(location.ranking(results, effects))]


def maps(scene: Scene) -> Blocks:
    results, model, effects = scene.results, scene.model, scene.results[LOCATION_EFFECTS(scene.model)]
    _, primary, interaction = effects.shares
    order = np.argsort(-interaction, kind="stable")
    options = {effects.predictors[j]: results.study.predictors[j].label for j in order if primary[j] or j == order[0]}
    column = scene.view.predictor if scene.view.predictor in options else next(iter(options))
    position = effects.predictors.index(column)
    colourings = {
        "location": location_layers.location_effect(results, model),
        f"interaction:{column}": location_layers.interaction(position, results, model),
    }
    if column not in results.sites.levels:
        colourings[f"slope:{column}"] = location_layers.slope(position, results, model)
    maps = small_multiples(results, colourings, linked=True)
    caption = (
        "First what the place adds by itself. Then, for one predictor, what the place adds to its effect, and how "
        "steeply that effect rises with its value nearby."
    )
    return [
        Heading("Where does the place matter?", caption, "Click a title to see that map large."),
        Control(choice("Predictor", "predictor", column, options)),
        Text(rendered("linked_maps.html", maps=maps)),
    ]


def _does_location_help(scene: Scene, is_shared: bool) -> str:
    """The two models differ in more than location, so it gets the credit only if nearby places share something."""
    results, plain = scene.results, reference_model(scene.results)
    located, unlocated = at_training_times(results, scene.model), at_training_times(results, plain)
    loss = results.task.loss
    if not located or not unlocated or not (plain_error := unlocated.scores[loss]):
        return ""
    change = (located.scores[loss] or 0) / plain_error - 1
    comparison = (
        f"{scene.model.in_sentence} has a {abs(change):.0%} {'lower' if change < 0 else 'higher'} error than the "
        f"{plain.in_sentence} ({wording.scored_on(results, located.split).lower()})"
    )
    if abs(change) < NOTICEABLE:
        return f"Location makes no difference where the model predicts: its error is that of the {plain.in_sentence}."
    if not clearly_differ(results, located, unlocated):
        return f"Location makes no clear difference: {comparison}, which may be chance."
    if not is_shared:
        return f"Location makes no clear difference: {comparison}, probably as the two differ in other ways too."
    return f"Location {'helps' if change < 0 else 'does harm'} where the model predicts: {comparison}."


def variogram(scene: Scene) -> Blocks:
    """A section of the Diagnostics tab."""
    results, fitted = scene.results, scene.results[VARIOGRAM(scene.model)].variogram
    typical = float(np.median(results[MATCHED_FOLDS].to_predict_km)) if results.has(MATCHED_FOLDS) else None
    reach = f"Places within about {distance(fitted.range_km)} share what the predictors leave unexplained."
    if not (is_shared := fitted.sill - fitted.nugget >= 0.1 * fitted.sill):
        reach = "Nearby places share little of what the predictors leave unexplained."
    if typical is not None:
        reach += f" The model predicts {distance(typical)} from a training place, at the median."
    caption = Markup("<strong>{}</strong> {}").format(
        _does_location_help(scene, is_shared or bool(results.sites.timeline)), reach
    )
    return [
        Heading("Does location help?", caption),
        Chart(location.variogram_chart(results, fitted, typical, scene.model.colour)),
    ]


LOCATION = Tab(
    "location",
    "Location",
    (
        Section("location-shares", shares, of_model=(LOCATION_EFFECTS,), models=located_models),
        Section("location-maps", maps, of_model=(LOCATION_EFFECTS,), keys=("predictor",), models=located_models),
    ),
)
