"""What says where a printed map lies, and how large it is."""

import numpy as np

from geoxai_app.figures import theme
from geoxai_app.figures.sheet import Sheet, text

EDGE = 15  # pixels
LONGEST_LABEL = 56
CENTRED = f'text-anchor="middle" fill="{theme.MUTED}"'


def _round_numbers(near: float) -> np.ndarray:
    return np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(near))


def scale_bar(sheet: Sheet) -> str:
    """True along meridians, and across the map's middle."""
    most = 110 / sheet.pixels_per_km
    km = max(length for length in _round_numbers(most) if length <= most)
    y, label = sheet.size[1] - 10, f"{km:,.0f} km" if km >= 1 else f"{1000 * km:g} m"
    bar = f'<path d="M10 {y - 4}v4h{km * sheet.pixels_per_km:.1f}v-4" fill="none"'
    backing = (
        f'<rect x="6" y="{y - 15}" width="{km * sheet.pixels_per_km + 8:.1f}" height="19" fill="white" opacity=".8"/>'
    )
    return f'{backing}{bar} stroke="{theme.INK}" stroke-width="1"/>' + text(14, y - 4, label)


def _degrees_between(ends: np.ndarray, pixels: float, hemispheres: str) -> list[tuple[float, str]]:
    """Round ones whose labels fit side by side along so many pixels."""
    least = np.ptp(ends) * max(LONGEST_LABEL / pixels, 1 / 5)
    step = min(length for length in _round_numbers(least) if length >= least)
    decimals, marks = max(0, -int(np.floor(np.log10(step)))), []
    for degrees in step * np.arange(np.ceil(ends.min() / step), np.floor(ends.max() / step) + 1):
        wrapped = round((degrees + 180) % 360 - 180, decimals)
        side = "" if wrapped % 180 == 0 else f" {hemispheres[int(wrapped < 0)]}"
        marks.append((degrees, f"{abs(wrapped):.{decimals}f}°{side}"))
    return marks


def edge_degrees(sheet: Sheet) -> str:
    """Longitudes below an equirectangular sheet and latitudes to its left, within `EDGE` of it."""
    room = sheet.size - LONGEST_LABEL
    corners = sheet.degrees_at(np.array([[0, 0], room]) + LONGEST_LABEL / 2)
    ticks, labels, bottom = [], [], sheet.size[1]
    for lon, label in _degrees_between(corners[:, 0], room[0], "EW"):
        x = sheet.pixels_of(np.array([[lon, 0]]))[0, 0]
        ticks.append(f"M{x} {bottom}v3")
        labels.append(text(x, bottom + EDGE - 2, label, more=CENTRED))
    for lat, label in _degrees_between(corners[:, 1].clip(-90, 90), room[1], "NS"):
        y = sheet.pixels_of(np.array([[0, lat]]))[0, 1]
        ticks.append(f"M0 {y}h-3")
        labels.append(text(-5, y, label, more=f'{CENTRED} transform="rotate(-90 -5 {y})"'))
    return f'<path d="{"".join(ticks)}" stroke="{theme.MUTED}" stroke-width=".8"/>{"".join(labels)}'
