"""The rules of the gridworlds, and the search that turns them into a table of moves."""

import math
from typing import NamedTuple

import numpy as np

from exploregym.envs.grids.maps import (
    DOOR,
    KEY,
    LADDER,
    PLATFORM,
    SPIKES,
    START,
    TREASURE,
    WALL,
    Map,
)
from exploregym.errors import InputError
from exploregym.jit import fused
from exploregym.jit.primitives import grown
from exploregym.kernel import Ints, Ints2, Kernel
from exploregym.numbering import Numbering

LEFT, RIGHT, UP, DOWN, JUMP_LEFT, JUMP_RIGHT = range(6)
NOTHING, TOOK_KEY, OPENED_DOOR, WON, DIED = range(5)
SAFE_DROP = 2
MOST_STATES = 5_000_000
LONGEST_PERIOD = 1024


class Rules(Kernel):
    """What one action does. Cells are numbered along the rows of the map with a wall round it.

    A situation is the player's cell, the phase of the skulls in that room, and a bit for each key
    that was taken and each door that was opened. Its code packs the three into one number.
    """

    gravity: bool
    n_actions: int
    width: int
    tiles: Ints
    rooms: Ints  # By cell.
    items: Ints  # By cell: the bit of its key or door.
    patrol_at: Ints  # By cell: the skull that passes here, or −1.
    patrols: Ints2  # By skull: its track's first cell and length, and its place at phase 0.
    periods: Ints  # By room: the steps after which its skulls repeat.
    n_phases: int
    key_bits: int
    cell: int
    phase: int
    used: int
    event: int

    def __init__(self, layout: Map, room_shape: tuple[int, int], gravity: bool) -> None:
        tiles = np.pad(layout.tiles, 1, constant_values=WALL)
        y, x = np.indices(layout.tiles.shape)
        rooms: Ints2 = np.asarray(
            y // room_shape[0] * (layout.tiles.shape[1] // room_shape[1]) + x // room_shape[1]
        )
        self.gravity, self.n_actions, self.width = gravity, 6 if gravity else 4, tiles.shape[1]
        self.tiles, self.rooms = tiles.ravel().astype(np.int64), np.pad(rooms, 1).ravel()
        self.items = np.zeros(tiles.size, np.int64)
        for number, place in enumerate(layout.find(KEY, DOOR)):
            self.items[self.cell_at(*place)] = 1 << number
        self.key_bits = int(self.items[self.tiles == KEY].sum())

        self.patrol_at, self.periods = np.full(tiles.size, -1), np.ones(rooms.max() + 1, np.int64)
        patrols = []
        for skull, (row, column, length, offset) in enumerate(layout.patrols()):
            first, room = self.cell_at(row, column), rooms[row, column]
            patrols.append((first, length, offset))
            self.patrol_at[first : first + length] = skull
            self.periods[room] = math.lcm(self.periods[room], patrol_period(length))
            if self.periods[room] > LONGEST_PERIOD:
                problem = f"with this track the skulls take over {LONGEST_PERIOD} steps to repeat."
                raise layout.error(row, column, f"{problem} Use short tracks of equal length.")
        self.patrols = np.array(patrols, np.int64).reshape(-1, 3)
        self.n_phases = int(self.periods.max())
        self.cell = self.cell_at(*layout.find(START)[0])
        if gravity and not self.has_footing(self.cell):
            raise layout.error(*layout.find(START)[0], "the start is in the air. Put it on ground.")

    def cell_at(self, row: int, column: int) -> int:
        return (row + 1) * self.width + column + 1

    def code(self) -> int:
        return (self.used * self.n_phases + self.phase) * self.tiles.size + self.cell

    def load(self, code: int) -> None:
        rest, self.cell = divmod(code, self.tiles.size)
        self.used, self.phase = divmod(rest, self.n_phases)

    def act(self, action: int) -> None:
        origin, before = self.cell, self.phase
        self.event = NOTHING
        self.enter(self.destination(action))
        height = 0
        while self.gravity and self.event < WON and not self.has_footing(self.cell):
            self.enter(self.cell + self.width)
            height += 1
        room = self.rooms[self.cell]
        self.phase = (before + 1) % self.periods[room] if room == self.rooms[origin] else 0
        skull = self.patrol_at[self.cell]
        if skull >= 0:
            now = self.skull_cell(skull, self.phase)
            if now == self.cell or (now == origin and self.skull_cell(skull, before) == self.cell):
                self.cell, self.event = now, DIED
        if height > SAFE_DROP:
            self.event = DIED

    def destination(self, action: int) -> int:
        """The cell that the action moves into, before any fall."""
        here, tiles = self.cell, self.tiles
        if action in (UP, DOWN):
            there = here + (self.width if action == DOWN else -self.width)
            climbs = tiles[here if action == UP else there] == LADDER
            return there if (climbs or not self.gravity) and self.passable(there) else here
        side = 1 if action in (RIGHT, JUMP_RIGHT) else -1
        there = here + side
        if not self.passable(there):
            return here
        if self.gravity and tiles[here] == LADDER and not self.solid(here + self.width):
            return there if self.has_footing(there) else here  # No one lets go of a ladder.
        jumps = action >= JUMP_LEFT and not self.solid(there) and self.passable(there + side)
        return there + side if jumps else there

    def enter(self, cell: int) -> None:
        self.cell, tile = cell, self.tiles[cell]
        if self.items[cell] & ~self.used:
            self.used |= self.items[cell]
            self.event = TOOK_KEY if tile == KEY else OPENED_DOOR
        elif tile in (TREASURE, SPIKES):
            self.event = WON if tile == TREASURE else DIED

    def locked(self, cell: int) -> bool:
        return bool(self.tiles[cell] == DOOR and not self.items[cell] & self.used)

    def solid(self, cell: int) -> bool:
        return self.tiles[cell] in (WALL, PLATFORM) or self.locked(cell)

    def passable(self, cell: int) -> bool:
        return self.keys_held() > 0 if self.locked(cell) else not self.solid(cell)

    def has_footing(self, cell: int) -> bool:
        below = cell + self.width
        return LADDER in (self.tiles[cell], self.tiles[below]) or self.solid(below)

    def keys_held(self) -> int:
        held, rest = 0, self.used
        while rest:
            held += 1 if rest & -rest & self.key_bits else -1
            rest &= rest - 1
        return held

    def skull_cell(self, skull: int, phase: int) -> int:
        """A skull paces its track, a cell a step, and sets out to the right."""
        period = patrol_period(self.patrols[skull, 1])
        along = (self.patrols[skull, 2] + phase) % period
        return int(self.patrols[skull, 0] + min(along, period - along))


