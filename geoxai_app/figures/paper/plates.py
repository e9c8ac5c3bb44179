"""A finished figure: its panels, lettered if there are several, and its caption."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from html import escape
from string import ascii_lowercase
from struct import pack
from zlib import crc32

from geoxai_app.figures import theme
from geoxai_app.figures.paper.lettering import FONT, SIZE, Label
from geoxai_app.settings import bundled

WIDTHS = {1: 336, 2: 680}  # pixels by journal columns: 89 and 180 mm
GUTTER, EDGE = 8, 2
DPI = 300


@dataclass(frozen=True)
class Drawing:
    """SVG elements, with the origin at their top left."""

    markup: str
    height: float

    def at(self, left: float, top: float) -> str:
        return f'<g transform="translate({left:.1f} {top:.1f})">{self.markup}</g>'


@dataclass(frozen=True)
class Panel:
    title: str
    draw: Callable[[int], Drawing]  # given its width


@dataclass(frozen=True)
class Plate:
    svg: str
    caption: str
    name: str  # for its file, without the suffix

    def png(self) -> bytes:
        from resvg_py import svg_to_bytes

        # The product's own font stands in on a machine that has none.
        fonts = [str(path) for path in (bundled("assets") / "fonts").glob("*.ttf")]
        image = bytes(svg_to_bytes(svg_string=self.svg, zoom=DPI / 96, font_files=fonts))
        density = b"pHYs" + pack(">IIB", *[round(DPI / 0.0254)] * 2, 1)  # dots a metre, after the 33-byte header
        return image[:33] + pack(">I", 9) + density + pack(">I", crc32(density)) + image[33:]


def file_name(words: Sequence[str]) -> str:
    """File systems take 255 bytes."""
    name = re.sub(
        r"(?:[^\w.]|(?<!\d)\.|\.(?!\d))+", "-", re.sub(r"[−-](?=\d)(?<!\w.)", "minus ", " ".join(words).lower())
    )
    return name.encode()[:200].decode(errors="ignore").strip("-")


def plate(panels: Sequence[Panel], columns: int, caption: str, name: str, captioned: bool = True) -> Plate:
    """Two columns hold two panels side by side."""
    width, abreast = WIDTHS[columns], min(columns, len(panels))
    room = (width - 2 * EDGE - GUTTER * (abreast - 1)) // abreast
    parts, top = [], float(EDGE)
    for first in range(0, len(panels), abreast):
        bottom = top
        for k, panel in enumerate(panels[first : first + abreast]):
            letter = f"({ascii_lowercase[(first + k) % 26]}) "
            title = Label.of(letter + panel.title if len(panels) > 1 else "", room, bold=True)
            left, below, drawing = EDGE + k * (room + GUTTER), top + title.height + 3, panel.draw(room)
            parts += [title.below(left, top), drawing.at(left, below)]
            bottom = max(bottom, below + drawing.height)
        top = bottom + GUTTER
    note = Label.of(caption if captioned else "", width - 2 * EDGE, colour=theme.MUTED)
    height = round(top + note.height + EDGE)
    drawn = "".join(parts).replace(f'font-family="{theme.FONT}"', "") + note.below(EDGE, top)
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" viewBox="0 0 {width} {height}" '
        f'font-family="{FONT}" font-size="{SIZE}" fill="{theme.INK}" role="img"><desc>{escape(caption)}</desc>'
        f'<rect width="{width}" height="{height}" fill="white"/>{drawn}</svg>'
    )
    # XML has no way to write these, which a user's label may hold.
    return Plate(re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", " ", svg), caption, name)
