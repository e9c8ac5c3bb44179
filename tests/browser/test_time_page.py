import re

import pytest
from playwright.sync_api import expect

from geoxai_app.service.catalogue import open_results
from tests.browser.actions import position, query, shows, visit
from tests.support import serving, station_days, write_station_study


@pytest.fixture(scope="module")
def days(environment, tmp_path_factory):
    table = station_days().drop(24 * 5 + 3)
    table.loc[24 * 30 + 5, "y"] = None
    path = write_station_study(tmp_path_factory.mktemp("days"), table)
    open_results(path).run()
    with serving(path) as address:
        yield f"{address}/study/synthetic"


def painted(page, text):
    expect(page.locator("#map")).to_have_attribute("data-painted", re.compile(text))


def test_the_slider_moves_the_map_and_the_inspector_and_the_address_holds_it(page, days):
    visit(page, f"{days}?site=S03@2005-03-04")
    painted(page, "4 Mar 2005: 24")
    expect(page.locator("#waterfall")).to_contain_text("Region at that time")
    page.get_by_role("button", name="Later").click()
    shows(page, "S03@2005-03-05")
    page.get_by_role("slider", name="Time").press("ArrowRight")
    painted(page, "6 Mar 2005: 23")
    expect(page.locator("#verdicts")).to_contain_text("It has no row at 6 Mar 2005")
    page.mouse.click(*position(page, "S08@2005-03-06"))
    shows(page, "S08@2005-03-06")
    page.get_by_label("One time, or a mean").select_option("month")
    painted(page, "mean from 1 Mar 2005 to 31 Mar 2005: 24")
    assert {"site": "S08@2005-03-06", "time": "2005-03-06", "period": "month"}.items() <= query(page).items()
    visit(page, page.url)
    expect(page.locator("#slider output")).to_have_text("6 Mar 2005")
    page.get_by_role("button", name="Later").click()
    painted(page, "mean from 1 Apr 2005")
    shows(page, "S08@2005-04-01")


def test_a_click_in_the_series_explains_that_day_and_back_undoes_it(page, days):
    visit(page, f"{days}?site=S03@2005-03-04")
    point = page.locator("#series .scatterlayer .point").nth(20)
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
    expect(page.locator("#series .hoverlayer .legend")).to_be_visible()
    page.mouse.down()
    page.mouse.up()
    shows(page, "S03@2005-03-22")
    painted(page, "22 Mar 2005")
    page.go_back()
    shows(page, "S03@2005-03-04")
    painted(page, "4 Mar 2005")
    page.get_by_label("Search").fill("s11")
    page.locator("#matches button").click()
    shows(page, "S11@2005-03-04")


def test_an_unmeasured_day_is_ringed_on_its_prediction(page, days):
    visit(page, f"{days}?site=S05@2005-03-31")
    expect(page.locator("#series .ring")).to_have_count(1)
    page.wait_for_function("""() => {
        const ring = document.querySelector("#series .ring"), chart = ring.closest(".js-plotly-plot");
        const { x, y } = chart.data.find((trace) => trace.name === "Held-out prediction");
        const axis = chart._fullLayout.yaxis, predicted = y[x.findIndex((day) => day.startsWith("2005-03-31"))];
        return Math.abs(parseFloat(ring.style.top) - axis._offset - axis.l2p(predicted)) < 1;
    }""")


def test_the_editor_asks_about_ambiguous_dates_and_then_offers_the_calendar(page, quick_address, tmp_path):
    table = station_days(days=12)
    table.assign(date=table["date"].str.replace(r"(\d+)-(\d+)-(\d+)", r"\3/\2/\1", regex=True)).to_csv(
        tmp_path / "days.csv", index=False
    )
    page.goto(quick_address)
    page.locator("input[type=file]").first.set_input_files(tmp_path / "days.csv")
    expect(page.locator("#preview")).to_contain_text("1 March 2005, or 3 January 2005")
    page.get_by_label("A date starts with").select_option("yes")
    expect(page.locator("#preview")).to_contain_text("24 stations at 12 times, from 1 Mar 2005 to 12 Mar 2005")
    expect(page.get_by_label("Trend")).to_be_checked()
    page.get_by_label("Date or time").select_option("")
    expect(page.get_by_label("Trend")).to_have_count(0)
    expect(page.locator("#preview .problem")).to_have_count(0)
