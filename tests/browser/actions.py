"""What a user does on the page."""

import re
from urllib.parse import parse_qsl, urlsplit

from playwright.sync_api import expect

CHARTS_FIT = """() => [...document.querySelectorAll(".pane:not([hidden]) .js-plotly-plot")].every(
    (chart) => chart.data.length && Math.abs(chart.querySelector(".main-svg").getAttribute("width") - chart.offsetWidth) < 2
)"""  # noqa: E501


def shows(page, site=re.compile(".")):
    expect(page.locator("#inspector")).to_have_attribute("data-site", site)


def visit(page, address):
    page.goto(address)
    shows(page)
    expect(page.locator("#map")).to_have_attribute("data-painted", re.compile("."))


def open_tab(page, tab):
    """Returns once its sections and charts are drawn."""
    tab.click()
    pane = page.locator(".pane:not([hidden])")
    expect(tab).to_have_attribute("aria-current", "true")
    expect(pane.locator(".waiting")).to_have_count(0)
    expect(pane.locator(".js-plotly-plot:has(.nsewdrag)")).to_have_count(pane.locator("[data-figure=chart]").count())
    page.wait_for_function(CHARTS_FIT)


def position(page, site):
    located = "site => document.querySelector('#map[data-painted]') && geoxai.map.locate(site)"
    point = page.wait_for_function(located, arg=site).json_value()
    return point["x"], point["y"]


def at_rest(page):
    """Waits for the end of a pan or zoom."""
    page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")
    expect(page.locator(".leaflet-zoom-anim, .leaflet-pan-anim")).to_have_count(0)


def click_site(page, site):
    page.mouse.click(*position(page, site))
    shows(page, site)


def choose(page, label, option):
    page.locator(".choice", has=page.locator(f"> span:text-is('{label}')")).locator("button").first.click()
    page.get_by_role("option", name=option, exact=True).click()


def click_point(page, chart, index):
    point = page.locator(f"{chart} .scatterlayer .point").nth(index)
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2, steps=3)
    expect(page.locator(f"{chart} .hovertext")).to_be_visible()
    page.mouse.down()
    page.mouse.up()


def query(page):
    return dict(parse_qsl(urlsplit(page.url).query))
