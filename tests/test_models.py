"""Every model is asked the same way, and gets everything that it can answer."""

import ast
import json
import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.ensemble import ExtraTreesRegressor, GradientBoostingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneGroupOut, PredefinedSplit, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import scale

from geoxai_app import explain
from geoxai_app.analyses.cases import CASES, TOLERANCE
from geoxai_app.analyses.cross_validation import HELD_OUT, IN_RANDOM_FOLDS
from geoxai_app.analyses.predictions import FIT
from geoxai_app.cli import main
from geoxai_app.models.base import REGISTRY
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.summary import site_report, summary
from geoxai_app.steps.folds import RANDOM_FOLDS
from geoxai_app.web.blocks import printed
from geoxai_app.web.site_views import site_views
from geoxai_app.web.tabs import TABS
from geoxai_app.web.templating import templated_app
from geoxai_app.web.view import View
from tests.nearest_model import NearestModel
from tests.support import ROOT, of, predicted, synthetic_table, write_study

NUMBERS = ["a", "b", "noise"]


def tabs_as_text(results, view):
    """Each tab's markup and charts."""
    return {tab.id: "".join(printed(section.blocks(results, view), 900) for section in tab.sections) for tab in TABS}


def test_a_model_registered_in_one_file_is_everywhere(tmp_path, monkeypatch):
    monkeypatch.setitem(REGISTRY, NearestModel.name, NearestModel)
    table = synthetic_table(60)
    path = write_study(tmp_path, table, predictors=NUMBERS)

    def geoxai(*arguments):
        return CliRunner().invoke(main, [*map(str, arguments), "--effort", "quick"], catch_exceptions=False).stdout

    everything = json.loads(geoxai("run", path, "--json"))
    for key in ("scores", "importance", "cases", "intervals", "applicability", "autocorrelation"):
        assert "nearest" in everything[key], key
    site = json.loads(geoxai("explain", path, "0007", "--model", "nearest", "--json"))
    theirs = cross_val_predict(KNeighborsRegressor(5), scale(table[NUMBERS]), table.y, cv=60)
    assert site["predicted"] == pytest.approx(theirs[7]) and site["held_out"] and site["case"] and site["trust"]
    assert site["base_value"] + sum(site["contributions"].values()) == pytest.approx(site["predicted"])
    geoxai("export", path, "-o", tmp_path / "out.csv", "--model", "nearest")
    columns = {"nearest", "nearest_low", "nearest_case", "nearest_applicable", "nearest_shap_a"}
    assert columns <= set(pd.read_csv(tmp_path / "out.csv"))

    results = open_results(path, effort="quick")
    with templated_app(results.settings).app_context():
        assert 'value="nearest"' in site_views(results, View(site="0007"))["why"]
        views, tabs = site_views(results, view := View(site="0007", model="nearest")), tabs_as_text(results, view)
    assert "Nearest five" in views["verdicts"] and len(views["overlay"]["circles"]["rows"]) == 11
    assert "Nearest five SHAP value" in tabs["drivers"] and "Nearest five residual" in tabs["diagnostics"]


def test_few_lines_outside_the_models_name_one():
    classes = {kind.__name__ for kind in REGISTRY.values()} | {kind.fitted_type.__name__ for kind in REGISTRY.values()}
    names, lines = set(REGISTRY) - {"mean"}, set()  # "mean" is a statistic in many places
    for path in ROOT.glob("geoxai_app/**/*.py"):
        for node in () if "models" in path.parts else ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            text = getattr(node, "value", None)
            if (isinstance(text, str) and text in names) or getattr(node, "id", None) in classes:
                lines.add(f"{path.name}:{node.lineno}")
    quoted = re.compile(rf"""["']({"|".join(names)})["']""")
    for path in [*ROOT.glob("geoxai_app/**/*.html"), *ROOT.glob("assets/**/*.js")]:
        numbered = enumerate(path.read_text(encoding="utf-8").splitlines(), 1)
        lines |= {f"{path.name}:{number}" for number, line in numbered if quoted.search(line)}
    assert len(lines) <= 25, sorted(lines)


def test_every_model_has_scores_a_case_an_interval_and_every_tab(georgia):
    everything = summary(georgia)
    for model in georgia.models_with():
        site = site_report(georgia, "13121", model.name)
        assert {"held_out", "spatial"} <= set(everything["scores"][model.name])
        assert site["case"] and site["trust"]["low"] < site["predicted"] < site["trust"]["high"]
        assert sum(everything["cases"][model.name].values()) == 159
    with templated_app(georgia.settings).app_context():
        for name in ("linear", "gwr", "grf"):
            label, tabs = georgia.model(name).label, tabs_as_text(georgia, View(model=name))
            assert f"{label} SHAP value" in tabs["drivers"] and f"{label} residual" in tabs["diagnostics"]


