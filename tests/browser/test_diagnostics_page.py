import re

import numpy as np
from playwright.sync_api import expect

from geoxai_app.analyses.cross_validation import HELD_OUT
from geoxai_app.service.summary import summary
from geoxai_app.web.tabs.diagnostics import DIAGNOSTICS
from tests.browser.actions import click_point, click_site, position, query, shows, visit
from tests.support import of, synthetic_table, write_study


def drag(page, *corners):
    page.mouse.move(*corners[0])
    page.mouse.down()
    for corner in corners[1:]:
        page.mouse.move(*corner, steps=4)
    page.mouse.up()


def highlighted(page, chart, count):
    highlights = page.wait_for_function(
        """([chart, count]) => {
            const traces = document.querySelector(`${chart} .js-plotly-plot`)?.data || [];
            const rows = traces.flatMap((trace) => (trace.selectedpoints || []).map((k) => trace.customdata[k]));
            return rows.length === count && rows;
        }""",
        arg=[chart, count],
    )
    return sorted(highlights.json_value())


def test_every_section_and_its_map_layer_appear(page, study_address, built_in):
    visit(page, f"{study_address}?tab=diagnostics&model=forest")
    sections = sum(section.suits(built_in) for section in DIAGNOSTICS.sections)
    expect(page.locator("#pane-diagnostics .card > :first-child h2")).to_have_count(sections)
    coverage = summary(built_in)["intervals"]["forest"]["coverage"]
    expect(page.locator("#intervals")).to_contain_text(f"{coverage:.1%}")
    expect(page.locator("#pruning")).to_contain_text("The ranking looks at their predictors")
    expect(page.locator(".verdict.forest dl")).to_contain_text(re.compile("90% interval.*area of applicability"))
    for button in page.locator("#pane-diagnostics").get_by_role("button", name="Show on the map").all():
        before = page.get_attribute("#map", "data-painted")
        button.click()
        expect(page.locator("#map")).not_to_have_attribute("data-painted", before)


def test_charts_and_map_are_linked_both_ways(page, address, georgia):
    residuals, sites = of(georgia, HELD_OUT, "forest").errors, georgia.sites
    visit(page, f"{address}/study/georgia?tab=diagnostics&site=13001&model=forest")
    click_point(page, "#residuals", int(residuals.argmax()))
    shows(page, sites.ids[residuals.argmax()])

    page.locator("#residuals").scroll_into_view_if_needed()
    box = page.locator("#residuals .nsewdrag").bounding_box()
    left, right, top, bottom = box["x"] + box["width"] / 2, box["x"] + box["width"], box["y"], box["y"] + box["height"]
    drag(
        page,
        (right - 3, bottom - 3),
        (left, bottom - 3),
        (left, top + 1),
        (right - 1, top + 1),
        (right - 1, bottom - 9),
    )
    expect(page.locator("#picked")).to_be_visible()
    picked = highlighted(page, "#cases", int(page.inner_text("#picked").split()[0]))
    assert set(np.flatnonzero(residuals > 0.2)) <= set(picked) <= set(np.flatnonzero(residuals > -0.2))
    page.reload()
    expect(page.locator("#map")).to_have_attribute("data-painted", re.compile("."))
    assert highlighted(page, "#residuals", len(picked)) == picked

    x, y = position(page, "13121")
    page.keyboard.down("Shift")
    drag(page, (x - 5, y - 5), (x + 5, y + 5))
    page.keyboard.up("Shift")
    assert highlighted(page, "#residuals", 1) == [georgia.row_of("13121")]
    page.locator("#picked").click()
    assert highlighted(page, "#residuals", 0) == []


def test_two_sites_side_by_side(page, address, georgia):
    visit(page, f"{address}/study/georgia?site=13121&model=forest")
    page.get_by_role("button", name="Compare with another").click()
    click_site(page, "13001")
    for section in ("#two-sites", "#two-waterfalls", "#two-patterns"):
        expect(page.locator(f"{section} h3")).to_contain_text(["County 13121", "County 13001"])
    expect(page.locator("#pane-compare svg[role=img]")).to_have_count(4)
    expect(page.locator("#two-waterfalls .bars .point")).to_have_count(10)
    page.get_by_role("button", name="Swap").click()
    expect(page.locator("#two-sites h3")).to_contain_text(["County 13001", "County 13121"])


def test_another_target_is_computed_on_demand(page, library, study_folder):
    table = synthetic_table(60).assign(other=lambda table: 1000 + 100 * table.b)
    table.loc[7, "other"] = None
    write_study(study_folder, table, targets=["y", {"column": "other", "label": "Second", "unit": "mm"}])
    visit(page, f"{library}/study/synthetic?site=0007&model=forest")
    page.locator("#targets summary").click()
    page.get_by_role("button", name="Second").click()
    expect(page.locator(".verdict.forest")).to_contain_text(re.compile("mm.*applicability.*nothing was measured", re.S))
    expect(page.locator("#legend")).to_contain_text("Second (mm)")
    assert query(page)["target"] == "other"
    page.go_back()
    expect(page.locator(".site")).to_contain_text("y, observed")
