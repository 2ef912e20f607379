"""The gridworlds' renderings: the whole map, as text and as pixel art."""

import numpy as np

from exploregym.envs import art
from exploregym.envs.art import TILE
from exploregym.envs.drawing import Image, enlarged, rgb, stamp
from exploregym.envs.grids import maps
from exploregym.envs.grids.grid import Grid

_SPRITES = {
    maps.WALL: art.WALL,
    maps.PLATFORM: art.PLATFORM,
    maps.LADDER: art.LADDER,
    maps.SPIKES: art.SPIKES,
    maps.TREASURE: art.TREASURE,
    maps.TV: art.TV,
}
_ITEMS = {maps.KEY: art.KEY, maps.DOOR: art.DOOR}
_MOST_DRAWN = 80  # Tiles a side. A larger map gets a plain colour for each tile.
_PLAIN = {
    maps.WALL: "#8a5230",
    maps.PLATFORM: "#35a98a",
    maps.LADDER: "#d9a866",
    maps.SPIKES: "#b02a3a",
    maps.TREASURE: "#ff9a2e",
    maps.KEY: "#ffc93c",
    maps.DOOR: "#7443b8",
    maps.SKULL: "#ffffff",
    maps.TV: "#1d6a66",
}


def tiles_now(grid: Grid, state: int) -> Image:
    """The map without the keys taken and doors opened, and with the skulls where they are."""
    tiles = grid.layout.tiles.copy()
    tiles[tiles == maps.START] = maps.EMPTY
    tiles[tiles == maps.SKULL] = maps.TRACK
    for number, place in enumerate(grid.layout.find(maps.KEY, maps.DOOR)):
        if grid.used[state] >> number & 1:
            tiles[place] = maps.EMPTY
    for row, column, _ in grid.skulls(state):
        tiles[row, column] = maps.SKULL
    return tiles


def text(grid: Grid, state: int, dead: bool) -> str:
    """The map with `@` for the player, or `*` once dead, and a line of status."""
    tiles = tiles_now(grid, state)
    tiles[grid.row[state], grid.column[state]] = ord("*" if dead else "@")
    status = [f"room {grid.room[state]}"] * (grid.rules.periods.size > 1)
    status += [f"keys {grid.keys_held(state)}"] * (grid.rules.key_bits > 0)
    status += [f"channel {grid.channel[state]}"] * bool(grid.channel[state])
    rows = [row.tobytes().decode() for row in tiles]
    return "\n".join([*rows, ", ".join(status)]).rstrip() + "\n"


