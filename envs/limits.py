"""Episode limits that follow an environment's size.

Gymnasium registers one limit for each id, which would leave `DeepChain-v0` with `size=50` no time
to reach its reward, and it tells the constructor nothing of the caller's own limit. So the
registered limit is of a type of its own, and an entry in `additional_wrappers` replaces it.
"""

from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import WrapperSpec

from exploregym import stack


class _Registered(int):
    """A limit that the caller of `gymnasium.make` did not choose."""


def limited_to(steps: int) -> dict[str, Any]:
    """The keywords of `gymnasium.register` for an id whose usual limit is `steps`."""
    fitting = WrapperSpec("fit_limit", f"{__name__}:fit_limit", {})
    return {"max_episode_steps": _Registered(steps), "additional_wrappers": (fitting,)}


def fit_limit(env: gym.Env[Any, Any]) -> gym.Env[Any, Any]:
    """Put the environment's attribute `episode_limit` in place of the registered limit."""
    limit = stack.episode_limit(env)
    if not (isinstance(env, gym.wrappers.TimeLimit) and isinstance(limit, _Registered)):
        return env
    return gym.wrappers.TimeLimit(env.env, int(getattr(env.unwrapped, "episode_limit", limit)))
