"""Any of the page's figures by its name, with a caption and a file name that say what it shows."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from xml.etree import ElementTree

import pandas as pd
from markupsafe import Markup

from geoxai_app.errors import GeoXAIError
from geoxai_app.figures import wording
from geoxai_app.figures.chart_numbers import chart_table
from geoxai_app.figures.formats import Formats, capital, whole_labels
from geoxai_app.figures.map_figure import MapFigure
from geoxai_app.figures.map_layers import shown_layer
from geoxai_app.figures.network_diagram import diagram_table, drawn_network, network_diagram
from geoxai_app.figures.paper.charts import chart_drawing
from geoxai_app.figures.paper.lettering import Label
from geoxai_app.figures.paper.plates import WIDTHS, Drawing, Panel, Plate, file_name, plate
from geoxai_app.figures.paper.tables import table_drawing
from geoxai_app.figures.theme import MUTED, Figure
from geoxai_app.figures.verdict import Verdict, verdict_on
from geoxai_app.models.base import Model
from geoxai_app.service.cell_results import with_cells
from geoxai_app.service.results import StudyResults
from geoxai_app.service.subject import Subject
from geoxai_app.web.blocks import Block, Chart, Heading, SideBySide, Titled
from geoxai_app.web.sections import Section
from geoxai_app.web.site_views import explanation_shown, map_overlay, model_shown, site_views
from geoxai_app.web.tabs import TABS
from geoxai_app.web.time_controls import SERIES
from geoxai_app.web.view import View

SECTIONS = {section.id: section for tab in TABS for section in tab.sections} | {SERIES.id: SERIES}
NAMED_KEYS = ("round", "threshold")  # which a caption gives as they are
VERDICT_FIGURES = ("interval", "set", "Applies", "Case")  # the ends of their names
MOST_MODELS = 4  # that a caption names
MOST_NAMED = 12  # picked sites whose ids a caption gives


@dataclass(frozen=True)
class Framing:
    """What a figure shows beyond the view's keys."""

    panel: int | None = None  # one of a section's charts, counted from 0
    bounds: Sequence[float] = ()  # of a map: west, south, east and north
    picked: Sequence[int] = ()  # rows
    explained: bool = False  # whether a map shows the training sites behind the selected one


@dataclass(frozen=True)
class Contents:
    title: str
    panels: list[Panel]
    subjects: list[str]  # the site, the model and its settings, and the like
    notes: list[str] = field(default_factory=list)
    table: Callable[[], pd.DataFrame] | None = None
    columns: int = 1


def _site_and_model(results: StudyResults, view: View) -> str:
    results = with_cells(results, view.site)
    shown = explanation_shown(results, view)
    formats = Formats(results)
    about = formats.subject(shown.subject, wording.model_title(results, shown))
    return about if shown.outcome is None else f"{about} {capital(formats.probability_name(shown.outcome))}."


def _picked(results: StudyResults, rows: Sequence[int]) -> tuple[list[str], list[str]]:
    """As a subject, and as a note."""
    if not rows:
        return [], []
    ids = f" ({', '.join(results.sites.ids[list(rows)])})" if len(rows) <= MOST_NAMED else ""
    noun = results.study.sites_noun if len(rows) > 1 else results.study.site_noun
    return [f"{len(rows):,} picked"], [f"All but the picked {noun}{ids} are faded"]


def _map(results: StudyResults, view: View, framing: Framing) -> Contents:
    overlay = map_overlay(results, view) if framing.explained else None
    figure = MapFigure.of(
        results, view.colour, view.model, view.split, view.case, overlay, view.range, view.moment(results)
    )
    figure = replace(figure, fades=view.colour == View.colour)
    model = shown_layer(results, view.colour, view.model).model
    subjects = [model.label] if model and model.label.lower() not in figure.colouring.title.lower() else []
    if overlay:
        about = overlay.subject if overlay.leaves else overlay.name
        subjects.append(about.replace(f". {model.label}.", ".") if model else about)
    if view.split != View.split:
        subjects.append(f"{wording.SPLIT_NAMES.get(view.split, view.split)} {results.study.sites_noun}")
    if view.case != View.case:
        subjects.append(f"Cases {view.case.replace(',', ', ')}")
    picked, fading = _picked(results, framing.picked)
    panel = Panel("", partial(figure.drawing, bounds=framing.bounds, picked=framing.picked))
    notes = [figure.colouring.note, *figure.notices, *fading]
    return Contents(f"Map: {figure.colouring.title}", [panel], subjects + picked, notes, figure.table, columns=2)


def _diagram(results: StudyResults, subject: Subject, show_weights: bool, width: int) -> Drawing:
    svg = network_diagram(results, subject, show_weights, width)
    height = float(ElementTree.fromstring(svg).attrib["viewBox"].split()[-1])
    return Drawing(svg.replace("<svg ", f'<svg width="{width}" height="{height}" ', 1), height)


