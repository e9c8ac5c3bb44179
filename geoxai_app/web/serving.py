"""Running the application: on waitress in this process, or on gunicorn's workers."""

import logging
import secrets
import socket
import sys
import threading
import webbrowser
from copy import copy
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from geoxai_app.errors import GeoXAIError
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.web.access import LOOPBACK_NAMES
from geoxai_app.web.factory import check_studies, create_server

THREADS = 8
GUNICORN = {"worker_class": "gthread", "threads": THREADS, "timeout": 120, "graceful_timeout": 3, "keepalive": 75}
UNGUARDED = (
    "anyone who can connect would see your data. Set GEOXAI_PASSWORD to ask for a password, or add --public "
    "(GEOXAI_PUBLIC=1) to show the named studies to everyone, read-only."
)


def serve(
    catalogue: Catalogue,
    *,
    host: str,
    port: int,
    browser: bool,
    workers: int = 1,
    block: bool = True,
    jupyter: str = "",
) -> str:
    """Returns the address, at once unless `block`. `jupyter` is the base URL of a Jupyter server to go through."""
    host = host.lower().strip("[]")
    name, settings = f"[{host}]" if ":" in host else host, catalogue.settings
    if name not in LOOPBACK_NAMES and not settings.hosted:
        raise GeoXAIError(f"On {host}, {UNGUARDED}")
    check_studies(catalogue)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server(
            ("127.0.0.1" if host == "localhost" else host, port), family=family, backlog=512
        )
    except (OSError, ValueError, TypeError) as error:
        raise GeoXAIError(f"Cannot listen on {name}:{port} ({error}). Choose another --port or --host.") from error

    page = f"study/{quote(next(iter(catalogue.named)))}" if len(catalogue.named) == 1 else ""
    port = listener.getsockname()[1]
    address = f"http://{name}:{port}{settings.prefix}{page}"
    if jupyter:
        catalogue = copy(catalogue)
        catalogue.settings = replace(settings, prefix=f"{jupyter}/proxy/absolute/{port}/", key=secrets.token_urlsafe())
        address, browser = f"{catalogue.settings.prefix}{page}?key={catalogue.settings.key}", False
    forks = sys.platform != "win32" and (workers > 1 or name not in LOOPBACK_NAMES)
    run = _gunicorn(catalogue, listener, workers) if forks else _waitress(catalogue, listener, workers)
    print(f"GeoXAI is running at {address}{' (Ctrl+C stops it)' if block else ''}", file=sys.stderr, flush=True)
    if browser and name in LOOPBACK_NAMES:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    if block:
        run()
    else:
        threading.Thread(target=run, daemon=True).start()
    return address


def _waitress(catalogue: Catalogue, listener: socket.socket, workers: int) -> Any:
    import waitress

    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a page's first requests always queue
    # The guards must see a proxy's headers, which waitress would otherwise remove.
    options = {"sockets": [listener], "threads": THREADS * workers, "clear_untrusted_proxy_headers": False}
    return waitress.create_server(create_server(catalogue), **options).run


def _gunicorn(catalogue: Catalogue, listener: socket.socket, workers: int) -> Any:
    from gunicorn.app.base import BaseApplication

    class Application(BaseApplication):
        def load_config(self) -> None:
            options = {"bind": f"fd://{listener.detach()}", "workers": workers, "loglevel": "warning"}
            for name, value in (GUNICORN | options | {"control_socket_disable": True}).items():
                self.cfg.set(name, value)

        def load(self) -> Any:
            return create_server(catalogue)

    return Application().run
