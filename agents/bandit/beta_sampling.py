"""The best arm of one joint sample from Beta posteriors, drawn exactly but cheaply."""

import math
from typing import Any

import numpy as np

from exploregym.agents.bandit import formulas
from exploregym.agents.bandit.posteriors import Beta
from exploregym.agents.rules import total_of
from exploregym.elementary import log
from exploregym.kernel import Floats, Floats2, natural
from exploregym.rng import Random

_BLOCK = 32
_FEWEST, _AIM, _MOST = 4.0, 7.0, 14.0  # The sum of all hazards.
_OUTSIDE = 0.03  # With a higher hazard, an arm is cheaper to draw than to skip.


class CoinBeta(Beta):
    """Beta beliefs that count a reward r as a success with chance r (Agrawal and Goyal 2012)."""

    def learn(self, policy: Any, arm: int, reward: float) -> None:
        won = reward == 1 if reward * (1 - reward) == 0 else policy.rng.random() < reward
        side = 1 - int(won)
        self.shapes[arm, side] += 1
        self.reshaped(arm, side)

    def reshaped(self, arm: int, side: int) -> None:
        """One of the arm's two shapes has grown."""


class TailBeta(CoinBeta):
    """The same beliefs, for shapes of 1 or more, with the means to make only high draws.

    An arm's draw passes a common `threshold` with a known chance, kept as the hazard
    −ln P(draw ≤ threshold). One exponential skips ahead to the next arm that passes, whose draw is
    then made given that it does.
    """

    threshold: float

    def hazard(self, arm: int) -> float:
        a, b = self.shapes[arm, 0], self.shapes[arm, 1]
        tail = formulas.beta_tail(a, b, self.threshold, formulas.log_beta(a, b))[0]
        return -math.log1p(-tail) if tail < 1 else 100.0

    def draw_above(self, arm: int, rng: Random) -> float:
        """The log density is concave, so its tangent at the threshold lies above it."""
        start = self.threshold
        a, b, room = self.shapes[arm, 0] - 1, self.shapes[arm, 1] - 1, 1 - start
        slope = a / start - b / room
        reach = math.expm1(slope * room)
        while True:
            u = rng.random()
            beyond = math.log1p(u * reach) / slope if reach else u * room
            if beyond < room:
                log_ratio = a * math.log1p(beyond / start) + b * math.log1p(-beyond / room)
                if slope * beyond - log_ratio <= rng.exponential():
                    return float(start + beyond)


class FastBeta(TailBeta):
    """For few arms. The contenders are drawn, and one of them nearly always passes the threshold.
    The outsiders then matter only if they pass it too.

    A Beta draw's odds are the ratio of two Gamma draws, and Marsaglia and Tsang's Gamma draw is
    d·(1 + y)³ for a normal y that passes a test. The tests share one uniform, which a cheap bound
    on the chance that any fails nearly always settles.
    """

    spreads: Floats2  # Of y, by arm and shape: 1/√(9d), where d is the shape less 1/3.
    offsets: Floats2  # The latest y.
    hazards: Floats  # 0 for a contender.
    quiet: float = 1.0  # The chance that no outsider passes.
    pulls: int
    due: int  # When to set the threshold again.

    def __init__(self, n_arms: int, prior: tuple[float, float]) -> None:
        super().__init__(n_arms, prior)
        self.spreads = 1 / np.sqrt(9 * self.shapes - 3)
        self.offsets, self.hazards = np.zeros((n_arms, 2)), np.zeros(n_arms)

    def reshaped(self, arm: int, side: int) -> None:
        arm, side = natural(arm), natural(side)
        self.spreads[arm, side] = 1 / math.sqrt(9 * self.shapes[arm, side] - 3)
        self.pulls += 1
        first, last = arm, arm
        if self.pulls >= self.due:
            self.due = self.pulls + self.pulls // 4 + 2 * self.draws.size
            first, last, self.threshold = 0, self.draws.size - 1, 1e-9
            for each in range(self.draws.size):
                self.threshold = max(self.threshold, min(self.above(each, -3.0), 1 - 1e-9))
        elif self.hazards[arm] == 0:
            return
        for each in range(first, last + 1):
            hazard = self.hazard(each) if self.above(each, 1.5) < self.threshold else math.inf
            self.hazards[each] = max(hazard, 1e-300) if hazard < _OUTSIDE else 0.0
        self.quiet = math.exp(-total_of(self.hazards))

    def above(self, arm: int, deviations: float) -> float:
        """The mean plus so many standard deviations."""
        mean, total = self.mean(arm), self.shapes[arm, 0] + self.shapes[arm, 1]
        return mean + deviations * math.sqrt(mean * (1 - mean) / (total + 1))

    def best_of_sample(self, rng: Random) -> int:
        doubt, lowest = 0.0, 0.0
        for arm in range(self.draws.size):
            if self.hazards[arm] == 0:
                for side in range(2):
                    y = self.offsets[arm, side] = self.spreads[arm, side] * rng.normal()
                    doubt += self.shapes[arm, side] * (y * y) * (y * y)
                    lowest = min(lowest, y)
        luck = rng.random()
        if luck * (1 + lowest) < 0.75 * doubt:  # It is under the sum of the bounds in `audit`.
            self.audit(-log(1 - luck), rng)
        best, top = 0, 0.0
        for arm in range(self.draws.size):
            if self.hazards[arm] == 0:
                ratio = (self.shapes[arm, 0] - 1 / 3) / (self.shapes[arm, 1] - 1 / 3)
                root = (1 + self.offsets[arm, 0]) / (1 + self.offsets[arm, 1])
                odds = ratio * root * (root * root)
                best, top = arm if odds > top else best, max(top, odds)
        return self.challenged(best, top / (1 + top), rng)

    def audit(self, gap: float, rng: Random) -> None:
        """Draw again each y that fails. The tests are laid end to end, each as long as a bound on
        its hazard −ln P(pass) = 3d·(y⁴/4 − y⁵/5 + …). An exponential `gap` leads to the next one
        that may fail."""
        for arm in range(self.draws.size):
            for side in range(2):
                y, d = self.offsets[arm, side], self.shapes[arm, side] - 1 / 3
                if self.hazards[arm] == 0:
                    bound = 0.75 * d * (y * y) * (y * y) / min(1 + y, 1.0) if y > -1 else math.inf
                    if gap >= bound:
                        gap -= bound
                        continue
                    while y <= -1 or gap < 3 * d * (y - y * y / 2 + y * y * y / 3 - log(1 + y)):
                        y, gap = self.spreads[arm, side] * rng.normal(), -log(1 - rng.random())
                    self.offsets[arm, side], gap = y, -log(1 - rng.random())

    def challenged(self, best: int, top: float, rng: Random) -> int:
        """The winner among the outsiders and the best contender, whose draw is `top`."""
        if top <= self.threshold:
            for arm in range(self.draws.size):
                if self.hazards[arm] > 0:
                    draw = self.sample(arm, rng)
                    best, top = arm if draw > top else best, max(top, draw)
            return best
        uniform = 1 - rng.random()
        if uniform > self.quiet:
            gap = -math.log(uniform)
            for arm in range(self.draws.size):
                gap -= self.hazards[arm]
                if gap < 0:
                    gap, draw = rng.exponential(), self.draw_above(arm, rng)
                    best, top = arm if draw > top else best, max(top, draw)
        return best


