from playwright.sync_api import expect

from geoxai_app.analyses.predictions import FIT
from geoxai_app.figures.formats import Formats
from geoxai_app.service.explanation import explain_site
from tests.browser.actions import click_site, query, visit
from tests.support import of


def test_a_click_explains_a_countys_own_forest_and_the_slider_regrows_it(page, address, georgia):
    formats, row = Formats(georgia), georgia.row_of("13121")
    visit(page, f"{address}/study/georgia")
    bandwidth = of(georgia, FIT, "grf_weighted").bandwidth
    wider = bandwidth + 5
    page.get_by_role("button", name="Local models").click()
    click_site(page, "13121")
    predicted = [formats.measured(georgia.predicted(georgia.model(model))[row]) for model in ("grf_weighted", "forest")]
    expect(page.locator("#local-site h3")).to_have_text(
        [f"GRF-W, {bandwidth} counties: {predicted[0]}", f"Global forest: {predicted[1]}"]
    )
    expect(page.locator("#local-site .ytick").nth(1)).to_contain_text("Location")
    expect(page.locator("#leaf-legend")).to_contain_text("Half the weight")

    slider = page.get_by_role("group", name="Bandwidth").get_by_role("slider")
    for _ in range(5):
        slider.press("ArrowRight")
    regrown = formats.measured(
        explain_site(
            georgia, row, georgia.model("grf_weighted"), of(georgia, FIT, "grf_weighted").adjusted(wider, None)
        ).predicted
    )
    expect(page.locator("#local-site h3").first).to_have_text(f"GRF-W, {wider} counties: {regrown}")
    assert query(page)["bandwidth"] == str(wider)
    visit(page, page.url)
    expect(slider).to_have_attribute("aria-valuenow", str(wider))
    for key, value in (("End", "159"), ("Home", slider.get_attribute("aria-valuemin"))):
        slider.press(key)
        expect(page.get_by_role("group", name="Bandwidth").get_by_text(value, exact=True)).to_be_in_viewport(ratio=1)
    page.get_by_role("button", name="Explain").click()
    expect(page.locator(".verdict.shown .model")).to_contain_text("GRF-W")


def test_the_tab_compares_models_and_maps_them(page, address, income):
    visit(page, f"{address}/study/income?tab=local&bandwidth=9999&share=x")
    expect(page.locator(".leaflet-control-attribution")).to_contain_text("© EuroGeographics")
    expect(page.locator("#local-site")).to_contain_text("271 regions")
    expect(page.locator("#local-scores tbody tr").last).to_contain_text("(0.82)")
    expect(page.locator("#bandwidths .js-plotly-plot")).to_have_count(2)
    expect(page.locator("#local-maps svg[role=img]")).to_have_count(8)
    page.locator("#local-maps button", has_text="Leading predictor").click()
    expect(page.locator("#map")).to_have_attribute("data-painted", "Leading predictor, GRF-W: 271")


def test_the_inspector_takes_any_model_and_the_tab_needs_local_ones(page, address, georgia, prenzlauer):
    for model, name in (("grf", "GRF, "), ("gwr", "GWR"), ("linear", "Linear")):
        visit(page, f"{address}/study/georgia?site=13121&model={model}")
        expect(page.locator(".verdict.shown .model")).to_contain_text(name)
    visit(page, f"{address}/study/prenzlauer")
    tabs = ["Map", "Compare", "Drivers", "Location", "Diagnostics", "Selection", "Method & data"]
    expect(page.locator("nav button")).to_have_text(tabs)
