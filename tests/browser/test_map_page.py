import re

import pytest
from playwright.sync_api import expect

from geoxai_app.analyses.cases import TOLERANCE
from geoxai_app.analyses.cross_validation import HELD_OUT
from geoxai_app.figures.drivers import charted_models
from geoxai_app.figures.formats import Formats
from geoxai_app.figures.leaf_map import leaf_map
from geoxai_app.figures.waterfall import total
from geoxai_app.service.explanation import case_of
from geoxai_app.service.summary import summary
from tests.browser.actions import at_rest, choose, click_point, click_site, position, query, shows, visit
from tests.support import explained, of


def test_a_click_shows_four_things_at_once(page, study_address, built_in):
    sites, formats = built_in.sites, Formats(built_in)
    row = sites.table["lat"][sites.splits != "unmeasured"].idxmax() if built_in.name != "georgia" else 40
    visit(page, f"{study_address}?model=forest")
    page.get_by_role("button", name="Fit to all").click()
    at_rest(page)
    click_site(page, sites.ids[row])

    for model in ("forest", "network"):
        explanation = explained(built_in, row, model)
        expect(page.locator(f".verdict.{model}")).to_contain_text(formats.measured(explanation.predicted))
        expect(page.locator(f".verdict.{model}")).to_have_attribute("data-case", case_of(built_in, explanation).label)
    expect(page.locator("#waterfall")).to_contain_text(
        total(built_in, built_in.predicted(built_in.model("forest"))[row])
    )
    expect(page.locator("#neighbours tbody tr")).to_have_count(11)
    expect(page.locator("#leaf-legend")).to_contain_text("Half the weight")
    for view in ("#map", ".verdicts", "#waterfall", "#diagram svg[role=img]"):
        expect(page.locator(view)).to_be_in_viewport(ratio=0.99)
    assert query(page)["site"] == sites.ids[row]


def test_influential_sites_are_painted_in_their_colour(page, address, georgia):
    circles = leaf_map(georgia, explained(georgia, georgia.row_of("13121"), "forest")).circles
    visit(page, f"{address}/study/georgia?site=13121&model=forest")
    x, y = position(page, georgia.sites.ids[circles["rows"][0]])
    pixel = page.locator(".leaflet-selection-pane canvas").evaluate(
        """(canvas, [x, y]) => {
            const box = canvas.getBoundingClientRect();
            return [...canvas.getContext("2d").getImageData(x - box.left, y - box.top, 1, 1).data];
        }""",
        [x, y],
    )
    assert "#{:02x}{:02x}{:02x}".format(*pixel) == circles["colours"][0]


def test_the_address_restores_the_view(page, quick_address, town):
    visit(page, f"{quick_address}/study/town?site=s80")
    page.get_by_role("button", name="Count").click()
    page.locator("#why select").select_option("network")
    page.get_by_role("button", name="Weights").click()
    choose(page, "Colour", "Residual")
    choose(page, "Split", "Test")
    choose(page, "Case", "All misses")
    page.get_by_role("button", name="Zoom in").click()
    page.wait_for_function("location.search.includes('map=')")
    misses = sum(abs(of(town, HELD_OUT, "network").errors[town.sites.rows("test")]) >= town[TOLERANCE].value)

    def check():
        shows(page, "s80")
        expect(page.locator("#map")).to_have_attribute("data-painted", f"Network residual (µg/m³): {misses}")
        expect(page.locator(".toolbar")).to_contain_text(re.compile("Residual.*Test.*All misses"))
        expect(page.locator("#diagram")).to_contain_text("biases")
        expect(page.locator("#neighbours")).to_contain_text("hidden activations")
        expect(page.locator("#leaf-legend")).to_contain_text("Closest training sites")
        assert query(page)["size"] == "count"
        return position(page, "s80")

    before = check()
    visit(page, page.url)
    assert check() == pytest.approx(before, abs=2)


