"""Small maps: a study's thumbnail, small multiples, and sites' leaf activation."""

from dataclasses import replace
from functools import partial

import numpy as np
from markupsafe import Markup

from geoxai_app.figures.colouring import Colouring, Style, observed
from geoxai_app.figures.formats import Formats, number
from geoxai_app.figures.kept import kept
from geoxai_app.figures.leaf_map import leaf_map
from geoxai_app.figures.moments import over_all_times
from geoxai_app.figures.sheet import SQUARE, Sheet, Tip, text
from geoxai_app.service.explanation import Explanation
from geoxai_app.service.results import StudyResults
from geoxai_app.sphere import unwrapped

NO_CIRCLES: dict[str, list] = {"rows": [], "radii": [], "colours": [], "tips": []}
WORLD = np.array([[-170.0, -58.0], [0.0, 0.0], [180.0, 80.0]])


def _one_colour(count: int, colour: str, shape: str = "circle") -> Colouring:
    return Colouring("", [Style(colour, shape)], np.zeros(count, int))


@kept
def _sheet(results: StudyResults, square: bool) -> Sheet:
    return Sheet.of(results, SQUARE) if square else Sheet.of(results)


def thumbnail(results: StudyResults | None) -> str:
    """The sites by observed value; the bare world for a study whose data are not here yet."""
    if not results:
        return Sheet(WORLD, None).svg("The world", "")
    return _small_map(Sheet.of(results), *over_all_times(results.sites.timeline, observed(results)))


def _small_map(sheet: Sheet, colouring: Colouring, visible: np.ndarray, tip: Tip | None = None, note: str = "") -> str:
    sites = sheet.sites(colouring, 2 if visible.sum() > 500 else 4, visible, tip)
    return sheet.svg(colouring.title, sites + (text(6, 14, note) if note else ""))


def small_multiples(
    results: StudyResults, colourings: dict[str, Colouring], linked: bool = False
) -> list[tuple[str, Colouring, Markup]]:
    """Each layer's key, the colouring that its legend must show, and its map."""
    formats = Formats(results)

    def tip(colouring: Colouring, row: int) -> str:
        label = colouring.styles[colouring.style_of_site[row]].label
        value = label or ("" if colouring.values is None else number(colouring.values[row]))
        return f"{formats.site(row)}\n{colouring.title}: {value}"

    timeline, sheet, maps = results.sites.timeline, _sheet(results, True), []
    for key, given in colourings.items():
        shown, visible = over_all_times(timeline, given)
        svg = _small_map(
            sheet, shown, visible, partial(tip, shown) if linked else None, "Over all times" if timeline else ""
        )
        maps.append((key, replace(shown, title=given.title), Markup(svg)))
    return maps


def leaf_maps(results: StudyResults, explanations: list[Explanation]) -> list[str]:
    """One map per site, all of one extent so that they can be compared."""
    formats, rows = Formats(results), [explanation.row for explanation in explanations]
    circles = [leaves.circles if (leaves := leaf_map(results, one)) else NO_CIRCLES for one in explanations]
    sheet = _sheet(results, False)
    if np.ptp(unwrapped(results.sites.coordinates[:, 0])) > 90:
        sheet = Sheet.of(results, extent=np.array([*rows, *(row for drawn in circles for row in drawn["rows"])]))
    once = np.isin(np.arange(len(results.sites)), results.sites.markers.rows)
    background, maps = sheet.sites(_one_colour(len(once), "#cbd2da", "dot"), 2.2, once), []
    for row, drawn in zip(rows, circles, strict=True):
        tips = [f"{formats.site(other)}\n{tip}" for other, tip in zip(drawn["rows"], drawn["tips"], strict=True)]
        marks = sheet.circles(drawn, 0.8, tips) + sheet.star(row)
        maps.append(sheet.svg(f"Leaf activation of {formats.site(row)}", background + marks))
    return maps
