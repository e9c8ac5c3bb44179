"""Figures for print: whole labels that fit, captions and names that say what is shown, and one source for all."""

import io
import json
import re
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from geoxai_app import explain
from geoxai_app.cli import main
from geoxai_app.errors import GeoXAIError
from geoxai_app.figures.map_figure import MapFigure
from geoxai_app.figures.paper.axes import Axis
from geoxai_app.figures.paper.lettering import width_of
from geoxai_app.figures.paper.map_scales import edge_degrees
from geoxai_app.figures.paper.plates import file_name
from geoxai_app.figures.paper.world import WorldSheet
from geoxai_app.figures.sheet import Sheet
from geoxai_app.service.catalogue import open_results
from geoxai_app.web.export import figure, methods_text, view_of
from geoxai_app.web.saved_figures import figure_names
from geoxai_app.web.templating import templated_app
from geoxai_app.web.view import View
from tests.support import synthetic_table, write_study

LONG = "Share of sealed surface within 1,000 m of the <sampler> & its street canyon, weighted by height"


@pytest.fixture(scope="module")
def world(environment, tmp_path_factory):
    """Synthetic sites on every continent, with a large target, a long label and a year."""
    table = synthetic_table(40)
    table = table.assign(lon=(table.lon - 10) * 34, lat=(table.lat - 49) * 11, y=table.y * 1500)
    predictors = [{"column": "a", "label": LONG}, "b", "kind"]
    targets = [{"column": "y", "label": "Income", "unit": "€"}]
    path = write_study(tmp_path_factory.mktemp("world"), table, predictors=predictors, targets=targets)
    (results := open_results(path, effort="quick")).run()
    return results


def words_of(svg):
    return " ".join(text.text or "" for text in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text"))


def test_every_figure_is_drawn_whole_and_within_its_columns(georgia):
    with templated_app(georgia.settings).app_context():
        names = figure_names(georgia)
    assert {"site", "map", "importance", "boruta", "bandwidths"} <= set(names)
    for name in names:
        plate = figure(georgia, name, View(), columns=1)
        assert ElementTree.fromstring(plate.svg).get("width") == "336" and "…" not in plate.svg, name
        assert min(map(float, re.findall(r'font-size="([\d.]+)"', plate.svg))) * 72 / 96 >= 7, name
        assert "nan" not in re.findall(r"[a-z]+", plate.svg) and "Bachelor's degree" in plate.caption, name


@pytest.mark.parametrize("name", ["waterfall", "network", "importance", "dependence"])
@pytest.mark.parametrize("columns", [1, 2])
def test_a_long_label_is_whole_and_no_ink_touches_the_edge(world, name, columns):
    plate = figure(world, name, View(predictor="a"), columns=columns)
    assert LONG in words_of(plate.svg)
    image = Image.open(io.BytesIO(plate.png()))
    assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)
    assert image.width / 300 * 25.4 == pytest.approx({1: 89, 2: 180}[columns], abs=0.2)
    ink = np.asarray(image.convert("L")) < 200
    assert ink.mean() > 0.01 and not ink[:, [0, 1, -2, -1]].any() and not ink[[0, -1]].any()


@pytest.mark.parametrize("length", [60, 130, 500])
@pytest.mark.parametrize(("low", "high"), [(18_000, 41_500), (-0.00031, 0.0002), (1013.1, 1013.4), (-3e9, 8e9)])
def test_an_axis_has_no_numbers_over_each_other(length, low, high):
    axis = Axis({"range": [low, high]}, [])
    axis.hold(np.array([]), 0, False)
    ticks = axis.ticks(length, across=True)
    edges = [axis.share(at) * length + side * width_of(label) / 2 for at, label in ticks for side in (-1, 1)]
    assert ticks and edges == sorted(edges) and len({label for _, label in ticks}) == len(ticks)


def test_a_short_axis_of_large_numbers_still_gives_a_scale():
    axis = Axis({"range": [15_900, 23_100]}, [])
    axis.hold(np.array([]), 0, False)
    assert [label for _, label in axis.ticks(160, across=True)] == ["16,000", "20,000"]


def test_the_caption_and_the_name_say_what_is_shown(georgia):
    keys = {"site": "13121", "model": "grf", "bandwidth": 17, "whatif": {"PctFB": -3.25}}
    plate = figure(georgia, "site", view_of(georgia, keys))
    for words in ("Bachelor's degree", "County 13121", "GRF, 17 counties", "What if: Born abroad = −3.25%"):
        assert words in plate.caption
    assert "county-13121-grf-17-counties-what-if-born-abroad-minus-3.25" in plate.name
    assert all(f"({letter})" in words_of(plate.svg) for letter in "abc")
    picked = figure(georgia, "beeswarm", View(model="network"), picked=["13121", "13001"])
    assert "Network" in picked.caption and "(13001, 13121)" in picked.caption and "2-picked" in picked.name
    assert 'opacity="0.12"' in picked.svg
    assert "(d) Most similar" in words_of(figure(georgia, "site", View()).svg)


@pytest.mark.parametrize("colour", ["predicted", "shap:PctFB", "location", "interval"])
def test_a_maps_caption_names_its_model_once(georgia, colour):
    plate = figure(georgia, "map", View(site="13121", colour=colour, model="hybrid"), columns=1)
    assert plate.caption.lower().count("forest + kriging") == plate.name.count("forest-kriging") == 1


