"""Every tab of every study: no text is cut off or runs into other text, and each chart can be saved."""

from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.browser.actions import open_tab, visit

TEXT_FAULTS = (Path(__file__).parent / "text_faults.js").read_text("utf-8")
LONGEST_LABELS = [("berlin", 1280), ("italy", 390)]
# Each chart of the open tab as its CSV and its SVG: their statuses, the CSV's lines, and whether a label is cut.
SAVED = """() => Promise.all([...document.querySelectorAll(".pane:not([hidden]) .js-plotly-plot")].map(async (chart) => {
    const section = chart.closest("section.card[id]");
    const panel = section ? [...section.querySelectorAll(".js-plotly-plot")].indexOf(chart) : 0;
    const name = `/data/${geoxai.view.get("study")}/figures/${(section ?? chart.closest(".dash-graph")).id}`;
    const [csv, svg] = await Promise.all(["csv", "svg"].map((kind) => fetch(`${name}.${kind}?panel=${panel}`)));
    return [csv.status, svg.status, (await csv.text()).trim().split("\\n").length > 2, (await svg.text()).includes("…")];
}))"""  # noqa: E501


def serious_violations(page):
    if not page.evaluate("'axe' in window"):
        page.evaluate(Axe().axe_script)
        # On a busy machine a part may be dimmed just then, as it waits for its answer.
        page.evaluate("document.styleSheets[0].insertRule('[aria-busy=true] { opacity: 1 !important }')")
    violations = page.evaluate("async () => (await axe.run({ resultTypes: ['violations'] })).violations")
    return [(v["id"], v["nodes"][0]["html"][:200]) for v in violations if v["impact"] in ("serious", "critical")]


def test_the_check_finds_text_that_is_cut_off_or_overlaps(page):
    page.set_content(
        """<div id="a" style="width: 30px; overflow: hidden; white-space: nowrap">far too long</div>
        <div id="b"><p>under</p><p style="margin-top: -2.2em">over</p><p>clear</p></div>"""
    )
    assert page.evaluate(TEXT_FAULTS) == ["Cut off: “far too long” in #a", "“under” in #b runs into “over” in #b"]


@pytest.mark.parametrize("width", [1280, 390])
def test_every_tab_is_legible_and_fits(page, study_address, built_in, width):
    page.set_viewport_size({"width": width, "height": 800})
    visit(page, study_address)
    assert page.locator("#map").bounding_box()["y"] < 220
    page.locator(".verdict summary").first.click()
    faults = {}
    for tab in page.locator("nav button").all():
        open_tab(page, tab)
        faults[tab.inner_text()] = page.evaluate(TEXT_FAULTS)
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        if (built_in.name, width) in LONGEST_LABELS:
            assert all(saved == [200, 200, True, False] for saved in page.evaluate(SAVED))
    assert not any(faults.values()), "\n".join(f"{tab}: {fault}" for tab in faults for fault in faults[tab])


@pytest.mark.parametrize(("study", "width"), [("town", 1440), ("districts", 390)])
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


def test_the_first_waterfall_is_drawn_within_its_card(page, address, georgia):
    page.add_init_script(
        """window.excesses = [];
        new MutationObserver(() => {
            const drawing = document.querySelector("#waterfall .main-svg:has(.point)");
            if (drawing) excesses.push(drawing.getAttribute("width") - drawing.closest(".card").offsetWidth);
        }).observe(document, { childList: true, subtree: true });"""
    )
    visit(page, f"{address}/study/georgia")
    expect(page.locator("#waterfall .point").first).to_be_attached()
    assert page.evaluate("Math.max(...excesses)") < 0
