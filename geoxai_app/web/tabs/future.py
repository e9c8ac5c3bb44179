"""For stations over time, the two questions that a score can answer."""

from markupsafe import Markup

from geoxai_app.analyses.forward import FORWARD, FORWARD_FOLDS
from geoxai_app.figures import theme
from geoxai_app.figures.formats import Formats, titled
from geoxai_app.figures.headline import scores_in_words
from geoxai_app.service.headline import scores_of
from geoxai_app.web.blocks import Chart, Heading
from geoxai_app.web.sections import Blocks, Scene

QUESTIONS = {"matched": ("New places, at measured times", theme.ACCENT), "forward": ("The future", theme.REGION)}


def two_questions(scene: Scene) -> Blocks:
    results, forward, title = scene.results, scene.results[FORWARD(scene.model)], "New places, or the future?"
    if not forward.scores:
        return [Heading(title, "There are too few times to test on later ones.", controls=scene.switch)]
    caption = Markup(
        "<strong>{}: {}.</strong> The first holds whole places out, and may use the others at the same time. For the "
        "second, each of {} stretches of time is predicted from the earlier ones alone."
    ).format(
        scene.model.label, scores_in_words(results, scene.model, *QUESTIONS), results[FORWARD_FOLDS].get_n_splits()
    )
    if forward.coverage is not None:
        level = results.study.validation.level
        caption += f" There, {level:.0%} intervals sized by earlier errors held {forward.coverage:.0%}."
    scores = {model.label: scores_of(results, model) for model in results.models}
    scores = {label: by_kind for label, by_kind in scores.items() if set(QUESTIONS) <= set(by_kind)}
    bars = [
        theme.row_bars(name, [by_kind[kind][results.task.loss] for by_kind in scores.values()], colour)
        for kind, (name, colour) in QUESTIONS.items()
    ]
    figure = theme.chart(
        bars,
        theme.rows_height(len(scores), 34),
        xaxis=theme.axis(
            f"{titled(results.task.score_names[results.task.loss], Formats(results).change_unit)}; lower is better",
            fixedrange=True,
        ),
        yaxis=theme.label_axis(list(scores)),
        showlegend=True,
        margin={"l": 8, "r": 12, "t": 30, "b": 40},
    )
    return [Heading(title, caption, controls=scene.switch), Chart(figure)]
