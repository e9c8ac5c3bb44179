from xml.etree import ElementTree

import numpy as np
import plotly.graph_objects as go
import pytest

from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.cross_validation import HELD_OUT
from geoxai_app.analyses.predictions import FIT
from geoxai_app.figures import drivers, errors, theme
from geoxai_app.figures.colouring import scale
from geoxai_app.figures.formats import Formats, number, wrapped
from geoxai_app.figures.leaf_map import leaf_map
from geoxai_app.figures.map_layers import layers_of, shown_layer
from geoxai_app.figures.network_diagram import network_diagram
from geoxai_app.figures.scores import score_bars
from geoxai_app.figures.waterfall import waterfall, waterfall_bars
from geoxai_app.service.search import search
from geoxai_app.service.subject import subject_at
from geoxai_app.service.summary import summary
from tests.support import explained, of, on_studies

SVG = "{http://www.w3.org/2000/svg}"


@pytest.mark.parametrize("choice", ["top", "all", "group:Traffic"])
@pytest.mark.parametrize("model", ["forest", "network"])
def test_the_waterfall_runs_from_base_value_to_prediction(built_in, model, choice):
    explanation, decode = explained(built_in, 7, model), built_in.task.decode
    (bars,) = go.Figure(waterfall(built_in, explanation, choice)).select_traces({"type": "bar"})
    assert bars.base[0] == pytest.approx(decode(explanation.base_value))
    np.testing.assert_allclose(np.add(bars.base, bars.x), [*bars.base[1:], decode(explanation.predicted)])
    if choice == "all":
        assert np.count_nonzero(explanation.contributions) <= len(bars.x) <= len(built_in.study.predictors)
    elif choice == "top":
        assert len(bars.x) <= 10


@on_studies("districts", "italy")
def test_the_rest_is_grouped_and_a_group_opens_into_its_own_predictors(computed_study):
    explanation = explained(computed_study, 7, "network")
    _, closed = waterfall_bars(computed_study, explanation)
    group = next(bar for bar in closed if bar.opens.startswith("group:"))
    _, opened = waterfall_bars(computed_study, explanation, group.opens)
    members = [bar for bar in opened if bar not in closed]
    assert {p.group for p in computed_study.study.predictors if p.column in [bar.column for bar in members]} == {
        group.label
    }
    assert sum(bar.size for bar in members) == pytest.approx(group.size)


def test_a_logarithm_reads_in_its_own_unit(prenzlauer):
    formats = Formats(prenzlauer)
    assert formats.measured(np.log(167)) == "167"
    assert [formats.effect(np.log(factor)) for factor in (1.5, 0.5, 1.012)] == ["+50%", "−50%", "+1.2%"]
    assert formats.margin(np.log(1.5)) == "a factor of 1.50"
    for colour in ("residual", f"shap:{prenzlauer.study.predictors[0].column}"):
        ticks = shown_layer(prenzlauer, colour, "forest", "-0.693,0.405").colouring.ticks
        assert ticks[0].endswith("−0.693 (−50%)") and ticks[2].endswith("0.405 (+50%)")


def test_differences_of_a_percentage_are_in_points(georgia):
    formats = Formats(georgia)
    assert (formats.measured(3.7), formats.margin(3.7), formats.gap(-3.7)) == ("3.7%", "3.7 points", "3.7 points")
    assert shown_layer(georgia, "residual", "forest").colouring.title == "Forest residual (% points)"
    assert shown_layer(georgia, "predicted", "forest").colouring.title == "Forest prediction (%)"


def test_a_log_axis_has_three_round_ticks():
    assert theme.log_axis(np.log10([50, 175]))["tickvals"] == [60, 90, 150]
    assert theme.log_axis(np.log10([1, 10_000]))["tickvals"] == [3, 100, 3000]


def test_a_long_label_breaks_between_words_and_is_cut_only_at_its_end():
    assert wrapped("Rarest street class, 500 m", 25, 2) == ["Rarest street class,", "500 m"]
    assert wrapped("one two three four five", 9, 2) == ["one two", "three…"]


def test_driver_charts_are_valid_and_plot_the_sites_they_name(built_in):
    forest, shares = (
        go.Figure(drivers.importance(built_in, [built_in.model("forest")])).data[0],
        summary(built_in)["importance"]["forest"],
    )
    assert list(forest.x) == pytest.approx([shares[column] for column in forest.customdata])
    network = built_in.model("network")
    values = built_in.task.decode(of(built_in, SHAP, "network").values)
    top = go.Figure(drivers.beeswarm(built_in, network)).data[0]
    np.testing.assert_allclose(top.x, values[list(top.customdata), drivers.ranked(built_in, [network])[0]])
    for position in (0, values.shape[1] - 1):
        (points,) = go.Figure(drivers.dependence(built_in, position, network, [network])).data
        np.testing.assert_allclose(points.y, values[list(points.customdata), position])


