"""Small maps: a study's thumbnail, small multiples, and sites' leaf activation."""

from functools import partial
from weakref import WeakKeyDictionary

import numpy as np

from geoxai_app.figures import theme
from geoxai_app.figures.colouring import Colouring, Style, observed
from geoxai_app.figures.formats import Formats, number
from geoxai_app.figures.leaf_map import leaf_map
from geoxai_app.figures.sheet import SQUARE, Shapes, Sheet, countries, text
from geoxai_app.service.explanation import Explanation
from geoxai_app.service.results import StudyResults
from geoxai_app.sphere import unwrapped

NO_CIRCLES: dict[str, list] = {"rows": [], "radii": [], "colours": [], "tips": []}
_SHEETS: WeakKeyDictionary[StudyResults, dict[bool, Sheet]] = WeakKeyDictionary()
WORLD = np.array([[-170.0, -58.0], [0.0, 0.0], [180.0, 80.0]])


def _one_colour(count: int, colour: str, shape: str = "circle") -> Colouring:
    return Colouring("", [Style(colour, shape)], np.zeros(count, int))


def _sheet(results: StudyResults, square: bool) -> Sheet:
    """Projecting is slow, so sheets are kept for as long as their study is."""
    sheets = _SHEETS.setdefault(results, {})
    if square not in sheets:
        sheets[square] = Sheet.of(results, SQUARE) if square else Sheet.of(results)
    return sheets[square]


def preview_map(points: np.ndarray, shapes: Shapes) -> str:
    """Names the country too, as a wrong CRS cannot be seen on a map of one town."""
    import shapely

    middle = shapely.Point(points[np.argsort(points[:, 1])[len(points) // 2]])
    names = [
        c["properties"]["name"] for c in countries() if shapely.geometry.shape(c["geometry"]).distance(middle) < 0.1
    ]
    caption = text(8, 16, " or ".join(names) or "At sea, or on a small island", 12, 'font-weight="600"')
    sheet = Sheet(points, shapes, np.array([480, 400]))
    sites = sheet.sites(_one_colour(len(points), theme.ACCENT), 2 if len(points) > 500 else 3.5)
    return sheet.svg("The rows' locations", sites + caption)


def thumbnail(results: StudyResults | None) -> str:
    """The sites by observed value; the bare world for a study whose data are not here yet."""
    return Sheet.of(results).coloured(observed(results)) if results else Sheet(WORLD, []).svg("The world", "")


def small_multiples(results: StudyResults, colourings: list[Colouring], linked: bool = False) -> list[str]:
    formats = Formats(results)

    def tip(colouring: Colouring, row: int) -> str:
        label = colouring.styles[colouring.style_of_site[row]].label
        value = label or ("" if colouring.values is None else number(colouring.values[row]))
        return f"{formats.site(row)}\n{colouring.title}: {value}"

    return [_sheet(results, True).coloured(one, partial(tip, one) if linked else None) for one in colourings]


def leaf_maps(results: StudyResults, explanations: list[Explanation]) -> list[str]:
    """One map per site, all of one extent so that they can be compared."""
    formats, rows = Formats(results), [explanation.row for explanation in explanations]
    circles = [leaves.circles if (leaves := leaf_map(results, one)) else NO_CIRCLES for one in explanations]
    sheet = _sheet(results, False)
    if np.ptp(unwrapped(results.sites.coordinates[:, 0])) > 90:
        sheet = Sheet.of(results, extent=np.array([*rows, *(row for drawn in circles for row in drawn["rows"])]))
    background, maps = sheet.sites(_one_colour(len(sheet.pixels), "#cbd2da", "dot"), 2.2), []
    for row, drawn in zip(rows, circles, strict=True):
        tips = [f"{formats.site(other)}\n{tip}" for other, tip in zip(drawn["rows"], drawn["tips"], strict=True)]
        marks = sheet.circles(drawn, 0.8, tips) + sheet.star(row)
        maps.append(sheet.svg(f"Leaf activation of {formats.site(row)}", background + marks))
    return maps
