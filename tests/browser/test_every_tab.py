"""Every tab of the studies that between them show every section."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.browser.actions import open_tab, visit

# The CSV of each chart on the open tab, as its status and number of lines.
NUMBERS = """() => Promise.all([...document.querySelectorAll(".pane:not([hidden]) .js-plotly-plot")].map(async (chart) => {
    const body = JSON.stringify({data: chart.data, layout: chart.layout});
    const answer = await fetch(`/data/${geoxai.view.get("study")}/chart.csv`, {method: "POST", body, headers: {"Content-Type": "application/json"}});
    return [answer.status, (await answer.text()).trim().split("\\n").length];
}))"""  # noqa: E501


def serious_violations(page):
    found = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
    return [(v["id"], v["nodes"][0]["html"][:200]) for v in found if v["impact"] in ("serious", "critical")]


@pytest.mark.parametrize(("study", "width"), [("berlin", 1440), ("italy", 390)])
def test_each_tab_is_accessible_fits_and_gives_its_numbers(page, quick_address, request, study, width):
    request.getfixturevalue(study)
    page.set_viewport_size({"width": width, "height": 900})
    visit(page, f"{quick_address}/study/{study}")
    for tab in page.locator("nav button").all():
        open_tab(page, tab)
        assert all(status == 200 and lines > 2 for status, lines in page.evaluate(NUMBERS))
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert serious_violations(page) == []


def test_the_home_page_is_accessible(page, address):
    page.goto(address)
    assert serious_violations(page) == []
