import csv
import io
import sqlite3
from dataclasses import replace
from xml.etree import ElementTree

import geopandas
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from geoxai_app.analyses.contributions import SHAP
from geoxai_app.analyses.similarity import SIMILARITY
from geoxai_app.cli import main
from geoxai_app.figures import drivers, selection
from geoxai_app.figures.chart_numbers import chart_table
from geoxai_app.figures.links import links_of
from geoxai_app.figures.map_figure import MapFigure, Overlay
from geoxai_app.figures.map_layers import layers_of
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.summary import site_report, summary
from geoxai_app.study import sites
from geoxai_app.web.html_report import report_html
from geoxai_app.web.site_views import map_overlay
from geoxai_app.web.templating import templated_app
from geoxai_app.web.view import View
from tests.support import of, on_studies, synthetic_table, write_study


def export(study, path, *options):
    answer = CliRunner().invoke(main, ["export", str(study), "-o", str(path), *options])
    return path if answer.exit_code == 0 else answer.output


def test_the_table_holds_what_the_inspector_shows(georgia, tmp_path):
    models = [model.name for model in georgia.models_with()]
    path = export("georgia", tmp_path / "out.csv", *(f"--model={model}" for model in models))
    table = pd.read_csv(path, dtype={"id": str}).set_index("id")
    for model in models:
        report, row = site_report(georgia, "13121", model), table.loc["13121"]
        shown = [report["predicted"], report["trust"]["low"], report["trust"]["high"], report["contributions"]["PctFB"]]
        assert row[[model, f"{model}_low", f"{model}_high", f"{model}_shap_PctFB"]].tolist() == pytest.approx(shown)
        assert (row[f"{model}_case"], row[f"{model}_held_out"]) == (report["case"], report["held_out"])
        np.testing.assert_allclose(table.filter(regex=f"^{model}_(shap|base)").sum(axis=1), table[model])


def test_the_geopackage_has_the_full_shapes_in_their_own_crs(georgia, tmp_path):
    layer = geopandas.read_file(export("georgia", tmp_path / "out.gpkg", "--model", "repeated"))
    source = geopandas.read_file(georgia.files.fetch()[georgia.study.data.file])
    assert layer.crs == "EPSG:26916" and "repeated_shap_PctFB" in layer
    np.testing.assert_allclose(layer.area, source.area)
    assert sqlite3.connect(tmp_path / "out.gpkg").execute("PRAGMA application_id").fetchone() == (0x47504B47,)


def test_users_text_stays_text(tmp_path):
    names = ["=1+1", "+SUM(A1)", "@x", "-cmd", "</script><b>ü"] * 6
    table = synthetic_table(30).assign(name=names, a=lambda t: t.a - 9, A=lambda t: t.noise)
    keys = {"predictors": ["a", "A", {"column": "b", "label": "<img src=x>"}], "skip": ["cross_validation"]}
    path = write_study(tmp_path, table, data={"name": "name"}, title="</title><i>", **keys)
    rows = list(csv.DictReader(io.StringIO(export(path, tmp_path / "out.csv").read_text("utf-8-sig"))))
    assert [row["name"] for row in rows[:5]] == ["'=1+1", "'+SUM(A1)", "'@x", "'-cmd", "</script><b>ü"]
    assert float(rows[0]["value_a"]) == pytest.approx(table.a[0])
    layer = geopandas.read_file(export(path, tmp_path / "out.gpkg"))
    assert layer["name"].tolist() == names and {"value_a", "value_A_2"} <= set(layer)
    report = export(path, tmp_path / "out.html", "--site", "0004").read_text("utf-8")
    assert "&lt;b&gt;ü" in report and not any(text in report for text in ("<b>ü", "<img src=x", "</title><i>"))


