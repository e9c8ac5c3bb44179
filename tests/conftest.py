import os

import pytest
from hypothesis import settings

from geoxai_app.service.catalogue import open_results
from tests.support import SHARED, shared

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    """One store for the whole run, so that each built-in study is computed once."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("GEOXAI_")]:
            patch.delenv(name)
        patch.setenv("GEOXAI_HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("GEOXAI_DATA", str(SHARED / "mirror"))
        yield


@pytest.fixture
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("GEOXAI_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def computed(name):
    results = open_results(name)
    results.run()
    return results


@pytest.fixture(scope="session")
def ozone(environment):
    shared("mirror/ozone")
    return computed("ozone")


@pytest.fixture(scope="session")
def georgia(environment):
    return computed("georgia")


@pytest.fixture(scope="session")
def prenzlauer(environment):
    return computed("prenzlauer")


@pytest.fixture(scope="session")
def income(environment):
    shared("mirror/income")
    return computed("income")


@pytest.fixture(params=["ozone", "income", "georgia", "prenzlauer"])
def built_in(request):
    return request.getfixturevalue(request.param)
