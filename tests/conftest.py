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
        base = tmp_path_factory.getbasetemp()  # each parallel worker has its own, in a folder that they share
        patch.setenv("GEOXAI_HOME", str((base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "home"))
        patch.setenv("GEOXAI_DATA", str(SHARED / "mirror"))
        yield


@pytest.fixture
def empty_home(tmp_path, monkeypatch):
    monkeypatch.setenv("GEOXAI_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def computed(name, effort=None):
    results = open_results(name, effort=effort)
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


@pytest.fixture(scope="session")
def berlin(environment):
    shared("mirror/berlin")
    return computed("berlin", "quick")


@pytest.fixture(scope="session")
def italy(environment):
    shared("mirror/italy")
    return computed("italy", "quick")


@pytest.fixture(params=["ozone", "income", "berlin", "italy", "georgia", "prenzlauer"])
def built_in(request):
    return request.getfixturevalue(request.param)
