"""The gridworlds as Gymnasium environments."""

import functools
from importlib import resources
from typing import Any, Literal

import gymnasium as gym
import numpy as np

from exploregym.envs.drawing import Image
from exploregym.envs.grids import pictures
from exploregym.envs.grids.grid import Grid, grid_model, grid_of
from exploregym.envs.grids.maps import EMPTY, TV, Map
from exploregym.envs.grids.screen import Screen
from exploregym.envs.mdps.base import ModelEnv
from exploregym.model import Model
from exploregym.options import option

_ACTIONS = ("left", "right", "up", "down", "jump left", "jump right")
_ROOM = 9, 11


def _built_in(name: str) -> Map:
    return Map(resources.files(__package__).joinpath(f"{name}.txt").read_text("utf-8"))


class GridEnv(ModelEnv):
    """An environment played on a map. A subclass writes `make_grid`."""

    obs: Literal["compact", "index", "pixels"] = option(
        "index",
        "`compact` is a `MultiDiscrete` of the room, x, y, the skulls' phase and a flag for each "
        "key taken and door opened; `index` is the state's number; `pixels` is an image of the "
        "player's room. Each tells the whole state.",
    )
    reward: Literal["all", "treasure"] = option(
        "all", "`all` pays 0.1 for a key, 0.3 for a door and 1 for the treasure; `treasure` only 1."
    )
    grid: Grid

    def make_grid(self) -> Grid:
        raise NotImplementedError

    def build(self) -> Model:
        self.grid = grid = self.make_grid()
        self.action_names = _ACTIONS[: grid.rules.n_actions]
        if self.obs == "compact":
            self.observation_names = tuple(grid.factors)
            self.goals = grid.goals()
            self.observation_space = gym.spaces.MultiDiscrete(list(grid.factors.values()))
        elif self.obs == "pixels":
            self._screen = Screen(grid)
            self.observation_space = gym.spaces.Box(0, 255, self._screen.shape, np.uint8)
        slip = self.options.get("slip", 0.0)
        return grid_model(grid, slip, self.reward == "treasure", self.obs == "compact")

    @property
    def fusable(self) -> bool:  # type: ignore[override]
        """The kernel observes a state's number, which is not what an agent on pixels may see."""
        return self.obs != "pixels"

    def observation(self, seen: int) -> Any:
        return self._screen.draw(seen) if self.obs == "pixels" else super().observation(seen)

    def info_in(self, state: Any, success: Any) -> dict[str, Any]:
        rooms = self.grid.room
        room = rooms.item(state) if type(state) is int else rooms[state].astype(np.int64)
        return {"is_success": success, "room": room}

    def text(self) -> str:
        return pictures.text(self.grid, self.world.state, self._dead())

    def picture(self) -> Image:
        return self.painter.draw(self.world.state, self._dead())

    @functools.cached_property
    def painter(self) -> pictures.Painter:
        return pictures.Painter(self.grid)

    def _dead(self) -> bool:
        return self.world.terminated and not self.world.success


class GridWorld(GridEnv):
    """A gridworld from your own text map, seen from above or, with gravity, from the side.

    The tiles are `.` empty, `#` wall, `S` start, `T` treasure, `^` spikes, `K` key, `D` door, `X`
    a skull that paces its run of `-`, `N` a noisy TV, `=` platform and `H` ladder. The actions are
    left, right, up and down. An episode has 200 steps, or four for each tile of the map's height
    and width if that is more, and always time for twice the shortest way to the treasure.
    """

    map: Any = option(None, "The map: its text, a list of rows, or the path of a text file.")
    gravity: bool = option(False, "Play by MiniMontezuma's rules: ladders, jumps and falls.")
    slip: float = option(0.0, "The chance that one of the other actions is taken.", ge=0, le=1)

    def make_grid(self) -> Grid:
        layout = _built_in("vault") if self.map is None else Map(self.map)
        height, width = layout.tiles.shape
        grid = grid_of(layout, (height, width), self.gravity)
        self.episode_limit = max(200, 4 * (height + width), 2 * grid.moves.shortest)
        return grid


class FourRooms(GridEnv):
    """Four rooms joined by narrow hallways, with the treasure in the corner far from the start.

    The 104 cells and the slip are those of Sutton, Precup and Singh (1999). The actions are left,
    right, up and down, and the treasure pays 1.
    """

    slip: float = option(1 / 3, "The chance that one of the other actions is taken.", ge=0, le=1)

    def make_grid(self) -> Grid:
        return grid_of(_built_in("four-rooms"), (13, 13), False)


class MiniMontezuma(GridEnv):
    """A temple of ladders, keys, doors and a skull, whose treasure a random player never finds.

    The actions are left, right, up, down, jump left and jump right. A jump clears one tile. Spikes,
    a skull, and a drop of more than two tiles are lethal. A door uses up a key. Dying or reaching
    the treasure ends the episode, and `info` has `is_success` and `room`. An episode has 100 steps,
    or 1000 in the large temple.
    """

    obs = "compact"
    level: Literal["one-room", "default", "large"] = option(
        "default", "One room, four rooms, or a temple of twenty."
    )
    noisy_tv: bool = option(
        False, "Put a TV near the start: beside it, each step shows one of 32 channels at random."
    )

    def make_grid(self) -> Grid:
        layout = _built_in(self.level)
        if not self.noisy_tv:
            layout.tiles[layout.tiles == TV] = EMPTY
        self.episode_limit = 1000 if self.level == "large" else 100
        return grid_of(layout, _ROOM, True)
