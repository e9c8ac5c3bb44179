import os

import pytest
from hypothesis import settings

from tests.support import SHARED, computed, published

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--download", action="store_true", help="download the published studies' data, to test them too")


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


@pytest.fixture(scope="session")
def ozone(environment, pytestconfig):
    return published(pytestconfig, "ozone")


@pytest.fixture(scope="session")
def georgia(environment):
    return computed("georgia")


@pytest.fixture(scope="session")
def prenzlauer(environment):
    return computed("prenzlauer")


@pytest.fixture(scope="session")
def income(environment, pytestconfig):
    return published(pytestconfig, "income")


@pytest.fixture(scope="session")
def berlin(environment, pytestconfig):
    return published(pytestconfig, "berlin", "quick")


@pytest.fixture(scope="session")
def italy(environment, pytestconfig):
    return published(pytestconfig, "italy", "quick")


@pytest.fixture(params=["ozone", "income", "berlin", "italy", "georgia", "prenzlauer"])
def built_in(request):
    return request.getfixturevalue(request.param)
