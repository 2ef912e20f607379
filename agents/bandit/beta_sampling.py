"""The best arm of one joint sample from Beta posteriors, drawn exactly but cheaply."""

import math
from typing import Any

import numpy as np

from exploregym.agents.bandit.posteriors import Beta
from exploregym.kernel import Floats2
from exploregym.rng import Random


class CoinBeta(Beta):
    """Beta beliefs that count a reward r as a success with chance r (Agrawal and Goyal 2012)."""

    def learn(self, policy: Any, arm: int, reward: float) -> None:
        won = reward == 1 if reward * (1 - reward) == 0 else policy.rng.random() < reward
        side = 1 - int(won)
        self.shapes[arm, side] += 1
        self.reshaped(arm, side)

    def reshaped(self, arm: int, side: int) -> None:
        """One of the arm's two shapes has grown."""


class FastBeta(CoinBeta):
    """The same beliefs, for shapes of 1 or more.

    A Beta draw's odds are the ratio of two Gamma draws, and Marsaglia and Tsang's Gamma draw is
    d·(1 + c·x)³ for a normal x that passes a test. We keep each arm's c and d, compare odds without
    dividing, and share one exponential `budget` among the tests: a draw fails when its cost,
    −ln P(pass), is more than is left, and a cheap bound on that cost settles nearly all of them.
    """

    constants: Floats2  # A row (c, d) for each shape in turn.
    budget: float

    def __init__(self, n_arms: int, prior: tuple[float, float]) -> None:
        super().__init__(n_arms, prior)
        d = self.shapes.reshape(-1) - 1 / 3
        self.constants = np.column_stack([1 / np.sqrt(9 * d), d])

    def reshaped(self, arm: int, side: int) -> None:
        d = self.shapes[arm, side] - 1 / 3
        self.constants[2 * arm + side, 0] = 1 / math.sqrt(9 * d)
        self.constants[2 * arm + side, 1] = d

    def gamma(self, row: int, rng: Random) -> float:
        c, d = self.constants[row, 0], self.constants[row, 1]
        while True:
            y = c * rng.normal()
            v = 1 + y
            bound = 1.5 * d * (y * y) * (y * y)  # The cost is 3d·(y⁴/4 − y⁵/5 + …).
            if y > -0.5 and bound < self.budget:
                self.budget -= bound
                return float(d * v * v * v)
            if v > 0 and self.passes(d, y, rng):
                return float(d * v * v * v)

    def passes(self, d: float, y: float, rng: Random) -> bool:
        """The exact test, after which the budget is known too well to use again."""
        cost = 3 * d * (y - y * y / 2 + y * y * y / 3 - math.log1p(y))
        passed = cost < self.budget
        self.budget = rng.exponential()
        return passed

    def best_of_sample(self, rng: Random) -> int:
        best, top, self.budget = 0, 0.0, rng.exponential()
        for arm in range(self.draws.size):
            odds = self.gamma(2 * arm, rng) / self.gamma(2 * arm + 1, rng)
            best = arm if odds > top else best
            top = max(top, odds)
        return best
