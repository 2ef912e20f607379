"""Bonuses and encoders on one Gymnasium environment."""

from typing import Any

import gymnasium as gym
import numpy as np

from exploregym import stack
from exploregym.errors import InputError
from exploregym.wrappers.base import Bonus, Transitions, encoder_from
from exploregym.wrappers.making import as_bonus
from exploregym.wrappers.monitors import LastInfo, inform_monitors
from exploregym.wrappers.parts import alone, parts_of
from exploregym.wrappers.stream import Combine, Stream


class BonusEnv(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Adds a bonus to the reward, and reports the two apart in `info`."""

    adds_bonus = True
    extrinsic_reward = 0.0  # Of the last step.

    def __init__(
        self, env: gym.Env[Any, Any], bonus: Any, combine: Combine | None = None, **options: Any
    ) -> None:
        given = {"bonus": bonus, "combine": combine, **options}
        gym.utils.RecordConstructorArgs.__init__(self, _disable_deepcopy=True, **given)
        gym.Wrapper.__init__(self, env)
        self.bonus: Bonus = as_bonus(bonus, **options)
        self.bonus.attach(env.observation_space, env.action_space)
        self.stream = Stream(self.bonus, 1, combine)
        self._stacked = any(getattr(layer, "adds_bonus", False) for layer in stack.layers(env))
        self._actions = parts_of(env.action_space)
        self._obs: Any = None
        self._earned = 0.0

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        obs, info = self.env.reset(seed=seed, options=options)
        self._obs, self._earned = alone(self.bonus.parts, obs), 0.0
        self.stream.begin(self.stream.everyone, self._obs)
        inform_monitors(self)
        return obs, info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        if self._obs is None:
            raise gym.error.ResetNeeded("Call reset() on the wrapped environment before step().")
        obs, reward, terminated, truncated, info = self.env.step(action)
        before, self._obs = self._obs, alone(self.bonus.parts, obs)
        rewards, ends = (
            np.array([reward], np.float64).ravel(),
            np.array([[terminated], [truncated]]),
        )
        actions, copies = alone(self._actions, action), self.stream.everyone
        batch = Transitions(before, actions, rewards, self._obs, ends[0], ends[1], copies)
        paid, intrinsic = (numbers.item() for numbers in self.stream.pay(batch))
        if self._stacked:
            info = {**info, "intrinsic_reward": info["intrinsic_reward"] + intrinsic}
        else:
            info = {**info, "extrinsic_reward": rewards.item(), "intrinsic_reward": intrinsic}
        self.extrinsic_reward = info["extrinsic_reward"]
        self._earned += self.extrinsic_reward
        if terminated or truncated:
            info = LastInfo(info, self._earned)
        return obs, paid, terminated, truncated, info


class EncodedEnv(gym.ObservationWrapper[Any, Any, Any], gym.utils.RecordConstructorArgs):
    """Gives an encoder's code as the observation, so that a tabular agent can run on any task."""

    def __init__(self, env: gym.Env[Any, Any], encoder: Any, **options: Any) -> None:
        if not isinstance(env, gym.Env):
            raise InputError(f"An encoder wraps one Gymnasium Env, not a {type(env).__name__}.")
        given = {"encoder": encoder, **options}
        gym.utils.RecordConstructorArgs.__init__(self, _disable_deepcopy=True, **given)
        gym.ObservationWrapper.__init__(self, env)
        self.encoder = encoder_from(encoder, **options)
        self.encoder.attach(env.observation_space, env.action_space)
        self.observation_space = self.encoder.space

    def observation(self, observation: Any) -> Any:
        batch = alone(self.encoder.parts, observation)
        if self.encoder.learning:
            self.encoder.update(batch)
        return self.encoder.codes(batch)[0]
