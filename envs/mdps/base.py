"""The Gymnasium face of a model."""

from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from exploregym.envs.base import KernelEnv
from exploregym.model import Model
from exploregym.simulator import Simulator


class ModelEnv(KernelEnv):
    """An environment that is a `Model`. A subclass declares its options and writes `build`.

    It is observed as a `Discrete` number, unless `build` sets another `observation_space` to go
    with the model's keys.
    """

    keeps_state: ClassVar[bool] = False
    world: Simulator
    model: Model

    def build(self) -> Model:
        raise NotImplementedError

    def setup(self) -> None:
        self.model = model = self.build()
        self.world = Simulator(model, self.keeps_state)
        self.reward_bounds = model.reward_bounds
        self.action_space = gym.spaces.Discrete(model.n_actions)
        if not hasattr(self, "observation_space"):
            self.observation_space = gym.spaces.Discrete(int(model.keys.max()) + 1)
        self._has_goal = bool(model.success.any())

    def info(self) -> dict[str, Any]:
        return {"is_success": self.world.success} if self._has_goal else {}

    def text(self) -> str:
        return f"state {self.world.state} of {self.model.n_states}\n"

    def picture(self) -> NDArray[np.uint8]:
        return np.zeros((8, 8, 3), np.uint8)
