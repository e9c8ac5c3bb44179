"""What becomes of a study's results and jobs when it is edited, cancelled or deleted."""

import gc
import weakref

import pytest
from filelock import FileLock

from geoxai_app.service.catalogue import Catalogue, open_results
from geoxai_app.service.cleanup import prune
from geoxai_app.service.jobs import Job, job_files
from geoxai_app.service.queue import ticket
from geoxai_app.service.runner import Runner
from geoxai_app.service.store import results_folder
from geoxai_app.settings import Settings
from geoxai_app.web.factory import create_server
from tests.support import callback_body, synthetic_table, until, write_study


def saved(home, name="mine", table=None, **keys):
    return write_study(home / "studies" / name, table, name=name, **keys)


def worker():
    catalogue = Catalogue([], Settings.from_environment())
    return catalogue, create_server(catalogue).test_client()


def opening(client):
    """The progress bar of a page that was just opened, reloaded or gone back to."""
    outputs = {"progress": "markup", "ready": "data", "poll": "disabled"}
    body = callback_body(outputs, {"progress-request.data": {"study": "mine"}, "poll.n_intervals": 1})
    return client.post("/study/_dash-update-component", json=body).json["response"]["progress"]["markup"]


def test_delete_takes_every_edits_results_and_none_of_a_twins(empty_home):
    open_results(twin := saved(empty_home, "twin")).run(["sites"])
    for keys in ({}, {"predictors": ["a"]}, {"targets": ["y", "b"], "predictors": ["a"]}):
        results = open_results(saved(empty_home, **keys))
        for target in results.study.targets:
            Runner.of(results.for_target(target)).run(["sites"])
    assert worker()[1].post("/edit/mine/delete").status_code == 303
    assert list(empty_home.glob("results/*")) == [results_folder(empty_home, twin)]
    assert open_results(twin).has("sites")


def test_every_worker_lets_go_of_a_deleted_study(empty_home):
    saved(empty_home)
    (_, first), (catalogue, second) = worker(), worker()
    Runner.of(catalogue.open("mine")).run(["sites"])
    assert second.get("/data/mine/geometry").status_code == 200
    results = weakref.ref(catalogue.open("mine"))
    first.post("/edit/mine/delete")
    assert second.get("/data/mine/geometry").status_code == 404
    until(lambda: gc.collect() is not None and results() is None, 10)


@pytest.mark.parametrize("clear", [lambda _: worker(), lambda home: prune(home, 30)], ids=["serve", "prune"])
def test_entries_of_the_released_version_are_removed(empty_home, clear):
    key = "sites-" + "0a" * 16
    for name in (f"results/{key}.zip", f"results/{key}.parts/run-0.zip", f"jobs/{'0a' * 16}.json", "results/mine.csv"):
        (empty_home / name).parent.mkdir(parents=True, exist_ok=True)
        (empty_home / name).write_text("rows")
    clear(empty_home)
    assert [path.name for path in empty_home.glob("*/*")] == ["mine.csv"]


CHANGES = {
    "study file": lambda home: saved(home, predictors=["a"]),
    "data": lambda home: saved(home, table=synthetic_table(seed=1)),
    "data removed": lambda home: (home / "studies" / "mine" / "sites.csv").unlink(),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_waiting_job_ends_when_its_study_changes(empty_home, change):
    job = Job(open_results(saved(empty_home)))
    with ticket(empty_home / "jobs" / "first"):
        until(lambda: job.start().state().ahead)
        CHANGES[change](empty_home)
        job.wait(5)
        assert not job.is_running() and job.state().error is None


def test_a_running_job_outlives_a_new_title_but_not_a_new_predictor(empty_home):
    results = open_results(path := saved(empty_home))
    with FileLock(results_folder(empty_home, path) / f"{results.keys['observations']}.lock"):
        job = Job(results).start()
        until(lambda: job.state().analysis)
        with ticket(empty_home / "jobs" / "first") as next_in_line:
            (renamed := path.with_suffix(".new")).write_text(path.read_text().replace("Synthetic", "New"))
            renamed.replace(path)
            job.wait(0.8)
            assert next_in_line.ahead() == 1
            saved(empty_home, predictors=["a"])
            job.wait(5)
            assert next_in_line.ahead() == 0


def test_delete_stops_its_own_jobs_alone(empty_home):
    path, client = saved(empty_home, targets=["y", "b"], predictors=["a"]), worker()[1]
    twin = Job(open_results(saved(empty_home, "twin", targets=["y", "b"], predictors=["a"])))
    with ticket(empty_home / "jobs" / "first"):
        jobs = [Job(open_results(path, target)).start() for target in ("y", "b")]
        twin.start()
        client.post("/edit/mine/delete")
        assert not any(job.is_running() for job in jobs) and not job_files(empty_home, path)
        assert twin.is_running()
        twin.cancel()


def test_a_cancelled_run_starts_again_only_on_request(empty_home):
    job, (_, first), (_, second) = Job(open_results(saved(empty_home))), worker(), worker()
    with ticket(empty_home / "jobs" / "first"):
        assert "Cancel" in opening(first) and job.is_running()
        second.post("/data/mine/cancel")
        assert "You cancelled" in opening(first) and not job.is_running()
        assert "Cancelled" in first.get("/").text
        answer = second.post("/data/mine/resume", headers={"Referer": "http://localhost/study/mine?site=0007"})
        assert answer.location == "/study/mine?site=0007"
        assert "You cancelled" not in opening(first) and job.is_running()
        job.cancel()
