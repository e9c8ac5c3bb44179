import os

import pytest
from filelock import FileLock
from hypothesis import settings

from tests.support import SHARED, computed, published
from tests.synthetic_studies import districts_study, town_study

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--download", action="store_true", help="download the published studies' data, to test them too")


@pytest.fixture(scope="session")
def run_folder(tmp_path_factory):
    """The folder that all parallel workers share."""
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session", autouse=True)
def environment(run_folder):
    """One store for the whole run, so that each built-in study is computed once."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("GEOXAI_")]:
            patch.delenv(name)
        patch.setenv("GEOXAI_HOME", str(run_folder / "home"))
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


@pytest.fixture(scope="session")
def synthetic_files(run_folder):
    """Study files by name. The first worker writes them, so that all share their results."""
    folder = run_folder / "synthetic"
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            folder.mkdir()
            town_study(folder)
            districts_study(folder)
    return {path.stem: path for path in folder.glob("*.toml")}


@pytest.fixture(scope="session")
def town(environment, synthetic_files):
    return computed(synthetic_files["town"], "quick")


@pytest.fixture(scope="session")
def districts(environment, synthetic_files):
    return computed(synthetic_files["districts"], "quick")


@pytest.fixture
def computed_study(request):
    """The study whose fixture is named by an indirect parameter."""
    return request.getfixturevalue(request.param)
