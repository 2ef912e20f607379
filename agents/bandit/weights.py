"""Exponential weights: a distribution over arms in proportion to exp(rate·score)."""

import math

import numpy as np

from exploregym.agents.rules import largest, total_of
from exploregym.elementary import exp
from exploregym.kernel import Floats, Kernel, natural
from exploregym.rng import Random

_FEW = 16  # Arms, up to which it is quickest to go through them all.
_ORDER = 6  # Of the series for the total weight. Its error is below 2·10⁻¹⁵ an arm.


class Weights(Kernel):
    """A draw goes through the arms in turn."""

    scores: Floats
    rate: float
    top: float  # A recent top score. Weights are relative to it, so they cannot overflow.
    weights: Floats
    total: float

    def __init__(self, size: int, rate: float) -> None:
        self.scores, self.weights, self.rate, self.total = np.zeros(size), np.ones(size), rate, size

    def weight(self, arm: int) -> float:
        return float(self.weights[arm])

    def chance(self, arm: int) -> float:
        return self.weight(natural(arm)) / self.total

    def set_score(self, arm: int, score: float) -> None:
        arm, weight = natural(arm), exp(min(self.rate * (score - self.top), 200.0))
        self.scores[arm] = score
        self.set_weight(arm, weight)
        if not 1e-30 < self.total < 1e30:
            self.rebase(self.rate)

    def set_weight(self, arm: int, weight: float) -> None:
        self.weights[arm] = weight
        self.add_up()

    def cool(self, rate: float) -> None:
        """Lower the rate, if it is not a fixed one."""

    def rebase(self, rate: float) -> None:
        top = self.top = largest(self.scores)
        for arm in range(self.scores.size):
            self.weights[arm] = exp(rate * (self.scores[arm] - top))
        self.add_up()

    def add_up(self) -> None:
        self.total = total_of(self.weights)

    def draw(self, rng: Random) -> int:
        point, running, arm = rng.random() * self.total, 0.0, 0
        for passed in range(self.scores.size - 1):
            running += self.weights[passed]
            arm = passed + 1 if running <= point else arm
        return arm

    def all(self) -> Floats:
        """Every arm's probability, for Python."""
        weights: Floats = np.exp(self.rate * (self.scores - self.scores.max()))
        return weights / float(weights.sum())


class FreshWeights(Weights):
    """For a rate that falls: every weight is worked out again. Call `cool` after a score."""

    def set_score(self, arm: int, score: float) -> None:
        self.scores[natural(arm)] = score

    def cool(self, rate: float) -> None:
        self.rate = rate
        self.rebase(rate)


class SlottedWeights(Weights):
    """For many arms and a fixed rate. It draws by rejection, so that a new score costs O(1).

    Each arm has a slot, a stretch of a line that is at least as long as its weight. A random point
    on the line picks a slot, and counts if it lies within the weight. The slots are laid out again
    when a weight outgrows its own, or too many points miss.
    """

    slack = 1.25  # A slot's length, in weights, when it is laid out.
    starts: Floats  # Of each slot, and then the line's end.

    def __init__(self, size: int, rate: float) -> None:
        super().__init__(size, rate)
        self.starts = np.linspace(0, self.slack * size, size + 1)

    def set_weight(self, arm: int, weight: float) -> None:
        self.total += weight - self.weights[arm]
        self.weights[arm] = weight
        if weight > self.starts[natural(arm + 1)] - self.starts[arm] or self.loose():
            self.add_up()

    def loose(self) -> bool:
        return bool(self.total * self.slack < 0.8 * self.starts[natural(self.scores.size)])

    def add_up(self) -> None:
        """Lay the slots out."""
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


class CoolingWeights(SlottedWeights):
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


def weights_for(size: int, rate: float, cools: bool = False) -> Weights:
    """The quickest weights for this many arms."""
    few, many = (FreshWeights, CoolingWeights) if cools else (Weights, SlottedWeights)
    return (few if size <= _FEW else many)(size, rate)
