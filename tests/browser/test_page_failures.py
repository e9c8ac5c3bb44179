"""When a request fails or the data change, the page never shows one thing under the address of another."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.actions import choose, click_site, position, query, shows, visit
from tests.support import computed, synthetic_table, write_study

CALLBACKS = "**/_dash-update-component*"


@pytest.fixture(autouse=True)
def failures_are_meant(expected_errors):
    expected_errors += ["Failed to load resource", "Callback error"]


def fail(page, part, status=500):
    def answer(route):
        if f'"{part}-request"' in route.request.post_data and "search.value" not in route.request.post_data:
            route.fulfill(status=status, body='<p role="alert">It broke.</p>')
        else:
            route.fallback()

    page.route(CALLBACKS, answer)


def test_a_failed_click_empties_the_inspector_and_can_be_made_again(page, address, georgia):
    visit(page, f"{address}/study/georgia?site=13121")
    fail(page, "inspector")
    page.mouse.click(*position(page, "13001"))
    expect(page.locator("#trouble")).to_contain_text("It broke.")
    shows(page, "")
    expect(page.locator("#verdicts")).to_be_empty()
    expect(page.locator("#waterfall")).to_be_hidden()
    page.unroute(CALLBACKS)
    click_site(page, "13001")
    expect(page.locator("#trouble")).to_be_hidden()
    assert query(page)["site"] == "13001"


def test_failed_colours_and_sections_are_emptied_and_tried_again(page, address, georgia):
    visit(page, f"{address}/study/georgia?tab=drivers")
    expect(page.locator("#dependence .xtitle").first).to_be_visible()
    fail(page, "colouring")
    fail(page, "dependence")
    choose(page, "Colour", "Residual")
    choose(page, "Predictor", "Below poverty line")
    expect(page.locator("#legend")).to_be_empty()
    expect(page.locator("#dependence")).to_be_empty()
    expect(page.locator("#map[data-painted]")).to_have_count(0)
    page.unroute(CALLBACKS)
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("#map")).to_have_attribute("data-painted", re.compile("residual"))
    expect(page.locator("#dependence .xtitle").first).to_have_text("Below poverty line (%)")


@pytest.mark.parametrize("broken", ["progress", "geometry"])
def test_a_page_that_failed_to_open_is_tried_again(page, address, georgia, broken):
    fail(page, broken)
    page.route(f"**/{broken}?*", lambda route: route.fulfill(status=500))
    page.goto(f"{address}/study/georgia")
    expect(page.locator("#trouble")).to_be_visible()
    page.unroute(CALLBACKS)
    page.unroute(f"**/{broken}?*")
    page.get_by_role("button", name="Try again").click()
    click_site(page, "13001")


def test_a_worker_that_died_is_asked_again(page, address, georgia):
    visit(page, f"{address}/study/georgia?site=13121")
    page.route(CALLBACKS, lambda route: route.fulfill(status=502), times=1)
    click_site(page, "13001")
    expect(page.locator("#trouble")).to_be_hidden()


def test_the_page_follows_a_data_file_that_is_removed_and_changed(page, library, study_folder):
    table = synthetic_table(40)
    path = write_study(study_folder, table, skip=["cross_validation", "autocorrelation", "pruning", "siting"])
    computed(path)
    visit(page, f"{library}/study/synthetic?site=0001&size=off")
    expect(page.locator("#progress")).to_be_empty()
    (study_folder / "sites.csv").unlink()
    page.mouse.click(*position(page, "0002"))
    expect(page.get_by_role("alert").filter(has_text="sites.csv")).to_be_visible()
    shows(page, "")

    table[::-1].head(39).assign(y=table.y + 1000).to_csv(study_folder / "sites.csv", index=False)
    computed(path)  # a page that polls a job might find the next change before the click does
    page.get_by_role("button", name="Try again").click()
    shows(page, "0002")
    expect(page.locator("#map")).to_have_attribute("data-painted", re.compile(": 39$"))
    expect(page.locator("#verdicts")).to_contain_text(re.compile(r"1,?0\d\d"))

    table.to_csv(study_folder / "sites.csv", index=False)
    click_site(page, "0003")
    expect(page.locator("#map")).to_have_attribute("data-painted", re.compile(": 40$"))
    click_site(page, "0000")
