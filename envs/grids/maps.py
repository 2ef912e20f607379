"""Text maps: their tiles, and reading them as people type and save them."""

import os
import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from exploregym.errors import InputError

TILES = {
    ".": "empty",
    "#": "wall",
    "=": "platform",
    "H": "ladder",
    "^": "spikes",
    "S": "start",
    "T": "treasure",
    "K": "key",
    "D": "door",
    "X": "skull",
    "-": "skull's track",
    "N": "noisy TV",
}
EMPTY, WALL, PLATFORM, LADDER, SPIKES, START, TREASURE, KEY, DOOR, SKULL, TRACK, TV = map(
    ord, TILES
)
MOST_TILES = 4_000_000
MOST_ITEMS = 24


class Map:
    """A checked rectangle of tiles. Blank lines, blanks round a row and letter case are ignored."""

    def __init__(self, source: Any) -> None:
        text, self.name = _read(source)
        lines = [(n, line) for n, line in enumerate(text.splitlines(), 1) if line.strip()]
        if not lines:
            raise InputError(f"{self.name} is empty. The smallest map is 'ST'.")
        # Where each row begins in the text.
        self._origins = [(n, len(line) - len(line.lstrip()) + 1) for n, line in lines]
        rows = [line.strip() for _, line in lines]
        width = len(rows[0])
        if width * len(rows) > MOST_TILES:
            raise InputError(f"{self.name} has more than {MOST_TILES:,} tiles. Make it smaller.")
        stranger = re.compile(f"[^{re.escape(''.join(TILES))}]", re.IGNORECASE | re.ASCII)
        for y, row in enumerate(rows):
            if found := stranger.search(row):
                legend = ", ".join(f"{tile} {meaning}" for tile, meaning in TILES.items())
                raise self.error(y, found.start(), f"{found[0]!r} is not a tile. Use: {legend}.")
            if len(row) != width:
                problem = f"this row has {len(row)} tiles and the first has {width}."
                raise self.error(y, min(len(row), width), f"{problem} Make them equal.")
        letters = np.frombuffer("".join(rows).upper().encode(), np.uint8)
        self.tiles: NDArray[np.uint8] = letters.reshape(len(rows), width).copy()
        self._check_counts()

    def find(self, *tiles: int) -> list[tuple[int, int]]:
        """The (row, column) of each such tile, in reading order."""
        return [(y, x) for y, x in np.argwhere(np.isin(self.tiles, tiles)).tolist()]

    def item_names(self) -> list[str]:
        """`key 1`, `door 1`, `key 2` and so on, for the keys and doors in reading order."""
        kinds = [TILES[chr(self.tiles[place])] for place in self.find(KEY, DOOR)]
        return [f"{kind} {kinds[: n + 1].count(kind)}" for n, kind in enumerate(kinds)]

    def patrols(self) -> list[tuple[int, int, int, int]]:
        """Each skull's row, the first column and length of its track, and its place on it."""
        patrols = []
        for y in np.flatnonzero(np.isin(self.tiles, [SKULL, TRACK]).any(axis=1)).tolist():
            for run in re.finditer(b"[-X]+", self.tiles[y].tobytes()):
                if (skulls := run[0].count(b"X")) != 1:
                    problem = f"this track has {skulls} skulls. Put one X on each run of -."
                    raise self.error(y, run.start(), problem)
                patrols.append((y, run.start(), len(run[0]), run[0].index(b"X")))
        return patrols

    def error(self, row: int, column: int, problem: str) -> InputError:
        line, indent = self._origins[row]
        return InputError(f"{self.name}, line {line}, column {indent + column}: {problem}")

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Map) and np.array_equal(self.tiles, other.tiles)

    def __hash__(self) -> int:
        return hash(self.tiles.tobytes())

    def _check_counts(self) -> None:
        for tile in (START, TREASURE):
            if not (self.tiles == tile).any():
                raise InputError(f"{self.name} has no {TILES[chr(tile)]}. Add the tile {tile:c}.")
        if extra := self.find(START)[1:]:
            raise self.error(*extra[0], "this is a second start. Keep one S.")
        if extra := self.find(KEY, DOOR)[MOST_ITEMS:]:
            raise self.error(*extra[0], f"a map may have {MOST_ITEMS} keys and doors in all.")


def _read(source: Any) -> tuple[str, str]:
    """The text of a map, and what messages call it."""
    if isinstance(source, list | tuple | np.ndarray):
        try:
            source = "\n".join("".join(row).rstrip() for row in source) + "\n"
        except TypeError:
            raise InputError("Each row of a map is a string of tiles, such as 'S..T'.") from None
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"A map is text, a list of rows or a file's path, not {source!r}.")
    if isinstance(source, str) and not _names_file(source):
        return source.removeprefix("\ufeff"), "The map"
    try:
        with Path(source).expanduser().open(encoding="utf-8-sig") as file:
            return file.read(4 * MOST_TILES), f"The map {source}"
    except OSError as error:
        raise InputError(f"Cannot read the map {source}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f"The map {source} is not UTF-8 text. Save it as UTF-8.") from None


def _names_file(text: str) -> bool:
    """A single line names a file if there is one, or if it has a folder or a suffix like .txt."""
    if "\n" in text or "\r" in text:
        return False
    return os.path.isfile(text) or bool(re.search(r"[/\\]|\w\.[a-z]{2,4}$", text))