def _network(results: StudyResults, view: View, _: Framing) -> Contents:
    results = with_cells(results, view.site)
    subject, show_weights = explanation_shown(results, view).subject, view.diagram == "weights"
    label = drawn_network(results)[0].label
    if show_weights:
        title, about, note = "Weights and biases", label, "Nodes show biases, and lines the largest weights"
    else:
        title, about = "Activations", Formats(results).subject(subject, label)
        note = "Nodes show their activation, and lines the strongest signals"
    panel = Panel(f"{label}: {title.lower()}", partial(_diagram, results, subject, show_weights))
    return Contents(title, [panel], [about], [note], partial(diagram_table, results, subject, show_weights))


def _of_inspector(name: str, results: StudyResults, view: View, _: Framing) -> Contents:
    """One of the charts beside the map."""
    figure = site_views(results, view).get(name)
    if not isinstance(figure, dict) or "layout" not in figure:
        raise GeoXAIError(f"There is no figure “{name}”. Choose from: {', '.join(figure_names(results))}.")
    title, notes = name.capitalize(), []
    if name == "waterfall":
        title, notes = "Why this prediction", ["Red bars raise the prediction, and blue bars lower it (SHAP)"]
        shown = explanation_shown(with_cells(results, view.site), view)
        if shown.location is not None:
            notes.append("The amber bar is the part of the place itself")
        if shown.regional is not None:
            notes.append("The purple bar is the part that the whole region shared at that time")
    panel, table = Panel(title, partial(chart_drawing, figure)), partial(chart_table, figure, results.sites.ids)
    return Contents(title, [panel], [_site_and_model(results, view)], notes, table)


def _with_verdict(panel: Panel, verdict: Verdict, width: int) -> Drawing:
    """The card's sentence and its main figures, under the waterfall."""
    drawing = panel.draw(width)
    shown = [
        figure if name == "Applies" else f"{name}: {figure}"
        for name, figure in verdict.figures.items()
        if name.endswith(VERDICT_FIGURES)
    ]
    markup, top = drawing.markup, drawing.height + 8
    for label in (Label.of(verdict.sentence, width - 8), *(Label.of(line, width - 8, colour=MUTED) for line in shown)):
        markup, top = markup + label.below(0, top), top + label.height + 4
    return Drawing(markup, top)


def _four_views(results: StudyResults, view: View, framing: Framing) -> Contents:
    """As the Map tab shows them, whichever tab is open."""
    view = replace(view, tab=View.tab, model=model_shown(results, view).name)
    views, formats = site_views(results, view), Formats(results)
    with_cell = with_cells(results, view.site)
    shown = explanation_shown(with_cell, view)
    why = _of_inspector("waterfall", results, view, framing)
    on_map = replace(view, colour=View.colour, split=View.split, case=View.case)
    overlay = map_overlay(results, replace(on_map, size=view.size if view.size == "count" else View.size))
    leaves = replace(
        MapFigure.of(results, View.colour, view.model, overlay=overlay, moment=view.moment(results)), fades=True
    )
    verdict = verdict_on(with_cell, shown)
    panels = [
        replace(why.panels[0], draw=partial(_with_verdict, why.panels[0], verdict)),
        Panel(f"The training {results.study.sites_noun} behind it", leaves.drawing),
    ]
    notes = [f"Observed: {formats.observed(shown.observed)}", f"Predicted: {formats.measured(shown.predicted)}"]
    notes += why.notes
    if views["diagram"]:
        network = _network(results, view, framing)
        panels, notes = panels + network.panels, notes + network.notes
    if "<table" in views["neighbours"]:
        title = f"Most similar training {results.study.sites_noun}"
        panels.append(Panel(title, partial(table_drawing, views["neighbours"])))
        notes.append("Each of the similar ones was predicted while held out")
    return Contents("Explanation", panels, why.subjects, notes, columns=2)


def _charts(blocks: Sequence[Block], title: str = "") -> Iterator[tuple[str, Figure]]:
    """In the page's order, each with any title of its own."""
    for block in blocks:
        if isinstance(block, Chart):
            yield title, block.figure
        elif isinstance(block, Titled):
            yield from _charts([block.block], block.title)
        elif isinstance(block, SideBySide):
            yield from _charts(block.blocks)


def _axis_title(figure: Figure, axis: str) -> str:
    return Markup(figure["layout"].get(f"{axis}axis", {}).get("title", {}).get("text", "")).unescape()


