"""One shared password. The cookie's key, the logins and the count of wrong tries are files, which workers share."""

import hashlib
import hmac
import json
import math
import os
import re
import secrets
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import quote

from filelock import FileLock
from flask import Flask, redirect, render_template, request, session, url_for
from flask.sessions import SecureCookieSessionInterface

from geoxai_app.settings import Settings

OPEN_PATHS = {"/health", "/login"} | {
    f"/study/assets/{name}" for name in ("base.css", "plain/home.css", "logo.svg", "fonts/inter.woff2")
}
FREE_TRIES = 3
LONGEST_WAIT = 60  # seconds
FORGOTTEN_AFTER = 900
LOGIN_LASTS = timedelta(days=14)


class _Cookies(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure or request.headers.get("X-Forwarded-Proto") == "https"


class _Logins:
    """A cookie counts only while its file is here, so Sign out ends every copy of it."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def _file(self) -> Path:
        return self._folder / hashlib.sha256(session.get("login", "").encode()).hexdigest()

    def signed_in(self) -> bool:
        return self._file().exists()

    def sign_in(self) -> None:
        self.sign_out()
        self._folder.mkdir(exist_ok=True)
        for file in self._folder.iterdir():
            with suppress(FileNotFoundError):
                if time.time() - file.stat().st_mtime > LOGIN_LASTS.total_seconds():
                    file.unlink()
        session.permanent, session["login"] = True, secrets.token_hex(16)
        self._file().touch()

    def sign_out(self) -> None:
        self._file().unlink(missing_ok=True)
        session.clear()


def _secret(home: Path) -> bytes:
    """Random, so that a cookie gives no means of guessing the password."""
    path = home / "secret"
    with FileLock(home / "login.lock"):
        if not path.exists() or not path.stat().st_size:
            with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o600), "wb") as stream:
                stream.write(secrets.token_bytes(32))
        return path.read_bytes()


def _try(home: Path, right: bool) -> int:
    """Counts a try from this address, or returns the seconds that it must wait, whether right or wrong."""
    path, client, now = home / "tries.json", str(request.remote_addr), time.time()
    with FileLock(home / "login.lock"):
        tries = json.loads(path.read_bytes()) if path.exists() else {}
        tries = {address: (count, last) for address, (count, last) in tries.items() if now - last < FORGOTTEN_AFTER}
        count, last = tries.pop(client, (0, 0))
        if count >= FREE_TRIES and (wait := last + min(2 ** (count - FREE_TRIES + 1), LONGEST_WAIT) - now) > 0:
            return math.ceil(wait)
        path.with_suffix(".part").write_text(json.dumps(tries if right else tries | {client: (count + 1, now)}))
        path.with_suffix(".part").replace(path)
    return 0


def add_login(server: Flask, settings: Settings) -> None:
    settings.home.mkdir(parents=True, exist_ok=True)
    secret, logins = _secret(settings.home), _Logins(settings.home / "logins")
    key = hmac.digest(secret, settings.password.encode(), "sha256")  # a new password signs everyone out
    server.secret_key, server.session_interface = key, _Cookies()
    server.config |= {
        "SESSION_COOKIE_NAME": f"geoxai-{hashlib.sha256(secret).hexdigest()[:8]}",  # cookies do not tell ports apart
        "SESSION_COOKIE_PATH": settings.prefix.rstrip("/") or "/",
        "SESSION_COOKIE_SAMESITE": "Lax",
        "SESSION_REFRESH_EACH_REQUEST": False,
        "PERMANENT_SESSION_LIFETIME": LOGIN_LASTS,
    }

    @server.before_request
    def only_after_login() -> Any:
        if request.path in OPEN_PATHS or logins.signed_in():
            return None
        if request.method == "GET" and "text/html" in request.headers.get("Accept", ""):
            query = request.query_string.decode("latin-1")
            return redirect(url_for("login", next=f"{quote(request.path)}?{query}".removesuffix("?")))
        return f"Sign in at {url_for('login')}", 401, {"Content-Type": "text/plain"}

    @server.route("/login", methods=["GET", "POST"])
    def login() -> Any:
        if request.method == "POST":
            request.max_content_length = 10_000
            right = hmac.compare_digest(hmac.digest(secret, request.form.get("password", "").encode(), "sha256"), key)
            if wait := _try(settings.home, right):
                problem = f"Too many wrong passwords. Try again in {wait} {'second' if wait == 1 else 'seconds'}."
                return render_template("login.html", problem=problem), 429, {"Retry-After": wait}
            if not right:
                return render_template("login.html", problem="That is not the password."), 401
            logins.sign_in()
        if not logins.signed_in():
            return render_template("login.html")
        wanted = request.args.get("next", "")
        return redirect(request.script_root + (wanted if re.fullmatch(r"/\w[ -~]*", wanted) else "/"), 303)

    @server.post("/logout")
    def logout() -> Any:
        logins.sign_out()
        return redirect(url_for("login"), 303)
