"""A native Stable-Baselines3 `VecEnv`."""

from typing import Any

import numpy as np
from stable_baselines3.common.vec_env import VecEnv, VecMonitor
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from exploregym.envs.copies import Copies
from exploregym.errors import InputError


class NativeVecEnv(VecEnv):
    """Matches SB3's `DummyVecEnv` step for step."""

    def __init__(self, copies: Copies) -> None:
        self.copies = copies
        super().__init__(copies.seeded.size, copies.env.observation_space, copies.env.action_space)
        self.metadata = copies.env.metadata

    def reset(self) -> Any:
        self.copies.reset(seeds=self._seeds)
        self._reset_seeds()
        self._reset_options()
        self.reset_infos = self._infos()
        return self.copies.observations()

    def step_async(self, actions: Any) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        copies = self.copies
        copies.step(self._actions)
        observations, infos = copies.observations(), self._infos()
        rewards, dones = copies.rewards.astype(np.float32), copies.terminated | copies.truncated
        for info, cut in zip(infos, (dones & ~copies.terminated).tolist(), strict=True):
            info["TimeLimit.truncated"] = cut
        if dones.any():
            copies.reset(dones)
            fresh = self._infos()
            for i in np.flatnonzero(dones):
                infos[i]["terminal_observation"], self.reset_infos[i] = observations[i], fresh[i]
            observations = copies.observations()
        return observations, rewards, dones, infos

    def _infos(self) -> list[dict[str, Any]]:
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for name, values in self.copies.infos().items():
            for info, value in zip(infos, values.tolist(), strict=True):
                info[name] = value
        return infos

    def get_images(self) -> list[Any]:
        return self.env_method("picture")

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(self.copies.face(i), attr_name) for i in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise InputError(f"These copies cannot be changed. Make them again with {attr_name}=.")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(self, wrapper_class: Any, indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]

    def close(self) -> None:
        """There is nothing to release."""


def make_vec_env(env_id: str, n_envs: int = 1, seed: int | None = None, **options: Any) -> VecEnv:
    """A monitored SB3 `VecEnv` whose copies step in one compiled call. `options` go to `gym.make`.

    For wrappers around each copy, use SB3's own `make_vec_env`.
    """
    venv = NativeVecEnv(Copies(env_id, n_envs, {"render_mode": "rgb_array"} | options))
    venv.seed(seed)
    return VecMonitor(venv)
