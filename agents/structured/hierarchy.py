"""What the two forms of h-DQN share: their options, and the pursuit of one goal after another."""

import math
from typing import Literal

import numpy as np

from exploregym.agents.rules import argmax
from exploregym.kernel import Bools, Floats, Kernel
from exploregym.options import Configurable, option
from exploregym.rng import Random


class HierarchyOptions(Configurable):
    """The options of h-DQN, in either form."""

    form: Literal["auto", "tabular", "neural"] = option(
        "auto", "Tables or networks. `auto` takes tables if the observations are finite."
    )
    gamma: float = option(0.99, "The discount γ, at both levels.", ge=0, lt=1)
    learning_rate: float | None = option(
        None, "The step size: by default 0.1 for tables and 0.001 for networks.", gt=0, le=1
    )
    epsilon: float = option(0.1, "The chance of a random action, or goal.", ge=0, le=1)
    patience: int = option(500, "The steps after which a goal is given up.", ge=1)
    width: int = option(64, "Neural form: the units in each of two hidden layers.", ge=1, le=4096)
    batch_size: int = option(64, "Neural form: the transitions in an update.", ge=1, le=65536)
    buffer_size: int = option(50_000, "Neural form: the transitions kept.", ge=1, le=10**7)
    train_freq: int = option(4, "Neural form: the steps between updates.", ge=1)
    warmup: int = option(10_000, "Neural form: the steps in which ε falls from 1.", ge=1)
    tau: float = option(0.05, "Neural form: the target network's rate of following.", gt=0, le=1)


class Pursuit(Kernel):
    """The goal in hand, and the discounted reward gathered since it was chosen."""

    goal: int  # Or −1 between goals.
    steps: int
    gathered: float
    discount: float
    scores: Floats  # Room for one number a goal.

    def __init__(self, n_goals: int) -> None:
        self.goal, self.scores = -1, np.zeros(n_goals)

    def start(self, goal: int) -> None:
        self.goal, self.steps, self.gathered, self.discount = goal, 0, 0.0, 1.0

    def gather(self, reward: float, gamma: float) -> None:
        self.gathered += self.discount * reward
        self.discount *= gamma
        self.steps += 1

    def choose(self, values: Floats, met: Bools, epsilon: float, rng: Random) -> int:
        """An ε-greedy goal from those not yet met, or any goal if all are."""
        explore = rng.random() < epsilon
        for goal in range(values.size):
            self.scores[goal] = -math.inf if met[goal] else 0.0 if explore else values[goal]
        return argmax(self.scores, rng)


def best_unmet(values: Floats, met: Bools) -> float:
    """The value of what `Pursuit.choose` picks when it is greedy."""
    top, total = -math.inf, 0.0
    for goal in range(values.size):
        total += values[goal]
        if not met[goal]:
            top = max(top, values[goal])
    return top if top > -math.inf else total / values.size


def dither(values: Floats, epsilon: float, rng: Random) -> int:
    """An ε-greedy choice."""
    return rng.integers(values.size) if rng.random() < epsilon else argmax(values, rng)
