"""The cards, the waterfall and the diagram, as a reader uses them."""

import re

from playwright.sync_api import expect

from geoxai_app.service.subject import subject_at
from tests.browser.actions import click_site, query, visit
from tests.support import explained


def test_the_figures_stay_as_they_were_left_from_site_to_site(page, address, georgia):
    visit(page, f"{address}/study/georgia?site=13121")
    figures = page.locator(".verdict dl:visible")
    expect(figures).to_have_count(0)
    page.locator(".verdict summary").first.click()
    expect(figures).to_have_count(2)
    click_site(page, "13001")
    expect(figures).to_have_count(2)
    page.locator(".verdict summary").last.press("Enter")
    click_site(page, "13121")
    expect(figures).to_have_count(0)


def test_a_group_of_predictors_opens_on_a_click(page, quick_address, districts):
    visit(page, f"{quick_address}/study/districts?site=D07&model=network")
    page.wait_for_load_state("networkidle")
    labels = page.locator("#waterfall .ytick")
    group = labels.filter(has_text=re.compile("▸.*more")).first
    name, box, closed = re.search(r"▸ (\D+)", group.text_content())[1], group.bounding_box(), labels.count()
    page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(labels.filter(has_text=f"▸ {name}")).to_have_count(0)
    assert query(page)["bars"] == f"group:{name.strip()}".replace("\u200b", "") and labels.count() > closed
    page.get_by_role("button", name="Fewer").click()
    expect(labels).to_have_count(closed)


def test_pointing_at_a_node_traces_its_paths_to_the_output(page, address, georgia):
    visit(page, f"{address}/study/georgia?site=13121")
    node = page.locator("#diagram [data-from^='0.']").last.get_attribute("data-from")
    page.locator(f"#diagram [data-node='{node}'] circle").hover()
    expect(page.locator("#diagram [data-node='3.0']")).to_have_class(re.compile("traced"))
    expect(page.locator("#diagram .traced[data-node^='0.']")).to_have_count(1)
    page.locator(".site h2").hover()
    expect(page.locator(".traced")).to_have_count(0)


def test_a_sliders_own_ends_are_within_the_data(page, address, georgia):
    visit(page, f"{address}/study/georgia?site=13121&model=forest&editing=1")
    slider = page.locator("[data-column=PctPov] [type=range]")
    for key, end in (
        ("End", georgia.sites.predictors["PctPov"].max()),
        ("Home", georgia.sites.predictors["PctPov"].min()),
    ):
        slider.press(key)
        predicted = explained(
            georgia, subject_at(georgia, georgia.row_of("13121"), {"PctPov": end}), "forest"
        ).predicted
        expect(page.locator(".verdict.forest.changed strong")).to_have_text(f"{predicted:.1f}%")
        expect(page.locator(".verdict.forest")).not_to_contain_text("hold no such")
    page.locator("[data-column=PctPov] [type=number]").fill("99")
    expect(page.locator(".verdict.forest")).to_contain_text("hold no such Below poverty line")


def test_compare_keeps_its_first_site_until_another_is_pinned(page, address, georgia):
    visit(page, f"{address}/study/georgia?tab=compare")
    names = page.locator("#two-waterfalls h3")
    first = names.first.inner_text()
    for site in ("13001", "13121"):
        click_site(page, site)
        expect(names).to_have_text([first, f"County {site}"])
    page.get_by_role("button", name="Pin", exact=True).click()
    click_site(page, "13001")
    expect(names).to_have_text(["County 13121", "County 13001"])
