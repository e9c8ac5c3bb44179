"""Studies that are not computed yet, cannot be, or hold awkward text."""

import re
from base64 import b64decode

from filelock import FileLock
from playwright.sync_api import expect

from geoxai_app.service.catalogue import open_results
from geoxai_app.service.store import results_folder
from tests.browser.actions import click_site, position, shows, visit
from tests.support import computed, file_host, serving, synthetic_table, write_study
from tests.test_downloads import CONTENT, remote_study

PIXEL = b64decode("R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw==")


def test_the_map_works_while_results_are_computed(page, library, study_folder):
    results = open_results(path := write_study(study_folder))
    # Holding the forest's lock keeps the job at that step.
    held = FileLock(results_folder(results.settings.home, path) / f"{results.keys['forest_fit']}.lock")
    with held:
        page.goto(library)
        page.locator(".studies a[href$='/study/synthetic']").first.click()
        expect(page.locator("#progress")).to_contain_text("Fitting the models (forest)")
        expect(page.locator("#map")).to_have_attribute("data-painted", "y, observed: 120")
        page.mouse.click(*position(page, "0007"))
        expect(page.locator("#inspector")).to_contain_text(re.compile("Site 0007.*Predictors here", re.DOTALL))
    shows(page, "0007")
    expect(page.locator("#waterfall .bars .point")).to_have_count(4)
    expect(page.locator("#progress")).to_be_empty()


def test_a_failed_download_lists_the_file_and_can_be_retried(page, tmp_path, empty_home):
    hosted = {}
    with file_host(hosted.get) as (host, requests), serving(remote_study(tmp_path, host), "georgia") as address:
        page.goto(address)
        expect(page.get_by_text("Downloads its data when opened")).to_be_visible()
        assert requests == []
        page.get_by_role("link", name="Synthetic").click()
        alert = page.get_by_role("alert")
        expect(alert).to_contain_text("answered 404")
        expect(alert.get_by_role("link")).to_have_text([f"{host}/remote.csv", "Education in Georgia"])
        expect(page.locator(".welcome")).to_be_hidden()
        hosted["/remote.csv"] = CONTENT
        page.get_by_role("button", name="Try again").click()
        shows(page)
        page.close()


def test_users_text_stays_text_across_the_180th_meridian(page, tmp_path):
    text = "<img src=x> <b>&amp;\"'%{x}"
    table = synthetic_table(60).assign(name=text, lon=lambda table: (table.lon + 170 + 180) % 360 - 180)
    table["id"] = "'\"<" + table["id"]
    labelled = [{"column": "a", "label": text[:15], "unit": "<i>"}, "kind"]
    path = write_study(tmp_path, table, title=text, predictors=labelled, data={"name": "name"})
    computed(path)
    with (
        file_host(lambda _: PIXEL) as (host, requests),
        serving(path, GEOXAI_TILES_URL=host + "/{z}/{x}/{y}") as address,
    ):
        visit(page, f"{address}/study/synthetic?size=off")
        for site in (table.id[table.lon.idxmin()], table.id[table.lon.idxmax()]):
            click_site(page, site)
        for part in (".top h1", ".site h2", ".tooltip", "#neighbours"):
            expect(page.locator(part)).to_contain_text(text)
        for part in ("#waterfall", "#diagram"):
            expect(page.locator(part)).to_contain_text(text[:15])
        expect(page.locator("img[src=x]")).to_have_count(0)

        assert requests == []
        page.get_by_text("Street tiles").click()
        expect(page.locator(".leaflet-tile-loaded").first).to_be_attached()
        expect(page.locator(".leaflet-control-attribution")).to_contain_text("OpenStreetMap")
        page.close()
