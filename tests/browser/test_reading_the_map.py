"""What the map says round a selected site, and the controls beside it."""

import re

import pytest
from playwright.sync_api import expect

from geoxai_app.settings import Settings
from geoxai_app.web.map_panel import tiles
from tests.browser.actions import at_rest, choose, click_site, position, query, shows, visit
from tests.support import file_host, serving

# Keeps the boxes of the names in the last drawing of the map.
RECORD_NAMES = """(() => {
    const pen = CanvasRenderingContext2D.prototype, {fillText, clearRect} = pen;
    pen.clearRect = function (...box) {
        if (this.canvas.closest(".leaflet-selection-pane")) window.names = [];
        clearRect.apply(this, box);
    };
    pen.fillText = function (text, x, y) {
        window.names.push([text, x, y, this.measureText(text).width]);
        fillText.call(this, text, x, y);
    };
})()"""


def test_the_map_stresses_what_was_chosen_last(page, address, georgia):
    fade = page.get_by_role("button", name="Fade others")
    visit(page, f"{address}/study/georgia")
    expect(fade).to_have_attribute("aria-pressed", "false")
    areas = page.locator(".leaflet-areas-pane canvas")
    page.wait_for_timeout(200)
    bright = areas.evaluate("canvas => canvas.toDataURL()")
    click_site(page, "13001")
    expect(fade).to_have_attribute("aria-pressed", "true")
    page.wait_for_function("([canvas, old]) => canvas.toDataURL() !== old", arg=[areas.element_handle(), bright])
    choose(page, "Colour", "Residual")
    expect(fade).to_have_attribute("aria-pressed", "false")
    visit(page, page.url)
    expect(fade).to_have_attribute("aria-pressed", "false")


def test_edge_markers_hold_the_weight_that_is_out_of_view(page, address, georgia):
    visit(page, f"{address}/study/georgia?site=13121&map=33.79,-84.47,13&model=forest")
    markers = page.locator(".edge")
    expect(markers.first).to_be_visible()
    percentages = [int(text.removesuffix("%")) for text in markers.all_inner_texts()]
    assert 100 - len(percentages) <= sum(percentages) <= 100
    heaviest = markers.first.get_attribute("data-row")
    markers.first.click()
    expect(page.locator(f".edge[data-rows~='{heaviest}']")).to_have_count(0)
    page.get_by_role("button", name="Fit to all").click()
    expect(markers).to_have_count(0)


def test_a_late_first_explanation_leaves_the_addresss_map_view(page, address, georgia):
    held = []
    page.route(
        "**/_dash-update-component*",
        lambda route: held.append(route) if '"inspector-request"' in route.request.post_data else route.fallback(),
    )
    with page.expect_response(re.compile("/towns")):
        page.goto(f"{address}/study/georgia?map=30,-75,11")  # at sea
    expect(page.locator("#map")).to_have_attribute("data-painted", re.compile("."))
    expect(page.locator("#verdicts .verdict")).to_have_count(0)
    before = page.evaluate("geoxai.map.bounds()")
    page.unroute_all()  # which lets the held request go on
    shows(page)
    expect(page).to_have_url(re.compile("site="))
    at_rest(page)
    assert held and page.evaluate("geoxai.map.bounds()") == before
    assert before[0] < -75 < before[2] and before[1] < 30 < before[3]
    expect(page.locator("#streets-offer")).to_be_hidden()


def test_a_row_and_its_circle_light_each_other(page, address, georgia):
    visit(page, f"{address}/study/georgia?site=13121")
    row = page.locator("#neighbours tbody tr").first
    place = position(page, georgia.sites.ids[int(row.get_attribute("data-row"))])
    row.hover()
    box = page.locator(".halo").bounding_box()
    assert (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) == pytest.approx(place, abs=1)
    page.locator("h1").hover()
    expect(page.locator("tr.lit")).to_have_count(0)
    page.mouse.move(*place)
    expect(row).to_have_class(re.compile("lit"))


def test_place_names_thin_out_and_never_overlap(page, address, georgia):
    page.add_init_script(RECORD_NAMES)
    drawn = {}
    for zoom in (4, 10):
        visit(page, f"{address}/study/georgia?site=13001&size=off&map=33.79,-84.4,{zoom}")
        page.wait_for_function("window.names?.length > 3")
        names = page.evaluate("names")
        for k, (_, x, y, width) in enumerate(names):
            assert all(abs(x - u) > (width + other) / 2 or abs(y - v) > 14 for _, u, v, other in names[:k])
        drawn[zoom] = {name for name, *_ in names}
    assert "Marietta" in drawn[10] - drawn[4]
    expect(page.locator("#map")).to_have_class(re.compile("close"))
    expect(page.locator(".leaflet-control-attribution")).not_to_contain_text("Natural Earth")

    page.get_by_label("Search").fill("athens")
    expect(page.locator("#matches")).to_contain_text(re.compile("13059 (in|near) Athens"))


