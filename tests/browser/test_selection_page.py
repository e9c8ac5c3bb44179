import re

from playwright.sync_api import expect

from geoxai_app.analyses.similarity import SIMILARITY
from tests.browser.actions import choose, click_site, position, query, shows, visit
from tests.support import computed
from tests.synthetic_studies import ride_study


def test_six_models_a_grid_and_a_buffers_radius(page, quick_address, town):
    visit(page, f"{quick_address}/study/town")
    expect(page.locator("#stand-in")).to_contain_text("stand in for the paper's")
    expect(page.locator("#legend")).to_contain_text("Outside the area of applicability")
    cell = town.sites.ids[-20]
    click_site(page, cell)
    expect(page.locator(".site h2")).to_contain_text(f"Grid {cell.replace('-', ' ')}")

    page.get_by_role("button", name="Selection").click()
    expect(page.locator("#pane-selection .js-plotly-plot")).to_have_count(8)  # one for each scored split, and five more
    expect(page.locator("#pane-selection summary").filter(has_text=re.compile(r"keeps \d+ of")).first).to_be_visible()
    page.locator("#stations").get_by_role("button", name="Street 95").click()
    page.locator("#selected-scores").get_by_role("button", name="GSA parsimonious").first.click()
    shows(page, "s95")
    expect(page.locator(".verdict.shown")).to_contain_text(re.compile("GSA parsimonious.*interval.*held out", re.S))
    page.locator("#why select").select_option("rfecv")
    expect(page.locator(".verdict.shown .model")).to_have_text("RFECV")

    box = page.locator("#waterfall .bars .point").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
    expect(page.locator("#waterfall .hovertext")).to_be_visible()
    page.mouse.down()
    page.mouse.up()
    expect(page.locator("#map")).to_have_attribute("data-buffer", re.compile(r"traffic, \d+ m"))
    assert query(page)["predictor"].startswith("traffic")


def test_districts_their_links_and_linked_maps(page, quick_address, districts):
    visit(page, f"{quick_address}/study/districts?site=D00")
    expect(page.locator(".verdict.shown")).to_contain_text("held out in 2 repeats")
    expect(page.locator(".observed")).to_contain_text("95% interval")
    expect(page.locator("#waterfall .errorbar path").first).to_be_attached()
    page.get_by_role("button", name="SHAP: O3").click()
    expect(page.locator("#map")).to_have_attribute("data-painted", "O3: cross-validated forest SHAP: 42")

    page.get_by_role("button", name="Similarity").click()
    page.mouse.click(*position(page, "D20"))
    expect(page.locator("#links h2")).to_have_text("District D20, Valley 20")
    degree = districts[SIMILARITY].centralities[districts.row_of("D20"), 0]
    expect(page.locator("#map")).to_have_attribute("data-links", f"{degree:.0f}")

    page.get_by_role("button", name="Drivers").click()
    choose(page, "Predictor", "NO2")
    expect(page.locator(".linked h3").nth(1)).to_have_text("NO2 (µg/m³)")
    page.locator(f".linked [data-row='{districts.row_of('D30')}']").first.hover()
    expect(page.locator(".linked .pointer")).to_have_count(3)

    page.get_by_role("button", name="Show Admissions").click()
    page.locator("#year summary").click()
    page.get_by_role("button", name="2021", exact=True).click()
    expect(page.locator(".linked h3").first).to_have_text("Admissions, 2021 (per 10,000), observed")
    page.get_by_role("button", name="Cancel").click()


def test_a_mobile_log_before_and_after(page, library, study_folder):
    (folder := study_folder.with_name("rides")).mkdir(parents=True)
    computed(ride_study(folder))
    visit(page, f"{library}/study/rides?tab=method")
    expect(page.locator("#mobile-log")).to_contain_text("Not measured: corrected at")
    choose(page, "Round", "2024-03-02")
    expect(page.locator("#mobile-log .scatterlayer .trace")).to_have_count(2)
    assert query(page)["round"] == "2024-03-02"
