"""The WSGI entry is `app:server`. `python app.py` is `geoxai serve`."""

import os
import sys

if __name__ == "__main__":
    from geoxai_app.cli import main

    main(["serve", *sys.argv[1:]])
else:
    from geoxai_app.errors import GeoXAIError
    from geoxai_app.service.catalogue import Catalogue
    from geoxai_app.settings import Settings
    from geoxai_app.web.factory import create_server
    from geoxai_app.web.serving import UNGUARDED

    studies = [name.strip() for name in os.environ.get("GEOXAI_STUDIES", "").split(",") if name.strip()]
    try:
        settings = Settings.from_environment()
        # It cannot know what address its server listens on, or what proxy stands before it.
        if not settings.hosted:
            raise GeoXAIError(f"Through the WSGI entry, {UNGUARDED}")
        server = create_server(Catalogue(studies, settings))
    except GeoXAIError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(4)  # gunicorn's code for an application that cannot load, after which it does not try again
