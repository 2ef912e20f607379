"""A native Gymnasium `VectorEnv`."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from exploregym.envs.copies import Copies


class NativeVectorEnv(gym.vector.VectorEnv[Any, Any, Any]):
    """Matches Gymnasium's `SyncVectorEnv` step for step. An ended copy resets at the next step."""

    def __init__(self, copies: Copies) -> None:
        self.copies, env = copies, copies.env
        self.num_envs = copies.seeded.size
        self.metadata = env.metadata | {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.render_mode = env.render_mode
        self.single_observation_space = env.observation_space
        self.single_action_space = env.action_space
        self.observation_space = batch_space(env.observation_space, self.num_envs)
        self.action_space = batch_space(env.action_space, self.num_envs)
        self._started = False

    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[Any, dict[str, Any]]:
        if isinstance(seed, int | np.integer):
            seed = range(seed, int(seed) + self.num_envs)
        chosen = (options or {}).get("reset_mask")
        self.copies.reset(chosen, seed)
        self._started = bool(self.copies.seeded.all())
        return self.copies.observations(), self._infos(chosen)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, dict[str, Any]]:
        if not self._started:
            raise gym.error.ResetNeeded("Call reset before step.")
        copies = self.copies
        copies.step(actions)
        flags = copies.terminated.copy(), copies.truncated.copy()
        return copies.observations(), copies.rewards.copy(), *flags, self._infos()

    def render(self) -> tuple[Any, ...]:
        return tuple(self.copies.face(i).render() for i in range(self.num_envs))

    def _infos(self, present: Any = None) -> dict[str, Any]:
        infos = self.copies.infos()
        for name in list(infos):
            infos[f"_{name}"] = np.full(self.num_envs, True if present is None else present)
        return infos


def make_vec(env_id: str, num_envs: int = 1, **options: Any) -> NativeVectorEnv:
    """A Gymnasium `VectorEnv` whose copies step in one compiled call. `options` go to `gym.make`.

    For wrappers around each copy, or for late or full feedback, use `gymnasium.make_vec`.
    """
    return NativeVectorEnv(Copies(env_id, num_envs, options))
