"""A map's states, and the model that they make."""

import functools
from typing import Any

import numpy as np

from exploregym.envs.grids.maps import TREASURE, TV, Map
from exploregym.envs.grids.rules import DIED, OPENED_DOOR, TOOK_KEY, WON, Rules, explore
from exploregym.kernel import Ints2, read_only
from exploregym.model import Model, check_size

CHANNELS = 32
REWARDS = {TOOK_KEY: 0.1, OPENED_DOOR: 0.3, WON: 1.0}


class Grid:
    """Every reachable state of a map, and where the player is in each. It never changes.

    Beside a TV a situation is `CHANNELS` states, of which each step draws one afresh.
    """

    def __init__(self, layout: Map, room_shape: tuple[int, int], gravity: bool) -> None:
        self.layout, self.room_shape, self.gravity = layout, room_shape, gravity
        self.rules = rules = Rules(layout, room_shape, gravity)
        self.moves = explore(rules)
        if not self.moves.shortest:
            problem = "the treasure cannot be reached from the start. Open a way to it."
            raise layout.error(*layout.find(TREASURE)[0], problem)

        rest, cells = np.divmod(self.moves.codes, rules.tiles.size)
        watching = (rules.tiles[cells[:, None] + [-1, 0, 1]] == TV).any(axis=1)
        self.copies = np.where(watching, CHANNELS, 1)
        self.first_copy = np.cumsum(self.copies) - self.copies
        self.situation = np.repeat(np.arange(cells.size), self.copies)
        self.n_states = self.situation.size
        place = np.arange(self.n_states) - self.first_copy[self.situation]
        self.channel = place + watching[self.situation]  # 0 away from a TV.
        self.used, self.phase = np.divmod(rest[self.situation], rules.n_phases)
        self.row, self.column = np.divmod(cells[self.situation] - rules.width - 1, rules.width)
        self.room = rules.rooms[cells[self.situation]]

    def __deepcopy__(self, memo: Any) -> "Grid":
        return self

    @functools.cached_property
    def factors(self) -> dict[str, int]:
        """The name and size of each entry of the compact observation."""
        height, width = self.room_shape
        sizes = {"room": self.rules.periods.size, "x": width, "y": height}
        sizes["skull"] = self.rules.n_phases
        sizes |= dict.fromkeys(self.layout.item_names(), 2)
        return sizes | ({"channel": CHANNELS + 1} if self.channel.any() else {})

    @functools.cached_property
    def compact(self) -> Ints2:
        """Each state's compact observation."""
        height, width = self.room_shape
        bits = [self.used >> item & 1 for item in range(len(self.layout.item_names()))]
        digits = [self.room, self.column % width, self.row % height, self.phase, *bits]
        return read_only(np.stack([*digits, self.channel][: len(self.factors)], axis=1))

    def goals(self) -> dict[str, dict[int, int]]:
        """Each key taken, each door opened and the treasure, in the compact observation."""
        height, width = self.room_shape
        goals = {name: {list(self.factors).index(name): 1} for name in self.layout.item_names()}
        for number, (row, column) in enumerate(self.layout.find(TREASURE), 1):
            room = int(self.rules.rooms[self.rules.cell_at(row, column)])
            goals[f"treasure {number}"] = {0: room, 1: int(column % width), 2: int(row % height)}
        return goals

    def skulls(self, state: int) -> list[tuple[int, int, bool]]:
        """Each skull's row and column, and whether it heads right. Other rooms' skulls wait."""
        rules, found = self.rules, []
        for skull, first in enumerate(rules.patrols[:, 0]):
            phase = self.phase[state] if rules.rooms[first] == self.room[state] else 0
            now, then = rules.skull_cell(skull, phase), rules.skull_cell(skull, phase + 1)
            found.append((*divmod(now - rules.width - 1, rules.width), then >= now))
        return found

    def keys_held(self, state: int) -> int:
        used = int(self.used[state])
        return (used & self.rules.key_bits).bit_count() - (used & ~self.rules.key_bits).bit_count()


@functools.lru_cache(maxsize=4)
def grid_of(layout: Map, room_shape: tuple[int, int], gravity: bool) -> Grid:
    return Grid(layout, room_shape, gravity)


@functools.lru_cache(maxsize=4)
def grid_model(grid: Grid, slip: float, treasure_only: bool, compact: bool) -> Model:
    """The model in which, with probability `slip`, one of the other actions is taken."""
    n_actions = grid.rules.n_actions
    chances = np.where(np.eye(n_actions), 1 - slip, slip / (n_actions - 1))
    chosen, taken = np.nonzero(chances)
    spread = grid.copies[grid.moves.next_states][:, taken]
    check_size(int(spread.sum(axis=1) @ grid.copies))

    spread = spread[grid.situation].ravel()
    state, way = np.divmod(np.repeat(np.arange(spread.size), spread), chosen.size)
    channel = np.arange(state.size) - np.repeat(np.cumsum(spread) - spread, spread)
    after = grid.moves.next_states[grid.situation[state], taken[way]]
    event = grid.moves.events[grid.situation[state], taken[way]]
    pays = np.array([REWARDS.get(kind, 0.0) for kind in range(DIED + 1)])
    start = grid.situation == grid.moves.start
    sizes = tuple(grid.factors.values())
    return Model.from_outcomes(
        grid.n_states,
        n_actions,
        state,
        chosen[way],
        grid.first_copy[after] + channel,
        chances[chosen, taken][way] / grid.copies[after],
        event == WON if treasure_only else pays[event],
        terminal=event >= WON,
        success=event == WON,
        start=start / start.sum(),
        keys=np.ravel_multi_index(tuple(grid.compact.T), sizes) if compact else None,
    )
