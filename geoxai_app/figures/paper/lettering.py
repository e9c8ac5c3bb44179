"""Text for print. It is measured as in the widest common font, so that it fits in whichever one a program takes."""

import re
from dataclasses import dataclass
from html import escape, unescape
from unicodedata import east_asian_width

from geoxai_app.figures import theme

FONT = "Arial, Helvetica, Inter, sans-serif"
SIZE, LINE = 10, 12  # pixels; 10 are 7.5 pt
WIDTHS = dict.fromkeys("iljI.,:;'|! ", 0.32) | dict.fromkeys("ftr()[]-/", 0.41) | dict.fromkeys("mwMW%@=+−<>", 0.95)


def width_of(words: str, bold: bool = False) -> float:
    """DejaVu Sans is the measure."""
    ems = sum(
        WIDTHS.get(letter) or (1.0 if east_asian_width(letter) in "WF" else 0.73 if letter.isupper() else 0.63)
        for letter in words
    )
    return ems * SIZE * (1.13 if bold else 1)


def broken(words: str, room: float, bold: bool = False) -> list[str]:
    """Lines no wider than `room`. Only a word that is too long for a line of its own is broken inside."""
    lines = [""]
    for word in re.findall(r"[^ _]*[ _]|[^ _]+", " ".join(words.split())):
        for piece in [word] if width_of(word.rstrip(), bold) <= room else word:
            if lines[-1] and width_of((lines[-1] + piece).rstrip(), bold) > room:
                lines.append("")
            lines[-1] += piece
    return [line.strip() for line in lines if line.strip()]


def text(x: float, y: float, words: str, anchor: str = "start", more: str = "") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}" {more}>{escape(words)}</text>' if words else ""


@dataclass(frozen=True)
class Label:
    """Lines of text, each with whether it is bold and its colour."""

    lines: list[tuple[str, bool, str]]

    @classmethod
    def of(cls, words: str, room: float, bold: bool = False, colour: str = theme.INK) -> "Label":
        return cls([(line, bold, colour) for line in broken(words, room, bold)])

    @classmethod
    def of_markup(cls, markup: object, room: float) -> "Label":
        """Of text as plotly takes it, without the mark that invites a click."""
        lines = []
        for part in str(markup).split("<br>"):
            colour = theme.MUTED if part.startswith("<span") and theme.MUTED in part else theme.INK
            lines += cls.of(unescape(re.sub("<[^>]+>|▸ ", "", part)), room, "<b>" in part, colour).lines
        return cls(lines)

    @property
    def width(self) -> float:
        return max((width_of(line, bold) for line, bold, _ in self.lines), default=0)

    @property
    def height(self) -> int:
        return LINE * len(self.lines)

    def below(self, x: float, top: float, anchor: str = "start") -> str:
        return "".join(
            text(x, top + LINE * k + 9.5, line, anchor, f'fill="{colour}" font-weight="{700 if bold else 400}"')
            for k, (line, bold, colour) in enumerate(self.lines)
        )

    def beside(self, x: float, middle: float, anchor: str = "start") -> str:
        return self.below(x, middle - self.height / 2, anchor)

    def upright(self, x: float, y: float, anchor: str = "middle") -> str:
        """Turned to read upwards, and centred on `x`."""
        return f'<g transform="translate({x:.1f} {y:.1f}) rotate(-90)">{self.beside(0, 0, anchor)}</g>'
