"""Circles as polygons, and the length of a segment inside one."""

import numpy as np

CORNERS = 64


def corners(centres: np.ndarray, radius: float) -> np.ndarray:
    """Centres × corners × 2, of polygons whose area is exactly the circle's."""
    step = 2 * np.pi / CORNERS
    angles = step * (np.arange(CORNERS) + 0.5)
    return centres[:, None] + radius * np.sqrt(step / np.sin(step)) * np.column_stack([np.cos(angles), np.sin(angles)])


def lengths_within(starts: np.ndarray, ends: np.ndarray, radii: list[int]) -> list[np.ndarray]:
    """For each radius, how much of each segment is in that circle round the origin."""
    steps = ends - starts
    lengths = np.hypot(*steps.T)
    closest = -np.einsum("sk,sk->s", starts, steps) / lengths  # how far along its line a segment passes the origin
    aside = ((starts[:, 0] * steps[:, 1] - starts[:, 1] * steps[:, 0]) / lengths) ** 2
    halves = (np.sqrt(np.maximum(radius**2 - aside, 0)) for radius in radii)
    return [np.maximum(np.minimum(closest + half, lengths) - np.maximum(closest - half, 0), 0) for half in halves]
