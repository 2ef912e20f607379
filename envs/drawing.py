"""What the renderings share: colours, sprites, and a smooth canvas for diagrams."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL import ImageDraw, ImageFont

Image: TypeAlias = NDArray[np.uint8]

PAPER, INK, FAINT, GOLD = "#fbf9f4", "#26303f", "#e6e3dc", "#ffd25e"


def rgb(colour: str) -> Image:
    """The three bytes of `#rrggbb`."""
    return np.frombuffer(bytes.fromhex(colour[1:]), np.uint8)


def sprite(rows: str, colours: Mapping[str, str]) -> Image:
    """An RGBA image from a letter a pixel and a word a row. A dot is clear."""
    pixels = {letter: (*rgb(colour), 255) for letter, colour in colours.items()} | {".": (0,) * 4}
    return np.array([[pixels[letter] for letter in line] for line in rows.split()], np.uint8)


def stamp(image: Image, picture: Image, top: int, left: int) -> None:
    """Copy a sprite's solid pixels onto `image`."""
    area = image[top : top + picture.shape[0], left : left + picture.shape[1]]
    np.copyto(area, picture[..., :3], where=picture[..., 3:] > 0)


def enlarged(image: Image, factor: int) -> Image:
    return image.repeat(factor, axis=0).repeat(factor, axis=1)


class Canvas:
    """Shapes with smooth edges: they are drawn three times too large, and then shrunk."""

    ZOOM = 3

    def __init__(self, width: int, height: int, colour: str = PAPER) -> None:
        self.image = PIL.Image.new("RGB", (width * self.ZOOM, height * self.ZOOM), colour)
        self.pen = ImageDraw.Draw(self.image)

    def line(self, points: Sequence[complex], colour: str, width: float) -> None:
        """Points are x + y·1j, with y downwards."""
        self.pen.line(self._zoomed(points), colour, round(width * self.ZOOM), joint="curve")

    def polygon(self, points: Sequence[complex], colour: str) -> None:
        self.pen.polygon(self._zoomed(points), colour)

    def arrow(self, points: Sequence[complex], colour: str, width: float) -> None:
        tip, length = points[-1], 6 + 1.6 * width
        shaft = [point for point in points if abs(point - tip) >= 0.8 * length] or [points[0]]
        back = (shaft[-1] - tip) / abs(shaft[-1] - tip) * length
        self.line(shaft, colour, width)
        self.polygon([tip, tip + back * (1 + 0.45j), tip + back * (1 - 0.45j)], colour)

    def disc(self, centre: complex, radius: float, colour: str) -> None:
        corner = radius * (1 + 1j)
        self.pen.ellipse(self._zoomed([centre - corner, centre + corner]), colour)

    def box(self, corner: complex, opposite: complex, colour: str, radius: float = 0) -> None:
        self.pen.rounded_rectangle(self._zoomed([corner, opposite]), radius * self.ZOOM, colour)

    def text(
        self,
        centre: complex,
        text: str,
        size: int,
        colour: str = INK,
        pill: str | None = None,
        anchor: str = "mm",
    ) -> None:
        if pill:
            half = complex(self.text_width(text, size) / 2 + 4, size / 2 + 2)
            self.box(centre - half, centre + half, pill, half.imag)
        self.pen.text(self._zoomed([centre])[0], text, colour, _font(size * self.ZOOM), anchor)

    def text_width(self, text: str, size: int) -> float:
        return self.pen.textlength(text, _font(size * self.ZOOM)) / self.ZOOM

    def sprite(self, centre: complex, picture: Image, factor: int) -> None:
        large = PIL.Image.fromarray(enlarged(picture, factor * self.ZOOM))
        left, top = centre.real - picture.shape[1] * factor / 2, centre.imag
        place = round(left) * self.ZOOM, round(top - picture.shape[0] * factor / 2) * self.ZOOM
        self.image.paste(large, place, large)

    def finish(self) -> Image:
        return np.array(self.image.reduce(self.ZOOM))

    def _zoomed(self, points: Sequence[complex]) -> list[tuple[float, float]]:
        return [(point.real * self.ZOOM, point.imag * self.ZOOM) for point in points]


@functools.cache
def _font(size: int) -> Any:
    return ImageFont.load_default(size)
