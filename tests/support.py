"""Synthetic studies, and the product as a subprocess."""

import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomli_w

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared"
GEOXAI = [sys.executable, "-m", "geoxai_app"]


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def shared(path):
    if not (SHARED / path).exists():
        unavailable(f"../shared/{path} is not here")
    return SHARED / path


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
        process.kill()
        process.wait()
        reader.join(10)
    assert "Traceback" not in "".join(log), "".join(log)


@contextmanager
def file_host(answer):
    """A loopback host. `answer(path)` gives the bytes, or None for 404. Yields its address and the paths asked."""
    asked = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            asked.append(self.path)
            body = answer(self.path)
            self.send_response(404 if body is None else 200)
            self.end_headers()
            self.wfile.write(body or b"")

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as host:
        threading.Thread(target=host.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{host.server_port}", asked
        host.shutdown()
