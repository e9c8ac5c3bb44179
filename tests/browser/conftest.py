import shutil
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import Error, expect, sync_playwright

from geoxai_app.study.loading import built_in_studies
from tests.support import file_host, serving, unavailable

# Intercepting requests would do as well, but it switches the cache off.
ONLY_LOOPBACK = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]

expect.set_options(timeout=60_000)


@pytest.fixture(scope="package")
def profile(tmp_path_factory):
    """All pages share a cache and a process, as compiling the scripts anew would take most of a test's time."""
    with sync_playwright() as playwright:
        try:
            profile = playwright.chromium.launch_persistent_context(
                tmp_path_factory.mktemp("profile"),
                executable_path=shutil.which("chromium"),
                viewport={"width": 1440, "height": 900},
                args=["--process-per-site", *ONLY_LOOPBACK],
            )
        except Error as error:
            unavailable(f"Chromium did not start: {error.message.splitlines()[0]}")
        with file_host(lambda _: b"") as (host, _):
            profile.pages[0].goto(host)  # this tab keeps the process alive
        yield profile
        profile.close()


@pytest.fixture(scope="package")
def browser(profile):
    """For a second visitor, who shares nothing with `page`."""
    return profile.browser


@pytest.fixture(scope="package")
def address(environment):
    with serving() as address:
        yield address


@pytest.fixture(scope="package")
def quick_address(environment, synthetic_files):
    with serving("--effort", "quick", *built_in_studies(), *synthetic_files.values()) as address:
        yield address


@pytest.fixture(scope="package")
def library_server(environment, tmp_path_factory):
    home = tmp_path_factory.mktemp("library")
    with serving("--effort", "quick", GEOXAI_HOME=home) as address:
        yield address, home


@pytest.fixture
def library(library_server, page, monkeypatch):
    """The address of a server with no saved studies, whose jobs wait for no other test's. The test shares its store."""
    address, home = library_server
    monkeypatch.setenv("GEOXAI_HOME", str(home))
    monkeypatch.setenv("GEOXAI_EFFORT", "quick")
    yield address
    page.close()
    for folder in list(home.glob("studies/*")):
        assert page.request.post(f"{address}/edit/{folder.name}/delete").ok


@pytest.fixture
def study_folder(library, library_server):
    """Where a study named `synthetic` is served by `library`."""
    return library_server[1] / "studies" / "synthetic"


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
def page(profile, expected_errors):
    """A page that fails its test on any console error, and on any request that would leave loopback."""
    page, faults, origins = profile.new_page(), [], set()

    def watch(request):
        url = urlsplit(request.url)
        if url.hostname == "127.0.0.1":
            origins.add(f"{url.scheme}://{url.netloc}")
        elif url.scheme.startswith("http"):
            faults.append(request.url)

    page.set_default_timeout(60_000)
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("request", watch)
    yield page
    forget_visits(profile, origins)
    assert [fault for fault in faults if not any(text in fault for text in expected_errors)] == []


def forget_visits(profile, origins):
    keeper, *others = profile.pages
    for page in others:
        page.close()
    profile.clear_cookies()
    profile.clear_permissions()
    session = profile.new_cdp_session(keeper)
    for origin in origins:
        session.send("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": "local_storage"})
    session.detach()
