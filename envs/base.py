"""The Gymnasium face of a kernel environment."""

import functools
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from exploregym.errors import unknown
from exploregym.jit import bind, without_bound_calls
from exploregym.options import Configurable
from exploregym.rng import as_seed
from exploregym.spaces import WHOLE, Keys, action_index
from exploregym.world import World


def _begin(world: World, seed: int) -> Any:
    if seed >= 0:
        world.seed(seed)
    world.reset()
    return world.observe()


def _step(world: World, action: Any) -> tuple[Any, float, bool, bool]:
    reward = world.step(action)
    return world.observe(), reward, world.terminated, world.truncated


class KernelEnv(Configurable, gym.Env[Any, Any]):
    """An environment whose dynamics are a `World`.

    A subclass declares its options, builds `world` and the two spaces in `setup`, and draws itself
    in `text` and `picture`.
    """

    metadata = {"render_modes": ["ansi", "rgb_array"], "render_fps": 4}  # noqa: RUF012
    fusable: ClassVar[bool] = True
    example_action: ClassVar[Any] = 0  # Of the type that `world.step` takes.
    world: World

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        if render_mode not in (None, *self.metadata["render_modes"]):
            raise unknown("render mode", str(render_mode), self.metadata["render_modes"])
        self.render_mode = render_mode
        self.configure(options)
        self.setup()
        self._seeded = False
        self._n_actions = self.world.n_actions

    def setup(self) -> None:
        """Build `world`, `observation_space` and `action_space` from the options."""
        raise NotImplementedError

    def text(self) -> str:
        """The `ansi` rendering."""
        raise NotImplementedError

    def picture(self) -> NDArray[np.uint8]:
        """The `rgb_array` rendering."""
        raise NotImplementedError

    def observation(self, seen: Any) -> Any:
        """The observation for what `world.observe` returned."""
        return self._decode(seen)

    def world_action(self, action: Any) -> Any:
        """The action as `world.step` takes it. It raises `InputError` if there is none such."""
        space: Any = self.action_space
        return action_index(action, space)

    def info(self) -> dict[str, Any]:
        return self.info_in(self.world.state, self.world.success)

    def info_in(self, state: Any, success: Any) -> dict[str, Any]:
        """The `info` for a true state. Given an array of states, each entry is an array."""
        return {}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        world_seed = -1 if seed is None else as_seed(seed)
        super().reset(seed=None if seed is None else int(seed))
        if seed is None and not self._seeded:
            world_seed = int(self.np_random.integers(2**63))
        self._seeded = True
        return self.observation(self._begin(world_seed)), self.info()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if type(action) not in WHOLE or not 0 <= action < self._n_actions:
            action = self.world_action(action)
        seen, reward, terminated, truncated = self._step(action)
        return self.observation(seen), float(reward), terminated, truncated, self.info()

    def render(self) -> Any:
        if self.render_mode is None:
            return None
        return self.text() if self.render_mode == "ansi" else self.picture()

    def __getstate__(self) -> dict[str, Any]:
        return without_bound_calls(self)

    @functools.cached_property
    def _begin(self) -> Any:
        return bind(_begin, self.world, like=(0,))

    @functools.cached_property
    def _step(self) -> Any:
        return bind(_step, self.world, like=(self.example_action,))

    @functools.cached_property
    def _decode(self) -> Any:
        space = self.observation_space
        if isinstance(space, gym.spaces.Box):
            return functools.partial(np.array, dtype=space.dtype)
        if isinstance(space, gym.spaces.Discrete) and space.start == 0:
            return int
        return Keys(space).observation
