"""Studies of classes, through the study file, the command line and Python."""

import json
import tomllib

import numpy as np
import pandas as pd
import pytest
import rasterio
from click.testing import CliRunner
from lightgbm import LGBMClassifier
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict
from xgboost import XGBClassifier

from geoxai_app import explain
from geoxai_app.analyses.cases import CASES
from geoxai_app.analyses.cross_validation import CROSS_VALIDATION
from geoxai_app.analyses.data_warnings import DATA_WARNINGS
from geoxai_app.cli import main
from geoxai_app.errors import GeoXAIError
from geoxai_app.figures.map_figure import MapFigure
from geoxai_app.figures.map_layers import layers_of, shown_layer
from geoxai_app.figures.surface_layers import tip_at
from geoxai_app.figures.verdict import verdict_on
from geoxai_app.service import exporting
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.cell_results import with_cells
from geoxai_app.service.summary import site_report, summary
from geoxai_app.steps.folds import RANDOM_FOLDS
from geoxai_app.study.classes import read_target
from geoxai_app.study.variables import Target
from geoxai_app.web.export import export, figure, methods_text, view_of
from geoxai_app.web.tabs import TABS
from geoxai_app.web.templating import templated_app
from geoxai_app.web.time_controls import SERIES
from geoxai_app.web.view import View
from tests.support import explained, of, shared, station_days, synthetic_table, write_study

SCORES = {"auc", "log_loss", "brier", "accuracy", "balanced_accuracy"}
METHODS = {
    "local": {"bandwidth": 40, "search": [40], "trees": 20, "local_weight": 0.5},
    "selection": {"runs": 2, "samples": 64},
    "repeated": {"repeats": 1, "trees": 50, "boruta_trees": 50, "iterations": 10},
}


def covers(n=120):
    """Synthetic land cover, with a class of three sites and a row that was not surveyed."""
    table = synthetic_table(n)
    table["cover"] = np.select([table.y > 23, table.y > 19], ["<b>town</b>", "field"], "wood")
    table.loc[table.b.nlargest(3).index, "cover"] = "marsh"
    table.loc[5, "cover"] = "n/a"
    return table


def computed(folder, target, table=None, **keys):
    results = open_results(
        write_study(folder, covers() if table is None else table, targets=[target], **keys), effort="quick"
    )
    results.run()
    return results


@pytest.fixture(scope="module")
def two(environment, tmp_path_factory):
    return computed(tmp_path_factory.mktemp("two"), {"column": "y", "above": 22, "unit": "ppb"}, **METHODS)


@pytest.fixture(scope="module")
def many(environment, tmp_path_factory):
    target = {"column": "cover", "task": "classes"}
    return computed(tmp_path_factory.mktemp("many"), target, data={"test_share": 0.2}, **METHODS)


@pytest.fixture(params=["two", "many"])
def study(request):
    return request.getfixturevalue(request.param)


def test_every_models_views_add_up_for_every_class(study):
    for model in study.models_with():
        for name in (None, *study.task.classes):
            for site, changes in (("0001", None), ("0005", {"a": 1.5})):
                report = site_report(study, site, model.name, changes, name)
                probabilities = report["probabilities"]
                assert sum(probabilities.values()) == pytest.approx(1) and min(probabilities.values()) >= -1e-12
                assert report["predicted"] == probabilities[name or report["class"]]
                assert report["base_value"] + sum(report["contributions"].values()) == pytest.approx(
                    report["predicted"]
                )
                if mates := report.get("influential"):
                    assert sum(m["weight"] * m["observed"] for m in mates) == pytest.approx(
                        report["predicted"], abs=1e-8
                    )
                assert report["predicted_class"] in report["trust"]["classes"]
                json.dumps(report, allow_nan=False)


def test_scores_and_sets_take_the_place_of_those_of_numbers(study):
    everything = summary(study)
    for model in ("forest", "network", "linear", "mean"):
        assert all(set(everything["scores"][model][kind]) == SCORES for kind in ("held_out", "matched", "spatial"))
    assert everything["scores"]["forest"]["held_out"]["auc"] > 0.85
    assert everything["intervals"] == {} and set(everything["prediction_sets"]["forest"]["classes"]) <= set(
        study.task.classes
    )


