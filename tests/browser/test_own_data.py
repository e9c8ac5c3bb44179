"""From a file to a clicked explanation."""

import re
import tomllib

import geopandas
import pandas as pd
from filelock import FileLock
from playwright.sync_api import expect
from sklearn.linear_model import LinearRegression

from geoxai_app import explain
from geoxai_app.figures.formats import Formats
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.jobs import Job
from geoxai_app.service.store import results_folder
from geoxai_app.service.summary import site_report
from tests.browser.actions import at_rest, click_site, shows, visit
from tests.support import serving, synthetic_table, write_study
from tests.synthetic_studies import GEORGIA, zipped_counties


def upload(page, address, path):
    page.goto(address)
    page.get_by_label("Your own data").set_input_files(path)
    expect(page.locator("#editor")).to_be_visible()


def refreshed(page, change):
    with page.expect_response(re.compile("/edit/")):
        change()
    expect(page.locator("#editor:not([inert], [aria-busy])")).to_be_visible()


def select(page, name, value):
    refreshed(page, lambda: page.locator(f"select[name={name}]").select_option(value))


def answer_crs(page, code, country):
    expect(page.get_by_role("alert")).to_contain_text("Which CRS")
    page.get_by_label("CRS").fill(code)
    page.get_by_label("CRS").blur()
    expect(page.locator("#preview svg")).to_contain_text(country)


def run_and_click(page, site):
    page.get_by_role("button", name="Run the study").click()
    shows(page)
    expect(page.locator("#map")).to_have_attribute("data-painted", re.compile("."))
    page.locator("#why select").select_option("forest")  # the best model is shown, if all are scored by now
    page.get_by_role("button", name="Fit to all").click()
    page.locator("#leaf-legend").get_by_role("button", name="Off").click()
    at_rest(page)
    click_site(page, site)
    expect(page.locator("#waterfall .bars .point").first).to_be_attached()


def test_a_csv_joined_to_boundaries_survives_a_restart_and_is_edited_downloaded_and_deleted(page, tmp_path, empty_home):
    with serving() as address:
        upload(page, address, GEORGIA / "GData_utm.csv")
        expect(page.locator("select[name=x]")).to_have_value("Longitud")
        expect(page.locator(".predictors tr:has([value=ID])")).to_contain_text("identifier")
        select(page, "target", "PctBach")
        expect(page.get_by_role("checkbox", name="PctBlack", exact=True)).to_be_checked()  # the guessed target
        boundaries = zipped_counties(tmp_path)
        refreshed(page, lambda: page.get_by_label("Boundaries to join").set_input_files(boundaries))
        answer_crs(page, "26916", "United States")
        page.get_by_label("Random and spatial").uncheck()
        run_and_click(page, "13001")
        expect(page.locator("#progress")).to_be_empty()
        page.goto("about:blank")

    with serving() as address:
        page.goto(address)
        page.get_by_role("link", name="Edit GData_utm").click()
        page.get_by_label("Name of PctPov in charts").fill("Poverty <b>")
        page.get_by_role("checkbox", name="PctEld", exact=True).uncheck()
        run_and_click(page, "13121")
        expect(page.locator("#waterfall")).to_contain_text("Poverty <b>")
        page.get_by_role("link", name="Edit").click()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download the study file").click()
        study = tomllib.loads(download.value.path().read_text())
        assert [p["column"] for p in study["predictors"]] == ["PctBlack", "PctFB", "PctPov", "PctRural", "TotPop90"]
        assert (study["data"]["key"], study["skip"]) == ("AreaKey", ["cross_validation"])
        page.once("dialog", lambda dialog: dialog.accept())
        page.get_by_role("button", name="Delete").click()
        expect(page.locator(".studies li")).to_have_count(7)
        assert not list(empty_home.glob("studies/*"))
        page.close()


def test_a_workbook_with_its_grid_of_unmeasured_places(page, library, tmp_path):
    table = synthetic_table(150).assign(x=lambda t: 179_000 + 200 * t.lon, north=lambda t: 321_000 + 200 * t.lat)
    table = table.rename(columns={"y": "zinc", "north": "y"})
    with pd.ExcelWriter(tmp_path / "soil.xlsx") as workbook:
        table[:60][["x", "y", "a", "b", "noise", "kind", "zinc"]].to_excel(workbook, sheet_name="samples", index=False)
        table[60:][["x", "y", "a", "b", "kind"]].to_excel(workbook, sheet_name="grid", index=False)
    upload(page, library, tmp_path / "soil.xlsx")
    select(page, "target", "zinc")
    select(page, "predict_sheet", "grid")
    answer_crs(page, "EPSG:28992", "Netherlands")
    expect(page.locator("[name=predictor]:checked")).to_have_count(3)
    page.get_by_label("Its unit").fill("mg/kg")
    page.get_by_label("Model its logarithm").check()
    run_and_click(page, "new-90")
    expect(page.locator(".verdict.forest")).to_contain_text(re.compile(r"predicts [\d.]+ mg/kg.*90% interval", re.S))


