"""What `compare` can measure on a bandit."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from exploregym.envs.bandits.arms import Arms
from exploregym.kernel import Floats
from exploregym.loop import Meter

Measure = tuple[Meter, list[str]] | None


class Regret(Meter):
    """The sum of gaps, which every bandit keeps for itself."""

    def read(self, world: Any, agent: Any, row: Floats, column: int) -> int:
        row[column] = world.regret
        return column + 1


def _arms(env: gym.Env[Any, Any]) -> Arms | None:
    world = getattr(env.unwrapped, "world", None)
    return world if isinstance(world, Arms) else None


def regret(env: gym.Env[Any, Any]) -> Measure:
    """The sum of gaps to the best arm."""
    return None if _arms(env) is None else (Regret(), ["regret"])


METRICS: dict[str, Callable[[gym.Env[Any, Any]], Measure]] = {"regret": regret}
