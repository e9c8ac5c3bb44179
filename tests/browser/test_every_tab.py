"""Every tab of the studies that between them show every section."""

import pytest
from axe_playwright_python.sync_playwright import Axe

from tests.browser.actions import open_tab, visit

# Each chart of the open tab as its CSV and its SVG: their statuses, the CSV's lines, and whether a label is cut.
SAVED = """() => Promise.all([...document.querySelectorAll(".pane:not([hidden]) .js-plotly-plot")].map(async (chart) => {
    const section = chart.closest("section.card[id]");
    const panel = section ? [...section.querySelectorAll(".js-plotly-plot")].indexOf(chart) : 0;
    const name = `/data/${geoxai.view.get("study")}/figures/${(section ?? chart.closest(".dash-graph")).id}`;
    const [csv, svg] = await Promise.all(["csv", "svg"].map((kind) => fetch(`${name}.${kind}?panel=${panel}`)));
    return [csv.status, svg.status, (await csv.text()).trim().split("\\n").length > 2, (await svg.text()).includes("…")];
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
        assert all(saved == [200, 200, True, False] for saved in page.evaluate(SAVED))
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert serious_violations(page) == []


def test_the_home_page_is_accessible(page, address):
    page.goto(address)
    assert serious_violations(page) == []
