"""The tabs beside the map, after the inspector."""

from geoxai_app.web.tabs.compare import COMPARE
from geoxai_app.web.tabs.diagnostics import DIAGNOSTICS
from geoxai_app.web.tabs.drivers import DRIVERS
from geoxai_app.web.tabs.local import LOCAL
from geoxai_app.web.tabs.location import LOCATION
from geoxai_app.web.tabs.method import METHOD
from geoxai_app.web.tabs.selection import SELECTION_TAB
from geoxai_app.web.tabs.similarity import SIMILARITY_TAB

TABS = (COMPARE, DRIVERS, LOCATION, DIAGNOSTICS, SELECTION_TAB, SIMILARITY_TAB, LOCAL, METHOD)
