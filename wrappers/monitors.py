"""Keeps the bonus out of the returns that a monitor reports, even one outside the bonus."""

import inspect
import sys
from collections.abc import Iterable
from typing import Any

import gymnasium as gym
import numpy as np

from exploregym import stack


class LastInfo(dict[str, Any]):
    """The `info` of an episode's last step. It keeps the bonus out of a monitor's report.

    SB3 puts its `Monitor` outside whatever it is given, where it adds up the bonus too, and then
    writes the sum to `info["episode"]["r"]`.
    """

    def __init__(self, info: dict[str, Any], earned: float) -> None:
        super().__init__(info)
        self.earned = earned

    def __setitem__(self, key: str, value: Any) -> None:
        if key == "episode" and isinstance(value, dict) and np.ndim(value.get("r", [])) == 0:
            value["r"] = round(self.earned, 6)
        super().__setitem__(key, value)

    def copy(self) -> "LastInfo":
        return LastInfo(self, self.earned)

    def __reduce__(self) -> tuple[Any, ...]:
        return LastInfo, (dict(self), self.earned)


class _OwnRewards(list[float]):
    """A `Monitor`'s rewards in one episode: the environment's own, whatever it is paid."""

    def __init__(self, env: Any, rewards: Iterable[float] = ()) -> None:
        super().__init__(rewards)
        self.env = env

    def append(self, paid: float) -> None:
        super().append(self.env.extrinsic_reward)

    def __reduce__(self) -> tuple[Any, ...]:
        return _OwnRewards, (self.env, list(self))


def inform_monitors(env: gym.Env[Any, Any]) -> None:
    """Make each SB3 `Monitor` that is now resetting `env` add up its `extrinsic_reward`.

    A `Monitor` writes its file before it touches `info`, so `LastInfo` comes too late for that. And
    a wrapper has no link to those outside it, so they are found among the callers.
    """
    monitor = sys.modules.get("stable_baselines3.common.monitor")
    frame = inspect.currentframe()
    while monitor and frame is not None:
        if frame.f_code is monitor.Monitor.reset.__code__:
            caller = frame.f_locals["self"]
            if any(layer is env for layer in stack.layers(caller)):
                caller.rewards = _OwnRewards(env)
        frame = frame.f_back
