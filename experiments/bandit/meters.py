"""What `compare` can measure on a bandit."""

import math
from collections.abc import Callable
from typing import Any

import gymnasium as gym

from exploregym.envs.bandits.adversarial import AdversarialArms
from exploregym.envs.bandits.arms import Arms
from exploregym.errors import InputError
from exploregym.kernel import Floats
from exploregym.loop import Measure, Meter

MOST_PULL_COLUMNS = 1000


class Regret(Meter):
    """The sum of gaps, which every bandit keeps for itself."""

    def read(self, world: Any, agent: Any, row: Floats, column: int) -> int:
        row[column] = world.regret
        return column + 1


class BestArm(Meter):
    """The share of steps on which the chosen arm was as good as that step's best."""

    hits: int
    steps: int

    def before(self, world: Any, agent: Any, action: Any, elapsed: int) -> None:
        self.hits += int(world.means[action] >= world.best)
        self.steps += 1

    def read(self, world: Any, agent: Any, row: Floats, column: int) -> int:
        row[column] = self.hits / max(self.steps, 1)
        return column + 1


class BestArmInHindsight(Meter):
    def read(self, world: Any, agent: Any, row: Floats, column: int) -> int:
        row[column] = world.pulls[world.leader()] / max(world.clock, 1)
        return column + 1


class Pulls(Meter):
    def read(self, world: Any, agent: Any, row: Floats, column: int) -> int:
        pulls = world.pulls
        for arm in range(pulls.size):
            row[column + arm] = pulls[arm]
        return column + len(pulls)


class ReplayEstimate(Meter):
    def read(self, world: Any, agent: Any, row: Floats, column: int) -> int:
        row[column], row[column + 1], row[column + 2] = world.channel.estimate()
        row[column + 3] = world.channel.matched
        return column + 4


class Stopped(Meter):
    def read(self, world: Any, agent: Any, row: Floats, column: int) -> int:
        policy = getattr(agent, "agent", agent)  # Through Gymnasium it comes wrapped.
        stopped_at = getattr(policy, "stopped_at", 0)
        row[column] = stopped_at if stopped_at else math.nan
        return column + 1


def _arms(env: gym.Env[Any, Any]) -> Arms | None:
    world = getattr(env.unwrapped, "world", None)
    return world if isinstance(world, Arms) else None


def regret(env: gym.Env[Any, Any]) -> Measure:
    """The sum of gaps to the best arm."""
    arms = _arms(env)
    return (Regret(), ["regret"]) if arms is not None and arms.knows_means else None


def best_arm(env: gym.Env[Any, Any]) -> Measure:
    """The share of pulls so far that went to the best arm."""
    arms = _arms(env)
    if arms is None or not arms.knows_means or not arms.n_actions:
        return None
    meter = BestArmInHindsight() if isinstance(arms, AdversarialArms) else BestArm()
    return meter, ["best_arm_share"]


def pulls(env: gym.Env[Any, Any]) -> Measure:
    """How often each arm was pulled."""
    arms = _arms(env)
    if arms is None or not arms.n_actions:
        return None
    if arms.n_actions > MOST_PULL_COLUMNS:
        raise InputError(
            f"The metric 'pulls' has a column for each arm, up to {MOST_PULL_COLUMNS:,}; this "
            f"bandit has {arms.n_actions:,}. Use the metric 'best_arm'."
        )
    return Pulls(), [f"pulls_{arm}" for arm in range(arms.n_actions)]


def estimate(env: gym.Env[Any, Any]) -> Measure:
    """A policy's value by replay, its 95% interval, and the number of events that matched."""
    arms = _arms(env)
    if arms is None or not hasattr(arms.channel, "estimate"):
        return None
    return ReplayEstimate(), ["estimate", "estimate_low", "estimate_high", "matched"]


def stopped(env: gym.Env[Any, Any]) -> Measure:
    """The pulls that `successive-elimination` took to find its answer; NaN until it has."""
    return None if _arms(env) is None else (Stopped(), ["stopped_at"])


METRICS: dict[str, Callable[[gym.Env[Any, Any]], Measure]] = {
    measure.__name__: measure for measure in (regret, best_arm, pulls, estimate, stopped)
}
