"""Stations over time: reading dates, borrowing from the same time, and scoring the future."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.spatial.distance import cdist

from geoxai_app import GeoXAIError, explain
from geoxai_app.analyses.forward import FORWARD
from geoxai_app.analyses.intervals import INTERVALS
from geoxai_app.analyses.prediction_sets import sets_at
from geoxai_app.cli import main
from geoxai_app.figures.chart_numbers import chart_table
from geoxai_app.figures.colouring import observed
from geoxai_app.figures.headline import headline_sentence, why_this_score
from geoxai_app.figures.leaf_map import leaf_map
from geoxai_app.figures.methods_paragraph import methods_of
from geoxai_app.figures.moments import at_moment, over_all_times
from geoxai_app.figures.series import observed_and_predicted
from geoxai_app.figures.verdict import verdict_on
from geoxai_app.inputs.dates import AmbiguousDates, joined_dates, read_clock, read_dates
from geoxai_app.methods.kriging.covariance import positions_of
from geoxai_app.methods.kriging.same_time import Rows, SameTime
from geoxai_app.methods.validation.forward import forward_coverage, forward_folds
from geoxai_app.service import exporting
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.summary import site_report, summary
from geoxai_app.study.calendar import offered
from geoxai_app.web.saved_figures import SECTIONS
from geoxai_app.web.templating import templated_app
from geoxai_app.web.view import View
from tests.support import explained, of, shared, station_days, write_station_study, write_study

SPELLINGS = (
    "%Y-%m-%d|%Y/%m/%d|%Y%m%d|%d.%m.%Y|%d.%m.%y|%d/%m/%Y|%m/%d/%Y|%-m/%-d/%y|%d-%b-%Y|%d%b%Y|%-d %B %Y|%b %-d, %Y"
    "|%a, %d %b %Y|%Y-%m-%d 00:00:00|%Y-%m-%dT00:00Z|%Y年%-m月%-d日"
)
DAYS = pd.Series(pd.to_datetime(["2005-03-04", "2005-11-25", "2006-01-02"]))


@pytest.mark.parametrize("spelling", SPELLINGS.split("|"))
def test_a_date_is_the_same_however_it_is_spelled(spelling):
    assert read_dates(DAYS.dt.strftime(spelling)).tolist() == DAYS.tolist()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["25/03/2005 2:30 PM", "25/03/2005 12:05 am"], ["2005-03-25 14:30", "2005-03-25 00:05"]),
        (["31.12.2005 24:00", "n/a"], ["2006-01-01", None]),
        (["2005030414", "2005030500"], ["2005-03-04 14:00", "2005-03-05"]),
        (["2005-03-27T01:00+01:00", "2005-03-27T03:00+02:00"], ["2005-03-27 01:00", "2005-03-27 02:00"]),
        (["2005-03", "Apr 2005"], ["2005-03-01", "2005-04-01"]),
        ([2005, 2006], ["2005-01-01", "2006-01-01"]),
        (pd.to_datetime(["2005-03-04 14:00"]).tz_localize("Europe/Berlin"), ["2005-03-04 14:00"]),
    ],
)
def test_times_of_day_months_and_zones(cells, expected):
    assert read_dates(pd.Series(cells)).tolist() == [pd.Timestamp(time) for time in expected]


def test_an_ambiguous_day_and_month_get_a_question_and_a_wrong_date_is_named():
    cells = pd.Series(["01/01/2005", "03/04/2005"], [7, 8], name="day")
    with pytest.raises(AmbiguousDates, match="“03/04/2005” in “day” 3 April 2005, or 4 March 2005"):
        read_dates(cells)
    assert [read_dates(cells, first)[8].month for first in (True, False)] == [4, 3]
    with pytest.raises(GeoXAIError, match="Row 8 of “day” is “2005-02-30”"):
        read_dates(cells.replace({"01/01/2005": "2005-02-01", "03/04/2005": "2005-02-30"}))
    assert read_clock(pd.Series(["7", "07:30", "24"])).dt.total_seconds().tolist() == [25_200, 27_000, 86_400]


@pytest.mark.parametrize(
    ("step", "count", "names"),
    [
        ("D", 365, "season weekday trend"),
        ("h", 100, "hour trend"),
        ("MS", 24, "season trend"),
        ("7D", 20, "trend"),
        ("YS", 5, "trend"),
    ],
)
def test_the_calendar_offers_what_the_step_allows(step, count, names):
    assert offered(pd.Series(pd.date_range("2005", periods=count, freq=step))) == names.split()


def drafted(folder, table, *options):
    table.to_csv(folder / "days.csv", index=False)
    arguments = ["new", str(folder / "days.csv"), "--target", "y", "-o", str(folder / "days.toml"), "--force"]
    run = CliRunner().invoke(main, [*arguments, *options])
    assert run.exit_code == 0, run.output
    (results := open_results(folder / "days.toml")).run(["sites"])
    return results


def test_a_table_of_station_days_needs_no_preparation(tmp_path):
    table = station_days()
    results = drafted(tmp_path, table)
    assert list(results.sites.predictors) == ["height", "wind", "weekday", "trend"]
    assert results.sites.ids[0] == "S00@2005-03-01" and results.sites.predictors["weekday"][0] == "Tuesday"
    spelled = table.assign(date=pd.to_datetime(table["date"]).dt.strftime("%m/%d/%Y"))
    for other in (drafted(tmp_path, spelled), drafted(tmp_path, table, "--id", "station", "--station", "")):
        assert other.sites.table.equals(results.sites.table)
    assert drafted(tmp_path, table, "--time", "").sites.timeline is None
    assert (
        drafted(tmp_path, table.drop_duplicates("station").assign(date=table["date"].unique()[:24])).sites.timeline
        is None
    )


def test_hours_in_their_own_column_repeated_times_and_rows_without_one(tmp_path):
    table = station_days(days=12)
    table = table.assign(
        hour=table["date"].str[-2:].astype(int) % 4 * 6, date="2005-03-1" + (table.index // 24 // 4).astype(str)
    )
    table = pd.concat([table, table[:1], table[1:2].assign(date="")])
    results = drafted(tmp_path, table)
    assert results.sites.ids[[0, -1]].tolist() == ["S00@2005-03-10T06:00", "S00@2005-03-10T06:00#2"]
    assert "hour" in results.sites.levels and summary(results)["dropped"][0]["reason"] == "It has no time"


@pytest.mark.parametrize("month", ["%-m", "%b"])
def test_a_date_in_three_columns_is_read_as_one(tmp_path, month):
    table = station_days()
    dates, whole = pd.to_datetime(table["date"]).dt, drafted(tmp_path, table).sites
    apart = table.drop(columns="date").assign(Year=dates.year, Month=dates.strftime(month), Day=dates.day)
    sites = drafted(tmp_path, apart).sites
    assert sites.table.equals(whole.table) and sites.predictors.equals(whole.predictors)
    assert drafted(tmp_path, apart[dates.day == 1].drop(columns="Day")).sites.ids[-1] == "S23@2005-04"
    parts = [
        pd.Series(cells, [2, 3], name=name) for name, cells in {"y": [2005] * 2, "m": [1, 2], "d": [30] * 2}.items()
    ]
    with pytest.raises(GeoXAIError, match="Row 3 of “y”, “m”, “d” is “2005-02-30”"):
        read_dates(joined_dates(*parts))


def test_kriging_within_a_time_solves_the_whole_system():
    rng = np.random.default_rng(0)
    positions = np.tile(positions_of(rng.uniform(0, 2, (9, 2))), (2, 1))
    table, steps = np.column_stack([np.ones(18), rng.normal(size=(18, 3))]), np.repeat([0, 1], 9)
    model = SameTime(np.array([10, 20]), steps, np.tile(np.arange(9), 2), positions, table, 0.5, 150.0, 0.2, 0.3)
    terms = table[9:, 1:-1] - table[9:, 1:-1].mean(axis=0)
    covariance = np.exp(-3 * cdist(positions[9:], positions[9:]) / 150) + 0.3 * terms @ terms.T
    weights = np.linalg.solve(covariance[1:, 1:] + 0.2 * np.eye(8), covariance[0, 1:])
    row, region = Rows(steps, positions, table[:, 1:-1], model.places).part([9]), table[10:].sum(axis=0) / 8.5
    regional, local = model.tables(row)
    assert regional[0] == pytest.approx(region) and local[0] == pytest.approx(weights @ (table[10:] - region))
    assert model.row_weights(row) @ table == pytest.approx(regional[0] + local[0])


@pytest.fixture(scope="module")
def days(tmp_path_factory):
    """The last two days are not measured, and one station misses a day."""
    table = station_days().drop(24 * 5 + 3)
    table.loc[table["date"] >= "2005-04-08", "y"] = np.nan
    (results := open_results(write_station_study(tmp_path_factory.mktemp("days"), table))).run()
    return results


@pytest.mark.parametrize("site", ["S07@2005-03-20", "S07@2005-04-09"])
def test_the_explanation_adds_up_and_never_uses_the_station_that_it_holds_out(days, site):
    report = site_report(days, site, "hybrid")
    assert report["base_value"] + sum(report["contributions"].values()) == pytest.approx(report["predicted"])
    mates = pd.DataFrame(report["influential"])
    assert mates["weight"] @ mates["observed"] == pytest.approx(report["predicted"])
    is_measured = report["observed"] is not None
    assert mates["site"].str.startswith("S07").any() != is_measured
    assert (mates["near"][mates["site"].str.endswith(report["time"])].sum() > 0.45) == is_measured


def test_the_waterfall_finds_the_regions_days(days):
    table = exporting.site_table(days, [days.model("hybrid")]).dropna(subset="observed")
    by_day = table.groupby("time")[["observed", "hybrid_regional"]].mean()
    assert by_day.corr().iloc[0, 1] > 0.95 and table.groupby("time")["hybrid_location"].mean().std() < 1
    assert table["station"][0] == "S00" and summary(days)["times"]["stations"] == 24


def test_the_two_questions_get_two_scores_and_a_forecast_its_own_interval(days):
    scores = summary(days)["scores"]["hybrid"]
    assert scores["matched"]["rmse"] < 2 and scores["forward"]["rmse"] > 4  # the days' SD is 5, and the noise's 1
    widths, is_future = of(days, INTERVALS, "hybrid").half_width, np.isnan(days.sites.observed)
    assert widths[is_future].min() > 6 and np.median(widths[~is_future]) < 3


def test_no_forward_prediction_or_interval_uses_a_later_time(days, tmp_path):
    table = pd.read_csv(days.path.with_name("sites.csv"))
    is_later = table["date"] >= "2005-03-28"
    table.loc[is_later, ["y", "wind"]] = table.loc[is_later, ["y", "wind"]] * -3 + 100
    (changed := open_results(write_station_study(tmp_path, table))).run(["forward"])
    earlier = ~is_later.to_numpy()[days.sites.training]
    for model in days.models:
        before, after = days[FORWARD(model)].predicted, changed[FORWARD(model)].predicted
        assert np.array_equal(before[earlier], after[earlier], equal_nan=True) and np.isfinite(before[earlier]).any()
        assert not np.array_equal(before, after, equal_nan=True)
    assert forward_folds(np.array([5, 1, 1, 3, 9, 7]), 2).tolist() == [1, 0, 0, 1, 2, 2]
    assert forward_coverage(np.array([1.0, 2, 3, 1, 50, 60]), np.array([1, 1, 2, 2, 3, 3]), 0.5) == 0.25


def test_local_selected_and_repeated_models_choose_from_earlier_times_alone(tmp_path):
    table, predicted = station_days(days=6), []
    is_later = (table["date"] >= "2005-03-05").to_numpy()
    keys = {"local": {"trees": 5, "bandwidth": 8}, "selection": {"methods": ["rfe"]}, "repeated": {"trees": 50}}
    for factor in (1, -3):
        table.loc[is_later, ["y", "wind"]] *= factor
        path = write_study(
            tmp_path, table, data={"id": "station", "time": "date"}, predictors=["height", "wind"], **keys
        )
        (results := open_results(path, effort="quick")).run(steps := [FORWARD(m) for m in results.models if m.family])
        predicted.append(np.array([results[step].predicted for step in steps]))
    assert {step.model.family for step in steps} == {"local", "selected", "repeated"}
    assert np.array_equal(predicted[0][:, ~is_later], predicted[1][:, ~is_later], equal_nan=True)
    assert np.isfinite(predicted[0][:, 48:]).all() and not np.array_equal(*predicted, equal_nan=True)


def test_a_forecast_without_forward_skill_is_not_to_be_relied_on(days):
    assert summary(days)["scores"]["hybrid"]["forward"]["r2"] <= 0
    measured, future = (
        verdict_on(days, explained(days, days.row_of(f"S07@2005-{day}"), "hybrid")) for day in ("03-20", "04-09")
    )
    assert future.tone == "bad" and "outside its training data" in future.advice and measured.tone != "bad"
    assert "for the 48 rows at times outside the training data" in summary(days)["warnings"]["hybrid"][-1]
    assert why_this_score(days, days.model("hybrid")).startswith("Quote the second")
    table = exporting.site_table(days, [days.model("hybrid")])
    assert list(table["forecast"]) == list(table["time"].astype(str) >= "2005-04-08")


def test_a_test_of_later_days_judges_only_those(tmp_path):
    table = station_days(days=20)
    is_late = table["date"] >= "2005-03-17"
    table = table.assign(split=np.where(is_late, "test", "train"), y=table["y"] + 15 * is_late)
    (results := open_results(write_station_study(tmp_path, table, split="split"), effort="quick")).run()
    scores, model = summary(results)["scores"]["hybrid"], results.model("hybrid")
    assert scores["test"]["r2"] < 0 < 0.8 < scores["matched"]["r2"]
    [warning] = summary(results)["warnings"]["hybrid"]
    assert "In the future" in warning and "96 rows" in warning
    trained, tested = (verdict_on(results, explained(results, row, "hybrid")) for row in (30, len(table) - 1))
    assert "do not rely" in tested.advice and "do not rely" not in trained.advice
    at_new_places = f"R² {scores['matched']['r2']:.2f}"
    assert at_new_places in headline_sentence(results, model).partition("; ")[2]
    with templated_app(results.settings).app_context():
        assert at_new_places in SECTIONS["future"].blocks(results, View(model="hybrid"))[0].caption.partition("; ")[0]
    assert "The test was from 17 Mar 2005 to 20 Mar 2005." in methods_of(results, model).paragraph


def test_prediction_sets_at_later_times_are_sized_by_forward_folds(tmp_path):
    table = station_days()
    table.loc[table["date"] >= "2005-04-08", "y"] = np.nan
    data, targets = {"id": "station", "time": "date", "calendar": ["trend"]}, [{"column": "y", "above": 35}]
    results = open_results(write_study(tmp_path, table, data=data, predictors=["height", "wind"], targets=targets))
    results.run(["forest_prediction_sets"])
    model, is_future = results.model("forest"), np.isnan(results.sites.observed)
    predicted = np.full(len(table), 0.1)
    anywhere, at_rows = (sets_at(results, model, predicted, rows).sum(axis=1) for rows in (None, slice(None)))
    assert (at_rows[~is_future] == 1).all() and (anywhere == 1).all() and (at_rows[is_future] == 2).all()


def test_small_maps_of_means_span_the_means(days):
    colouring, shown = over_all_times(days.sites.timeline, observed(days))
    means = days.sites.table.groupby("station")["observed"].mean()
    assert (colouring.scale.low, colouring.scale.high) == pytest.approx(
        (means.min(), means.max())
    ) and shown.sum() == 24


def test_the_map_shows_one_time_or_a_mean_and_says_which(days):
    timeline, table, everything = days.sites.timeline, days.sites.table, np.ones(len(days.sites), bool)
    colouring, shown = at_moment(timeline, View(time="2005-03-06").moment(days), observed(days), everything)
    assert colouring.title.endswith("6 Mar 2005") and set(table["time"][shown].astype(str)) == {"2005-03-06"}
    assert shown.sum() == 23 and days.sites.ids[View(site="S03", time="2005-03-06").row(days)] == "S03@2005-03-05"
    colouring, shown = at_moment(
        timeline, View(time="2005-03-06", period="month").moment(days), observed(days), everything
    )
    means = table[table["time"] < "2005-04"].groupby("station")["observed"].mean()
    assert colouring.values[shown] == pytest.approx(means[table["station"][shown]].to_numpy())
    assert colouring.title.endswith("mean from 1 Mar 2005 to 31 Mar 2005")
    with pytest.raises(GeoXAIError, match="S03 has no row at 2005-03-06"):
        days.row_of("S03@2005-03-06")


def test_a_series_breaks_where_a_time_is_missing(days):
    timeline = days.sites.timeline
    for station, breaks in (("S02", 0), ("S03", 1)):
        rows = timeline.rows_of[station]
        chart = observed_and_predicted(days, days.model("forest"), timeline, rows)
        assert {trace["x"].count(None) for trace in chart["data"]} == {breaks} and chart["data"][0]["fill"]
        assert set(chart_table(chart, days.sites.ids).groupby("series")["Time"].size()) == {len(rows)}
    line = chart["data"][-1]
    assert line["x"][5] is None and days.sites.ids[line["customdata"][6]] == "S03@2005-03-07"


def test_leaf_weights_add_up_by_station(days):
    explanation = explained(days, days.row_of("S07@2005-03-20"), "forest")
    stations, circles = days.sites.timeline.stations, leaf_map(days, explanation).circles
    sums = pd.Series(explanation.influence.weights).groupby(stations[explanation.influence.rows]).sum()
    assert dict(zip(stations[circles["rows"]], circles["weights"], strict=True)) == pytest.approx(
        sums[sums > 0].to_dict(), abs=1e-5
    )


def test_places_to_predict_at_bring_their_own_times(tmp_path):
    table = station_days(days=16)
    table[:3].drop(columns="y").assign(lon=10.5, date="2005-03-09").to_csv(tmp_path / "new.csv", index=False)
    (results := open_results(write_station_study(tmp_path, table, predict_at="new.csv"))).run(["hybrid"])
    assert results.sites.ids[-1] == "new-S02@2005-03-09" and results.sites.predictors["trend"].iloc[-1] == 8
    assert site_report(results, "new-S02@2005-03-09", "hybrid")["regional"]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_python_keeps_the_frames_index():
    table = station_days(days=16)
    result = explain(table.assign(date=pd.to_datetime(table["date"])), "y")
    assert result.site(30, "forest") == result.site("S06@2005-03-02", "forest")


def test_daily_pm10_is_predicted_at_new_stations_better_than_by_published_kriging(tmp_path):
    table = pd.read_csv(shared("samples/pm10_daily") / "pm10.csv").rename(columns={"y": "north", "PM10": "y"})
    results = drafted(tmp_path, table, "--x", "x", "--y", "north", "--crs", "EPSG:32632")
    results.run(["hybrid_in_random_folds"])
    errors = results[results.plan.steps["hybrid_in_random_folds"]].predicted - results.observations.y
    assert np.sqrt(np.mean(errors**2)) < 5.8
