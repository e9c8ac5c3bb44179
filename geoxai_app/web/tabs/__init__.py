"""The tabs beside the map, after the inspector."""

from geoxai_app.web.tabs.drivers import DRIVERS
from geoxai_app.web.tabs.method import METHOD

TABS = (DRIVERS, METHOD)
