import numpy as np
import pandas as pd
import pytest
import tomli_w

from geoxai_app.errors import GeoXAIError
from geoxai_app.inputs.keys import Mobile
from geoxai_app.inputs.mobile.readings import strays
from geoxai_app.inputs.mobile.route import humidity_factor, route_of
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.summary import summary
from tests.support import shared
from tests.synthetic_studies import ride_study

SETTINGS = {"value": "pm", "time": "time", "round": "round", "humidity": "rh"}


def synthetic_log(humidities=(50, 80)):
    """Two rounds of a straight 2 km street, 8 m apart, with a plume of 10 on its second half and other backgrounds."""
    along, rounds = np.arange(0, 2000, 2.0), []
    for k, (humidity, background) in enumerate(zip(humidities, (5, 20), strict=True)):
        time = pd.Timestamp(2024, 3, 1 + k, 23, 55) + pd.to_timedelta(np.arange(len(along)), "s")
        wet = (background + 10.0 * (along >= 1000)) * humidity_factor(
            np.array(50 if np.isnan(humidity) else humidity) / 100, 0.4, 1.65
        )
        wet[100] = 5000
        rounds.append(
            pd.DataFrame({"round": f"r{k}", "time": time, "pm": wet, "rh": humidity, "x": along, "y": 8.0 * k})
        )
    return pd.concat(rounds, ignore_index=True)


def route(log, **settings):
    return route_of(log, log[["x", "y"]].to_numpy(), Mobile(**SETTINGS | settings))


def test_the_correction_is_the_papers_equation():
    assert humidity_factor(np.array([0.0, 0.6]), 0.4, 1.65) == pytest.approx([1, 1 + (0.4 / 1.65) / (-1 + 1 / 0.6)])


def test_humidity_spikes_and_backgrounds_leave_only_the_plume():
    ride = route(synthetic_log())
    sites = ride.sites
    assert [r["background"] for r in ride.rounds] == pytest.approx([5, 20])
    assert sites["y"].to_numpy() == pytest.approx(4) and np.diff(sites["x"]) == pytest.approx(52)
    away = sites[(sites["x"] - 1000).abs() > 30]
    for column in ("pm_min", "pm_mean", "pm_max"):
        assert away[column].to_numpy() == pytest.approx(10.0 * (away["x"] > 1000), abs=1e-9)
    assert sites["readings"].max() == 50 and (sites["rounds"] == 2).all()


@pytest.mark.parametrize(("rule", "plume"), [("typical", 10), ("drop", 10), ("uncorrected", 10 * (1 + 0.4 / 1.65))])
def test_a_round_without_humidity(rule, plume):
    ride = route(synthetic_log((50, np.nan)), without_humidity=rule)
    assert ride.sites["pm_max"].max() == pytest.approx(plume)
    assert [r["humidity"] for r in ride.rounds] == ["measured", rule]


@pytest.mark.parametrize("spelling", ["%d.%m.%Y %H:%M:%S", "%m/%d/%Y %I:%M:%S %p", "%Y-%m-%dT%H:%M:%S+02:00"])
def test_other_spellings_order_and_units_give_the_same_sites(spelling):
    log = synthetic_log()
    other = log.assign(time=log["time"].dt.strftime(spelling), rh=log["rh"] / 100).sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(route(other, round=None).sites, route(log).sites)


@pytest.mark.parametrize(
    "written",
    [
        lambda time: time.astype("datetime64[ms]").astype("int64"),
        lambda time: (time - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1),
        lambda time: time.dt.strftime("%Y%m%d%H%M%S"),
        lambda time: time.dt.strftime("%Y-%m-%d %H:%M:%S CEST"),
        lambda time: time.dt.strftime("%d/%m/%Y %H:%M"),
    ],
)
def test_loggers_own_ways_of_writing_time(written):
    log = synthetic_log()[lambda t: t.x < 1920]  # whole minutes
    log["pm"] += np.random.default_rng(0).uniform(size=len(log))  # so that the window matters
    pd.testing.assert_frame_equal(route(log.assign(time=written(log["time"])), round=None).sites, route(log).sites)


