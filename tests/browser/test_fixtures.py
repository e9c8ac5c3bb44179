"""The browser that all tests share keeps them apart, and on this machine."""

import pytest
from playwright.sync_api import Error

from tests.browser.conftest import forget_visits
from tests.support import file_host


def test_a_visit_leaves_nothing_for_the_next_test(page, profile):
    with file_host(lambda _: b"") as (host, _):
        page.goto(host)
        page.evaluate("localStorage.answer = 'yes'; document.cookie = 'name=value'")
        forget_visits(profile, [host])
        (later := profile.new_page()).goto(host)
        assert later.evaluate("[localStorage.length, document.cookie]") == [0, ""]


def test_no_host_is_reached_by_name(page, expected_errors):
    expected_errors += ["http://localhost"]
    with file_host(lambda _: b"") as (host, paths), pytest.raises(Error, match="ERR_NAME_NOT_RESOLVED"):
        page.goto(host.replace("127.0.0.1", "localhost"))
    assert paths == []
