"""What a learner may know about its environment."""

import dataclasses
import math
from typing import Any, Literal

import gymnasium as gym
import numpy as np

from exploregym import stack
from exploregym.errors import InputError, unknown
from exploregym.spaces import describe_space, rebuild_space
from exploregym.spelling import parse_options, split_env

MOST_ACTIONS = 10_000_000


@dataclasses.dataclass(frozen=True)
class Problem:
    """An environment's spaces, its episode limit, and what it declares about rewards.

    An environment may declare, as attributes: `reward_bounds`, a pair; `reward_family`, either
    "bernoulli" or "gaussian"; `reward_std`, the noise of Gaussian rewards; and `feedback`, which is
    "late" or "full" if `info["feedback"]` lists what to learn from. Each record there has a
    `step`, as `info["step"]` numbers them, and arrives within `longest_delay` steps if at all.
    """

    observation_space: gym.Space[Any]
    action_space: gym.Space[Any]
    episode_limit: int | None = None
    reward_bounds: tuple[float, float] | None = None
    reward_family: Literal["bernoulli", "gaussian"] | None = None
    reward_std: float | None = None
    feedback: Literal["bandit", "late", "full"] = "bandit"
    # For `learn`, and for the planners that say they use a simulator.
    env: gym.Env[Any, Any] | None = dataclasses.field(default=None, compare=False, repr=False)

    @staticmethod
    def of(source: Any) -> "Problem":
        """The problem posed by what `as_env` takes, a number of arms, or a space of actions."""
        if isinstance(source, Problem):
            return source
        if isinstance(source, int | np.integer):
            if not 1 <= source <= MOST_ACTIONS:
                raise InputError(f"Give from 1 to {MOST_ACTIONS:,} arms, not {source}.")
            return Problem(gym.spaces.Discrete(1), gym.spaces.Discrete(source))
        if isinstance(source, gym.Space):
            return Problem(gym.spaces.Discrete(1), source)
        env = as_env(source)
        feedback = getattr(env.unwrapped, "feedback", None)
        return Problem(
            env.observation_space,
            env.action_space,
            stack.episode_limit(env),
            _bounds(stack.declared(env, "reward_bounds")),
            stack.declared(env, "reward_family"),
            stack.declared(env, "reward_std"),
            feedback if feedback in ("late", "full") else "bandit",
            env,
        )

    def describe(self) -> dict[str, Any]:
        """The problem without its environment, for a stored file."""
        spaces = {name: describe_space(getattr(self, name)) for name in _SPACES}
        return vars(self) | spaces | {"env": None}

    @staticmethod
    def rebuild(description: dict[str, Any]) -> "Problem":
        spaces: dict[str, Any] = {name: rebuild_space(description[name]) for name in _SPACES}
        return Problem(**description | spaces)


_SPACES = ("observation_space", "action_space")


def _bounds(declared: Any) -> tuple[float, float] | None:
    if declared is None:
        return None
    try:
        low, high = map(float, declared)
    except (TypeError, ValueError):
        low = high = math.nan
    if not low <= high:
        raise InputError(f"reward_bounds must be (lowest, highest), not {declared!r}.")
    return (low, high) if math.isfinite(high - low) else None


def as_env(source: Any) -> gym.Env[Any, Any]:
    """An environment: itself, or from its id or a function that makes it."""
    env = make_env(source) if isinstance(source, str) else source() if callable(source) else source
    if not isinstance(env, gym.Env):
        raise InputError(
            "Give one Gymnasium environment, its id, or a function that makes one, not a "
            f"{type(env).__name__}."
        )
    return env


def make_env(spelling: str, /, **options: Any) -> gym.Env[Any, Any]:
    """`gymnasium.make` for `ID[:key=value,…]`, with an `InputError` for a bad id or option."""
    env_id, written = split_env(spelling)
    try:
        return gym.make(env_id, **parse_options(written) | options)
    except InputError:
        raise
    except (gym.error.UnregisteredEnv, gym.error.DeprecatedEnv):
        package, _, name = env_id.rpartition(":")
        error = unknown("environment", name, gym.registry)
        if "Choose from" in str(error):
            error = InputError(
                f"Unknown environment {name!r}. `exploregym list` shows ours; write another "
                f"package's as {package or 'package'}:Name-v0."
            )
        raise error from None
    except (gym.error.Error, ModuleNotFoundError, TypeError, ValueError, AssertionError) as error:
        cause = str(error).partition(" was raised from the environment creator")[0]
        raise InputError(f"Cannot make {env_id!r}: {cause}") from error