@pytest.mark.parametrize("copies", [1, 2, 9])
def test_the_line_leaves_out_each_place(tmp_path, copies):
    table = synthetic_table(30 * copies)
    table[["lon", "lat"]] = table[["lon", "lat"]].to_numpy()[np.arange(len(table)) % 30]
    (results := open_results(write_study(tmp_path, table, predictors=NUMBERS))).run(["linear"])
    theirs = cross_val_predict(LinearRegression(), table[NUMBERS], table.y, groups=table.lon, cv=LeaveOneGroupOut())
    np.testing.assert_allclose(predicted(results, "linear"), theirs, atol=1e-4)


def test_an_unmeasured_row_changes_no_model(tmp_path):
    table = synthetic_table(60)
    stranger = table[40:41].assign(id="x", y=np.nan, kind="alpine", a=99)  # first, and at a later row's place
    plain, longer = (
        open_results(write_study(tmp_path / name, rows, network={"hidden": [3]}))
        for name, rows in (("plain", table), ("longer", pd.concat([stranger, table])))
    )
    for results in (plain, longer):
        results.run(["cross_validation"])
    for model in ("forest", "network", "linear"):
        np.testing.assert_allclose(predicted(longer, model)[1:], predicted(plain, model), atol=1e-9)
        assert summary(longer)["scores"][model]["held_out"] == pytest.approx(
            summary(plain)["scores"][model]["held_out"]
        )


def test_cases_count_held_out_misses_for_a_model_that_saw_its_sites(tmp_path):
    table = synthetic_table(100).assign(y=np.random.default_rng(1).normal(size=100))
    (results := open_results(write_study(tmp_path, table, network={"hidden": [30], "penalty": 0.001}))).run(["cases"])
    tolerance, in_folds = results[TOLERANCE].value, of(results, IN_RANDOM_FOLDS, "network").predicted
    assert np.sum(np.abs(table.y - predicted(results, "network")) < tolerance) > 95
    assert summary(results)["accurate"]["network"] == np.sum(np.abs(table.y - in_folds) < tolerance) < 70


def test_validation_rows_have_no_say_in_the_networks_penalty(tmp_path):
    table, fits = synthetic_table(120).assign(split=["train", "validation"] * 60), []
    for name, rows in (
        ("real", table),
        ("noise", table.assign(y=table.y.where(table.split == "train", 20 + table.noise))),
    ):
        results = open_results(write_study(tmp_path / name, rows, data={"split": "split"}, network={"hidden": [4]}))
        results.run(["network"])
        fits.append((of(results, FIT, "network").penalty, predicted(results, "network").tolist()))
    assert fits[0] == fits[1]


def test_the_users_model_is_cloned_for_folds_and_left_untouched():
    frame = synthetic_table(80)
    model = GradientBoostingRegressor(n_estimators=20, random_state=0).fit(frame[NUMBERS], frame.y)
    before = model.predict(frame[NUMBERS])
    explained = explain(frame, "y", model=model, effort="quick")
    table, results = explained.predictions, explained._results
    theirs = cross_val_predict(model, frame[NUMBERS], frame.y, cv=PredefinedSplit(results[RANDOM_FOLDS].of_row))
    np.testing.assert_allclose(of(results, HELD_OUT, "own").predicted, theirs)
    assert (model.predict(frame[NUMBERS]) == before).all() and table["own_case"].notna().all()
    assert ((table["own_low"] < table["own"]) & (table["own"] < table["own_high"])).all()


def test_a_model_that_cannot_be_refitted_is_calibrated_on_rows_it_did_not_see_or_says_why_not():
    frame = synthetic_table(200)
    model = FrozenEstimator(LinearRegression().fit(frame[NUMBERS][:100], frame.y[:100]))
    split = explain(frame, "y", model=model, train=frame.index[:100], effort="quick")
    table = split.predictions[100:]
    assert 0.88 <= table["observed"].between(table["own_low"], table["own_high"]).mean() <= 0.95
    assert set(split.scores.loc["own"].index) == {"train", "test"}

    unsplit = explain(frame[:100], "y", model=model, effort="quick")
    results = unsplit._results
    assert unsplit.predictions[["own_low", "own_case"]].isna().all(axis=None) and unsplit.site("0001")["trust"] is None
    assert not any(of(results, CASES, "own").counts.values())
    results.run()
    with templated_app(results.settings).app_context():
        reason = of(results, HELD_OUT, "own").refusal
        assert "refit" in reason and "refit" in site_views(results, View())["verdicts"]
        assert "refit" in tabs_as_text(results, View())["diagnostics"]


def test_two_models_that_predict_alike_do_not_share_explanations():
    frame = synthetic_table(40)
    models = [ExtraTreesRegressor(5, random_state=seed).fit(frame[NUMBERS], frame.y) for seed in (0, 1)]
    first, second = (explain(frame, "y", model=model).shap().values for model in models)
    np.testing.assert_allclose(*(model.predict(frame[NUMBERS]) for model in models))
    assert not np.allclose(first, second)
