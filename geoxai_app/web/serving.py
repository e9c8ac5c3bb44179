"""Running the application on waitress."""

import logging
import sys
import threading
import webbrowser
from urllib.parse import quote

from waitress import create_server as listen

from geoxai_app.errors import GeoXAIError
from geoxai_app.service.catalogue import Catalogue
from geoxai_app.web.factory import LOOPBACK_NAMES, create_server
from geoxai_app.web.routes import STUDY_PREFIX

THREADS = 8


def serve(catalogue: Catalogue, *, host: str, port: int, browser: bool, block: bool = True) -> str:
    """Returns the address, at once unless `block`."""
    name = f"[{host}]" if ":" in host else host
    if name not in LOOPBACK_NAMES and not catalogue.settings.public:
        raise GeoXAIError(
            f"On {host}, anyone who can connect would see your data, as there is no login. Add --public to allow that."
        )
    application = create_server(catalogue)
    try:
        server = listen(application, host="127.0.0.1" if host == "localhost" else host, port=port, threads=THREADS)
    except (OSError, ValueError) as error:
        raise GeoXAIError(f"Cannot listen on {name}:{port} ({error}). Choose another --port or --host.") from error
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a page's first requests always queue
    page = f"{STUDY_PREFIX}{quote(next(iter(catalogue.named)))}" if len(catalogue.named) == 1 else "/"
    address = f"http://{name}:{server.effective_port}{page}"
    print(f"GeoXAI is running at {address}{' (Ctrl+C stops it)' * block}", file=sys.stderr, flush=True)
    if browser:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    if block:
        server.run()
    else:
        threading.Thread(target=server.run, daemon=True).start()
    return address