def test_a_case_is_a_miss_exactly_where_the_class_is_wrong(study):
    table = exporting.site_table(study, [study.model("forest")]).dropna(subset="observed")
    assert ((table.forest_class == table.observed) == table.forest_case.str.startswith("III")).all()
    np.testing.assert_allclose(table.filter(regex="forest_(base|shap_)").sum(axis=1), table.forest, atol=1e-9)
    np.testing.assert_allclose(table.filter(like="forest_p_").sum(axis=1), 1)


def test_every_colouring_and_the_report_are_drawn(study, tmp_path):
    assert {"predicted", "uncertainty", "set"} <= set(layers_of(study)) and "interval" not in layers_of(study)
    assert all("<svg" in MapFigure.of(study, colour, "forest").drawing(680).markup for colour in layers_of(study))
    export(study, tmp_path / "report.html", [], [])
    text = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Which classes are confused?" in text and "<b>town</b>" not in text and 'class="problem"' not in text


def test_a_saved_figure_and_the_methods_name_what_they_show(many):
    assert "Probability of wood" in figure(many, "waterfall", view_of(many, {"outcome": "Wood"})).caption
    with pytest.raises(GeoXAIError, match="There is no class “sea”"):
        view_of(many, {"outcome": "sea"})
    methods = methods_text(many, None)
    assert "It scored AUC" in methods and "Vovk, V. (2012)" in methods


def test_what_cannot_predict_the_classes_says_why(two, many):
    assert [model.name for model in two.unsuited] == ["gwr"]
    assert {model.name for model in many.unsuited} == {"gwr", "hybrid", "repeated"}
    with pytest.raises(GeoXAIError, match="do not sum to 1"):
        many.model("hybrid")
    assert any("marsh" in sentence for sentence in many[DATA_WARNINGS].sentences)


def test_a_wrong_label_is_put_in_doubt(tmp_path):
    table = synthetic_table(200)
    wrong = int(table.y.nsmallest(30).index[-1])  # well inside its class, and no extreme
    table["found"] = (table.y > 21) ^ (table.index == wrong)
    results = computed(tmp_path, {"column": "found", "positive": True}, table, skip=["pruning", "siting"])
    verdict = verdict_on(results, explained(results, wrong, "forest"))
    assert verdict.title == "Doubtful label" and "it misses the observed class," in verdict.sentence
    assert verdict_on(results, explained(results, int(table.y.idxmax()), "forest")).title == "No miss"


def test_one_in_fifty_by_chance_is_not_flattered(tmp_path):
    table = synthetic_table(300).assign(found=np.arange(300) % 50 == 7)
    everything = summary(computed(tmp_path, {"column": "found", "positive": True}, table, skip=["pruning", "siting"]))
    assert everything["headline"]["accuracy"] > 0.95 > 0.6 > everything["headline"]["balanced_accuracy"]
    assert everything["prediction_sets"]["forest"]["classes"]["True"]["coverage"] == 1
    assert "Too few training places" in everything["warnings"]["forest"][0]


def test_the_forest_ranks_landslides_as_scikit_learns_does(tmp_path):
    arguments = [shared("samples/landslides/landslides.csv"), "--target", "lslpts", "--crs", "EPSG:32717"]
    assert CliRunner().invoke(main, ["new", *map(str, arguments), "-o", str(tmp_path / "s.toml")]).exit_code == 0
    results = open_results(tmp_path / "s.toml")
    results.run([CROSS_VALIDATION(results.model("forest"))])
    X, y, forest = results.observations.X, results.observations.y, RandomForestClassifier(random_state=0)
    theirs = cross_val_predict(forest, X, y, cv=results[RANDOM_FOLDS], method="predict_proba")[:, 1]
    ours = of(results, CROSS_VALIDATION, "forest").scores["held_out"]["auc"]
    assert ours == pytest.approx(roc_auc_score(y, theirs), abs=0.01)


