"""No text is cut off or runs into other text, in any tab of any study."""

from pathlib import Path

import pytest

from tests.browser.actions import open_tab, visit

TEXT_FAULTS = (Path(__file__).parent / "text_faults.js").read_text("utf-8")


def test_the_check_finds_text_that_is_cut_off_or_overlaps(page):
    page.set_content(
        """<div id="a" style="width: 30px; overflow: hidden; white-space: nowrap">far too long</div>
        <div id="b"><p>under</p><p style="margin-top: -2.2em">over</p><p>clear</p></div>"""
    )
    assert page.evaluate(TEXT_FAULTS) == ["Cut off: “far too long” in #a", "“under” in #b runs into “over” in #b"]


@pytest.mark.parametrize("width", [1280, 390])
def test_every_tab_is_legible(page, study_address, width):
    page.set_viewport_size({"width": width, "height": 800})
    visit(page, study_address)
    page.locator(".verdict summary").first.click()
    faults = {}
    for tab in page.locator("nav button").all():
        open_tab(page, tab)
        faults[tab.inner_text()] = page.evaluate(TEXT_FAULTS)
    assert not any(faults.values()), "\n".join(f"{tab}: {fault}" for tab in faults for fault in faults[tab])
