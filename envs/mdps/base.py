"""The Gymnasium face of a model."""

import functools
from collections.abc import Sequence
from typing import Any, ClassVar

import gymnasium as gym

from exploregym.envs.base import KernelEnv
from exploregym.envs.drawing import Image
from exploregym.envs.mdps import diagrams
from exploregym.jit import bind
from exploregym.model import Model
from exploregym.simulator import Simulator
from exploregym.spaces import WHOLE


def _advance(world: Simulator, action: int) -> tuple[int, int, float, bool, bool]:
    reward = world.step(action)
    return world.state, world.observe(), reward, bool(world.terminated), bool(world.success)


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
        self._numbered = isinstance(self.observation_space, gym.spaces.Discrete)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if type(action) not in WHOLE or not 0 <= action < self._n_actions:
            action = self.world_action(action)
        state, key, reward, terminated, success = self._advance(action)
        seen = key if self._numbered else self.observation(key)
        return seen, reward, terminated, False, self.info_in(state, success)

    def info_in(self, state: Any, success: Any) -> dict[str, Any]:
        return {"is_success": success} if self._has_goal else {}

    def name_actions(self) -> Sequence[str]:
        """The attribute `action_names`, or else names made of their numbers."""
        numbered = [f"action {action}" for action in range(self.model.n_actions)]
        return getattr(self, "action_names", numbered)

    def layout(self) -> diagrams.Layout:
        """Where the states stand in the picture."""
        return diagrams.row(self.model, self.world.state)

    def text(self) -> str:
        return diagrams.listing(self.model, self.world.state, self.name_actions())

    def picture(self) -> Image:
        return diagrams.diagram(self.model, self.world.state, self.layout(), self.name_actions())

    @functools.cached_property
    def _advance(self) -> Any:
        return bind(_advance, self.world, like=(0,))
