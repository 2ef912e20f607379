"""What policies that look at the observation share."""

import dataclasses
from typing import Any

import gymnasium as gym
import numpy as np

from exploregym.agents.compiled import KernelAgent
from exploregym.errors import InputError
from exploregym.spaces import Keys


class ContextualPolicy(KernelAgent):
    """A bandit policy whose observation is a vector, or one of finitely many."""

    sees_next = False

    def declare_context(self, space: gym.spaces.Box, option: str) -> None:
        """Give an agent that was made from a number of arms its observation space."""
        if self.observation_space == gym.spaces.Discrete(1) and self.env is None:
            self.problem = dataclasses.replace(self.problem, observation_space=space)
            self.observation_space = space
        elif gym.spaces.flatdim(self.observation_space) != gym.spaces.flatdim(space):
            raise InputError(f"{option} does not fit {self.observation_space}. Leave it out.")

    def prepare(self) -> None:
        super().prepare()
        space = self.observation_space
        self._size = int(np.prod(space.shape)) if isinstance(space, gym.spaces.Box) else 0
        if not self._size and not Keys.exist(space):
            raise InputError(
                f"{type(self).__name__} needs Box or discrete observations, not {space}. "
                "Wrap the environment in gymnasium.wrappers.FlattenObservation."
            )
        self._keys = None if self._size else Keys(space)

    def prepare_lanes(self) -> bool:
        return True

    def example(self) -> Any:
        return np.zeros(self._size) if self._size else 0

    def encode(self, obs: Any) -> Any:
        if self._keys is not None:
            return 0 if self._keys.size == 1 and obs is None else self._keys.key(obs)
        try:
            context = np.array(obs, np.float64).reshape(-1)
        except (TypeError, ValueError):
            context = np.empty(0)
        if obs is None or context.size != self._size:
            raise InputError(f"Give an observation of {self._size} numbers, not {obs!r:.80}.")
        return context
