"""The recipes' commands and code run as they are written, on small synthetic files."""

import re
import shlex

import numpy as np
import pandas as pd
import pytest

from geoxai_app.service.runner import Runner
from geoxai_app.steps.sites import SITES
from geoxai_app.web import serving
from tests.rasters import RIPPLE, SLOPE, geoxai, read_bands, stations, write_raster
from tests.support import ROOT, station_days

INTRODUCTION, *SECTIONS = (ROOT / "docs/recipes.md").read_text(encoding="utf-8").split("\n## ")
RECIPES = dict(section.split("\n", 1) for section in SECTIONS)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # tables this small and simple are warned about


def code(text, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


def run_commands(title):
    """Returns what the last one printed."""
    for line in code(RECIPES[title], "sh").splitlines():
        program, *words = shlex.split(line, comments=True)
        result = geoxai(*words)
        assert (program, result.exit_code) == ("geoxai", 0), result.output
    return result.stdout


def run_python(title):
    exec(code(INTRODUCTION + RECIPES[title], "python"), names := {})
    return names


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GEOXAI_EFFORT", "quick")
    pd.read_csv(ROOT / "docs/tutorial/stations.csv").head(30).to_csv("stations.csv", index=False)


@pytest.fixture
def served(monkeypatch):
    """The studies that were to be served. A real server would wait for Ctrl+C."""
    studies = []

    def serve(catalogue, **_):
        (name,) = catalogue.named
        studies.append(results := Runner.of(catalogue.open(name)))
        results.run([SITES])

    monkeypatch.setattr(serving, "serve", serve)
    return studies


def test_every_recipe_is_run_below():
    assert list(RECIPES) == ["A station table", "Points and rasters", "Classes", "Time", "Your own model"]


def test_a_station_table(served):
    run_commands("A station table")
    explained = run_python("A station table")["explained"]
    exported = pd.read_csv("results.csv")
    assert [len(results.sites) for results in served] == [30, 30]
    assert (exported["forest_low"] < exported["forest_high"]).all()
    assert np.allclose(exported["forest_base"] + exported.filter(like="forest_shap_").sum(axis=1), exported["forest"])
    assert explained.headline["r2"] > 0


def test_points_and_rasters():
    stations(30)[0].to_csv("points.csv", index=False)
    write_raster("elevation.tif", {"_": SLOPE})
    write_raster("traffic.tif", {"_": RIPPLE})
    run_commands("Points and rasters")
    from_commands = read_bands("map.tif")
    write_raster("map.tif", {"stale": SLOPE})
    run_python("Points and rasters")
    assert {"applicable", "shap_elevation", "shap_traffic"} <= set(from_commands)
    assert np.allclose(read_bands("map.tif")["prediction"], from_commands["prediction"])


def test_classes():
    assert "probability" in run_commands("Classes")
    probabilities = run_python("Classes")["explained"].site("S001")["probabilities"]
    assert len(probabilities) == 2 and sum(probabilities.values()) == pytest.approx(1)


def test_time():
    station_days(20, 4).rename(columns={"y": "pm10"}).to_csv("daily.csv", index=False)
    assert "4 Mar 2005" in run_commands("Time")
    observed = pd.read_csv("daily.csv").set_index(["station", "date"]).loc[("S03", "2005-03-04"), "pm10"]
    assert run_python("Time")["explained"].site("S03@2005-03-04")["observed"] == observed


def test_your_own_model(served):
    names = run_python("Your own model")
    model, first = names["model"], names["stations"].head(1)
    assert names["explained"].site("S001")["predicted"] == pytest.approx(model.predict(first[model.feature_names_in_]))
    assert served[0].model().name == "own"
