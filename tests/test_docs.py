"""The manual's examples run, and its lists match the product."""

import re
from dataclasses import fields

import geopandas
import numpy as np
import pandas as pd
import pytest
import shapely
from click.testing import CliRunner
from pydantic import BaseModel

from geoxai_app import settings
from geoxai_app.analyses import MODEL_STEPS, STUDY_STEPS
from geoxai_app.cli import main
from geoxai_app.inputs.keys import BufferLayer
from geoxai_app.models.base import REGISTRY
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.summary import site_report
from geoxai_app.study import schema
from geoxai_app.web.view import View
from tests.support import ROOT, predicted, synthetic_table


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def examples(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


@pytest.mark.parametrize("code", examples("docs/python.md", "python") + examples("docs/sharing.md", "python"))
def test_python_examples_run(code):
    assert "assert" in code
    exec(code, {})


@pytest.mark.parametrize("command", re.findall(r"^geoxai (.*?) +#", page("README.md"), re.MULTILINE))
def test_the_readmes_commands_run(georgia, command):
    assert CliRunner().invoke(main, command.split()).exit_code == 0


def test_the_tutorials_three_places_are_as_it_says():
    (results := open_results("valley")).run(["hybrid_cases", "hybrid_intervals"])
    sound, faulty, summit = (site_report(results, site, "hybrid") for site in ("S010", "S042", "@45.0515,-27.0566"))
    assert sound["case"] == "III-A" and sound["trust"]["low"] < sound["observed"] < sound["trust"]["high"]
    assert sound["contributions"]["traffic"] < 0 and sound["contributions"]["elevation"] < 0
    assert faulty["case"] == "II-A" and faulty["observed"] > faulty["trust"]["high"]
    assert [place["trust"]["applicable"] for place in (sound, faulty, summit)] == [True, True, False]


def test_the_tutorial_quotes_its_table():
    assert page("docs/tutorial/stations.csv").startswith(examples("docs/tutorial.md", "text")[0])


def test_the_example_study_runs(tmp_path):
    table = synthetic_table(40).rename(columns={"y": "zinc", "a": "elev", "b": "dist", "kind": "soil", "id": "sample"})
    table.assign(x=table.lon * 1e4, y=table.lat * 1e4).to_csv(tmp_path / "samples.csv")
    (tmp_path / "soils.toml").write_text(examples("docs/study-file.md", "toml")[0])
    results = open_results(tmp_path / "soils.toml")
    results.run(["forest"])
    assert results.task.unit == "log mg/kg"


@pytest.mark.parametrize("study", examples("docs/raw-files.md", "toml"))
def test_the_examples_of_raw_files_run(tmp_path, study):
    rng, table = np.random.default_rng(0), synthetic_table(40)
    table = table.assign(lon=13 + table.lon / 500, lat=52 + table.lat / 500, no2=table.a, income=table.b)
    table.to_csv(tmp_path / "stations.csv")
    table.assign(district=table.id).to_csv(tmp_path / "districts.csv")
    ages = {"district": [*table.id] * 2, "age": np.repeat(["0–64", "65+"], 40), "deaths": rng.poisson(20, 80)}
    pd.DataFrame(ages).assign(population=5000).to_csv(tmp_path / "deaths.csv")
    ride = {"time": range(600), "lon": np.linspace(13.01, 13.03, 600), "lat": 52.1, "pm25": rng.gamma(9, size=600)}
    pd.DataFrame(ride).assign(rh=60).to_csv(tmp_path / "rides.csv")
    roads = shapely.linestrings(table[["lon", "lat"]].to_numpy().reshape(20, 2, 2))
    geopandas.GeoDataFrame({"vehicles": range(20)}, geometry=roads, crs=4326).to_file(tmp_path / "roads.gpkg")
    (tmp_path / "example.toml").write_text(study)
    (results := open_results(tmp_path / "example.toml")).run(["forest"])
    assert np.isfinite(predicted(results, "forest")).all()


def test_every_key_and_analysis_is_documented():
    sections = [value for value in vars(schema).values() if isinstance(value, type) and issubclass(value, BaseModel)]
    for names, documents in [
        ([name for section in [*sections, BufferLayer] for name in section.model_fields], ["study-file", "raw-files"]),
        ([*REGISTRY, *(step.name for step in [*STUDY_STEPS, *MODEL_STEPS])], ["commands"]),
        ([field.name for field in fields(View) if field.name != "study"], ["dashboard"]),
    ]:
        text = "".join(page(f"docs/{document}.md") for document in documents)
        assert [name for name in names if not re.search(rf"`\[*{name}\]*`", text)] == []


def test_the_stated_limits_are_the_real_ones():
    stated = {
        int(digits.replace(",", "")) * (10**6 if mb else 1)
        for digits, mb in re.findall(r"\| ([\d,]+)( MB)? \|\n", page("docs/own-data.md"))
    }
    assert stated == {value for name, value in vars(settings).items() if name.startswith(("MAX_", "MIN_"))}


def anchors(document):
    headings = re.findall(r"^#+ (.*)", page(document), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    for document in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page(document)):
            target = document.parent / file if file else document
            assert target.exists(), (document.name, file)
            assert not anchor or anchor in anchors(target), (document.name, file, anchor)


def test_the_readme_lists_every_page():
    assert [path.name for path in ROOT.glob("docs/*.md") if f"](docs/{path.name}) |" not in page("README.md")] == []