def patrol_period(length: int) -> int:
    return max(2 * (length - 1), 1)


class Search(Kernel):
    """A breadth-first search over the situations in which the player is still playing."""

    met: Numbering
    expanded: int
    depth: int  # Of the situation being expanded.
    layer_end: int  # The first situation that lies deeper.
    shortest: int  # The fewest steps to the treasure, or 0 until it is found.
    results: Ints2  # By situation and action: the code that follows.
    events: Ints2


@fused
def _expand(search: Search, rules: Rules, most: int) -> None:
    while search.expanded < min(search.met.size, most):
        row = search.expanded
        if row == search.results.shape[0]:
            search.results = grown(search.results, 2 * row, 0)
            search.events = grown(search.events, 2 * row, 0)
        if row == search.layer_end:
            search.depth, search.layer_end = search.depth + 1, search.met.size
        for action in range(rules.n_actions):
            rules.load(search.met.keys[row])
            rules.act(action)
            search.results[row, action], search.events[row, action] = rules.code(), rules.event
            if rules.event < WON:
                search.met.number(rules.code())
            elif rules.event == WON and search.shortest == 0:
                search.shortest = search.depth + 1
        search.expanded += 1


class Moves(NamedTuple):
    """Every reachable situation, in order of code, and what each action does there."""

    codes: Ints
    next_states: Ints2
    events: Ints2
    start: int
    shortest: int  # The fewest steps to the treasure, or 0 if there is no way.


def explore(rules: Rules) -> Moves:
    """The table of moves. A situation met only as an ending leads to itself, and ends again."""
    start = rules.code()
    blank = np.zeros((64, rules.n_actions), np.int64)
    search = Search(met=Numbering(), layer_end=1, results=blank, events=blank.copy())
    search.met.number(start)
    while search.expanded < search.met.size:
        _expand(search, rules, search.expanded + 100_000)
        if search.met.size > MOST_STATES:
            raise InputError(
                f"This map has more than {MOST_STATES:,} states. Each key and door can double "
                "their number, so use fewer, or a smaller map."
            )
    size = search.met.size
    live, results, happened = search.met.keys[:size], search.results[:size], search.events[:size]
    codes = np.union1d(live, results[happened >= WON])
    rows = np.searchsorted(codes, live)
    next_states = np.repeat(np.arange(codes.size)[:, None], rules.n_actions, axis=1)
    events = np.full_like(next_states, DIED)
    next_states[rows], events[rows] = np.searchsorted(codes, results), happened
    return Moves(codes, next_states, events, int(np.searchsorted(codes, start)), search.shortest)