class SparseBeta(TailBeta):
    """For many arms. The threshold moves so that a few arms pass it, and seldom none."""

    hazards: Floats2  # In blocks of arms, padded with zeros.
    block_hazards: Floats

    def __init__(self, n_arms: int, prior: tuple[float, float]) -> None:
        super().__init__(n_arms, prior)
        self.threshold = formulas.beta_upper(*prior, 1 - math.exp(-_AIM / n_arms))
        hazards = np.zeros(-(-n_arms // _BLOCK) * _BLOCK)
        hazards[:n_arms] = self.hazard(0)
        self.hazards = hazards.reshape(-1, _BLOCK)
        self.block_hazards = self.hazards.sum(axis=1)

    def reshaped(self, arm: int, side: int) -> None:
        first, last, low, high, stride = arm, arm, 0.0, 1.0, 1.1
        for _ in range(200):
            for each in range(first, last + 1):
                self.hazards[each // _BLOCK, each % _BLOCK] = self.hazard(each)
            for block in range(first // _BLOCK, last // _BLOCK + 1):
                self.block_hazards[block] = total_of(self.hazards[block])
            total = total_of(self.block_hazards)
            fewest, most = (_FEWEST, _MOST) if first == last else (_AIM - 1.5, _AIM + 1.5)
            if fewest <= total <= most:
                return
            # Move the threshold's odds by growing strides until it is bracketed, then bisect.
            x = self.threshold
            low, high = (x, high) if total > _AIM else (low, x)
            odds = x / (1 - x) * (stride if total > _AIM else 1 / stride)
            self.threshold = (low + high) / 2 if low > 0 and high < 1 else odds / (1 + odds)
            first, last, stride = 0, self.draws.size - 1, min(stride * stride, 4.0)

    def best_of_sample(self, rng: Random) -> int:
        best, top, gap = -1, 0.0, rng.exponential()
        for block in range(self.block_hazards.size):
            if gap >= self.block_hazards[block]:
                gap -= self.block_hazards[block]
                continue
            for place in range(_BLOCK):
                gap -= self.hazards[block, place]
                if gap < 0:
                    arm, gap = block * _BLOCK + place, rng.exponential()
                    if self.hazards[block, place] > 0.4:
                        draw = self.draw_within(arm, self.threshold, 1.0, rng)
                    else:
                        draw = self.draw_above(arm, rng)
                    best, top = arm if draw > top else best, max(top, draw)
        if best < 0:  # None passed, so draw them all given that.
            for arm in range(self.draws.size):
                draw = self.draw_within(arm, 0.0, self.threshold, rng)
                best, top = arm if draw >= top else best, max(top, draw)
        return best

    def draw_within(self, arm: int, low: float, high: float, rng: Random) -> float:
        while True:
            draw = self.sample(arm, rng)
            if low <= draw <= high:
                return draw


def sampled_beta(n_arms: int, prior: tuple[float, float]) -> CoinBeta:
    """The fastest way to sample for this many arms and this prior."""
    if min(prior) < 1:
        return CoinBeta(n_arms, prior)
    return (FastBeta if n_arms < 2 * _BLOCK else SparseBeta)(n_arms, prior)
