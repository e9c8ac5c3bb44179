"""Login, public mode and the WSGI entry."""

import re
import runpy
from dataclasses import replace

import pytest

from geoxai_app.service.catalogue import Catalogue
from geoxai_app.settings import Settings
from geoxai_app.web import login
from geoxai_app.web.factory import create_server
from tests.support import ROOT

HTML = {"Accept": "text/html"}
FILLERS = {"name": "georgia", "kind": "csv", "path": "georgia", "filename": "map.js"}


def server(*studies, **settings):
    return create_server(Catalogue(studies, replace(Settings.from_environment(), **settings)))


def every_request(application):
    for rule in application.url_map.iter_rules():
        path = re.sub(r"<(?:[^>]*:)?(\w+)>", lambda found: FILLERS.get(found[1], "x"), rule.rule)
        yield from ((method, path) for method in rule.methods)


@pytest.mark.parametrize("prefix", ["", "/lab/geo"])
def test_no_route_gives_data_without_a_login(georgia, prefix):
    application = server(password="right", prefix=prefix)
    client, asked = application.test_client(), list(every_request(application))
    asked += [("GET", path) for path in ("/nowhere", "/health/../", "/study/assets/logo.svg/../../georgia", "//login")]
    assert ("POST", "/study/_dash-update-component") in asked and ("GET", "/data/georgia/export.csv") in asked
    for method, path in asked:
        for headers in ({}, HTML):
            answer = client.open(prefix + path, method=method, headers=headers)
            assert path in ("/health", "/login", "//login") or answer.status_code in (302, 401), (method, path)
            assert not re.search("Education|PctBach|13121", answer.text)
    page = client.get(f"{prefix}/login").text
    for file in re.findall(r'(?:href|src)="([^"]+\.\w+)"', page):
        assert client.get(file).status_code == 200


def test_a_login_holds_on_another_worker_until_the_password_changes(georgia, tmp_path):
    first, second, changed = (server(password=word, home=tmp_path).test_client() for word in ("right", "right", "new"))
    address = first.get("/study/georgia?site=13121&map=1,2,3", headers=HTML).location
    answer = first.post(address, data={"password": "right"})
    assert answer.location == "/study/georgia?site=13121&map=1,2,3"
    assert "HttpOnly" in answer.headers["Set-Cookie"] and "SameSite=Lax" in answer.headers["Set-Cookie"]
    for client, status in ((second, 200), (changed, 401)):
        client.set_cookie(*answer.headers["Set-Cookie"].split(";")[0].split("=", 1))
        assert client.get("/").status_code == status
    assert second.post("/logout").status_code == 303 and second.get("/").status_code == 401


@pytest.mark.parametrize("wanted", ["//elsewhere.example", "https://elsewhere.example", "/\\elsewhere.example", "/\n"])
def test_a_login_never_leads_to_another_site(tmp_path, wanted):
    client = server(password="right", home=tmp_path).test_client()
    assert client.post("/login", query_string={"next": wanted}, data={"password": "right"}).location == "/"


def test_wrong_passwords_are_slowed_across_workers(tmp_path, monkeypatch):
    clients, now = [server(password="right", home=tmp_path).test_client() for _ in range(2)], [0.0]
    monkeypatch.setattr(login, "time", type("Clock", (), {"time": lambda: now[0]}))

    def attempt(k, word):
        answer = clients[k % 2].post("/login", data={"password": word})
        return answer.status_code, answer.headers.get("Retry-After")

    assert [attempt(k, "wrong")[0] for k in range(3)] == [401] * 3 and attempt(1, "right") == (429, "2")
    now[0] = 2
    assert attempt(0, "wrong")[0] == 401 and attempt(1, "right") == (429, "4")
    now[0] = 6
    assert attempt(0, "right")[0] == 303


@pytest.mark.parametrize("headers", [{"Origin": "http://elsewhere.example"}, {"Sec-Fetch-Site": "same-site"}])
@pytest.mark.parametrize("password", ["", "right"])
def test_no_other_site_can_write(tmp_path, password, headers):
    application = server(password=password, home=tmp_path)
    client = application.test_client()
    client.post("/login", data={"password": password})
    for method, path in every_request(application):
        assert method != "POST" or client.post(path, headers=headers).status_code == 403


def test_a_public_dashboard_has_no_route_that_changes_anything(georgia):
    posts = {path for method, path in every_request(server("georgia", public=True)) if method == "POST"}
    assert posts == {"/study/_dash-update-component", "/data/georgia/chart.csv"}


def test_the_wsgi_entry_needs_a_password_or_to_be_public(georgia, monkeypatch, capsys):
    with pytest.raises(SystemExit):
        runpy.run_path(str(ROOT / "app.py"))
    assert "GEOXAI_PASSWORD" in capsys.readouterr().err
    monkeypatch.setenv("GEOXAI_PASSWORD", "right")
    assert runpy.run_path(str(ROOT / "app.py"))["server"].test_client().get("/").status_code == 401
