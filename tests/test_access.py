"""Login, public mode and the WSGI entry."""

import mimetypes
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
        path = re.sub(r"<(?:[^>]*:)?(\w+)>", lambda part: FILLERS.get(part[1], "x"), rule.rule)
        yield from ((method, path) for method in rule.methods)


@pytest.mark.parametrize("prefix", ["", "/lab/geo"])
def test_no_route_gives_data_without_a_login(georgia, prefix):
    application = server(password="right", prefix=prefix)
    client, requests = application.test_client(), list(every_request(application))
    requests += [
        ("GET", path) for path in ("/nowhere", "/health/../", "/study/assets/logo.svg/../../georgia", "//login")
    ]
    assert ("POST", "/study/_dash-update-component") in requests and ("GET", "/data/georgia/export.csv") in requests
    for method, path in requests:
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


def test_sign_out_ends_every_copy_of_the_cookie_and_no_other_login(tmp_path):
    owner, colleague, copier = (server(password="right", home=tmp_path).test_client() for _ in range(3))
    colleague.post("/login", data={"password": "right"})
    cookie = owner.post("/login", data={"password": "right"}).headers["Set-Cookie"].split(";")[0].split("=", 1)
    copier.set_cookie(*cookie)
    assert copier.get("/").status_code == 200
    owner.post("/logout")
    owner.post("/login", data={"password": "right"})
    restarted = server(password="right", home=tmp_path).test_client()
    restarted.set_cookie(*cookie)
    assert [client.get("/").status_code for client in (copier, restarted, owner, colleague)] == [401, 401, 200, 200]


def test_files_have_their_types_whatever_the_machine_says(empty_home):
    types = {"plain/forms.js": "text/javascript", "base.css": "text/css", "logo.svg": "image/svg+xml"}
    types |= {"fonts/inter.woff2": "font/woff2", "basemap/lakes_50m.geojson": "application/geo+json"}
    for name in types:
        mimetypes.add_type("text/plain", "." + name.split(".")[1])
    client = server().test_client()
    assert {name: client.get(f"/study/assets/{name}").mimetype for name in types} == types
    scripts = re.findall(r'<script src="([^"]+)"', client.get("/study/georgia").text)
    assert {client.get(script).mimetype for script in scripts} == {"text/javascript"}


@pytest.mark.parametrize(
    ("host", "client", "status"),
    [("[::1]:8050", "::1", 200), ("[::1]", "::1", 200), ("[::2]:8050", "::1", 400), ("[::1]", "::1:2", 403)],
)
def test_ipv6_loopback_is_this_machine(empty_home, host, client, status):
    answer = server().test_client().get("/health", headers={"Host": host}, environ_base={"REMOTE_ADDR": client})
    assert answer.status_code == status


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
    assert posts == {"/study/_dash-update-component", "/data/georgia/figures/x.csv", "/data/georgia/geotiff"}


def test_the_wsgi_entry_needs_a_password_or_to_be_public(georgia, monkeypatch, capsys):
    with pytest.raises(SystemExit):
        runpy.run_path(str(ROOT / "app.py"))
    assert "GEOXAI_PASSWORD" in capsys.readouterr().err
    monkeypatch.setenv("GEOXAI_PASSWORD", "right")
    assert runpy.run_path(str(ROOT / "app.py"))["server"].test_client().get("/").status_code == 401