def test_streets_are_offered_once_and_the_answer_is_kept(page, georgia):
    with file_host(lambda _: b"") as (host, paths), serving(GEOXAI_TILES_URL=host + "/{z}/{x}/{y}") as address:
        offer, town = page.locator("#streets-offer"), f"{address}/study/georgia?map=33.79,-84.4,11"
        visit(page, f"{address}/study/georgia")
        expect(offer).to_be_hidden()
        visit(page, town)
        offer.get_by_role("button", name="No thanks").click()
        visit(page, town)
        expect(offer).to_be_hidden()
        assert paths == []
        page.get_by_role("button", name="Street tiles").click()
        visit(page, town)
        expect(page.locator(".leaflet-tile").first).to_be_attached()
        credit = page.get_by_role("link", name="OpenStreetMap")
        expect(credit).to_have_attribute("href", "https://www.openstreetmap.org/copyright")
        page.close()


def test_a_users_credit_for_tiles_stays_text(tmp_path):
    assert tiles(Settings(tmp_path, tiles_credit="<b>Mine"))["credit"] == "&lt;b&gt;Mine"


def test_picked_sites_that_cannot_be_seen_are_counted_and_shown(page, address, georgia):
    visit(page, f"{address}/study/georgia?case=I-B&map=50,10,7#picked=1.1.1")
    expect(page.locator("#unseen")).to_contain_text("hidden by a filter")
    choose(page, "Case", "All cases")
    expect(page.locator("#unseen")).to_contain_text("3 out of view")
    choose(page, "Case", "All misses")
    expect(page.locator("#unseen")).to_contain_text("hidden by a filter")
    page.locator("#unseen").click()
    expect(page.locator("#unseen")).to_be_hidden()
    assert "case" not in query(page)


def test_what_if_opens_in_sight_with_focus(page, address, georgia):
    page.set_viewport_size({"width": 1280, "height": 640})
    visit(page, f"{address}/study/georgia")
    page.get_by_role("button", name="What if").click()
    field = page.locator("#what-if [type=number]").first
    expect(field).to_be_focused()
    expect(field).to_be_in_viewport(ratio=1)


def test_a_missing_split_gives_way_to_all_and_lists_take_typing(page, address, georgia):
    visit(page, f"{address}/study/georgia?split=validation")
    expect(page.locator("#map")).to_have_attribute("data-painted", re.compile(": 159"))
    expect(page.locator(".toolbar")).to_contain_text("All counties")
    page.get_by_role("button", name="Colour").click()
    expect(page.locator(".dash-dropdown-search")).to_be_focused()
    page.keyboard.type("residual")
    expect(page.get_by_role("option").first).to_have_text("Residual")
    page.keyboard.press("Enter")
    expect(page.locator("#map")).to_have_attribute("data-painted", re.compile("residual"))
    shows(page)


def test_cells_take_clicks_under_circles_and_each_place_shows_its_buffer(page, quick_address, town):
    sites = town.sites
    cells = sites.rows("unmeasured")
    highest = cells[town.predicted(town.model("forest"))[cells].argsort()[-2:]]
    for row in highest:
        lon, lat = sites.coordinates[row]
        chosen = f"&predictor={query(page)['predictor']}" if "predictor" in query(page) else ""
        visit(page, f"{quick_address}/study/town?map={lat},{lon},12{chosen}")
        click_site(page, sites.ids[row])
        box = page.locator("#waterfall .bars .point").first.bounding_box()
        page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
        expect(page.locator("#waterfall .hovertext")).to_be_visible()
        page.mouse.down()
        page.mouse.up()
        page.wait_for_function("new URLSearchParams(location.search).get('map').split(',')[2] > 12")


def test_the_header_names_its_target_and_year_in_full(page, quick_address, italy):
    page.set_viewport_size({"width": 1280, "height": 800})
    visit(page, f"{quick_address}/study/italy")
    for name in page.locator(".top .menu > summary > :last-child").all():
        assert name.evaluate("name => name.scrollWidth <= name.clientWidth"), name.inner_text()


def test_a_log_targets_scale_is_in_its_own_unit_and_can_be_fitted_to_the_view(page, address, prenzlauer):
    visit(page, f"{address}/study/prenzlauer")
    expect(page.locator("#legend .ticks")).to_have_text(re.compile(r"≤ 20\s*63.2\s*≥ 200"))
    page.get_by_text("Set the range").click()
    page.get_by_role("button", name="Fit to view").click()
    expect(page).to_have_url(re.compile("range=20,200"))
    saved = page.request.get(f"{address}/data/prenzlauer/figures/map.svg?range=30,120").text()
    assert "≤ 30<" in saved and ">60<" in saved
    assert "#dfe9f1" not in saved  # a town's map has no sea
