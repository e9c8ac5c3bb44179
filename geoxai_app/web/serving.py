"""Running the application on waitress."""

import logging
import threading
import webbrowser
from collections.abc import Callable, Sequence
from urllib.parse import quote

from waitress import create_server as listen

from geoxai_app.errors import GeoXAIError
from geoxai_app.settings import Settings
from geoxai_app.study.loading import find_study
from geoxai_app.web.factory import LOOPBACK_NAMES, create_server
from geoxai_app.web.routes import STUDY_PREFIX

THREADS = 8


def serve_forever(
    studies: Sequence[str], settings: Settings, *, host: str, port: int, browser: bool, announce: Callable[[str], None]
) -> None:
    name = f"[{host}]" if ":" in host else host
    if name not in LOOPBACK_NAMES and not settings.public:
        raise GeoXAIError(
            f"On {host}, anyone who can connect would see your data, as there is no login. Add --public to allow that."
        )
    application = create_server(studies, settings)
    try:
        server = listen(application, host="127.0.0.1" if host == "localhost" else host, port=port, threads=THREADS)
    except (OSError, ValueError) as error:
        raise GeoXAIError(f"Cannot listen on {name}:{port} ({error}). Choose another --port or --host.") from error
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # a page's first requests always queue
    page = f"{STUDY_PREFIX}{quote(find_study(studies[0]).stem)}" if len(studies) == 1 else "/"
    address = f"http://{name}:{server.effective_port}{page}"
    announce(address)
    if browser:
        threading.Thread(target=webbrowser.open, args=(address,), daemon=True).start()
    server.run()
