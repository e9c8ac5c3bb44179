"""Synthetic studies, and the product as a subprocess."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.request import Request, urlopen

import numpy as np
import pandas as pd
import pytest
import tomli_w

from geoxai_app.service.catalogue import open_results
from geoxai_app.service.explanation import explain_site

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
GEOXAI = [sys.executable, "-m", "geoxai_app"]


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared(path, reason="the maintainers' copy of a third party's file is not here"):
    if not (SHARED / path).exists():
        unavailable(f"../shared/{path}: {reason}")
    return SHARED / path


def computed(study, effort=None):
    results = open_results(study, effort=effort)
    results.run()
    return results


def published(config, study, effort=None):
    """Computed from the mirror where there is one, and otherwise from the study's own downloads, on request."""
    if os.environ.get("CI") or not config.getoption("download"):
        shared(f"mirror/{Path(study).stem}", "not here. Outside CI, --download fetches this study's data")
    return computed(study, effort)


def of(results, step, model):
    """A model's result, by the model's name."""
    return results[step(results.model(model))]


def predicted(results, model):
    return results.predicted(results.model(model))


def explained(results, where, model):
    return explain_site(results, where, results.model(model))


def synthetic_table(n=120, seed=0):
    """Synthetic sites whose target follows `a`, `b` and `kind`, and not `noise`."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n, 3)).round(4), columns=["a", "b", "noise"])
    table["kind"] = rng.choice(["urban", "rural", "coast"], n)
    table["y"] = (20 + 3 * table.a + table.b**2 + 2 * (table.kind == "urban") + rng.normal(0, 0.5, n)).round(4)
    table["lon"], table["lat"] = rng.uniform(5, 15, n).round(4), rng.uniform(45, 55, n).round(4)
    table["id"] = [f"{row:04d}" for row in range(n)]
    return table


def write_study(folder, table=None, name="synthetic", data=(), **keys):
    folder.mkdir(parents=True, exist_ok=True)
    (synthetic_table() if table is None else table).to_csv(folder / "sites.csv", index=False)
    study = {
        "title": "Synthetic",
        "targets": ["y"],
        "predictors": ["a", "b", "noise", "kind"],
        "data": {"file": "sites.csv", "id": "id", "x": "lon", "y": "lat"} | dict(data),
        "network": {"penalty": 1.0, "hidden": [6, 3]},
    } | keys
    (folder / f"{name}.toml").write_text(tomli_w.dumps(study), encoding="utf-8")
    return folder / f"{name}.toml"


def station_days(stations=24, days=40):
    """Synthetic: each day has a level of its own, which all stations share."""
    rng = np.random.default_rng(0)
    places = pd.DataFrame(
        rng.uniform([10, 50, 0], [12, 52, 900], (stations, 3)).round(4), columns=["lon", "lat", "height"]
    )
    dates = pd.DataFrame(
        {"date": pd.date_range("2005-03-01", periods=days).astype(str), "level": rng.normal(0, 5, days)}
    )
    table = dates.merge(places.assign(station=[f"S{k:02}" for k in range(stations)]), how="cross")
    table["wind"] = rng.uniform(0, 5, len(table)).round(2)
    noise = rng.normal(size=len(table))
    return table.assign(y=(40 + table.pop("level") - table["height"] / 200 - table["wind"] + noise).round(2))


def write_station_study(folder, table, **data):
    keys = {"id": "station", "time": "date", "calendar": ["weekday", "trend"]} | data
    return write_study(folder, table, data=keys, predictors=["height", "wind"], skip=["pruning", "siting"])


def on_studies(*names):
    """Runs a test on each of these fixtures, which it takes as `computed_study`."""
    return pytest.mark.parametrize("computed_study", names, indirect=True)


def until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "It did not happen in time"
        time.sleep(0.05)
    return value


def callback_body(outputs, inputs, changed=0):
    """What the page posts. `outputs` gives each id's property, and `inputs` each "id.property"'s value."""
    return {
        "output": "..{}..".format("...".join(map(".".join, outputs.items()))),
        "outputs": [{"id": id, "property": name} for id, name in outputs.items()],
        "inputs": [dict(zip(("id", "property"), key.split("."), strict=True), value=v) for key, v in inputs.items()],
        "changedPropIds": [list(inputs)[changed]],
    }


def poll_progress(address, study, opening=False):
    """What an open page asks twice a second. Returns its progress bar, which is empty once all is computed."""
    outputs = {"progress": "markup", "ready": "data", "poll": "disabled"}
    body = callback_body(outputs, {"progress-request.data": {"study": study}, "poll.n_intervals": 1}, not opening)
    request = Request(
        f"{address}/study/_dash-update-component", json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    return json.load(urlopen(request))["response"]["progress"]["markup"]


@contextmanager
def serving(*arguments, command=GEOXAI, cwd=None, **environment):
    """Yields the address of a real `geoxai serve`, and fails if it printed a traceback."""
    process = subprocess.Popen(
        [*command, "serve", "--no-browser", "--port", "0", *map(str, arguments)],
        env=os.environ | {name: str(value) for name, value in environment.items()},
        stderr=subprocess.PIPE,
        text=True,
        cwd=cwd,
    )
    log = [process.stderr.readline()]
    reader = threading.Thread(target=lambda: log.extend(process.stderr), daemon=True)
    reader.start()
    try:
        address = re.search(r"http://[\d.]+:\d+", log[0])
        assert address, log[0]
        yield address[0]
    finally:
        process.terminate()
        process.wait()
        reader.join(10)
    assert "Traceback" not in "".join(log), "".join(log)


@contextmanager
def file_host(answer):
    """A loopback host. `answer(path)` gives the bytes, or None for 404. Yields its address and the paths requested."""
    paths = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            paths.append(self.path)
            body = answer(self.path)
            self.send_response(404 if body is None else 200)
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as host:
        threading.Thread(target=host.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{host.server_port}", paths
        host.shutdown()