def _pocket(keys: int, width: int) -> Image:
    """A strip that shows the keys held."""
    strip = np.tile(rgb("#1a1222"), (TILE, width, 1))
    for key in range(min(keys, width // TILE)):
        stamp(strip, art.KEY, 0, key * TILE)
    return strip


class Painter:
    """Draws a grid's states. What never moves is drawn once."""

    def __init__(self, grid: Grid) -> None:
        self.grid, self.tiles = grid, grid.layout.tiles
        self.detailed = max(self.tiles.shape) <= _MOST_DRAWN
        self.scenery = self._scenery() if self.detailed else None

    def draw(self, state: int, dead: bool = False, player: bool = True) -> Image:
        grid, tiles = self.grid, tiles_now(self.grid, state)
        y, x = int(grid.row[state]), int(grid.column[state])
        if self.scenery is None:
            return self._plain(tiles, (y, x) if player else None)
        image = self.scenery.copy()
        for tile, picture in _ITEMS.items():
            for row, column in np.argwhere(tiles == tile) * TILE:
                stamp(image, picture, row, column)
        if grid.channel[state]:
            static = np.random.default_rng(grid.channel[state]).integers(256, size=(6, 8, 3))
            for row, column in np.argwhere(tiles == maps.TV) * TILE:
                image[row:, column:][art.TV_SCREEN] = static
        for row, column, heads_right in grid.skulls(state):
            stamp(
                image, art.SKULL if heads_right else art.SKULL[:, ::-1], row * TILE, column * TILE
            )
        if player:
            stamp(image, art.GHOST if dead else art.PLAYER, y * TILE, x * TILE)
            self._dim_other_rooms(image, y, x)
            if grid.rules.key_bits:
                image = np.vstack([_pocket(grid.keys_held(state), image.shape[1]), image])
        return enlarged(image, min(max(720 // max(image.shape), 1), 3))

    def _scenery(self) -> Image:
        tiles, side_view = self.tiles, self.grid.gravity
        image = np.tile((art.FAR_WALL if side_view else art.FLOOR)[..., :3], (*tiles.shape, 1))
        if side_view:
            self._decorate(image)
        else:
            shaded = np.zeros(image.shape[:2], bool)
            shaded[3:, 2:] = enlarged(tiles == maps.WALL, TILE)[:-3, :-2]
            for row, column in np.argwhere(np.isin(tiles, [maps.TRACK, maps.SKULL])) * TILE:
                shaded[row + 7 : row + 9, column : column + TILE] = np.arange(TILE) % 8 < 4
            image[shaded] = image[shaded] * 0.8
        for tile, picture in _SPRITES.items():
            drawn = art.WALL if tile == maps.PLATFORM and not side_view else picture
            for row, column in np.argwhere(tiles == tile) * TILE:
                stamp(image, drawn, row, column)
        return image

    def _decorate(self, image: Image) -> None:
        """Hang vines from ceilings, and torches where there is room, and let them glow."""
        empty = self.tiles == maps.EMPTY
        y, x = np.indices((7 * TILE, 7 * TILE)) - 3.5 * TILE
        halo = np.round(np.clip(1 - np.hypot(y + 2, x) / (2.6 * TILE), 0, 1) ** 2 * 8) / 8
        glow, torches = np.zeros(np.add(image.shape[:2], 6 * TILE)), list[tuple[int, int]]()
        for row, column in np.argwhere(empty).tolist():
            if row and self.tiles[row - 1, column] == maps.WALL and (row * 5 + column**2) % 7 < 2:
                stamp(image, art.VINE, row * TILE, column * TILE)
            roomy = empty[row - 1 : row + 2, column - 1 : column + 2].sum() == 9
            if roomy and all(abs(row - r) + abs(column - c) > 4 for r, c in torches):
                torches.append((row, column))
                glow[row * TILE :, column * TILE :][: len(halo), : len(halo)] += halo
        light = glow[3 * TILE : -3 * TILE, 3 * TILE : -3 * TILE, None] * [110, 55, 0]
        image[:] = np.minimum(image + light, 255)
        for row, column in torches:
            stamp(image, art.TORCH, row * TILE, column * TILE)

    def _dim_other_rooms(self, image: Image, y: int, x: int) -> None:
        height, width = self.grid.room_shape
        top, left = y // height * height * TILE, x // width * width * TILE
        room = image[top : top + height * TILE, left : left + width * TILE]
        lit = room.copy()
        image -= image // 3
        room[:] = lit

    def _plain(self, tiles: Image, player: tuple[int, int] | None) -> Image:
        palette = np.tile(rgb("#2a2140" if self.grid.gravity else "#ecd9ab"), (256, 1))
        for tile, colour in _PLAIN.items():
            palette[tile] = rgb(colour)
        factor = max(720 // max(tiles.shape), 1)
        image = enlarged(palette[tiles], factor)
        marks = [(place, "#ff9a2e") for place in self.grid.layout.find(maps.TREASURE)]
        for (y, x), colour in [*marks, (player, "#3f8cff")] if player else marks:
            top, left = max(y * factor - 3, 0), max(x * factor - 3, 0)
            image[top : (y + 1) * factor + 3, left : (x + 1) * factor + 3] = rgb(colour)
        return image
