"""The exported .html, opened from disk."""

import re

import pytest
from playwright.sync_api import expect

from geoxai_app.service.catalogue import open_results
from geoxai_app.service.explanation import contrasting_row, telling_row
from geoxai_app.steps.sites import CELLS
from geoxai_app.web.export import export
from geoxai_app.web.offline import recording
from tests.browser.actions import choose, click_site, open_tab, position, query, shows, visit
from tests.rasters import RIPPLE, SLOPE, new_study, stations, write_raster
from tests.support import serving, station_days, synthetic_table, write_station_study, write_study

NEEDS_SERVER = "needs the GeoXAI server"
VIEWS = "#verdicts, #waterfall .ytick, #waterfall .y2tick, #diagram, #neighbours, #leaf-legend"


@pytest.fixture(scope="module")
def study(environment, tmp_path_factory):
    table = synthetic_table(40).assign(name=["</script><b>Zürich", *["Plain"] * 39])
    path = write_study(tmp_path_factory.mktemp("exported"), table, data={"name": "name"}, targets=["y", "lat"])
    (results := open_results(path, effort="quick")).run()
    return results


@pytest.fixture(scope="module")
def live(study):
    with serving(study.path, "--effort", "quick") as address:
        yield f"{address}/study/synthetic"


@pytest.fixture(scope="module")
def file(browser, live, tmp_path_factory):
    """Exported by the page's menu."""
    with browser.new_context() as context:
        visit(page := context.new_page(), f"{live}?site=0007&colour=residual&model=network#picked=1.1")
        page.click("#export summary")
        expect(page.locator("[data-export=html]")).to_contain_text("holds every site's place and values")
        with page.expect_download(timeout=300_000) as download:
            page.click("[data-export=html]")
        download.value.save_as(path := tmp_path_factory.mktemp("sent") / "for a co-author.html")
    return path.as_uri()


def views_of(page):
    page.wait_for_selector("#waterfall .bars")
    return page.locator(VIEWS).all_text_contents()


def test_it_opens_on_the_exported_view_and_asks_for_nothing(page, file):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    visit(page, file)
    shows(page, "0007")
    expect(page.locator("#map")).to_have_attribute("data-painted", re.compile("Network residual"))
    expect(page.locator("#picked")).to_contain_text("2 picked")
    for tab in page.locator("nav button").all():
        open_tab(page, tab)
        expect(page.locator(".pane:not([hidden]) .problem")).to_have_count(0)
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [file]


@pytest.mark.parametrize("keys", ["site=0031", "site=0000&model=hybrid"])
def test_a_site_is_shown_as_the_server_shows_it(page, file, live, keys):
    visit(page, f"{live}?{keys}")
    expected = views_of(page)
    visit(page, f"{file}?{keys}")
    assert views_of(page) == expected


def test_a_reader_clicks_searches_switches_and_goes_back(page, file):
    visit(page, f"{file}?site=0001")
    page.click("#fit-all")
    page.fill("#search", "zurich")
    expect(page.locator("#matches button").first).to_contain_text("0000 </script><b>Zürich")
    page.keyboard.press("Enter")
    shows(page, "0000")
    click_site(page, "0022")
    page.locator("#why select").select_option("network")
    expect(page.locator(".verdict.shown")).to_contain_text("Network")
    choose(page, "Colour", "Residual")
    expect(page.locator("#map")).to_have_attribute("data-painted", re.compile("Network residual"))
    page.reload()
    shows(page, "0022")
    page.go_back()
    shows(page, "0000")


def test_it_says_what_needs_the_server(page, file):
    visit(page, f"{file}?site=0001")
    page.get_by_role("button", name="What if…").click()
    expect(page.get_by_role("alert").filter(has_text=f"A what-if {NEEDS_SERVER}")).to_be_visible()
    page.click("#targets summary")
    page.locator("#targets button").last.click()
    expect(page.get_by_role("alert").filter(has_text=f"Another target or year {NEEDS_SERVER}")).to_be_visible()
    page.wait_for_url(lambda url: "target" not in url)
    shows(page, "0001")
    assert "editing" not in query(page)


def test_it_prints_as_a_report(page, file, study):
    visit(page, file)
    page.emulate_media(media="print")
    for words in ("Site 0007", "Does the skill hold", "Stadtler", "Seed 0", study.files.fingerprints()[0][:64]):
        expect(page.locator(".report")).to_contain_text(words)
    expect(page.locator("#map")).to_be_hidden()
    page.emulate_media(media="screen")
    expect(page.locator("#map")).to_be_visible()


def test_a_large_study_keeps_a_stated_sample(page, study, tmp_path, monkeypatch):
    for name, value in {"MOST_SITES": 30, "SAMPLED_SITES": 10, "FEW_SITES": 5}.items():
        monkeypatch.setattr(recording, name, value)
    note = export(study, tmp_path / "sample.html", ["0003"])
    held = recording.Holdings.of(
        study, ["0003", *study.sites.ids[[telling_row(study), contrasting_row(study)]]], []
    ).sites
    assert f"a sample of {len(held)} of the 40 sites" in note
    absent = next(site for site in study.sites.ids if site not in held)
    page.goto(f"{(tmp_path / 'sample.html').as_uri()}?site={absent}")
    expect(page.locator("#verdicts")).to_contain_text(NEEDS_SERVER)
    shows(page, "")
    page.get_by_role("button", name="Show one that it holds").click()
    shows(page, "0003")


def test_rasters_keep_their_surface_and_a_sample_of_cells(page, tmp_path):
    stack = write_raster(tmp_path / "a.tif", {"slope": SLOPE, "ripple": RIPPLE})
    results = open_results(new_study(tmp_path, stations()[0][:40], stack), effort="quick")
    assert "a sample of 30 cells" in export(results, tmp_path / "cells.html", keys={"colour": "predicted"})
    lon, lat = results[CELLS].coordinates[0] + 1e-5
    visit(page, f"{(tmp_path / 'cells.html').as_uri()}?colour=predicted&site=@{lat:.6f},{lon:.6f}")
    shows(page, re.compile("^@"))
    expect(page.get_by_role("alert").filter(has_text="the nearest of them")).to_be_visible()
    expect(page.locator(".leaflet-surface-pane img")).to_be_visible()
    assert query(page)["site"] == page.locator("#inspector").get_attribute("data-site")


def test_stations_are_followed_through_time(page, tmp_path):
    results = open_results(write_station_study(tmp_path, station_days(24, 8)), effort="quick")
    export(results, tmp_path / "days.html", ["S03@2005-03-04"])
    visit(page, (tmp_path / "days.html").as_uri())
    page.get_by_role("button", name="Later").click()
    shows(page, "S03@2005-03-05")
    expect(page.locator("#map")).to_have_attribute("data-painted", re.compile("5 Mar 2005: 24"))
    page.mouse.click(*position(page, "S08"))
    shows(page, "S08@2005-03-05")
    expect(page.locator("#series h2").first).to_contain_text("S08")
    page.fill("#search", "S11")
    page.keyboard.press("Enter")
    shows(page, "S11@2005-03-05")
