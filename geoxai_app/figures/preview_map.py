"""The editor's map of a table's rows, and of its places to predict at."""

import numpy as np
import shapely

from geoxai_app.figures import theme
from geoxai_app.figures.colouring import Colouring, Style
from geoxai_app.figures.sheet import Sheet, text
from geoxai_app.study.crs_choices import country_shapes
from geoxai_app.study.previewing import Preview


def preview_map(preview: Preview) -> str:
    """Names the country too, as a wrong CRS cannot be seen on a map of one town."""
    points, others = preview.points, preview.second_points
    middle = shapely.Point(points[np.argsort(points[:, 1])[len(points) // 2]])
    names = [name for name, land in country_shapes().items() if shapely.dwithin(land, middle, 0.1)]
    caption = text(8, 16, " or ".join(names) or "At sea, or on a small island", 12, 'font-weight="600"')
    both = points if others is None else np.vstack([points, others])
    sheet = Sheet(both, preview.shapes, np.array([480, 400]), None if others is None else np.arange(len(both)))
    styles = [Style(theme.ACCENT), Style(theme.LOCATION, "dot")]
    colouring = Colouring("", styles, (np.arange(len(both)) >= len(points)).astype(int))
    return sheet.svg("The rows' locations", sheet.sites(colouring, 2 if len(points) > 500 else 3.5) + caption)