def test_a_zipped_shapefile_without_a_crs(page, library, tmp_path):
    upload(page, library, zipped_counties(tmp_path))
    select(page, "target", "PctBach")
    select(page, "id", "AreaKey")
    page.get_by_role("button", name="Run the study").click()
    answer_crs(page, "26916", "United States")
    run_and_click(page, "13001")


def test_a_layer_with_only_two_numbers(page, library, tmp_path):
    counties = geopandas.read_file(GEORGIA / "G_utm.shp").set_crs(26916).to_crs(4326)[:40]
    counties[["AreaKey", "PctPov", "PctRural", "geometry"]].to_file(tmp_path / "counties.geojson")
    upload(page, library, tmp_path / "counties.geojson")
    expect(page.locator("select[name=target]")).to_have_value("PctRural")
    select(page, "target", "PctPov")
    expect(page.get_by_role("checkbox", name="PctRural", exact=True)).to_be_checked()
    run_and_click(page, "13001")


def test_a_run_can_be_cancelled_and_resumed(page, library, study_folder):
    path = write_study(study_folder)
    results = open_results(path)
    with FileLock(results_folder(results.settings.home, path) / f"{results.keys['forest_fit']}.lock"):
        page.goto(f"{library}/study/synthetic")
        expect(page.locator("#progress")).to_contain_text("Fitting the models (forest)")
        page.get_by_role("button", name="Cancel").click()
        expect(page.get_by_role("alert")).to_contain_text("You cancelled")
        page.get_by_role("button", name="Drivers").click()
        for come_back in (page.go_back, page.reload):
            with page.expect_response(lambda answer: "progress-request" in (answer.request.post_data or "")):
                come_back()
            expect(page.get_by_role("alert")).to_contain_text("You cancelled")
            assert not Job(open_results(path)).is_running()
    page.get_by_role("button", name="Try again").click()
    shows(page)


def test_what_if_moves_every_view_and_is_in_the_address(page, quick_address, town):
    row = next(row for row in town.sites.rows("test") if town.sites.predictors["street_cat_max_100"][row] != "lane")
    site, changes = town.sites.ids[row], {"traffic_max_100": 90_000, "street_cat_max_100": "lane"}
    visit(page, f"{quick_address}/study/town?site={site}")
    before = [page.inner_html(view) for view in ("#diagram", "#leaf-legend")]
    page.get_by_role("button", name="What if").click()
    traffic = page.get_by_label("Max traffic, 100 m")
    traffic.fill("90000")
    page.get_by_label("Main street, 100 m", exact=True).select_option("lane")
    expected = site_report(town, site, "forest", changes)["predicted"]
    for _ in range(2):
        expect(page.locator(".verdict.forest")).to_contain_text("Main street, 100 m = lane")
        expect(page.locator(".verdict.forest")).to_contain_text("hold no such Max traffic, 100 m")
        expect(page.locator("#waterfall")).to_contain_text(Formats(town).change(expected, signed=False))
        expect(traffic).to_have_value("90000")
        assert not {page.inner_html(view) for view in ("#diagram", "#leaf-legend")} & set(before)
        visit(page, page.url)
    traffic.fill("1e300")
    expect(page.get_by_role("alert")).to_contain_text("is not a number that")
    page.get_by_role("button", name="Reset").click()
    expect(page.locator(".verdict.forest")).to_have_attribute("data-case", site_report(town, site, "forest")["case"])


def test_the_users_own_model_is_served_and_says_what_does_not_apply(page):
    frame = synthetic_table(60)
    model = LinearRegression().fit(frame[["a", "b"]], frame.y)
    visit(page, explain(frame, "y", model=model, effort="quick").serve(browser=False, block=False))
    click_site(page, "0007")
    expect(page.locator(".verdict.own")).to_contain_text("fitted to this site")
    expect(page.locator("#waterfall")).to_contain_text(f"{model.predict(frame[['a', 'b']])[7]:.2f}")
    expect(page.locator("#leaf-legend")).to_contain_text("Your model gives no weights")
    page.get_by_role("button", name="Drivers").click()
    expect(page.locator("#importance .legendtext")).to_have_text(["Your model", "Forest", "Network"])
    expect(page.locator("#progress")).to_be_empty()
