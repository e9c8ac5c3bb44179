"""The editor the second time: after a reload, a failed request, or another editor's change."""

import pytest
from playwright.sync_api import expect

from geoxai_app.service.catalogue import open_results
from geoxai_app.service.queue import ticket
from tests.browser.test_own_data import refreshed, select
from tests.support import until, write_study


@pytest.fixture
def editor(address, page, tmp_path):
    """The address of a saved study's editor. Its runs wait in the queue."""
    home = open_results("georgia").settings.home
    name = tmp_path.name.replace("_", "-").lower()
    write_study(home / "studies" / name, name=name)
    with ticket(home / "jobs" / "first"):
        yield f"{address}/edit/{name}"
        page.goto("about:blank")
        page.request.post(f"{address}/edit/{name}/delete")


def tick(page, column):
    return page.get_by_role("checkbox", name=column, exact=True)


def test_a_reload_keeps_unsaved_changes_until_they_are_discarded(page, editor):
    page.goto(editor)
    expect(page.get_by_role("button", name="Discard")).to_be_hidden()
    tick(page, "noise").uncheck()
    page.get_by_label("Its unit").press_sequentially("ppb")
    expect(page.locator("#status")).to_contain_text("2 unsaved changes")
    expect(page.get_by_label("Its unit")).to_be_focused()
    expect(page.locator("#editor:not([aria-busy])")).to_be_visible()
    page.reload()
    expect(tick(page, "noise")).not_to_be_checked()
    expect(page.get_by_label("Its unit")).to_have_value("ppb")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Discard").click()
    expect(tick(page, "noise")).to_be_checked()
    expect(page.locator("#status")).to_be_empty()


def test_a_failed_request_leaves_the_form_working(browser, editor):
    with browser.new_page() as page:  # the usual page allows no failed request
        page.goto(editor)
        page.route(editor, lambda route: route.abort(), times=1)
        page.locator("select[name=target]").select_option("b")
        expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
        page.route(editor, lambda route: route.fulfill(status=502, body="Bad gateway"), times=1)
        tick(page, "noise").uncheck()
        expect(page.get_by_role("alert")).to_contain_text("answered 502")
        refreshed(page, page.get_by_role("button", name="Try again").click)
        expect(tick(page, "y")).to_be_visible()  # the former target
        expect(page.locator("select[name=target]")).to_have_value("b")
        expect(tick(page, "noise")).not_to_be_checked()
        expect(page.get_by_role("alert")).to_have_count(0)


def test_changes_made_during_a_slow_request_are_run(page, editor):
    page.goto(editor)
    held = []
    page.route(editor, lambda route: held.append(route), times=1)
    tick(page, "noise").uncheck()
    tick(page, "noise").check()
    tick(page, "a").uncheck()
    page.get_by_role("button", name="Run the study").click()
    until(lambda: page.wait_for_timeout(20) or held)[0].continue_()
    expect(page.locator("#progress")).to_contain_text("Waiting")
    assert open_results(editor.split("/")[-1]).study.table_predictors == ["b", "kind", "noise"]


def test_a_second_editor_sees_the_firsts_changes(page, browser, editor):
    page.goto(editor)
    with browser.new_page() as first:
        first.goto(editor)
        select(first, "target", "b")
    tick(page, "noise").uncheck()
    expect(page.locator("#conflict")).to_contain_text("also changed elsewhere")
    expect(page.locator("select[name=target]")).to_have_value("b")
    expect(tick(page, "noise")).not_to_be_checked()
