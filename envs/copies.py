"""Many copies of a kernel environment, stepped in one compiled call."""

import copy
import functools
from typing import Any, cast

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from exploregym import stack
from exploregym.envs.base import KernelEnv
from exploregym.errors import InputError
from exploregym.jit import bind
from exploregym.jit.primitives import Group, member
from exploregym.kernel import Bools, Floats, Ints, Kernel, clone
from exploregym.problem import make_env
from exploregym.rng import as_seed

MOST_COPIES = 1_000_000


class Copies(Kernel):
    """What the Gymnasium and SB3 vector environments share. After a call, the fields below hold
    each copy's outcome, and the next call overwrites them."""

    worlds: Group
    limit: int
    elapsed: Ints
    rewards: Floats
    terminated: Bools
    truncated: Bools
    states: Ints
    successes: Bools

    def __init__(self, env_id: str, n: int, options: dict[str, Any]) -> None:
        if not (isinstance(n, int | np.integer) and 1 <= n <= MOST_COPIES):
            raise InputError(f"Ask for 1 to {MOST_COPIES:,} copies, not {n!r}.")
        env = make_env(env_id, **options)
        self.env = cast(Any, env.unwrapped)
        ours = isinstance(env.unwrapped, KernelEnv) and not stack.overridden(
            self.env, "step", "reset"
        )
        if not ours or getattr(self.env, "feedback", "bandit") != "bandit":
            raise InputError(
                f"{env_id} has no native vector form here: only exploregym's environments with "
                "prompt feedback do. Use gymnasium.make_vec or SB3's make_vec_env."
            )
        self.limit = stack.episode_limit(env) or 0
        self.worlds = Group([clone(self.env.world) for _ in range(n)])
        self.elapsed, self.states = np.zeros((2, n), np.int64)
        self.terminated, self.truncated, self.successes = np.zeros((3, n), bool)
        self.rewards = np.zeros(n)
        example = np.asarray(self.env.world.observe())
        self.seen = np.zeros((n, *example.shape), example.dtype)
        self.seeded = np.zeros(n, bool)

    def begin(self, i: int) -> None:
        member(self.worlds, i).reset()
        self.elapsed[i], self.rewards[i] = 0, 0.0
        self.terminated[i] = self.truncated[i] = False

    def report(self, i: int, seen: Any) -> None:
        world = member(self.worlds, i)
        seen[i], self.states[i], self.successes[i] = world.observe(), world.state, world.success

    def reset_each(self, chosen: Bools, seeds: Ints, seen: Any) -> None:
        for i in range(chosen.size):
            if chosen[i]:
                if seeds[i] >= 0:
                    member(self.worlds, i).seed(seeds[i])
                self.begin(i)
                self.report(i, seen)

    def step_each(self, actions: Any, seen: Any) -> int:
        """Step each copy, or reset it if it has ended. Returns −1, or a bad action's position."""
        for i in range(actions.size):
            if not self.worlds.first.accepts(actions[i]):  # type: ignore[attr-defined]
                return i
        for i in range(actions.size):
            if self.terminated[i] or self.truncated[i]:
                self.begin(i)
            else:
                world = member(self.worlds, i)
                self.rewards[i] = world.step(actions[i])
                self.elapsed[i] += 1
                self.terminated[i] = world.terminated
                self.truncated[i] = world.truncated or self.elapsed[i] == self.limit
            self.report(i, seen)
        return -1

    # The rest is plain Python.

    def reset(self, chosen: Any = None, seeds: Any = None) -> None:
        """Reset the `chosen` copies, or all, each with its seed or None."""
        n = self.seeded.size
        chosen = np.ones(n, bool) if chosen is None else np.ascontiguousarray(chosen, bool)
        if chosen.shape != (n,) or (seeds is not None and len(seeds) != n):
            raise InputError(f"Give one seed, and one flag in a mask, for each of {n} copies.")
        numbers = np.full(n, -1)
        for i in np.flatnonzero(chosen & ~self.seeded if seeds is None else chosen):
            seed = None if seeds is None else seeds[i]
            if seed is not None or not self.seeded[i]:
                numbers[i] = as_seed(seed)
        self.seeded |= chosen
        self._reset_each(chosen, numbers, self.seen)

    def step(self, actions: Any) -> None:
        actions = np.asarray(actions)
        if actions.shape[:1] != self.seeded.shape:
            raise InputError(f"Give {self.seeded.size} actions, not the shape {actions.shape}.")
        if actions.dtype == np.int64 and actions.ndim == 1 and self._no_actions.dtype == np.int64:
            converted = np.ascontiguousarray(actions)
        else:
            converted = np.array(list(map(self.env.world_action, actions)), self._no_actions.dtype)
        if (bad := self._step_each(converted, self.seen)) >= 0:
            self.env.world_action(actions[bad])  # It raises the error that says why.

    def observations(self) -> NDArray[Any]:
        space = self.env.observation_space
        if self.seen.ndim > 1 or isinstance(space, gym.spaces.Discrete):
            return self.seen.astype(space.dtype)
        if isinstance(space, gym.spaces.MultiDiscrete):
            return np.column_stack(np.unravel_index(self.seen, space.nvec)).astype(space.dtype)
        return np.array([self.env.observation(key) for key in self.seen.tolist()])

    def infos(self) -> dict[str, NDArray[Any]]:
        """Each entry of `info`, as an array over the copies."""
        return self.env.info_in(self.states, self.successes.copy())  # type: ignore[no-any-return]

    def face(self, i: int) -> Any:
        """Copy `i` as a single environment, to render or inspect."""
        face = copy.copy(self.env)
        face.world = member(self.worlds, i)
        return face

    @functools.cached_property
    def _no_actions(self) -> NDArray[Any]:
        return np.full(0, self.env.example_action)

    @functools.cached_property
    def _reset_each(self) -> Any:
        return bind(Copies.reset_each, self, like=(self.seeded, self.elapsed, self.seen))

    @functools.cached_property
    def _step_each(self) -> Any:
        return bind(Copies.step_each, self, like=(self._no_actions, self.seen))
