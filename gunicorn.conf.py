"""`gunicorn app:server` reads this, and so runs with the threads and time-outs of `geoxai serve`."""

from geoxai_app.web.serving import GUNICORN

globals().update(GUNICORN)
