"""The manual's examples run, and its lists match the product."""

import re
from dataclasses import fields

import pytest
from click.testing import CliRunner
from pydantic import BaseModel

from geoxai_app import settings
from geoxai_app.analyses import ANALYSES
from geoxai_app.cli import main
from geoxai_app.service.catalogue import open_results
from geoxai_app.study import schema
from geoxai_app.web.view import View
from tests.support import ROOT, synthetic_table


def page(name):
    return (ROOT / name).read_text(encoding="utf-8")


def examples(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


@pytest.mark.parametrize("code", examples("docs/python.md", "python"))
def test_python_examples_run(code):
    assert "assert" in code
    exec(code, {})


@pytest.mark.parametrize("command", re.findall(r"^geoxai (.*?) +#", page("README.md"), re.MULTILINE))
def test_the_readmes_commands_run(georgia, command):
    assert CliRunner().invoke(main, command.split()).exit_code == 0


def test_the_example_study_runs(tmp_path):
    table = synthetic_table(40).rename(columns={"y": "zinc", "a": "elev", "b": "dist", "kind": "soil", "id": "sample"})
    table.assign(x=table.lon * 1e4, y=table.lat * 1e4).to_csv(tmp_path / "samples.csv")
    (tmp_path / "soils.toml").write_text(examples("docs/study-file.md", "toml")[0])
    results = open_results(tmp_path / "soils.toml")
    results.run(["forest"])
    assert results.target.model_unit == "log mg/kg"


def test_every_key_and_analysis_is_documented():
    sections = [found for found in vars(schema).values() if isinstance(found, type) and issubclass(found, BaseModel)]
    for names, document in [
        ([name for section in sections for name in section.model_fields], "study-file"),
        ([name for name in ANALYSES if not name.startswith("own")], "commands"),
        ([field.name for field in fields(View) if field.name != "study"], "dashboard"),
    ]:
        assert [name for name in names if not re.search(rf"`\[*{name}\]*`", page(f"docs/{document}.md"))] == []


def test_the_stated_limits_are_the_real_ones():
    stated = {
        int(digits.replace(",", "")) * (10**6 if mb else 1)
        for digits, mb in re.findall(r"\| ([\d,]+)( MB)? \|\n", page("docs/own-data.md"))
    }
    assert stated == {value for name, value in vars(settings).items() if name.startswith(("MAX_", "MIN_"))}


def test_links_lead_somewhere():
    for document in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for link in re.findall(r"\]\(([^)#]+)", document.read_text(encoding="utf-8")):
            assert (document.parent / link).exists(), link
