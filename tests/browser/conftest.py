import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from tests.support import serving, unavailable

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def browser():
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        except Error as error:
            unavailable(f"Chromium did not start: {error.message.splitlines()[0]}")
        yield browser
        browser.close()


@pytest.fixture(scope="package")
def address(environment):
    with serving() as address:
        yield address


@pytest.fixture(scope="package")
def quick_address(environment):
    with serving("--effort", "quick") as address:
        yield address


@pytest.fixture
def study_address(built_in, request):
    """The server at whose effort the study was computed, so that opening it starts no job."""
    return (
        f"{request.getfixturevalue('quick_address' if built_in.effort == 'quick' else 'address')}/study/{built_in.name}"
    )


@pytest.fixture
def expected_errors():
    """Texts that a test may add, of console errors that it means to cause."""
    return []


@pytest.fixture
def page(browser, expected_errors):
    """A page that fails its test on any console error, and on any request that leaves loopback."""
    page, faults = browser.new_page(viewport={"width": 1440, "height": 900}), []
    page.set_default_timeout(60_000)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.route(
        lambda url: urlsplit(url).scheme.startswith("http") and urlsplit(url).hostname != "127.0.0.1",
        lambda route: (faults.append(route.request.url), route.abort()),
    )
    yield page
    page.close()
    assert [fault for fault in faults if not any(text in fault for text in expected_errors)] == []