def test_a_large_study_is_explained_at_every_site(tmp_path, empty_home, monkeypatch):
    monkeypatch.setattr(sites, "MOST_EXPLAINED", 50)
    monkeypatch.setattr(sites, "EXPLAINED_SAMPLE", 20)
    path = write_study(tmp_path, skip=["cross_validation"])
    table = pd.read_csv(export(path, tmp_path / "out.csv"))
    assert np.isnan(of(open_results(path), SHAP, "forest").base).sum() == 100
    np.testing.assert_allclose(table.filter(regex="forest_(shap|base)").sum(axis=1, skipna=False), table["forest"])


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("out.xlsx", [], "must end in"),
        ("sites.csv", [], "own data files"),
        ("out.html", ["--site", "x"], "has no site"),
        ("out.csv", ["--model", "gwr"], "Choose from"),
    ],
)
def test_a_mistake_writes_nothing(tmp_path, name, options, message):
    path = write_study(tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    assert message in export(path, tmp_path / name, *options)
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_a_charts_numbers_are_its_results(georgia):
    labels = {p.label: p.column for p in georgia.study.predictors}
    bars = chart_table(drivers.importance(georgia, [georgia.model("forest")]), georgia.sites.ids)
    shares = dict(zip(bars["Name"].map(labels), bars["Share of mean |SHAP| (%)"], strict=True))
    assert shares == pytest.approx(summary(georgia)["importance"]["forest"])
    forest = georgia.model("forest")
    dots = chart_table(drivers.dependence(georgia, 0, forest, [forest]), georgia.sites.ids).set_index("id")
    assert dots.loc["13121"].iloc[1] == site_report(georgia, "13121", "forest")["contributions"]["PctRural"]
    cells = chart_table(selection.frequency_map(georgia), georgia.sites.ids)
    assert cells.shape == (5, 5) and [name.split()[0] for name in cells.columns[1:]] == [
        "RFE",
        "RFECV",
        "GSA",
        "Boruta",
    ]


@pytest.mark.parametrize(
    ("computed_study", "credit"),
    [("districts", "Synthetic boundaries"), ("income", "EuroGeographics")],
    indirect=["computed_study"],
)
def test_every_colouring_is_a_figure_with_its_legend_and_credit(computed_study, credit):
    for colour in layers_of(computed_study):
        figure = MapFigure.of(computed_study, colour, "")
        words = (
            " ".join(ElementTree.fromstring(f"<g>{figure.drawing(680, [5, 45, 15, 55]).markup}</g>").itertext())
            if ":" not in colour
            else None
        )
        assert words is None or (figure.colouring.title in words and credit in words)
        assert len(figure.table()) == len(computed_study.sites)


@on_studies("districts", "italy")
def test_the_links_table_keeps_the_correlations_sign(computed_study):
    row = int(np.argmin(computed_study[SIMILARITY].correlation.min(axis=1)))
    table = MapFigure.of(
        computed_study, "observed", "", overlay=Overlay(row, links=links_of(computed_study, row))
    ).table()
    links = table["correlation of link"].dropna()
    assert links.min() < 0 and links.tolist() == computed_study[SIMILARITY].correlation[row, links.index].tolist()


def test_the_report_shows_the_pages_bandwidth_and_what_if(georgia):
    view = View(site="13121", versus="13001", model="grf", bandwidth="17", share="0.5", whatif='{"PctFB": 3.25}')
    with templated_app(georgia.settings).app_context():
        report = report_html(georgia, [view.site, view.versus], view)
    selected, pinned = report.split("<article>")[1:]
    assert "GRF, 17 counties, 50% local" in selected and "GRF, 17 counties, 50% local" in pinned.split("</article>")[0]
    assert "= 3.25%" in selected and "= 3.25%" not in pinned.split("</article>")[0]


def test_a_what_if_is_drawn_only_on_the_tab_that_says_so(georgia):
    view = View(site="13121", whatif='{"PctFB": 0.1}')
    changed, on_compare, plain = (
        map_overlay(georgia, one).leaves.circles for one in (view, replace(view, tab="compare"), View(site="13121"))
    )
    assert changed != plain == on_compare