@pytest.mark.parametrize("show_weights", [False, True])
def test_the_diagram_draws_the_strongest_lines_and_each_leads_to_the_output(georgia, show_weights):
    network = of(georgia, FIT, "network").network
    diagram = ElementTree.fromstring(network_diagram(georgia, subject_at(georgia, 3), show_weights))
    lines = {(line.get("data-from"), line.get("data-to")): line.get("data-tip") for line in diagram.iter(f"{SVG}path")}
    assert len(lines) == 60
    assert {target for _, target in lines} <= {source for source, _ in lines} | {"3.0"}
    activations = [np.ones_like(a) if show_weights else a for a in network.activations(georgia.sites.X[[3]])]
    values = [a[0][:, None] * weights for a, weights in zip(activations, network.weights, strict=False)]
    for (source, target), tip in lines.items():
        (layer, a), (_, b) = map(int, source.split(".")), map(int, target.split("."))
        assert tip.endswith(f"{values[layer][a, b]:+.3f}")
    a, b = np.unravel_index(np.abs(values[1]).argmax(), values[1].shape)
    assert (f"1.{a}", f"2.{b}") in lines


def test_a_circles_area_is_its_weight(georgia):
    explanation = explained(georgia, 5, "forest")
    mates, circles = explanation.influence, leaf_map(georgia, explanation).circles
    areas = np.square(circles["radii"])
    np.testing.assert_allclose(areas / areas.sum(), mates.weights[mates.weights > 0], atol=1e-3)
    assert len(leaf_map(georgia, explanation, by_count=True).circles["rows"]) == len(mates.rows)


def test_every_colouring_styles_every_site(built_in):
    for layer in layers_of(built_in).values():
        colouring = layer.colour(built_in, (layer.models(built_in) or [built_in.model()])[-1])
        assert len(colouring.style_of_site) == len(built_in.sites)
        assert 0 <= colouring.style_of_site.min() <= colouring.style_of_site.max() < len(colouring.styles)


def test_a_diverging_scale_centres_on_zero():
    colouring = scale("", np.array([-1, 0, 9, np.nan]), centred=True)
    assert colouring.style_of_site[1] == theme.STEPS // 2 and colouring.ticks[1] == "0"
    assert colouring.styles[colouring.style_of_site[3]].label == "No value"


def test_no_two_cases_share_a_shape():
    assert len({shape for _, shape in theme.CASE_STYLES.values()}) == 6


@pytest.mark.parametrize(("value", "text"), [(0, "0"), (100, "100"), (-0.012345, "−0.0123"), (58521.4, "58,521")])
def test_numbers(value, text):
    assert number(value) == text


def test_search_ignores_case_and_accents_and_puts_an_exact_id_first(town):
    sites = town.sites
    assert sites.ids[search(sites, "REUNION")].tolist() == ["s99"]
    assert sites.ids[search(sites, "s7")[0]] == sites.ids[search(sites, "street s7")[0]] == "s7"
    assert len(search(sites, "[")) == 0


def test_search_finds_stations_by_country_and_number(ozone):
    sites = ozone.sites
    assert set(sites.names[search(sites, "REUNION")]) == {"Réunion"}
    assert sites.ids[search(sites, "6952")[0]] == sites.ids[search(sites, "spain 6952")[0]] == "6952"
    assert len(search(sites, "[")) == 0


@pytest.mark.parametrize("model", ["forest", "network"])
def test_diagnostic_charts_are_valid_and_agree_with_the_summary(built_in, model):
    report, shown = summary(built_in), built_in.model(model)
    counts = report["cases"][model]
    assert [len(trace.x) for trace in go.Figure(errors.case_scatter(built_in, shown)).data] == list(counts.values())
    misses = min(len(built_in.sites.assessed) - report["accurate"][model], errors.MOST_MISSES)
    assert sum(len(trace.x) for trace in go.Figure(errors.neighbour_distances(built_in, shown)).data) == 11 * misses
    (pairs,) = go.Figure(errors.residual_pairs(built_in, shown, built_in.model())).data
    np.testing.assert_array_equal(pairs.x, of(built_in, HELD_OUT, model).errors[built_in.sites.assessed])
    assert len(go.Figure(errors.moran_scatter(built_in, shown)).data) == 5
    assert go.Figure(score_bars(built_in)).data[-1].x[0] == report["scores"]["forest"]["spatial"]["r2"]
