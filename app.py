"""The WSGI entry is `app:server`. `python app.py` is `geoxai serve`."""

import os
import sys

if __name__ == "__main__":
    from geoxai_app.cli import main

    main(["serve", *sys.argv[1:]])
else:
    from geoxai_app.service.catalogue import Catalogue
    from geoxai_app.settings import Settings
    from geoxai_app.web.factory import create_server

    studies = [name.strip() for name in os.environ.get("GEOXAI_STUDIES", "").split(",") if name.strip()]
    server = create_server(Catalogue(studies, Settings.from_environment()))
