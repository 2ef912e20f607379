"""Exponential weights: a distribution over arms in proportion to exp(rate·score)."""

import math

import numpy as np

from exploregym.agents.rules import largest
from exploregym.kernel import Floats, Kernel
from exploregym.rng import Random


class Weights(Kernel):
    """Keeps the weights relative to a recent top score, so that they cannot overflow.

    One new score costs one exponential, and a slightly lower rate costs none.
    """

    scores: Floats
    rate: float
    top: float
    base_rate: float
    base: Floats  # exp(base_rate·(score − top))
    reach: float  # No score is further than this from `top`.
    running: Floats  # The sums of the first 1, 2, … weights at `rate`.
    summed: bool

    def __init__(self, size: int, rate: float) -> None:
        self.scores, self.running, self.base = np.zeros(size), np.zeros(size), np.ones(size)
        self.rate = self.base_rate = rate

    def set_score(self, arm: int, score: float) -> None:
        self.scores[arm] = score
        self.base[arm] = math.exp(min(self.base_rate * (score - self.top), 200.0))
        self.reach = max(self.reach, abs(score - self.top))
        self.summed = False

    def set_rate(self, rate: float) -> None:
        self.rate, self.summed = rate, False

    def weight(self, arm: int) -> float:
        weight: float = self.base[arm]
        if self.rate == self.base_rate:
            return weight
        x: float = (self.rate - self.base_rate) * (self.scores[arm] - self.top)
        # For |x| ≤ 1/64 this series is exp(x) to sixteen digits.
        tail = 1 / 24 + x * (1 / 120 + x * (1 / 720))
        return weight * (1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * tail))))

    def total(self) -> float:
        last = self.scores.size - 1
        while not self.summed:
            total = 0.0
            for arm in range(last + 1):
                total += self.weight(arm)
                self.running[arm] = total
            near = abs(self.rate - self.base_rate) * self.reach <= 1 / 64
            self.summed = near and 1e-30 < total < 1e30
            if not self.summed:
                self.rebase()
        return float(self.running[last])

    def rebase(self) -> None:
        self.top, self.base_rate, self.reach = largest(self.scores), self.rate, 0.0
        for arm in range(self.scores.size):
            self.set_score(arm, self.scores[arm])

    def draw(self, rng: Random) -> int:
        target, arm = self.total() * rng.random(), 0
        for i in range(self.scores.size - 1):
            arm += self.running[i] <= target
        return int(arm)

    def chance(self, arm: int) -> float:
        """An arm's probability, as of the last `draw` or `total`."""
        return float(self.weight(arm) / self.running[self.scores.size - 1])

    def all(self) -> Floats:
        """Every arm's probability, for Python."""
        weights: Floats = np.exp(self.rate * (self.scores - self.scores.max()))
        return weights / float(weights.sum())
