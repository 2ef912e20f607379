"""What the renderings share: colours, sprites, and a smooth canvas for diagrams."""

import textwrap
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Image: TypeAlias = NDArray[np.uint8]


def rgb(colour: str) -> Image:
    """The three bytes of `#rrggbb`."""
    return np.frombuffer(bytes.fromhex(colour[1:]), np.uint8)


def sprite(rows: str, colours: Mapping[str, str]) -> Image:
    """An RGBA image from a letter a pixel. A dot is clear."""
    pixels = {letter: (*rgb(colour), 255) for letter, colour in colours.items()} | {".": (0,) * 4}
    lines = textwrap.dedent(rows).split()
    return np.array([[pixels[letter] for letter in line] for line in lines], np.uint8)


def stamp(image: Image, picture: Image, top: int, left: int) -> None:
    """Copy a sprite's solid pixels onto `image`."""
    area = image[top : top + picture.shape[0], left : left + picture.shape[1]]
    np.copyto(area, picture[..., :3], where=picture[..., 3:] > 0)
