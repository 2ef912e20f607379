"""Pictures of the structured environments."""

import cmath
import math
from collections.abc import Sequence

import numpy as np

from exploregym.envs.drawing import Canvas, Image

GREEN, RED, BLUE, GREY = "#3c9d5d", "#d64545", "#3b74d1", "#9aa0aa"
YELLOW, BROWN, WHITE = "#f2b632", "#8a5a34", "#ffffff"
_LIT, _DARK = "#fbf3dc", "#232840"


def network(
    values: Sequence[int], parents: Sequence[Sequence[int]], colours: Sequence[str] | None = None
) -> Image:
    """Variables in a circle, with arrows from their parents. Each shows its value, or its number
    on the colour of its value."""
    canvas, count = Canvas(320, 320), len(values)
    radius = min(20, 300 / count)
    places = [160 + 160j - 124j * cmath.exp(2j * math.pi * i / count) for i in range(count)]
    for child, place in enumerate(places):
        for parent in set(parents[child]) - {child}:
            inset = (place - places[parent]) / abs(place - places[parent]) * (radius + 1)
            canvas.arrow(np.linspace(places[parent] + inset, place - inset).tolist(), GREY, 2)
    for number, (place, value) in enumerate(zip(places, values, strict=True)):
        canvas.disc(place, radius, colours[value] if colours else BLUE)
        canvas.text(place, str(number if colours else value), max(6, int(0.8 * radius)), WHITE)
    return canvas.finish()


def playroom(
    eye: int, hand: int, marker: int, light: int, music: int, bell: int, monkey: int
) -> Image:
    """The toys in a row, with the monkey above and the eye, hand and marker below."""
    canvas, ink = Canvas(400, 240, _LIT if light else _DARK), _DARK if light else _LIT
    toys = [complex(48 + 76 * toy, 120) for toy in range(5)]
    switch, blue, ball, red, gong = toys
    canvas.box(switch - 14 - 22j, switch + 14 + 22j, GREY, 5)
    canvas.disc(switch + (-10j if light else 10j), 9, YELLOW if light else _DARK)
    for block, colour in ((blue, BLUE), (red, RED)):
        canvas.box(block - 20 - 20j, block + 20 + 20j, colour if light else GREY, 4)
    canvas.disc(ball, 20, GREEN)
    canvas.disc(gong + 16j, 6, BROWN)
    canvas.disc(gong - 8j, 12, YELLOW)
    canvas.polygon([gong - 12 - 8j, gong + 12 - 8j, gong + 21 + 14j, gong - 21 + 14j], YELLOW)

    face = 200 + 44j
    for side in (-1, 1):
        canvas.disc(face + 24 * side, 9, BROWN)
    canvas.disc(face, 23, BROWN)
    canvas.disc(face + 7j, 14, "#e8c49a")
    for side in (-1, 1):
        canvas.disc(face + 8 * side - 9j, 3, _DARK)
    canvas.disc(face + 10j, 7 if monkey else 2, _DARK)
    sounds = (blue - 40j, "music", music), (gong - 40j, "ding!", bell), (face + 62, "eek!", monkey)
    for place, word, heard in sounds:
        if heard:
            canvas.text(place, word, 16, ink)
    for row, (name, toy) in enumerate((("eye", eye), ("hand", hand), ("marker", marker))):
        canvas.text(toys[toy] + (46 + 24 * row) * 1j, name, 13, _LIT if light else _DARK, pill=ink)
    return canvas.finish()
