"""Who may ask: this machine alone, those with the password or a notebook's key, or anyone if it is public."""

import hmac
import mimetypes
import re
from functools import partial
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from flask import Flask, Response, abort, redirect, request

from geoxai_app.settings import Settings
from geoxai_app.web.login import add_login

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "[::1]")
KEY_COOKIE = "geoxai-key"
FILE_TYPES = {
    ".js": "text/javascript",
    ".mjs": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
    ".woff2": "font/woff2",
    ".json": "application/json",
    ".geojson": "application/geo+json",
}


def guard(server: Flask, settings: Settings) -> None:
    """Call this before adding anything else, so that these checks come first."""
    _declare_file_types()
    if settings.key:
        server.before_request(partial(_only_with_the_key, settings))
    elif not settings.hosted:
        server.before_request(_only_this_machine)
    server.before_request(_only_our_own_pages_write)
    if settings.password:
        add_login(server, settings)

    @server.after_request
    def cautious(response: Response) -> Response:
        response.headers["X-Content-Type-Options"] = "nosniff"
        if (
            (settings.password or settings.key)
            and "/assets/" not in request.path
            and "_dash-component" not in request.path
        ):
            response.headers["Cache-Control"] = "private, no-store"
            response.headers["Content-Security-Policy"] = "frame-ancestors 'self'"
        return response


def _declare_file_types() -> None:
    """Python takes them from the machine, and Windows may call a script text/plain, which nosniff then blocks."""
    for suffix, file_type in FILE_TYPES.items():
        mimetypes.add_type(file_type, suffix)


def _only_this_machine() -> None:
    """A client can write any Host header, and a proxy on this machine speaks for others."""
    # A foreign Host header on loopback is another site reading the dashboard through DNS rebinding.
    # Flask's TRUSTED_HOSTS cannot hold an IPv6 address.
    if re.sub(r":\d+$", "", request.host.lower()) not in LOOPBACK_NAMES:
        abort(400, "This dashboard answers only as localhost. To share it, set GEOXAI_PASSWORD.")
    forwarded = {"X-Forwarded-For", "Forwarded", "X-Real-Ip"} & set(request.headers.keys())
    client = (request.remote_addr or "").removeprefix("::ffff:")
    if forwarded or not (client.startswith("127.") or client == "::1"):
        abort(403, "This dashboard answers only on its own machine. To share it, set GEOXAI_PASSWORD.")


def _only_with_the_key(settings: Settings) -> Any:
    """A hub's other users share its loopback, so that is no proof. The link's key becomes a cookie."""
    if hmac.compare_digest(request.args.get("key", "").encode(), settings.key.encode()):
        query = urlencode([pair for pair in request.args.items(multi=True) if pair[0] != "key"])
        response = redirect(f"{settings.prefix}{quote(request.path.lstrip('/'))}?{query}".removesuffix("?"))
        response.set_cookie(KEY_COOKIE, settings.key, path=settings.prefix, httponly=True, samesite="Lax")
        return response
    if not hmac.compare_digest(request.cookies.get(KEY_COOKIE, "").encode(), settings.key.encode()):
        abort(403, "Open this dashboard by the link that serve() gave in your notebook.")
    return None


def _only_our_own_pages_write() -> None:
    if request.method in ("GET", "HEAD"):
        return
    # Browsers send Sec-Fetch-Site only over HTTPS and on loopback.
    if site := request.headers.get("Sec-Fetch-Site"):
        own = site in ("same-origin", "none")
    else:
        own = "Origin" not in request.headers or urlsplit(request.headers["Origin"]).netloc == request.host
    if not own:
        abort(403, "This request came from another site. If it did not, have the proxy pass on the Host header.")
