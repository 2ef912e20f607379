"""What an environment's wrappers do to it, as far as can be known."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
from gymnasium import wrappers

_ACCOUNTED_FOR = (wrappers.TimeLimit, wrappers.OrderEnforcing, wrappers.PassiveEnvChecker)
# Classes whose `step` passes actions, rewards and episode ends through.
_WATCHERS = {
    "gymnasium": (
        *("Wrapper", "ObservationWrapper", "TimeLimit", "OrderEnforcing", "PassiveEnvChecker"),
        *("RecordEpisodeStatistics", "RecordVideo", "RenderCollection", "HumanRendering"),
        *("FrameStackObservation", "TimeAwareObservation"),
    ),
    "stable_baselines3": ("Monitor",),
}


def layers(env: gym.Env[Any, Any]) -> Iterator[gym.Wrapper[Any, Any, Any, Any]]:
    """The wrappers, outermost first."""
    while isinstance(env, gym.Wrapper):
        yield env
        env = env.env


def time_limits(env: gym.Env[Any, Any]) -> list[Any]:
    return [layer for layer in layers(env) if isinstance(layer, wrappers.TimeLimit)]


def episode_limit(env: gym.Env[Any, Any]) -> int | None:
    """The steps after which an episode is truncated, or None for an unending stream."""
    return min((layer._max_episode_steps for layer in time_limits(env)), default=None)


def overridden(instance: object, *methods: str) -> bool:
    """Whether a user has replaced any of these methods, in a subclass or on the instance."""
    homes = (getattr(getattr(instance, name), "__module__", None) or "" for name in methods)
    return any(name in vars(instance) for name in methods) or not all(
        home.startswith("exploregym.") for home in homes
    )


def only_watches(layer: gym.Wrapper[Any, Any, Any, Any]) -> bool:
    """Whether a wrapper is known to leave actions, rewards and episode ends alone."""
    step = type(layer).step
    package, owner = step.__module__.partition(".")[0], step.__qualname__.partition(".")[0]
    return "step" not in vars(layer) and owner in _WATCHERS.get(package, ())


def keeps_meaning(env: gym.Env[Any, Any]) -> bool:
    """Whether the innermost environment's model still describes what an agent does and earns.

    A wrapper that only adds a bonus, and reports `info["extrinsic_reward"]`, says so with the
    attribute `adds_bonus = True`.
    """
    base = env.unwrapped
    if hasattr(base, "world") and overridden(base, "step"):
        return False
    return all(only_watches(x) or getattr(x, "adds_bonus", False) for x in layers(env))


def declared(env: gym.Env[Any, Any], name: str) -> Any:
    """An attribute about rewards. None if missing, or under a wrapper that may alter them."""
    for layer in layers(env):
        if hasattr(layer, name):
            return getattr(layer, name)
        if not only_watches(layer):
            return None
    return getattr(env.unwrapped, name, None) if keeps_meaning(env) else None


def declared_of_observations(env: gym.Env[Any, Any], name: str) -> Any:
    """An attribute about observations. None if missing, or under a wrapper that recodes them."""
    for layer in layers(env):
        if hasattr(layer, name):
            return getattr(layer, name)
        recodes = layer.observation_space != layer.env.observation_space
        if recodes or isinstance(layer, gym.ObservationWrapper):
            return None
    return getattr(env.unwrapped, name, None)


def exact_world(env: gym.Env[Any, Any]) -> Any:
    """The environment's kernel, if stepping it directly means the same as stepping `env`."""
    base = env.unwrapped
    if not getattr(base, "fusable", False) or overridden(base, "step", "reset", "observation"):
        return None
    if all(type(layer) in _ACCOUNTED_FOR and only_watches(layer) for layer in layers(env)):
        return base.world  # type: ignore[attr-defined]
    return None
