import json
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from geoxai_app.service import jobs
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.store import Store
from geoxai_app.service.summary import site_report, summary
from tests.support import GEOXAI, predicted, synthetic_table, write_study


def steps_computed(path, only=("forest_cases", "network_neighbours")):
    steps = []
    open_results(path).run(only, lambda step, done: done == 0 and steps.append(step.name))
    return steps


def test_only_what_a_change_touches_is_recomputed(tmp_path, empty_home):
    assert len(steps_computed(write_study(tmp_path))) == 9
    assert steps_computed(write_study(tmp_path, title="New", targets=[{"column": "y", "unit": "ppb"}])) == []
    assert steps_computed(write_study(tmp_path, forest={"trees": 60})) == [
        "forest_fit",
        "forest_predictions",
        "forest_shap",
        "forest_neighbours",
    ]
    assert len(steps_computed(write_study(tmp_path, synthetic_table(seed=1)))) == 9


def test_other_places_to_predict_at_refit_nothing(tmp_path, empty_home):
    methods = {"repeated": {"repeats": 1, "trees": 50, "boruta": False}, "selection": {"runs": 1, "methods": ["sobol"]}}
    only = ["cases", "repeated_cases", "selected_shap", "forest_in_random_folds"]
    for seed in (1, 2):
        tmp_path.mkdir(exist_ok=True)
        synthetic_table(9, seed).assign(kind="new level").to_csv(tmp_path / "places.csv", index=False)
        steps = steps_computed(write_study(tmp_path, data={"predict_at": "places.csv"}, **methods), only)
    assert "places" in steps and {"forest_predictions", "repeated_shap"} <= set(steps)
    assert [step for step in steps if step.endswith(("fit", "folds", "observations", "repeats", "runs"))] == []
    report = site_report(open_results(tmp_path / "synthetic.toml"), "new-0003", "repeated")
    assert sum(mate["weight"] * mate["observed"] for mate in report["influential"]) == pytest.approx(
        report["predicted"]
    )


CHANGES = [
    {"seed": 1},
    {"forest": {"trees": 51}},
    {"forest": {"min_node_size": 9}},
    {"network": {"penalty": 2.0, "hidden": [6, 3]}},
    {"cases": {"neighbours": 5}},
    {"validation": {"folds": 3}},
    {"validation": {"level": 0.8}},
    {"validation": {"block_km": 77}},
    {"siting": {"count": 2}},
    {"targets": [{"column": "y", "log": True}]},
    {"targets": [{"column": "y", "tolerance": 0.3}]},
    {"targets": [{"column": "y", "minimum": 17}]},
    {"targets": [{"column": "y", "unit": "%", "label": "Share"}]},
    {"predictors": ["a", "b", "noise", {"column": "kind", "levels": ["urban", "rural", "coast"]}]},
    {"predictors": ["a", "b", "noise", {"column": "kind", "levels": ["urban", "rural", "coast"], "ordered": False}]},
    {"data": {"region": "kind"}},
    {"data": {"test_share": 0.2}},
]


def test_no_change_of_a_setting_is_served_an_earlier_result(tmp_path, empty_home):
    """One study file is edited again and again, and must give what a fresh one does."""
    for k, keys in enumerate([{}, *CHANGES]):
        edited, fresh = (
            open_results(write_study(tmp_path / folder, synthetic_table(40), **keys), effort="quick")
            for folder in ("edited", str(k))
        )
        for results in (edited, fresh):
            results.run(["siting", "cases", "forest_intervals"])
        expected, served = summary(fresh), summary(edited)
        for key in ("cases", "tolerance", "importance", "siting"):
            assert served[key] == expected[key], keys
        assert served["intervals"]["forest"] == expected["intervals"]["forest"], keys


def test_entries_hold_no_pickles(georgia):
    for entry in (georgia.settings.home / "results").glob("*/*.zip"):
        assert {Path(name).suffix for name in zipfile.ZipFile(entry).namelist()} <= {".json", ".npy", ".parquet"}


@pytest.mark.parametrize(
    "damage",
    [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:50_000] + bytes([b[50_000] ^ 1]) + b[50_001:]],
    ids=["emptied", "truncated", "one bit"],
)
def test_a_damaged_entry_is_recomputed(tmp_path, empty_home, damage):
    path = write_study(tmp_path)
    steps_computed(path)
    (entry,) = (empty_home / "results").glob("*/forest_fit-*.zip")
    sound = predicted(open_results(path), "forest")
    entry.write_bytes(damage(entry.read_bytes()))
    assert steps_computed(path) == ["forest_fit"]
    np.testing.assert_array_equal(predicted(open_results(path), "forest"), sound)


def test_of_many_who_ask_at_once_one_computes(tmp_path):
    calls = []

    def compute():
        calls.append(time.sleep(0.2))
        return {"answer": 1}

    with ThreadPoolExecutor(6) as pool:
        answers = list(pool.map(lambda _: Store(tmp_path).read_or_compute("key", dict, compute), range(6)))
    assert (len(calls), answers) == (1, [{"answer": 1}] * 6)


def test_a_kill_in_mid_write_publishes_nothing(tmp_path):
    script = """
import os, sys, pathlib, numpy, pandas
from geoxai_app.service.store import Store
class Fatal(pandas.DataFrame):
    def to_parquet(self): os._exit(9)
Store(pathlib.Path(sys.argv[1])).read_or_compute("key", dict, lambda: {"a": numpy.ones(10**5), "t": Fatal()})
"""
    assert subprocess.run([sys.executable, "-c", script, tmp_path]).returncode == 9
    assert (tmp_path / "key.part").exists() and not Store(tmp_path).has("key")
    assert Store(tmp_path).read_or_compute("key", dict, lambda: {"whole": True}) == {"whole": True}
    assert not (tmp_path / "key.part").exists()


def test_killed_and_simultaneous_runs_end_in_the_undisturbed_result(tmp_path, monkeypatch):
    path = write_study(tmp_path)
    undisturbed = open_results(path)
    undisturbed.run()
    monkeypatch.setenv("GEOXAI_HOME", str(tmp_path / "home"))

    def start():
        return subprocess.Popen([*GEOXAI, "run", path, "--json"], stdout=subprocess.PIPE, stderr=subprocess.PIPE)

    for steps_begun in (1, 2, 3):
        with start() as run:
            for _ in range(steps_begun):
                run.stderr.readline()
            run.kill()
    for run in [start(), start()]:
        assert json.loads(run.communicate()[0]) == json.loads(json.dumps(summary(undisturbed)))


def test_a_job_runs_once_and_a_killed_one_says_so(tmp_path, empty_home, monkeypatch):
    workers, popen = [], subprocess.Popen
    monkeypatch.setattr(jobs.subprocess, "Popen", lambda *a, **k: workers.append(popen(*a, **k)) or workers[-1])
    results = open_results(write_study(tmp_path))

    def wait_for(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.02)

    for _ in range(5):
        jobs.Job(results).start()
    job = jobs.Job(results)
    wait_for(lambda: job.state().analysis)
    (worker,) = workers
    worker.kill()
    wait_for(lambda: not job.is_running())
    assert job.state().error == jobs.INTERRUPTED
    job.start()
    wait_for(lambda: not job.is_running())
    assert job.state().error is None and results.has(*results.keys)
