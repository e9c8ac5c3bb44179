from xml.etree import ElementTree

import numpy as np
import plotly.graph_objects as go
import pytest

from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.cross_validation import HELD_OUT
from geoxai_app.analyses.predictions import FIT
from geoxai_app.figures import drivers, errors, theme
from geoxai_app.figures.colouring import scale
from geoxai_app.figures.formats import number
from geoxai_app.figures.leaf_map import leaf_map
from geoxai_app.figures.map_layers import layers_of
from geoxai_app.figures.network_diagram import network_diagram
from geoxai_app.figures.scores import score_bars
from geoxai_app.figures.waterfall import waterfall
from geoxai_app.service.search import search
from geoxai_app.service.subject import subject_at
from geoxai_app.service.summary import summary
from tests.support import explained, of

SVG = "{http://www.w3.org/2000/svg}"


@pytest.mark.parametrize("every_bar", [False, True])
@pytest.mark.parametrize("model", ["forest", "network"])
def test_the_waterfall_runs_from_base_value_to_prediction(built_in, model, every_bar):
    explanation = explained(built_in, 7, model)
    (bars,) = go.Figure(waterfall(built_in, explanation, every_bar)).select_traces({"type": "bar"})
    assert bars.base[0] == explanation.base_value
    np.testing.assert_allclose(np.add(bars.base, bars.x), [*bars.base[1:], explanation.predicted])
    count = len(built_in.study.predictors)
    assert (
        np.count_nonzero(explanation.contributions) <= len(bars.x) <= count
        if every_bar
        else len(bars.x) == min(count, 8)
    )


def test_driver_charts_are_valid_and_plot_the_sites_they_name(built_in):
    forest, shares = (
        go.Figure(drivers.importance(built_in, [built_in.model("forest")])).data[0],
        summary(built_in)["importance"]["forest"],
    )
    assert list(forest.x) == pytest.approx([shares[column] for column in forest.customdata])
    network = built_in.model("network")
    values = of(built_in, SHAP, "network").values
    top = go.Figure(drivers.beeswarm(built_in, network)).data[0]
    np.testing.assert_array_equal(top.x, values[list(top.customdata), drivers.ranked(built_in, [network])[0]])
    for position in (0, values.shape[1] - 1):
        (points,) = go.Figure(drivers.dependence(built_in, position, network, [network])).data
        np.testing.assert_array_equal(points.y, values[list(points.customdata), position])


def test_the_diagram_has_every_node_and_edge_with_its_value(ozone):
    network = of(ozone, FIT, "network").network
    activation, weights = (
        ElementTree.fromstring(network_diagram(ozone, subject_at(ozone, 3), show)) for show in (False, True)
    )
    for diagram in (activation, weights):
        assert (len(diagram.findall(f"{SVG}path")), len(diagram.findall(f"{SVG}g"))) == (725, 57)
    weight, standardised = network.weights[0][2, 0], network.scaling.apply(ozone.sites.X[3])[2]
    for diagram, tip in ((weights, f"weight {weight:+.3f}"), (activation, f"signal {weight * standardised:+.3f}")):
        assert f"Altitude → Node 1.1 {tip}" in [edge.get("data-tip") for edge in diagram]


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


def test_search_ignores_case_and_accents_and_puts_an_exact_id_first(ozone):
    sites = ozone.sites
    assert set(sites.names[search(sites, "REUNION")]) == {"Réunion"}
    assert sites.ids[search(sites, "6952")[0]] == sites.ids[search(sites, "spain 6952")[0]] == "6952"
    assert len(search(sites, "[")) == 0


@pytest.mark.parametrize("model", ["forest", "network"])
def test_diagnostic_charts_are_valid_and_agree_with_the_summary(built_in, model):
    found, shown = summary(built_in), built_in.model(model)
    counts = found["cases"][model]
    assert [len(trace.x) for trace in go.Figure(errors.case_scatter(built_in, shown)).data] == list(counts.values())
    misses = min(len(built_in.sites.assessed) - found["accurate"][model], errors.MOST_MISSES)
    assert sum(len(trace.x) for trace in go.Figure(errors.neighbour_distances(built_in, shown)).data) == 11 * misses
    (pairs,) = go.Figure(errors.residual_pairs(built_in, shown, built_in.model())).data
    np.testing.assert_array_equal(pairs.x, of(built_in, HELD_OUT, model).errors[built_in.sites.assessed])
    assert len(go.Figure(errors.moran_scatter(built_in, shown)).data) == 5
    assert go.Figure(score_bars(built_in)).data[-1].x[0] == found["scores"]["forest"]["spatial"]["r2"]
