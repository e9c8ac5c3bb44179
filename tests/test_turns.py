"""Jobs take turns. Nothing is timed: a turn lasts no time at all, and the tests hold what others wait for."""

import pytest
from filelock import FileLock

from geoxai_app.service import jobs
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.jobs import CANCELLED, Job
from geoxai_app.service.queue import ticket
from geoxai_app.service.runner import GaveWay
from geoxai_app.service.store import Store
from geoxai_app.service.summary import summary
from tests.support import until, write_study

SHORT = {"skip": ["cross_validation", "pruning", "siting"], "forest": {"trees": 50}}


def test_a_turn_ends_only_once_it_has_lasted_and_another_waits(tmp_path):
    with ticket(tmp_path) as place:
        short, long = place.turn(0), place.turn(1e9)
        assert not short()
        with ticket(tmp_path):
            assert short() and not long()
        assert not short()


def test_the_shortest_turns_compute_each_thing_once_and_give_the_same_results(tmp_path, empty_home, monkeypatch):
    alone, path = (write_study(tmp_path / name, selection={"runs": 4}, **SHORT) for name in ("alone", "turns"))
    (expected := open_results(alone)).run(["selection"])
    written, write, turns = [], Store.write, 0
    monkeypatch.setattr(Store, "write", lambda store, key, result: (written.append(key), write(store, key, result)))
    while not (results := open_results(path)).has("selection"):
        before, turns = len(written), turns + 1
        try:
            results.run(["selection"], turn_is_over=lambda: True)
        except GaveWay:
            assert len(written) > before
    assert turns > 4 and len(written) == len(set(written))
    assert summary(results)["sobol"] == summary(expected)["sobol"]


@pytest.fixture
def long_job(tmp_path, empty_home, monkeypatch):
    """One that would take many minutes, with some of its runs finished."""
    monkeypatch.setattr(jobs, "TURN_SECONDS", 0)
    results = open_results(write_study(tmp_path / "long", selection={"runs": 10_000}, **SHORT))
    results.run(["click"])
    job = Job(results).start()
    until(lambda: list(empty_home.glob("results/*/*.parts/*.zip")))
    yield job
    job.cancel()


def test_a_long_job_gives_way_and_keeps_its_runs(empty_home, long_job):
    def runs():
        return {file: file.stat().st_ino for file in empty_home.glob("results/*/*.parts/*.zip")}

    with ticket(empty_home / "jobs" / "rest") as other:
        until(lambda: not other.ahead() and long_job.state().ahead)
        finished = runs()
    until(lambda: len(runs()) > len(finished))
    assert finished.items() < runs().items() and long_job.state().error is None

    with ticket(empty_home / "jobs" / "rest"):
        until(lambda: long_job.state().ahead)
        long_job.cancel()
        until(lambda: not long_job.is_running())
    assert long_job.state().error == CANCELLED


def test_another_study_is_clickable_and_then_complete_before_the_long_job_ends(tmp_path, empty_home, long_job):
    results = open_results(write_study(tmp_path / "short", **SHORT))
    results.run()
    for name in ("network_neighbours", "hybrid_variogram"):
        (results.store.folder / f"{results.keys[name]}.zip").unlink()
    results = open_results(results.path)
    with FileLock(results.store.folder / f"{results.keys['hybrid_variogram']}.lock"):
        job = Job(results).start()
        until(lambda: results.is_clickable and long_job.state().ahead)
    until(lambda: not job.is_running())
    assert results.has(*results.keys) and long_job.is_running()