def test_a_view_that_only_frames_the_study_loses_its_margins(georgia):
    drawn = MapFigure.of(georgia, "observed", "forest").drawing
    assert drawn(336, bounds=[-86.4, 29.5, -80.1, 35.9]) == drawn(336)
    assert drawn(336, bounds=[-95, 25, -70, 42]) != drawn(336) != drawn(336, bounds=[-85, 33, -83, 35])


def test_a_file_name_is_safe_and_short():
    assert file_name(["../a/b", "PM2.5", "I-A", "2015-2019"]) == "a-b-pm2.5-i-a-2015-2019"
    assert len(file_name(["é" * 300]).encode()) <= 200


def test_a_world_map_keeps_areas(world):
    assert "Equal Earth" in words_of(figure(world, "map", View()).svg)
    sheet = WorldSheet.holding(world, 20_000, np.array([[-180, -90], [180, 90]]), 0)

    def pixels_by_area(south):
        x, y = sheet._project(np.array([[0, south], [2, south], [2, south + 2], [0, south + 2]])).T
        return abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / np.ptp(np.sin(np.radians([south, south + 2])))

    assert pixels_by_area(70) == pytest.approx(pixels_by_area(0), rel=0.01)


def test_the_command_line_writes_the_same_figure(georgia, tmp_path):
    options = ["--figure", "map", "--view", "colour=residual", "--model", "network", "--columns", "1"]
    run = CliRunner().invoke(main, ["export", "georgia", "-o", str(tmp_path / "map.svg"), *options])
    plate = figure(georgia, "map", View(colour="residual", model="network"), columns=1)
    assert (tmp_path / "map.svg").read_text("utf-8") == plate.svg and plate.caption in run.output


@pytest.mark.parametrize(
    ("file", "options", "message"),
    [
        ("a.svg", ["--figure", "nothing"], "Choose from: site, map"),
        ("a.csv", ["--figure", "map"], "must end in .svg or .png"),
        ("a.svg", ["--view", "colour=nothing"], "There is no colour"),
        ("a.svg", ["--view", "color=residual"], "A view has no key"),
        ("a.svg", ["--view", "residual"], "KEY=VALUE"),
        ("a.svg", ["--view", "whatif=3"], "A what-if gives"),
        ("a.png", ["--pick", "x"], "has no county"),
    ],
)
def test_a_mistake_is_named(georgia, tmp_path, file, options, message):
    run = CliRunner().invoke(main, ["export", "georgia", "-o", str(tmp_path / file), *options])
    assert run.exit_code and message in run.output and not list(tmp_path.iterdir())


def test_python_shows_a_figure_inline_and_saves_it(tmp_path):
    explained = explain(synthetic_table(40).drop(columns="noise"), target="y", effort="quick")
    shown = explained.figure("waterfall", site="0004", what_if={"a": 2})
    assert "What if: a = 2" in words_of(shown._repr_svg_())
    assert shown.save(tmp_path).name == f"{shown.name}.svg" and Image.open(shown.save(tmp_path / "a.png")).width == 1050
    assert (
        "What if" not in words_of(explained.figure("waterfall", what_if={"a": 2}, caption=False).svg).split("Pred")[-1]
    )
    assert "“Forest”" in explained.methods()
    with pytest.raises(GeoXAIError, match="1 or 2 columns"):
        explained.figure(columns=3)


def test_classes_are_named_whole_in_every_figure_and_in_the_methods(tmp_path):
    names = np.array(["Broad-leaved forest", "Pasture", "Discontinuous urban fabric"])
    table = synthetic_table(60).assign(y=lambda table: names[np.digitize(table.a, [-0.4, 0.4])])
    path = write_study(tmp_path, table, targets=[{"column": "y", "task": "classes"}])
    results = open_results(path, effort="quick")
    plate = figure(results, "site", View(outcome="Pasture"))
    assert "Probability of Pasture" in plate.caption and "Discontinuous urban fabric" in words_of(plate.svg)
    with templated_app(results.settings).app_context():
        assert not any("…" in figure(results, name, View()).svg for name in figure_names(results))
    assert "AUC" in methods_text(results, None) and "prediction sets" in methods_text(results, None)


def test_the_four_views_are_the_map_tabs_whichever_tab_is_open(town):
    site = town.sites.ids[3]
    changed = View(site=site, whatif=json.dumps({town.study.predictors[0].column: 1}))
    on_the_map = figure(town, "site", changed).svg
    assert on_the_map != figure(town, "site", View(site=site)).svg
    for tab in ("drivers", "similarity"):
        assert figure(town, "site", replace(changed, tab=tab)).svg == on_the_map


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        ([-0.3, -0.3, 0.3, 0.3], {"0.2° W": (-0.2, 0), "0.2° E": (0.2, 0), "0.2° S": (0, -0.2), "0.2° N": (0, 0.2)}),
        ([172, 42, 188, 58], {"170° E": (170, 50), "180°": (180, 50), "170° W": (190, 50), "45° N": (180, 45)}),
    ],
)
def test_a_maps_edges_name_the_degrees_that_lie_there(bounds, expected):
    sheet = Sheet(np.reshape(bounds, (2, 2)), None, np.array([400, 400]), bounds=bounds)
    labels = {text.text: text for text in ElementTree.fromstring(f"<g>{edge_degrees(sheet)}</g>").iter("text")}
    for label, place in expected.items():
        x, y = sheet.pixels_of(np.array([place]))[0]
        axis, wanted = ("y", y) if label[-1] in "NS" else ("x", x)
        assert float(labels[label].get(axis)) == pytest.approx(wanted, abs=4)