def test_search_neighbours_and_back_work_from_the_keyboard(page, quick_address, town):
    visit(page, f"{quick_address}/study/town")
    page.get_by_label("Search").press_sequentially("s75\n")
    shows(page, "s75")
    page.get_by_label("Search").fill("street s80")
    expect(page.locator("#matches button")).to_have_text([re.compile("s80 Street 80")])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    shows(page, "s80")
    page.locator("#neighbours tbody button").nth(2).press("Enter")
    shows(page, town.sites.ids[case_of(town, explained(town, town.row_of("s80"), "forest")).neighbours[2]])
    expect(page.locator(".verdict.forest")).to_contain_text("out-of-bag trees")
    expect(page.locator(".verdict.network")).to_contain_text("fitted on this site")
    page.go_back()
    shows(page, "s80")


def test_a_study_opens_on_its_own_site_and_a_shared_name_is_told_apart_by_its_town(page, address, ozone):
    visit(page, f"{address}/study/ozone")
    shows(page, "8756")
    page.get_by_label("Search").fill("spain 6952")
    expect(page.locator("#matches button")).to_have_text([re.compile("6952 Spain, near ")])
    page.get_by_role("button", name="Method & data").click()
    expect(page.locator("#published tr", has_text="Forest R², test").first).to_contain_text("0.530")
    expect(page.locator("#about")).to_contain_text(re.compile("CC BY 4.0.*Stadtler", re.DOTALL))


def test_pointing_gives_values(page, address, georgia):
    visit(page, f"{address}/study/georgia?site=13121&colour=value:PctPov&size=off")
    page.locator("#diagram .node circle").last.hover()
    expect(page.locator(".tooltip")).to_contain_text(
        f"{georgia.predicted(georgia.model('network'))[georgia.row_of('13121')]:.1f}"
    )
    page.mouse.move(*position(page, "13001"))
    expect(page.locator(".tooltip")).to_have_text(re.compile(r"County 13001.*Below poverty line \(%\): 19.9", re.S))


def test_a_dependence_point_selects_its_site(page, address, georgia):
    models = len(charted_models(georgia))
    visit(page, f"{address}/study/georgia?site=13001&model=forest")
    page.get_by_role("button", name="Drivers").click()
    expect(page.locator("#importance .bars .point")).to_have_count(5 * models)
    expect(page.locator("#beeswarm .scatterlayer .point")).to_have_count(5 * 159)
    choose(page, "Predictor", "Below poverty line")
    expect(page.locator("#dependence .xtitle").first).to_have_text("Below poverty line (%)")
    poorest = int(georgia.sites.predictors["PctPov"].idxmax())
    click_point(page, "#dependence", poorest)
    shows(page, georgia.sites.ids[poorest])
    expect(page.locator("#dependence .ring")).to_have_count(models)
    page.get_by_role("button", name="Show on the map").click()
    expect(page.locator("#legend")).to_contain_text("Below poverty line: forest SHAP")


def test_method_tab_sets_published_beside_computed(page, quick_address, town):
    visit(page, f"{quick_address}/study/town?tab=method")
    r2 = summary(town)["scores"]["forest"]["test"]["r2"]
    row = page.locator("#published tr", has_text="Forest R², test").first
    expect(row.locator("td")).to_have_text(["Forest R², test", "0.500", f"{r2:.3f}"])


def test_an_unknown_site_gets_a_message_and_a_way_on(page, address, georgia):
    page.goto(f"{address}/study/georgia?site=<i>0&colour=none&map=a,b&tab=none")
    expect(page.get_by_role("alert")).to_contain_text("has no county “<i>0”")
    expect(page.locator("#legend")).to_contain_text("There is no colouring “none”")
    page.get_by_role("button", name="Start again").click()
    shows(page)


def test_a_site_is_clicked_on_a_phone(page, address, georgia):
    page.set_viewport_size({"width": 390, "height": 844})
    visit(page, f"{address}/study/georgia")
    click_site(page, "13001")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
