import re

from playwright.sync_api import expect

from geoxai_app.analyses.similarity import SIMILARITY
from geoxai_app.service.catalogue import open_results
from tests.browser.actions import choose, click_site, position, query, shows, visit
from tests.support import ride_study, serving


def test_six_models_a_grid_and_a_buffers_radius(page, quick_address, berlin):
    visit(page, f"{quick_address}/study/berlin")
    expect(page.locator("#stand-in")).to_contain_text("stand in for the paper's")
    expect(page.locator("#legend")).to_contain_text("Outside the area of applicability")
    cell = berlin.sites.ids[-20]
    click_site(page, cell)
    expect(page.locator(".site h2")).to_contain_text(f"Grid {cell.replace('-', ' ')}")

    page.get_by_role("button", name="Selection").click()
    expect(page.locator("#pane-selection .js-plotly-plot")).to_have_count(7)
    expect(page.locator("#pane-selection summary").filter(has_text=re.compile(r"keeps \d+ of")).first).to_be_visible()
    page.locator("#stations").get_by_role("button", name="Frankfurter Allee").click()
    page.locator("#selected-scores").get_by_role("button", name="GSA parsimonious").first.click()
    shows(page, "mc174")
    expect(page.locator(".verdict.shown")).to_contain_text(re.compile("GSA parsimonious.*interval.*held out", re.S))
    page.locator("#why select").select_option("rfecv")
    expect(page.locator(".verdict.shown .model")).to_have_text("RFECV")

    box = page.locator("#waterfall .bars .point").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
    expect(page.locator("#waterfall .hovertext")).to_be_visible()
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#map")).to_have_attribute("data-buffer", re.compile(r"traffic, \d+ m"))
    assert query(page)["predictor"].startswith("DTV")


def test_provinces_their_links_and_linked_maps(page, quick_address, italy):
    visit(page, f"{quick_address}/study/italy?site=AO")
    expect(page.locator(".verdict.shown")).to_contain_text("held out in 2 repeats")
    expect(page.locator(".observed")).to_contain_text("95% interval")
    expect(page.locator("#waterfall .errorbar path").first).to_be_attached()
    page.get_by_role("button", name="SHAP: O3").click()
    expect(page.locator("#map")).to_have_attribute("data-painted", "O3: cross-validated forest SHAP: 107")

    page.get_by_role("button", name="Similarity").click()
    page.mouse.click(*position(page, "PG"))
    expect(page.locator("#links h2")).to_have_text("Province PG, Perugia")
    degree = italy[SIMILARITY].centralities[italy.row_of("PG"), 0]
    expect(page.locator("#map")).to_have_attribute("data-links", f"{degree:.0f}")

    page.get_by_role("button", name="Drivers").click()
    choose(page, "Predictor", "NO2")
    expect(page.locator(".linked h3").nth(1)).to_have_text("NO2 (µg/m³)")
    page.locator(f".linked [data-row='{italy.row_of('FG')}']").first.hover()
    expect(page.locator(".linked .pointer")).to_have_count(3)

    page.get_by_role("button", name="Show Dementia mortality").click()
    page.locator("#year summary").click()
    page.get_by_role("button", name="2016").click()
    expect(page.locator(".linked h3").first).to_have_text("Dementia mortality, 2016 (per 10,000), observed")
    page.get_by_role("button", name="Cancel").click()


def test_a_mobile_log_before_and_after(page, tmp_path):
    open_results(path := ride_study(tmp_path)).run()
    with serving(path) as address:
        visit(page, f"{address}/study/rides?tab=method")
        expect(page.locator("#mobile-log")).to_contain_text("Not measured: corrected at")
        choose(page, "Round", "2019-09-25")
        expect(page.locator("#mobile-log .scatterlayer .trace")).to_have_count(2)
        assert query(page)["round"] == "2019-09-25"
        page.close()
