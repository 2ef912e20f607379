"""The picture of Deep Sea."""

import numpy as np

from exploregym.envs import art
from exploregym.envs.drawing import Canvas, Image


def picture(size: int, state: int, success: bool) -> Image:
    """The water darkens with depth, and the treasure lies in the far corner."""
    side, margin = 440, 36
    canvas = Canvas(side + 2 * margin, side + 2 * margin, "#cdeefb")
    shallow, deep, cell = np.array([96, 196, 226]), np.array([12, 30, 84]), side / size

    def water(depth: float, light: float) -> str:
        return "#" + bytes((light * (shallow + depth * (deep - shallow))).astype(np.uint8)).hex()

    for y in range(margin - 4, side + 2 * margin, 4):
        depth = min((y - margin + 4) / side, 1)
        canvas.box(y * 1j, side + 2 * margin + (y + 4) * 1j, water(depth, 0.82))
    for x in range(0, side + 2 * margin + 1, 32):
        canvas.disc(complex(x, margin - 22), 24, "#cdeefb")
    origin, gap = margin * (1 + 1j), min(cell / 16, 2) * (1 + 1j)
    for y in range(0, size, max(size // side, 1)):  # Only the cells that can be reached.
        runs = [(x, x + 1) for x in range(y + 1)] if size <= 50 else [(0, y + 1)]
        for left, right in runs:
            corner, opposite = complex(left, y) * cell, complex(right, y + 1) * cell
            canvas.box(origin + corner + gap, origin + opposite - gap, water(y / size, 1.1))
    canvas.box((side + margin + 20) * 1j, (side + 2 * margin) * (1 + 1j), "#c9a96a")
    factor = 2 if size <= 20 else 1
    canvas.sprite(origin + complex(side - cell / 2, side + 22 - 8 * factor), art.TREASURE, factor)
    y, x = divmod(state, size)
    place = complex(x + 0.5, y + 0.5) * cell
    if y == size:
        place = complex(side - cell / 2 - 18 * factor if success else side / 2, side + 6)
    canvas.sprite(origin + place, art.SUBMARINE, factor)
    return canvas.finish()
