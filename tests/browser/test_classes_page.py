"""A study of classes on the page, from the upload to the threshold."""

import re

from playwright.sync_api import expect

from tests.browser.actions import choose, query, shows
from tests.browser.test_every_tab import serious_violations
from tests.support import synthetic_table


def test_codes_are_asked_about_and_then_explained_as_classes(page, library, tmp_path):
    table = synthetic_table(90)
    table.assign(y=(table.y > 19) * 100 + (table.y > 23) * 100 + 111).to_csv(tmp_path / "cover.csv", index=False)
    page.goto(library)
    page.set_input_files("#upload [type=file]", tmp_path / "cover.csv")
    page.select_option("[name=target]", "y")
    expect(page.locator("#preview")).to_contain_text("an amount, or codes of classes?")
    page.select_option("[name=task]", "classes")
    expect(page.locator("#preview")).to_contain_text("The classes are 111")
    page.click("[name=run]")
    shows(page)
    page.locator(".verdict.shown .class-bars button", has_text="211").click()
    expect(page.locator("#waterfall")).to_contain_text("Probability of 211")
    assert query(page)["outcome"] == "211" and serious_violations(page) == []
    choose(page, "Colour", "Probability: 311")
    expect(page.locator("#legend")).to_contain_text("probability of 311")

    page.get_by_role("link", name="Edit").click()
    page.select_option("[name=positive]", "311")
    expect(page.locator("#preview")).to_contain_text("Not 311")
    page.click("[name=run]")
    shows(page)
    page.get_by_role("button", name="Diagnostics").click()
    expect(page.locator("#confusion")).to_contain_text("Above 0.5, it finds")
    page.locator("#threshold [role=slider]").press("ArrowLeft")
    expect(page.locator("#confusion")).to_contain_text("Above 0.49, it finds")
    page.locator("#confusion .right button").first.click()
    expect(page.locator("#picked")).to_have_text(re.compile(r"\d+"))
    expect(page.locator("#progress")).to_be_empty()
    assert serious_violations(page) == []
