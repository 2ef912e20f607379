"""A bonus on a vector environment of Stable-Baselines3 (SB3)."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper, VecMonitor, VecNormalize

from exploregym.errors import InputError
from exploregym.wrappers.base import Bonus, Transitions
from exploregym.wrappers.monitors import LastInfo
from exploregym.wrappers.parts import copied, put, taken
from exploregym.wrappers.stream import Combine, Stream


class BonusVecEnv(VecEnv):
    """Adds one shared bonus to the rewards of all copies.

    It is not a `VecEnvWrapper`, on purpose. `EvalCallback` demands as many of those round the
    evaluation environment as round the training one, and evaluation needs no bonus.
    """

    def __init__(self, venv: VecEnv, bonus: Bonus, combine: Combine | None = None) -> None:
        self.venv = venv
        super().__init__(venv.num_envs, venv.observation_space, venv.action_space)
        self.bonus = bonus.attach(venv.observation_space, venv.action_space)
        self.stream = Stream(bonus, venv.num_envs, combine)
        self._stacked = venv.has_attr("adds_bonus") or any(
            isinstance(layer, BonusVecEnv) for layer in vec_layers(venv)
        )
        self._obs: Any = None
        self._never = np.zeros(venv.num_envs, bool)
        self._never.flags.writeable = False

    def reset(self) -> Any:
        obs = self.venv.reset()
        self._obs, self._earned = copied(self.bonus.parts, obs), np.zeros(self.num_envs)
        self.stream.begin(self.stream.everyone, self._obs)
        return obs

    def step_async(self, actions: Any) -> None:
        if self._obs is None:
            raise InputError("Call reset() on the wrapped environment before step().")
        self._actions = actions
        self.venv.step_async(actions)

    def step_wait(self) -> Any:
        obs, rewards, dones, infos = self.venv.step_wait()
        stream, earned = self.stream, self._earned  # `__getattr__` slows every attribute.
        parts, before, ended = stream.bonus.parts, self._obs, dones.nonzero()[0].tolist()
        after = self._obs = copied(parts, obs)
        terminated = truncated = self._never
        if ended:
            after, truncated, infos = copied(parts, obs), self._never.copy(), list(infos)
            for copy in ended:
                put(parts, after, copy, infos[copy]["terminal_observation"])
                truncated[copy] = infos[copy].get("TimeLimit.truncated", False)
            terminated = dones & ~truncated
        extrinsic, actions = rewards.astype(np.float64), np.asarray(self._actions)
        everyone = stream.everyone
        batch = Transitions(before, actions, extrinsic, after, terminated, truncated, everyone)
        paid, intrinsic = stream.pay(batch)
        if self._stacked:
            extrinsic = np.array([info["extrinsic_reward"] for info in infos])
            intrinsic = intrinsic + [info["intrinsic_reward"] for info in infos]
        own, added = extrinsic.tolist(), intrinsic.tolist()
        for copy, info in enumerate(infos):
            info["extrinsic_reward"] = own[copy]
            info["intrinsic_reward"] = added[copy]
        earned += extrinsic
        if ended:
            for copy in ended:
                infos[copy] = LastInfo(infos[copy], float(earned[copy]))
            earned[ended] = 0
            stream.begin(np.array(ended), taken(parts, obs, ended))
        return obs, paid.astype(np.float32), dones, infos

    def env_is_wrapped(self, wrapper_class: Any, indices: Any = None) -> list[bool]:
        answers = self.venv.env_is_wrapped(wrapper_class, indices)
        monitored = any(isinstance(layer, VecMonitor) for layer in vec_layers(self))
        return [answer or (monitored and wrapper_class is Monitor) for answer in answers]

    seed, set_options, close = VecEnvWrapper.seed, VecEnvWrapper.set_options, VecEnvWrapper.close
    render, get_images = VecEnvWrapper.render, VecEnvWrapper.get_images
    has_attr, get_attr = VecEnvWrapper.has_attr, VecEnvWrapper.get_attr
    set_attr, env_method = VecEnvWrapper.set_attr, VecEnvWrapper.env_method

    @property
    def unwrapped(self) -> VecEnv:
        return self.venv.unwrapped

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in ("venv", "getattr_recursive"):
            raise AttributeError(name)
        return getattr(self.venv, name)


def vec_layers(venv: VecEnv) -> Iterator[Any]:
    """A vector environment and all those beneath it, outermost first."""
    yield venv
    if isinstance(venv, VecEnvWrapper | BonusVecEnv):
        yield from vec_layers(venv.venv)


def beneath_normalizing(venv: VecEnv, bonus: Bonus, combine: Combine | None) -> VecEnv:
    """`venv` with a bonus, which goes inside any `VecNormalize`.

    Outside it, a replay buffer would never get the bonus, and observations would drift as counted.
    """
    normalizers = [layer for layer in vec_layers(venv) if isinstance(layer, VecNormalize)]
    if not normalizers:
        return BonusVecEnv(venv, bonus, combine)
    normalizers[-1].venv = BonusVecEnv(normalizers[-1].venv, bonus, combine)
    return venv
