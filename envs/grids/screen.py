"""Pixel observations: the player's room at four pixels a tile, under a status bar."""

import numpy as np
from numpy.typing import NDArray

from exploregym.envs.drawing import Image, sprite, stamp
from exploregym.envs.grids import maps
from exploregym.envs.grids.grid import Grid
from exploregym.errors import InputError

TILE = 4
BAR = 2 * TILE
_MOST_SIDE = 128  # In tiles.
_COLOURS = {
    "w": "#6e5046",
    "p": "#aa8c5a",
    "l": "#28a078",
    "r": "#ff2828",
    "y": "#ffdc00",
    "d": "#a03cdc",
    "t": "#ff9600",
    "s": "#ffffff",
    "b": "#00b4ff",
    "g": "#808080",
}
_TILES = {
    tile: sprite(rows, _COLOURS)
    for tile, rows in {
        maps.WALL: "wwww wwww wwww wwww",
        maps.PLATFORM: "pppp pppp w..w ....",
        maps.LADDER: "llll l..l llll l..l",
        maps.SPIKES: ".... r.r. r.r. rrrr",
        maps.TREASURE: ".tt. tyyt tttt tttt",
        maps.KEY: "yy.. yyyy yy.y ....",
        maps.DOOR: "dddd dddd dydd dddd",
        maps.TV: "g..g gggg g..g gggg",
    }.items()
}
_PLAYER = sprite(".bb. bbbb bbbb b..b", _COLOURS)
_SKULL = sprite("sss. ssrs ssss .ss.", _COLOURS)  # Heading right.


class Screen:
    """Draws a state so that no two look alike. The bar shows the keys taken and the doors opened,
    and on its right the room's place in the temple. A TV fills the room's background with static.
    """

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        height, width = grid.room_shape
        if max(height, width) > _MOST_SIDE:
            raise InputError(
                f"obs='pixels' takes maps of up to {_MOST_SIDE} tiles a side. Use obs='compact'."
            )
        self.shape = _covered(height * TILE + BAR), _covered(width * TILE), 3
        self.items = grid.layout.find(maps.KEY, maps.DOOR)
        self.rooms_across = grid.layout.tiles.shape[1] // width
        self._backdrops: dict[tuple[int, int, int], Image] = {}

    def draw(self, state: int) -> NDArray[np.uint8]:
        grid = self.grid
        scene = int(grid.room[state]), int(grid.used[state]), int(grid.channel[state])
        if scene not in self._backdrops:
            if len(self._backdrops) * np.prod(self.shape) > 2**24:
                self._backdrops.clear()
            self._backdrops[scene] = self._backdrop(*scene)
        image = self._backdrops[scene].copy()
        for row, column, heads_right in grid.skulls(state):
            self._put(image, scene[0], row, column, _SKULL if heads_right else _SKULL[:, ::-1])
        self._put(image, scene[0], grid.row[state], grid.column[state], _PLAYER)
        return image

    def _backdrop(self, room: int, used: int, channel: int) -> Image:
        image, tiles = np.zeros(self.shape, np.uint8), self.grid.layout.tiles.copy()
        if channel:
            image[BAR:] = np.random.default_rng(channel).integers(128, size=image[BAR:].shape)
        down, across = divmod(room, self.rooms_across)
        left = self.shape[1] - 2 * self.rooms_across
        image[2 * down : 2 * down + 2, left + 2 * across : left + 2 * across + 2] = 255
        slot = TILE if len(self.items) <= 2 * (left // TILE) else 2
        for number, place in enumerate(self.items):
            if used >> number & 1:
                y, x = divmod(number, left // slot)
                stamp(image, _TILES[tiles[place]][:, :slot], y * TILE, x * slot)
                tiles[place] = maps.EMPTY
        for tile, picture in _TILES.items():
            for row, column in np.argwhere(tiles == tile).tolist():
                self._put(image, room, row, column, picture)
        return image

    def _put(self, image: Image, room: int, row: int, column: int, picture: Image) -> None:
        (down, y), (across, x) = map(divmod, (row, column), self.grid.room_shape)
        if down * self.rooms_across + across == room:
            stamp(image, picture, BAR + y * TILE, x * TILE)


def _covered(pixels: int) -> int:
    """The next size from 36 up whose every pixel reaches the output of `CnnPolicy`'s layers."""
    return max(36, pixels + (4 - pixels) % 8)
