"""Policies that pull the arm whose mean could plausibly be highest.

m is an arm's mean reward, n its pulls, t the pulls of all K arms. Logarithms are natural.
"""

import math
from statistics import NormalDist

from exploregym.agents.bandit.base import Bounded
from exploregym.agents.bandit.formulas import kl, kl_search, kl_upper
from exploregym.agents.bandit.index import ConfidenceBound, IndexPolicy
from exploregym.agents.bandit.lockstep import Standings, Tangents
from exploregym.agents.bandit.race import Scan
from exploregym.agents.rules import largest
from exploregym.elementary import log
from exploregym.options import option


class Timed(Bounded, IndexPolicy):
    """An index that may use a known horizon in place of t."""

    horizon: int | None = option(None, "If given, the formula has this number for t.", ge=1)
    fixed_time: int

    def prepare(self) -> None:
        super().prepare()
        self.fixed_time = self.horizon or 0

    def time(self, t: int) -> int:
        return self.fixed_time or t


class UCB1(Timed, ConfidenceBound):
    """The highest m + √(2 ln t / n) (Auer, Cesa-Bianchi and Fischer 2002).

    Gaussian rewards are measured in their declared standard deviation.
    """

    c: float = option(2.0, "The constant under the root.", ge=0)
    gaussian_stds = 1.0

    def level(self, t: int) -> float:
        return math.sqrt(self.c * self.log(self.time(t)))


class UCBTuned(Timed):
    """The highest m + √(min(1/4, V)·ln t / n), with V the variance + √(2 ln t / n).

    From Auer, Cesa-Bianchi and Fischer 2002.
    """

    monotone = True
    contest_in_lanes = Scan

    def index(self, arm: int, t: int) -> float:
        rate = self.log(self.time(t)) / self.counts[arm]
        variance = self.squares[arm] / self.counts[arm] + math.sqrt(2 * rate)
        return float(self.means[arm] + math.sqrt(min(0.25, variance) * rate))


class MOSS(Timed):
    """The highest m + √(max(0, ln(t/(Kn))) / n) (Audibert and Bubeck 2009, in anytime form)."""

    monotone = True
    contest_in_lanes = Scan
    gaussian_stds = 2.0

    def index(self, arm: int, t: int) -> float:
        n = self.counts[arm]
        share = self.time(t) / (self.n_actions * n)
        return float(self.means[arm] + (math.sqrt(log(share) / n) if share > 1 else 0.0))


class KLUCB(Timed):
    """The highest q with n·kl(m, q) ≤ ln t (Garivier and Cappé 2011)."""

    monotone = True
    contest_in_lanes = Tangents

    def index(self, arm: int, t: int) -> float:
        return kl_upper(self.means[arm], self.level(t) / self.counts[arm])

    def level(self, t: int) -> float:
        return self.log(self.time(t))

    def tangent(self, arm: int, reach: float) -> tuple[float, float, float]:
        """A tangent to the index as a function of the level: its height at 0, its slope, and how
        far above the index it can be before the level has risen by `reach`."""
        mean, n, level = self.means[arm], self.counts[arm], self.level(self.t)
        if not (n > 0 and mean < 1 and level > 0):
            return mean if n > 0 else math.inf, 0.0, 1e-9
        share = 1 / n
        q, excess, _ = kl_search(mean, level * share, 0.02)
        near = 1 / (q - mean)
        slope = q * (1 - q) * near * share
        bend = (
            slope * (1 + mean * (1 - mean) * near * near) * share
        )  # The second derivative's size.
        reach += abs(n * excess)
        return q - slope * (level + n * excess), slope, bend * reach * reach + 1e-9

    def exceeds(self, arm: int, t: int, bar: float) -> bool:
        mean, n = self.means[arm], self.counts[arm]
        if bar >= 1 or mean > bar:
            return bool(mean > bar)
        level, gap = self.level(t) - 1e-7, bar - mean
        least_variance = min(mean * (1 - mean), bar * (1 - bar))
        return bool(n * gap * gap < 2 * least_variance * level or n * kl(mean, bar) < level)


class IMED(Bounded, IndexPolicy):
    """The lowest n·kl(m, m*) + ln n, with m* the best mean (Honda and Takemura 2015)."""

    best_mean: float

    def revise(self, arm: int, reward: float) -> None:
        self.best_mean = largest(self.means)

    def index(self, arm: int, t: int) -> float:
        n = self.counts[arm]
        return -float(n * kl(self.means[arm], self.best_mean) + self.log(int(n)))


class IntervalEstimation(Bounded, IndexPolicy):
    """The highest upper end of Wilson's 1 − δ interval for the mean (Kaelbling 1993).

    The interval does not widen with time, so an unlucky best arm can be dropped for good.
    """

    delta: float = option(0.05, "δ: the chance that an interval misses its mean.", gt=1e-15, lt=1)
    monotone = True
    contest_in_lanes = Standings
    z: float

    def setup(self) -> None:
        self.z = -NormalDist().inv_cdf(self.delta / 2)

    def index(self, arm: int, t: int) -> float:
        mean, weight = self.means[arm], self.z * self.z / self.counts[arm]
        reach = math.sqrt(weight * (mean * (1 - mean) + weight / 4))
        return float((mean + weight / 2 + reach) / (1 + weight))
