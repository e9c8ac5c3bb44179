"""One of the page's tables, laid out for print."""

import re

from markupsafe import Markup

from geoxai_app.figures import theme
from geoxai_app.figures.paper.lettering import Label
from geoxai_app.figures.paper.plates import Drawing

GAP = 8


def table_drawing(markup: str, width: int) -> Drawing:
    """The first column names the rows, and takes the room that the numbers leave."""
    rows = [
        [Markup(cell).striptags() for cell in re.findall(r"<t[hd]\b[^>]*>(.*?)</t[hd]>", row, re.DOTALL)]
        for row in re.findall(r"<tr\b.*?</tr>", markup, re.DOTALL)
    ]
    numbers = [[Label.of(cell, width / 4, bold=k == 0) for cell in row[1:]] for k, row in enumerate(rows)]
    widths = [max(label.width for label in column) + GAP for column in zip(*numbers, strict=True)]
    parts, top = [], 0
    for k, (row, cells) in enumerate(zip(rows, numbers, strict=True)):
        name = Label.of(row[0], width - sum(widths), bold=k == 0)
        parts.append(name.below(0, top + 2))
        parts += [cell.below(width - sum(widths[j + 1 :]), top + 2, "end") for j, cell in enumerate(cells)]
        top += max(label.height for label in (name, *cells)) + 5
        parts.append(f'<path d="M0 {top}H{width}" stroke="{theme.GRID if k else theme.INK}" stroke-width=".7"/>')
    return Drawing("".join(parts), top + 2)
