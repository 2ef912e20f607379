"""The best arm of one joint sample from Beta posteriors, drawn exactly but cheaply."""

import math
from typing import Any

import numpy as np

from exploregym.agents.bandit import formulas
from exploregym.agents.bandit.posteriors import Beta
from exploregym.kernel import Floats, Floats2, natural
from exploregym.rng import Random

_BLOCK = 32
_FEWEST, _AIM, _MOST = 4.0, 7.0, 14.0  # The sum of all hazards.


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
    d·(1 + c·x)³ for a normal x that passes a test. We keep each arm's c and d, compare odds,
    and share one exponential `budget` among the tests: a draw fails when its cost,
    −ln P(pass), is more than is left, and a cheap bound on that cost settles nearly all of them.
    """

    constants: Floats  # c and d for each shape in turn.
    budget: float

    def __init__(self, n_arms: int, prior: tuple[float, float]) -> None:
        super().__init__(n_arms, prior)
        d = self.shapes.reshape(-1) - 1 / 3
        self.constants = np.column_stack([1 / np.sqrt(9 * d), d]).reshape(-1)

    def reshaped(self, arm: int, side: int) -> None:
        d, at = self.shapes[arm, side] - 1 / 3, 4 * arm + 2 * side
        self.constants[at], self.constants[at + 1] = 1 / math.sqrt(9 * d), d

    def gamma(self, at: int, rng: Random) -> float:
        c, d = self.constants[natural(at)], self.constants[natural(at + 1)]
        while True:
            y = c * rng.normal()
            v = 1 + y
            if v > 0:
                bound = 0.75 * d * (y * y) * (y * y) / min(v, 1.0)  # On 3d·(y⁴/4 − y⁵/5 + …).
                if bound < self.budget:
                    self.budget -= bound
                    return float(d * v * v * v)
                left, self.budget = self.budget, rng.exponential()
                if 3 * d * (y - y * y / 2 + y * y * y / 3 - math.log(v)) < left:
                    return float(d * v * v * v)

    def best_of_sample(self, rng: Random) -> int:
        best, top, self.budget = 0, 0.0, rng.exponential()
        for arm in range(self.draws.size):
            odds = self.gamma(4 * arm, rng) / self.gamma(4 * arm + 2, rng)
            best = arm if odds > top else best
            top = max(top, odds)
        return best


class SparseBeta(CoinBeta):
    """The same beliefs for many arms, with shapes of 1 or more: only high draws are made.

    Each arm's draw passes a common `threshold` with a known chance, kept as the hazard
    −ln P(draw ≤ threshold). One exponential skips ahead to the next arm that passes, whose draw is
    then made given that it does. The threshold moves so that a few arms pass, and seldom none.
    """

    threshold: float
    hazards: Floats2  # In blocks of arms, padded with zeros.
    block_hazards: Floats

    def __init__(self, n_arms: int, prior: tuple[float, float]) -> None:
        super().__init__(n_arms, prior)
        self.threshold = formulas.beta_upper(*prior, 1 - math.exp(-_AIM / n_arms))
        hazards = np.zeros(-(-n_arms // _BLOCK) * _BLOCK)
        hazards[:n_arms] = self.hazard(0)
        self.hazards = hazards.reshape(-1, _BLOCK)
        self.block_hazards = self.hazards.sum(axis=1)

    def hazard(self, arm: int) -> float:
        a, b = self.shapes[arm, 0], self.shapes[arm, 1]
        tail = formulas.beta_tail(a, b, self.threshold, formulas.log_beta(a, b))[0]
        return -math.log1p(-tail) if tail < 1 else 100.0

    def reshaped(self, arm: int, side: int) -> None:
        first, last, low, high, stride = arm, arm, 0.0, 1.0, 1.1
        for _ in range(200):
            for each in range(first, last + 1):
                self.hazards[each // _BLOCK, each % _BLOCK] = self.hazard(each)
            for block in range(first // _BLOCK, last // _BLOCK + 1):
                self.block_hazards[block] = _sum(self.hazards[block])
            total = _sum(self.block_hazards)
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
                    draw = self.draw_above(arm, self.hazards[block, place], rng)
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

    def draw_above(self, arm: int, hazard: float, rng: Random) -> float:
        start = self.threshold
        if hazard > 0.4:
            return self.draw_within(arm, start, 1.0, rng)
        # The log density is concave, so its tangent at the threshold lies above it.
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


def _sum(values: Floats) -> float:
    total = 0.0
    for i in range(values.size):
        total += values[i]
    return total


def sampled_beta(n_arms: int, prior: tuple[float, float]) -> CoinBeta:
    """The fastest way to sample for this many arms and this prior."""
    if min(prior) < 1:
        return CoinBeta(n_arms, prior)
    return (FastBeta if n_arms < 2 * _BLOCK else SparseBeta)(n_arms, prior)