def _models_named(results: StudyResults, figure: Figure) -> list[Model]:
    """Those that its legend, rows or axes name."""
    names = [*(trace.get("name") for trace in figure["data"]), *figure["layout"].get("yaxis", {}).get("ticktext", [])]
    by_length = sorted(results.models_with(), key=lambda model: -len(model.label))
    titles = [_axis_title(figure, axis) for axis in "xy"]
    in_titles = [next((model for model in by_length if title.startswith(model.label)), None) for title in titles]
    return [model for model in results.models if model.label in names or model in in_titles]


def _of_section(section: Section, results: StudyResults, view: View, framing: Framing) -> Contents:
    blocks = section.blocks(results, view)
    charts = list(_charts(blocks))[slice(None) if framing.panel is None else slice(framing.panel, framing.panel + 1)]
    if not charts:
        raise GeoXAIError(f"“{section.id}” has no such chart here. Choose from: {', '.join(figure_names(results))}.")
    heading = next((block for block in blocks if isinstance(block, Heading)), Heading(section.id.capitalize(), ""))
    figures = [figure for _, figure in charts]
    subjects = [subject for figure in figures if (subject := figure["layout"].get("meta", {}).get("subject"))]
    if not subjects:
        models = [model for figure in figures for model in _models_named(results, figure)]
        if not models and section.of_model and (model := section.model_shown(results, view)):
            models = [model]
        labels = list(dict.fromkeys(model.label for model in models))
        subjects = [", ".join(labels) if len(labels) <= MOST_MODELS else f"{len(labels)} models"]
    if "predictor" in section.keys:
        subjects.append(_axis_title(figures[0], "x"))
    subjects += [
        f"{key.capitalize()} {getattr(view, key)}" for key in NAMED_KEYS if key in section.keys and getattr(view, key)
    ]
    if framing.panel is not None and len(list(_charts(blocks))) > 1 and not any(charts[0][0] in s for s in subjects):
        subjects.append(charts[0][0])
    has_sites = any(trace.get("meta") == "sites" for figure in figures for trace in figure["data"])
    picked, fading = _picked(results, framing.picked if has_sites else ())
    return Contents(
        heading.title,
        [Panel(title, partial(chart_drawing, figure, picked=set(framing.picked))) for title, figure in charts],
        subjects + picked,
        [Markup(heading.caption).striptags() if isinstance(heading.caption, Markup) else heading.caption, *fading],
        lambda: pd.concat([chart_table(figure, results.sites.ids) for figure in figures], ignore_index=True),
        columns=min(len(charts), 2),
    )


OF_THE_MAP_TAB = {"site": _four_views, "map": _map, "network": _network}


def figure_names(results: StudyResults) -> list[str]:
    charted = [name for name, section in SECTIONS.items() if any(_charts(section.blocks(results, View())))]
    return [*OF_THE_MAP_TAB, "waterfall", *charted]


def _contents(results: StudyResults, name: str, view: View, framing: Framing) -> Contents:
    if not all(0 <= row < len(results.sites) for row in framing.picked):
        raise GeoXAIError(f"The picked {results.study.sites_noun} are not all in this study. Pick them again.")
    if name in SECTIONS:
        return _of_section(SECTIONS[name], results, view, framing)
    return OF_THE_MAP_TAB.get(name, partial(_of_inspector, name))(results, view, framing)


def _file_name(results: StudyResults, contents: Contents) -> str:
    target = "" if results.target.title in contents.title else results.target.title
    return file_name([results.name, target, *contents.subjects, contents.title])


def _unsaid_subjects(contents: Contents) -> list[str]:
    """A note may name the model itself, as its first words or after a colon."""
    notes = "".join(f": {note}" for note in contents.notes).lower()
    return [subject for subject in contents.subjects if not re.search(rf": {re.escape(subject.lower())}\b", notes)]


def saved_figure(
    results: StudyResults, name: str, view: View, framing: Framing, columns: int | None = None, captioned: bool = True
) -> Plate:
    """Needs an application context."""
    if columns not in (None, *WIDTHS):
        raise GeoXAIError(f"A figure is 1 or 2 columns wide, not {columns}.")
    with whole_labels():
        contents = _contents(results, name, view, framing)
        target = "" if results.target.title in contents.title else f"Target: {Formats(results).measured_title}"
        sentences = [contents.title, target, *_unsaid_subjects(contents), *contents.notes, results.study.stand_in]
        caption = " ".join(one if one.endswith((".", "?")) else f"{one}." for one in map(str.strip, sentences) if one)
        return plate(contents.panels, columns or contents.columns, caption, _file_name(results, contents), captioned)


def figure_table(results: StudyResults, name: str, view: View, framing: Framing) -> tuple[pd.DataFrame, str]:
    """The numbers that a figure draws, and a name for their file."""
    with whole_labels():
        contents = _contents(results, name, view, framing)
        if not contents.table:
            raise GeoXAIError("Save the numbers of each view by itself.")
        return contents.table(), _file_name(results, contents)
