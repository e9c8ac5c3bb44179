"""In a real kernel, behind a real jupyter-server-proxy."""

import os
import re
import socket
import subprocess
import sys
from urllib.error import HTTPError
from urllib.request import urlopen

import pytest
from jupyter_client.manager import run_kernel
from playwright.sync_api import expect

from tests.browser.actions import click_site, shows
from tests.support import ROOT, until

BASE = "/user/ada@example.org/"
CELL = """
from geoxai_app import explain
from tests.support import synthetic_table
explained = explain(synthetic_table(40), target="y", effort="quick")
display(explained.figure("waterfall"))
explained.serve();
"""


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


@pytest.fixture(scope="module")
def notebook(environment, tmp_path_factory):
    """The Jupyter server's address, and what the cell showed."""
    folder, shown = tmp_path_factory.mktemp("jupyter"), {}
    own = {f"JUPYTER_{kind}_DIR": str(folder / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    variables = os.environ | own | {"JUPYTERHUB_SERVICE_PREFIX": BASE, "IPYTHONDIR": str(folder / "ipython")}
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    options = [f"--port={port}", "--ip=127.0.0.1", f"--ServerApp.base_url={BASE}", "--IdentityProvider.token=right"]
    command = [sys.executable, "-m", "jupyter_server", "--allow-root", "--ServerApp.log_level=ERROR", *options]
    with subprocess.Popen(command, env=variables, cwd=folder) as server:
        try:
            with run_kernel(env=variables, cwd=str(ROOT)) as kernel:
                reply = kernel.execute_interactive(
                    CELL, output_hook=lambda message: shown.update(message["content"].get("data", {})), timeout=300
                )
                assert reply["content"]["status"] == "ok", reply["content"]
                until(lambda: is_listening(port))
                yield f"http://127.0.0.1:{port}", shown
        finally:
            server.terminate()


def link_in(shown):
    return re.search(r'href="(.*?)"', shown["text/html"])[1]


def test_a_figure_shows_inline(notebook):
    assert "Base value" in notebook[1]["image/svg+xml"]


def test_the_link_opens_the_dashboard_through_jupyter(page, notebook):
    jupyter, shown = notebook
    page.goto(f"{jupyter}{BASE}?token=right")
    page.set_extra_http_headers({"X-Forwarded-For": "192.0.2.7"})  # as a hub's own proxy adds
    page.goto(jupyter + link_in(shown))
    shows(page)
    click_site(page, "0004")
    assert page.url.startswith(f"{jupyter}{BASE}proxy/absolute/") and "key=" not in page.url
    page.reload()
    shows(page, "0004")
    page.click(".why .save summary")
    with page.expect_download() as download:
        page.click(".why [data-save=svg]")
    assert "0004" in download.value.suggested_filename
    page.get_by_role("link", name="GeoXAI").click()
    expect(page.get_by_label("Your own data")).to_be_attached()


@pytest.mark.parametrize("ending", ["", "?key=wrong", "health", "study/_dash-layout"])
def test_others_on_the_machine_are_kept_out(notebook, ending):
    prefix, port = re.match(r"(.*/absolute/(\d+)/)", link_in(notebook[1])).groups()
    with pytest.raises(HTTPError, match="403"):
        urlopen(f"http://127.0.0.1:{port}{prefix}{ending}")