def test_a_time_of_day_needs_its_date():
    log = synthetic_log()
    log.loc[log["round"] == "r1", "x"] = 2000 - log["x"]  # the other way along the street
    parted = log.assign(date=log["time"].dt.strftime("%d.%m.%Y"), time=log["time"].dt.strftime("%H:%M:%S"))
    pd.testing.assert_frame_equal(route(parted, round=None, time=["date", "time"]).sites, route(log).sites)
    with pytest.raises(GeoXAIError, match="two places at once"):
        route(parted, round=None)
    with pytest.raises(GeoXAIError, match="too coarse"):
        route(parted, time="date")


def test_positions_without_a_fix_are_found():
    degrees = np.column_stack([13 + np.arange(200) * 1e-4, np.full(200, 52.0)])
    degrees[5], degrees[50:60, 0] = [13.5, 52.4], 0
    assert np.flatnonzero(strays(degrees)).tolist() == [5, *range(50, 60)]


def test_an_unreadable_time_is_named():
    log = synthetic_log().astype({"time": str})
    log.loc[7, "time"] = "noon"
    with pytest.raises(GeoXAIError, match="Row 7 of “time” is “noon”"):
        route(log)


def real_ride_study(folder):
    """The real rides, with the wards' population as predictors."""
    sample = shared("samples/mobile_bengaluru")
    layer = {
        "name": "people",
        "file": str(sample / "wards.geojson"),
        "field": "POP_TOTAL",
        "statistics": ["mean", "max"],
    }
    study = {
        "title": "Rides",
        "targets": [{"column": "pm25_max", "unit": "µg/m³"}],
        "skip": ["cross_validation"],
        "data": {"file": str(sample / "rides.csv"), "x": "lon", "y": "lat"},
        "mobile": {"value": "pm25", "time": "time", "round": "round", "humidity": "rh"},
        "buffers": {"radii": [100, 1000], "layers": [layer]},
        "network": {"penalty": 1.0, "hidden": [3]},
    }
    (folder / "rides.toml").write_text(tomli_w.dumps(study), encoding="utf-8")
    return folder / "rides.toml"


def test_a_log_becomes_sites_along_its_route(tmp_path):
    (results := open_results(ride_study(tmp_path))).run(["sites"])
    assert [(r["readings"], r["humidity"]) for r in summary(results)["rounds"]] == [(600, "typical"), (600, "measured")]
    assert len(results.sites) == 3000 / 50
    assert abs(np.corrcoef(results.sites.observed, results.sites.table["lon"])[0, 1]) > 0.95


def test_the_real_rides_become_a_study(tmp_path):
    results = open_results(real_ride_study(tmp_path))
    results.run(["forest"])
    rounds = summary(results)["rounds"]
    assert [(r["round"], r["humidity"]) for r in rounds] == [("2019-09-16", "typical"), ("2019-09-25", "measured")]
    assert sum(r["readings"] for r in rounds) == 26_312 and 800 < len(results.sites) < 1600
    log = pd.read_csv(shared("samples/mobile_bengaluru/rides.csv"))
    assert np.nanmax(results.sites.observed) < log.groupby("round")["pm25"].quantile(0.95).max()


def test_a_target_must_be_one_of_the_statistics(tmp_path):
    study = {"title": "t", "targets": ["pm"], "data": {"file": "log.csv"}, "mobile": SETTINGS}
    buffers = {"radii": [50], "layers": [{"name": "v", "file": "v.tif"}]}
    (tmp_path / "s.toml").write_text(tomli_w.dumps(study | {"buffers": buffers}))
    with pytest.raises(GeoXAIError, match="pm_max, pm_mean"):
        open_results(tmp_path / "s.toml")
