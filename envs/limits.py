"""Episode limits that follow an environment's size."""

import inspect

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec


class FittedSpec(EnvSpec):
    """A spec whose default limit is the attribute `episode_limit` of the environment being made.

    Gymnasium registers one limit for each id, which would leave `DeepChain-v0` with `size=50` no
    time to reach its reward, and it tells the constructor nothing of the caller's own limit. But
    `gymnasium.make` reads the default after it has built the environment, so the answer can come
    from there. Every other reader gets the registered limit.
    """

    @property
    def max_episode_steps(self) -> int | None:
        registered: int | None = vars(self)["max_episode_steps"]
        frame = inspect.currentframe()
        caller = frame.f_back if frame else None
        if caller is None or caller.f_code is not gym.make.__code__:
            return registered
        env = getattr(caller.f_locals.get("env"), "unwrapped", None)
        return getattr(env, "episode_limit", registered)

    @max_episode_steps.setter
    def max_episode_steps(self, steps: int | None) -> None:
        vars(self)["max_episode_steps"] = steps


def fit_limit(env_id: str) -> None:
    """Let the environments made from a registered id set their own default limit."""
    gym.registry[env_id].__class__ = FittedSpec
