"""Real servers, jobs and a real cluster, with processes killed midway."""

import json
import os
import re
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from urllib.request import urlopen

import psutil
from click.testing import CliRunner

from geoxai_app.cli import main
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.jobs import INTERRUPTED, Job
from geoxai_app.service.queue import ticket
from geoxai_app.service.summary import summary
from tests.support import GEOXAI, ROOT, poll_progress, serving, synthetic_table, until, write_study

SHORT = {"skip": ["cross_validation"], "forest": {"trees": 50}}


def descendants(*words):
    matching = []
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if all(word in " ".join(process.cmdline()) for word in words):
                matching.append(process)
    return matching


def test_ten_colleagues_start_one_computation_which_outlives_a_killed_worker(tmp_path, empty_home):
    path = write_study(tmp_path, selection={"runs": 60}, **SHORT)
    with serving(path, "--workers", 2) as address, ThreadPoolExecutor(10) as colleagues:
        list(colleagues.map(lambda _: poll_progress(address, "synthetic", opening=True), range(10)))
        [job] = until(lambda: descendants("service.worker", str(path)))
        until(lambda: list(empty_home.glob("results/*/*.parts/*.zip")))
        [job] = descendants("service.worker", str(path))
        finished = {file: file.stat().st_ino for file in empty_home.glob("results/*/*.zip")}
        job.parent().kill()
        until(lambda: not job.is_running() or job.status() == psutil.STATUS_ZOMBIE)
        until(lambda: poll_progress(address, "synthetic") == "")
    results = open_results(path)
    assert results.has(*results.keys) and {file: file.stat().st_ino for file in finished} == finished


def test_jobs_wait_their_turn_and_a_killed_one_says_so(tmp_path, empty_home):
    job = Job(open_results(path := write_study(tmp_path, **SHORT)))
    with ticket(empty_home / "jobs" / "first"):
        job.start()
        until(lambda: job.state().ahead == 1)
        assert not descendants("service.worker", str(path))
    until(lambda: descendants("service.worker", str(path)))[0].kill()
    job.wait(20)
    assert job.state().error == INTERRUPTED and not job.is_running()


def test_the_images_commands_serve_from_an_installed_wheel(tmp_path, georgia):
    def python(*arguments):
        subprocess.run([sys.executable, *map(str, arguments)], cwd=tmp_path, check=True, capture_output=True)

    dockerfile = (ROOT / "Dockerfile").read_text()
    (tmp_path / "source").mkdir()
    for names in re.findall(r"^COPY (?!--from)(.*) /source", dockerfile, re.MULTILINE):
        subprocess.run(["cp", "-r", *names.split(), tmp_path / "source"], cwd=ROOT, check=True)
    python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path, tmp_path / "source")
    python("-m", "zipfile", "--extract", next(tmp_path.glob("*.whl")), tmp_path / "site")
    start = json.loads(re.search(r"^ENTRYPOINT (.*)", dockerfile, re.MULTILINE)[1])[2:]
    environment = os.environ | {"PYTHONPATH": str(tmp_path / "site")}
    refused = subprocess.run([*GEOXAI, "serve", *start], cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert refused.returncode == 1 and "GEOXAI_PASSWORD" in refused.stderr
    script = "from geoxai_app.settings import bundled; print(bundled('data'))"
    assert subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True).startswith(
        str(tmp_path)
    )
    with serving(*start, "--host", "127.0.0.1", "--public", "georgia", cwd=tmp_path, **environment) as address:
        check = json.loads(re.search(r"^HEALTHCHECK .*CMD (.*)", dockerfile, re.MULTILINE)[1])
        python(check[1], check[2].replace("http://127.0.0.1:8050", address))
        for path in ("", "study/georgia", "study/assets/modules/main.js", "study/assets/basemap/lakes_50m.geojson"):
            assert urlopen(f"{address}/{path}").status == 200
        assert b"13121" in urlopen(f"{address}/data/georgia/geometry").read()


def test_gunicorn_runs_the_wsgi_entry(georgia):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = [sys.executable, "-m", "gunicorn", "app:server", "--bind", f"fd://{listener.fileno()}"]
        public = os.environ | {"GEOXAI_PUBLIC": "1", "GEOXAI_STUDIES": "georgia"}
        with subprocess.Popen(command, cwd=ROOT, env=public, pass_fds=[listener.fileno()]) as server:
            try:
                assert b"Education" in urlopen(f"http://127.0.0.1:{listener.getsockname()[1]}/", timeout=60).read()
            finally:
                server.terminate()


def test_a_cluster_that_loses_a_worker_gives_the_single_machines_results(tmp_path, empty_home, monkeypatch):
    from distributed import LocalCluster

    repeated, local = (
        {"repeats": 4, "trees": 50, "boruta_trees": 50, "iterations": 10},
        {"bandwidth": 20, "search": [20]},
    )
    path = write_study(tmp_path, synthetic_table(80), selection={"runs": 80}, repeated=repeated, local=local, **SHORT)
    only = "selection,repeated,grf"
    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
    ) as cluster:
        command = [*GEOXAI, "run", path, "--only", only, "--json", "--scheduler", cluster.scheduler_address]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as run:
            until(lambda: list(empty_home.glob("results/*/selection*.parts/*.zip")), 120)
            busy = until(lambda: [w for w in cluster.scheduler.workers.values() if w.processing])[0]
            os.kill(busy.pid, 9)
            assert not list(empty_home.glob("results/*/selection*.zip"))
            theirs = json.loads(run.communicate(timeout=120)[0])
    monkeypatch.setenv("GEOXAI_HOME", str(tmp_path / "alone"))
    (alone := open_results(path)).run(only.split(","))
    assert theirs == json.loads(json.dumps(summary(alone)))


def test_pruning_frees_old_results_and_keeps_studies(tmp_path, empty_home):
    path = write_study(empty_home / "studies" / "synthetic")
    open_results(path).run(["forest"])
    for file in empty_home.rglob("*"):
        os.utime(file, (time.time() - 40 * 86_400,) * 2)
    assert open_results(path).has("sites")  # a use
    assert "Freed" in CliRunner().invoke(main, ["prune"]).output
    assert open_results(path).stored() == ["observations", "sites"]
    CliRunner().invoke(main, ["prune", "--days", "0"])
    assert not list((empty_home / "results").iterdir()) and len(list(path.parent.iterdir())) == 2