@pytest.mark.parametrize(
    ("cells", "keys", "classes", "numbers"),
    [
        (["TRUE", "true", "TRUE", "FALSE", "NA"], {"task": "classes"}, ("FALSE", "TRUE"), [1, 1, 1, 0, np.nan]),
        (["slide", "slide", "no slide"], {"task": "classes"}, ("no slide", "slide"), [1, 1, 0]),
        (["1000", "211", "211.0", "30"], {"task": "classes"}, ("30", "211", "1000"), [2, 1, 1, 0]),
        (["none", "mild", "bad"], {"positive": "Bad"}, ("Not bad", "bad"), [0, 0, 1]),
        (["b", "a"], {"classes": ["b", "c", "a"]}, ("b", "c", "a"), [0, 2]),
        (
            ["40", "41", "<8", "<50", ">40", ">30"],
            {"above": 40},
            ("40 or below", "Above 40"),
            [0, 1, 0, np.nan, 1, np.nan],
        ),
    ],
)
def test_cells_become_classes(cells, keys, classes, numbers):
    observed, names = read_target(pd.Series(cells, name="c"), Target(column="c", **keys), ())
    assert names == classes
    np.testing.assert_array_equal(observed, numbers)


@pytest.mark.parametrize(
    ("arguments", "outcome"),
    [
        (["--target", "code"], "an amount, or codes of classes? It holds only 112, 211, 311, 512"),
        (["--target", "code", "--task", "number"], {"task": "number"}),
        (["--target", "code", "--task", "classes"], {"task": "classes"}),
        (["--target", "flag"], {"task": "classes", "positive": "1"}),
        (["--target", "cover"], {"task": "classes"}),
        (["--target", "a", "--above", "0"], {"above": 0}),
        (["--target", "a"], {}),
        (["--target", "a", "--task", "classes"], "the limit is 20 classes"),
        (["--target", "a", "--above", "99"], "“99 or below” at every training site"),
        (["--target", "cover", "--positive", "sea"], "which no row of “cover” holds"),
    ],
)
def test_new_guesses_the_task_or_asks(tmp_path, arguments, outcome):
    covers().assign(code=[112, 211, 311, 512] * 30, flag=[0, 0, 1] * 40).to_csv(tmp_path / "t.csv", index=False)
    answer = CliRunner().invoke(main, ["new", str(tmp_path / "t.csv"), *arguments, "-o", str(tmp_path / "s.toml")])
    if isinstance(outcome, str):
        assert outcome in answer.output and not (tmp_path / "s.toml").exists()
    else:
        assert tomllib.loads((tmp_path / "s.toml").read_text("utf-8"))["targets"] == [
            {"column": arguments[1]} | outcome
        ]


@pytest.mark.parametrize(("keys", "is_warned"), [({}, True), ({"task": "number"}, False)])
def test_a_study_file_goes_on_modelling_codes_as_a_number(tmp_path, keys, is_warned):
    table = synthetic_table().assign(y=[112, 211, 311, 512] * 30)
    results = open_results(write_study(tmp_path, table, targets=[{"column": "y"} | keys]))
    results.run([DATA_WARNINGS, CASES(results.model("forest"))])
    assert "r2" in summary(results)["scores"]["forest"]["out_of_bag"]
    assert any("codes of classes" in sentence for sentence in results[DATA_WARNINGS].sentences) == is_warned


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("model", "target", "coding"),
    [
        (RandomForestClassifier(20, random_state=0), "kind", None),
        (LGBMClassifier(n_estimators=10, verbosity=-1, n_jobs=1), "state", None),
        (XGBClassifier(n_estimators=10, n_jobs=1), "kind", {"urban": 0, "coast": 1, "rural": 2}),
    ],
)
def test_a_users_classifier_is_explained(model, target, coding):
    frame = synthetic_table()
    frame["kind"] = np.select([frame.a > 0.5, frame.b > 0], ["urban", "rural"], "coast")
    frame["state"] = np.where(frame.a > 0.5, "hit", "not hit")  # whose positive class is the model's first
    model.fit(frame[["a", "b"]][:90], (frame[target].map(coding) if coding else frame[target])[:90])
    result = explain(frame, target, model=model, train=frame.index[:90], effort="quick")
    for label, expected in zip(model.classes_, model.predict_proba(frame[["a", "b"]])[100], strict=True):
        site = result.site("0100", outcome=list(coding)[label] if coding else label)
        assert site["base_value"] + sum(site["contributions"].values()) == pytest.approx(expected, abs=1e-6)
        assert site["predicted"] == pytest.approx(expected, abs=1e-6) and site["case"]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("dtype", ["bool", "boolean", "category", "object", "float"])
