"""Exponential weights: a distribution over arms in proportion to exp(rate·score)."""

import math

import numpy as np

from exploregym.agents.rules import largest
from exploregym.kernel import Floats, Kernel, natural
from exploregym.rng import Random

_ORDER = 6  # Of the series for the total weight. Its error is below 2·10⁻¹⁵ an arm.


class Weights(Kernel):
    """Draws by rejection, so that a new score costs O(1) and the next draw need not wait for it.

    Each arm has a slot, a stretch of a line that is at least as long as its weight. A random point
    on the line picks a slot, and counts if it lies within the weight. The slots are laid out again
    when a weight outgrows its own, or too many points miss.
    """

    slack = 1.25  # A slot's length, in weights, when it is laid out.
    scores: Floats
    rate: float
    top: float  # A recent top score. Weights are relative to it, so they cannot overflow.
    weights: Floats
    total: float
    starts: Floats  # Of each slot, and then the line's end.

    def __init__(self, size: int, rate: float) -> None:
        self.scores, self.weights, self.rate = np.zeros(size), np.ones(size), rate
        self.starts, self.total = np.linspace(0, self.slack * size, size + 1), size

    def weight(self, arm: int) -> float:
        return float(self.weights[arm])

    def set_score(self, arm: int, score: float) -> None:
        arm, weight = natural(arm), math.exp(min(self.rate * (score - self.top), 200.0))
        self.total += weight - self.weights[arm]
        self.scores[arm], self.weights[arm] = score, weight
        if weight > self.starts[natural(arm + 1)] - self.starts[arm] or self.loose():
            self.lay_out()
            if not 1e-30 < self.total < 1e30:
                self.rebase(self.rate)

    def loose(self) -> bool:
        return bool(self.total * self.slack < 0.8 * self.starts[natural(self.scores.size)])

    def rebase(self, rate: float) -> None:
        self.top = largest(self.scores)
        for arm in range(self.scores.size):
            self.weights[arm] = math.exp(rate * (self.scores[arm] - self.top))
        self.lay_out()

    def lay_out(self) -> None:
        total = 0.0
        for arm in range(self.scores.size):
            total += self.weights[arm]
            self.starts[arm + 1] = self.slack * total
        self.total = total

    def draw(self, rng: Random) -> int:
        while True:
            arm, count = 0, natural(self.scores.size)
            point = rng.random() * self.starts[count]
            while count > 16:
                half = count >> 1
                arm += half if self.starts[natural(arm + half)] <= point else 0
                count -= half
            for slot in range(arm + 1, arm + count):  # Counting has no branch to mispredict.
                arm += self.starts[natural(slot)] <= point
            arm = natural(arm)
            if point - self.starts[arm] < self.weight(arm):
                return int(arm)

    def chance(self, arm: int) -> float:
        return self.weight(natural(arm)) / self.total

    def cool(self, rate: float) -> None:
        """Lower the rate, if it is not a fixed one."""

    def all(self) -> Floats:
        """Every arm's probability, for Python."""
        weights: Floats = np.exp(self.rate * (self.scores - self.scores.max()))
        return weights / float(weights.sum())


class CoolingWeights(Weights):
    """The same for scores that only fall, and a rate that falls too. Call `cool` after a score.

    `weights` are kept at the rate `floor`, up to 1% lower, which makes them long enough for slots.
    The total at the true rate is a Taylor series in the difference.
    """

    slack = 1.0
    floor: float
    moments: Floats  # Σ weight·(score − top)ᵏ

    def __init__(self, size: int, rate: float) -> None:
        super().__init__(size, rate)
        self.floor, self.moments = rate, np.array([size] + [0.0] * _ORDER)

    def weight(self, arm: int) -> float:
        return math.exp(self.rate * (self.scores[arm] - self.top))

    def set_score(self, arm: int, score: float) -> None:
        arm = natural(arm)
        self.add_moments(-self.weights[arm], self.scores[arm] - self.top)
        self.scores[arm], self.weights[arm] = score, math.exp(self.floor * (score - self.top))
        self.add_moments(self.weights[arm], score - self.top)

    def add_moments(self, term: float, offset: float) -> None:
        for k in range(_ORDER + 1):
            self.moments[k] += term
            term *= offset

    def cool(self, rate: float) -> None:
        if rate < self.floor or self.loose():
            self.floor = 0.99 * rate
            self.rebase(self.floor)
            for k in range(_ORDER + 1):
                self.moments[k] = 0.0
            for arm in range(self.scores.size):
                self.add_moments(self.weights[arm], self.scores[arm] - self.top)
        total, factor = 0.0, 1.0
        for k in range(_ORDER + 1):
            total += factor * self.moments[k]
            factor *= (rate - self.floor) * (1 / (k + 1))
        self.rate, self.total = rate, total

    def loose(self) -> bool:
        return bool(self.moments[0] < 0.8 * self.starts[natural(self.scores.size)])
