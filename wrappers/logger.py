"""The bonus's figures in Stable-Baselines3's logger, and so in TensorBoard."""

import collections

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from exploregym.wrappers.replay import streams_of


class BonusLogger(BaseCallback):
    """A callback that logs the size of the bonus, and the ground covered, under `bonus/`.

    `extrinsic_return` is the mean of the last 100 episodes, `size` the mean absolute bonus of the
    last 1024 transitions, and `coverage` the number of distinct observations met.
    """

    def _on_training_start(self) -> None:
        self.streams = streams_of(self.training_env)
        self.earned = [0.0] * self.training_env.num_envs
        self.returns: collections.deque[float] = collections.deque(maxlen=100)
        self.bonuses: collections.deque[float] = collections.deque(maxlen=1024)
        self.due = 0

    def _on_step(self) -> bool:
        for copy, info in enumerate(self.locals["infos"]):
            self.bonuses.append(info.get("intrinsic_reward", 0.0))
            self.earned[copy] += info.get("extrinsic_reward", self.locals["rewards"][copy])
            if self.locals["dones"][copy]:
                self.returns.append(self.earned[copy])
                self.earned[copy] = 0.0
        return True

    def _on_rollout_end(self) -> None:
        if self.num_timesteps < self.due and "bonus/size" in self.logger.name_to_value:
            return  # An off-policy rollout is only a few steps long.
        self.due = self.num_timesteps + 256
        self.logger.record("bonus/size", float(np.mean(np.abs(self.bonuses))))
        if self.returns:
            self.logger.record("bonus/extrinsic_return", float(np.mean(self.returns)))
        if self.streams:
            self.logger.record("bonus/coverage", self.streams[0].bonus.coverage)