def test_a_frames_flags_are_classes_whatever_their_type(dtype):
    frame = synthetic_table(40)
    result = explain(frame.assign(flag=(frame.a > 1).astype(dtype)), "flag", predictors=["a", "b"])
    [target] = tomllib.loads(result.study_file.read_text("utf-8"))["targets"]
    assert target["positive"] in ("True", "1")


def test_a_regressor_is_refused_for_classes():
    frame = synthetic_table()
    with pytest.raises(GeoXAIError, match="Pass a classifier"):
        explain(frame, "y", above=20, model=RandomForestRegressor(2).fit(frame[["a"]], frame.y))


@pytest.mark.parametrize("target", [{"column": "y", "above": 22}, {"column": "cover", "task": "classes"}])
def test_a_raster_becomes_a_map_of_classes_that_can_be_clicked(tmp_path, target):
    profile = {"driver": "GTiff", "width": 24, "height": 24, "count": 2, "dtype": "float32", "crs": "EPSG:4326"}
    with rasterio.open(
        tmp_path / "ab.tif", "w", transform=rasterio.Affine(0.5, 0, 4, 0, -0.5, 56), **profile
    ) as raster:
        raster.write(np.random.default_rng(0).normal(size=(2, 24, 24)).astype("float32"))
        raster.descriptions = "a", "b"
    results = computed(tmp_path, target, predictors=["a", "b"], rasters=["ab.tif"], skip=["pruning"])
    export(results, tmp_path / "map.tif", [], ["forest"])
    with rasterio.open(tmp_path / "map.tif") as raster:
        bands = dict(zip(raster.descriptions, raster.read(), strict=True))
    np.testing.assert_allclose(bands["base"] + bands["shap_a"] + bands["shap_b"], bands["prediction"], atol=1e-5)
    report = site_report(with_cells(results, "@50.75,9.25"), "@50.75,9.25", "forest")
    assert report["predicted"] == pytest.approx(bands["prediction"][10, 10], abs=1e-6)
    assert report["predicted_class"] == results.task.classes[int(bands["class"][10, 10])]
    assert len(report["trust"]["classes"]) == bands["set_size"][10, 10] and "low" not in bands
    for colour in layers_of(results):
        for model in ("forest", "network"):  # one from its GeoTIFF, and one from the model
            colouring = shown_layer(results, colour, model).colouring
            assert not colouring.surface or tip_at(colouring, 9.25, 50.75)


@pytest.mark.parametrize("target", [{"column": "y", "above": 38}, {"column": "band", "task": "classes"}])
def test_classes_over_time_are_scored_in_the_future_and_drawn_as_a_series(tmp_path, target):
    table = station_days(days=12)
    table["band"] = pd.qcut(table.y, 3, ["low", "mid", "high"])
    keys = {"data": {"id": "station", "time": "date"}, "predictors": ["height", "wind"], "skip": ["pruning", "siting"]}
    results = computed(tmp_path, target, table, **keys)
    assert set(summary(results)["scores"]["forest"]["forward"]) == SCORES
    with templated_app(results.settings).app_context():
        sections = [SERIES, *(section for tab in TABS for section in tab.sections)]
        blocks = {section.id: section.blocks(results, View(model="forest")) for section in sections}
    predicted, observed = blocks["series"][1].figure["data"]
    assert set(observed["y"]) == {0, 1} and 0 <= min(predicted["y"]) < max(predicted["y"]) <= 1
    assert "Brier" in blocks["future"][1].figure["layout"]["xaxis"]["title"]["text"]
