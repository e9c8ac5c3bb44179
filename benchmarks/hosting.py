"""Twenty colleagues who each click once a second, on two workers with a password."""

import json
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from http.cookiejar import CookieJar
from pathlib import Path
from urllib.request import HTTPCookieProcessor, Request, build_opener

import numpy as np
import psutil

from benchmarks.page import HEADERS, STUDIES, geoxai
from benchmarks.timing import report, timed
from geoxai_app.service.catalogue import open_results
from geoxai_app.service.jobs import Job
from geoxai_app.web.inspector import FRAGMENTS
from tests.support import callback_body, serving, synthetic_table, until, write_study

COLLEAGUES, SECONDS, PASSWORD = 20, 60, "benchmark"
SHOWN = dict.fromkeys(FRAGMENTS, "markup") | {"inspector": "data-site", "waterfall": "figure", "overlay": "data"}


def _colleague(address, cookies, ids, number):
    """Seconds from when each click was due, so that a slow answer cannot hide the wait behind it."""
    rng, study, opener = np.random.default_rng(number), STUDIES[number % len(STUDIES)], build_opener(cookies)
    start, waits = time.perf_counter() + rng.random(), []
    for second, site in enumerate(rng.choice(ids[study], SECONDS)):
        body = callback_body(SHOWN, {"inspector-request.data": {"study": study, "site": site}})
        time.sleep(max(start + second - time.perf_counter(), 0))
        request = Request(f"{address}/study/_dash-update-component", json.dumps(body).encode(), HEADERS)
        assert len(opener.open(request).read()) > 2000
        waits.append(time.perf_counter() - start - second)
    return waits


def _minute(label, address, cookies, ids):
    with ThreadPoolExecutor(COLLEAGUES) as pool:
        waits = np.concatenate(list(pool.map(lambda k: _colleague(address, cookies, ids, k), range(COLLEAGUES))))
    note = f"(median {1000 * np.median(waits):.0f} ms of {len(waits):,} clicks, no errors)"
    report(f"95th-percentile answer, {label}", np.quantile(waits, 0.95), note=note)


def load():
    for study in STUDIES:
        report(f"Computing what is missing, {study}", timed(lambda study=study: geoxai("run", study))[0])
    ids, cookies = {study: open_results(study).sites.ids for study in STUDIES}, HTTPCookieProcessor(CookieJar())
    with serving("--workers", 2, GEOXAI_PASSWORD=PASSWORD) as address, tempfile.TemporaryDirectory() as folder:
        build_opener(cookies).open(f"{address}/login", f"password={PASSWORD}".encode())
        time.sleep(15)  # the workers load the studies as they start
        _minute("20 colleagues", address, cookies, ids)
        job = Job(open_results(write_study(Path(folder), synthetic_table(5000), selection={"runs": 1000}))).start()
        until(lambda: job.state().analysis)
        _minute("while a study trains", address, cookies, ids)
        assert job.is_running()
        job.cancel()
        [server] = (child for child in psutil.Process().children() if "serve" in child.cmdline())
        print("Workers' memory:", ", ".join(f"{worker.memory_info().rss / 1e6:.0f} MB" for worker in server.children()))
