"""The base of planners that are given a simulator of the environment."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from exploregym import stack
from exploregym.agents.tabular.base import TabularAgent
from exploregym.errors import InputError
from exploregym.jit.primitives import grown
from exploregym.kernel import Ints, Ints2, read_only
from exploregym.model import require_model
from exploregym.simulator import Simulator


class Generative(TabularAgent):
    """Samples any state and action from `simulator`, and learns nothing from the steps it takes.

    A subclass writes `values_at`, which starts from `state_of(seen)`.
    """

    settings = ("generative",)
    simulator: Simulator
    sorted_keys: Ints
    sorted_states: Ints
    counts: Ints2

    def state_of(self, seen: int) -> int:
        """The simulator's state for an observation's key."""
        low, high = 0, self.sorted_keys.size - 1
        while low < high:
            middle = (low + high) >> 1
            if self.sorted_keys[middle] < seen:
                low = middle + 1
            else:
                high = middle
        if self.sorted_keys[low] != seen:
            raise InputError("No state of the simulator gives this observation.")
        return int(self.sorted_states[low])

    def observe(
        self, seen: int, action: int, reward: float, after: int, terminated: bool, truncated: bool
    ) -> None:
        state = self.number(seen)
        self.counts[state, action] += 1
        self.tick(terminated or truncated)

    def tick(self, ended: bool) -> None:
        """A real step was taken."""

    def grow(self) -> None:
        self.counts = grown(self.counts, self.rows, 0)

    def tries(self, state: int) -> NDArray[Any]:
        return np.asarray(self.counts[state])

    def prepare(self) -> None:
        super().prepare()
        name = type(self).__name__
        if self.env is None:
            raise InputError(f"{name} plans with a simulator, so give it the environment itself.")
        self.model = require_model(self.env)
        wrapped = any(isinstance(x, gym.ObservationWrapper) for x in stack.layers(self.env))
        keys, states = np.unique(self.model.keys, return_index=True)
        changed = wrapped or self.observation_space != self.env.unwrapped.observation_space
        if changed or keys.size < self.model.n_states:
            raise InputError(
                f"{name} starts its simulator from the true state, which these observations do not "
                "identify. Remove any encoder, or use an agent that learns, such as mbie-eb."
            )
        self.sorted_keys, self.sorted_states = read_only(keys), read_only(states)
        self.simulator = Simulator(self.model)
        self.counts = np.zeros((self.rows, self.n_actions), np.int64)
