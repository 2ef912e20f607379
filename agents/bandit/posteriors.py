"""Beliefs about each arm's mean reward, for the Bayesian policies."""

import math
from typing import Any

import numpy as np

from exploregym.agents.bandit import formulas
from exploregym.agents.rules import argmax
from exploregym.kernel import Floats, Floats2, Kernel
from exploregym.rng import Random


class Posterior(Kernel):
    """Independent beliefs about the arms."""

    draws: Floats

    def learn(self, policy: Any, arm: int, reward: float) -> None:
        """Take in a reward that the policy's statistics already include."""
        raise NotImplementedError

    def mean(self, arm: int) -> float:
        raise NotImplementedError

    def upper(self, arm: int, tail: float) -> float:
        """The value that the arm's mean exceeds with probability `tail`."""
        raise NotImplementedError

    def exceeds(self, arm: int, tail: float, bar: float) -> bool:
        """True only if `upper` is above `bar`."""
        return self.upper(arm, tail) > bar

    def sample(self, arm: int, rng: Random) -> float:
        raise NotImplementedError

    def best_of_sample(self, rng: Random) -> int:
        """The best arm of one joint sample."""
        for arm in range(self.draws.size):
            self.draws[arm] = self.sample(arm, rng)
        return argmax(self.draws, rng)

    def frozen(self, origin: float, span: float) -> Any:
        """The beliefs as a SciPy distribution, in the environment's units."""
        raise NotImplementedError


class Beta(Posterior):
    """Beta beliefs about rewards in [0, 1]."""

    shapes: Floats2  # A row (α, β) an arm.

    def __init__(self, n_arms: int, prior: tuple[float, float]) -> None:
        self.draws, self.shapes = np.zeros(n_arms), np.tile(np.array(prior, float), (n_arms, 1))

    def learn(self, policy: Any, arm: int, reward: float) -> None:
        self.shapes[arm, 0] += reward
        self.shapes[arm, 1] += 1 - reward

    def mean(self, arm: int) -> float:
        return float(self.shapes[arm, 0] / (self.shapes[arm, 0] + self.shapes[arm, 1]))

    def upper(self, arm: int, tail: float) -> float:
        return formulas.beta_upper(self.shapes[arm, 0], self.shapes[arm, 1], tail)

    def exceeds(self, arm: int, tail: float, bar: float) -> bool:
        if not 0 < bar < 1:
            return False
        a, b = self.shapes[arm, 0], self.shapes[arm, 1]
        return formulas.beta_tail(a, b, bar, formulas.log_beta(a, b))[0] > tail * (1 + 1e-6)

    def sample(self, arm: int, rng: Random) -> float:
        return rng.beta(self.shapes[arm, 0], self.shapes[arm, 1])

    def frozen(self, origin: float, span: float) -> Any:
        from scipy import stats

        return stats.beta(*self.shapes.T.copy(), loc=origin, scale=span)


class Normal(Posterior):
    """Normal beliefs, given the noise's standard deviation. An infinite spread is a flat prior."""

    centres: Floats
    spreads: Floats
    std: float
    prior_mean: float
    prior_pulls: float  # The prior's weight, in pulls.

    def __init__(self, n_arms: int, std: float, prior_mean: float, prior_std: float) -> None:
        self.draws, self.centres = np.zeros(n_arms), np.full(n_arms, prior_mean)
        self.spreads = np.full(n_arms, prior_std)
        self.std, self.prior_mean, self.prior_pulls = std, prior_mean, (std / prior_std) ** 2

    def learn(self, policy: Any, arm: int, reward: float) -> None:
        pulls = self.prior_pulls + policy.counts[arm]
        self.centres[arm] = (self.prior_pulls * self.prior_mean + policy.sums[arm]) / pulls
        self.spreads[arm] = self.std / math.sqrt(pulls)

    def mean(self, arm: int) -> float:
        return self.centres[arm] if self.spreads[arm] < math.inf else -math.inf

    def above(self, arm: int, deviations: float) -> float:
        """The mean plus so many posterior standard deviations; infinite under a flat prior."""
        spread = self.spreads[arm]
        return self.centres[arm] + deviations * spread if spread < math.inf else math.inf

    def upper(self, arm: int, tail: float) -> float:
        return self.above(arm, formulas.normal_upper(min(tail, 0.5)))

    def sample(self, arm: int, rng: Random) -> float:
        return self.above(arm, rng.normal())

    def frozen(self, origin: float, span: float) -> Any:
        from scipy import stats

        known = np.isfinite(self.spreads)
        spreads = np.where(known, self.spreads.clip(1e-300), np.nan)
        return stats.norm(self.centres.copy(), spreads)


class Student(Posterior):
    """Beliefs about Gaussian rewards of unknown variance, whatever their units.

    After three pulls the mean is m + T·√(S/(nν)), where T is Student's t with ν = n − 2 degrees of
    freedom (Honda and Takemura 2014). We add the variance of all rewards to the arm's squared
    deviations S, so that a few equal rewards do not make it certain.
    """

    records: Floats2  # A row (n, m, S) an arm.
    pulls: int
    overall_mean: float
    overall_squares: float

    def __init__(self, n_arms: int) -> None:
        self.draws, self.records = np.zeros(n_arms), np.zeros((n_arms, 3))

    def learn(self, policy: Any, arm: int, reward: float) -> None:
        record = self.records[arm]
        record[0], record[1], record[2] = policy.counts[arm], policy.means[arm], policy.squares[arm]
        self.pulls += 1
        surprise = reward - self.overall_mean
        self.overall_mean += surprise / self.pulls
        self.overall_squares += surprise * (reward - self.overall_mean)

    def mean(self, arm: int) -> float:
        return self.records[arm, 1] if self.records[arm, 0] > 0 else -math.inf

    def sample(self, arm: int, rng: Random) -> float:
        n, mean, squares = self.records[arm, 0], self.records[arm, 1], self.records[arm, 2]
        if n < 3:
            return math.inf
        squares += self.overall_squares / self.pulls
        chi_squared = 2 * rng.gamma((n - 2) / 2) + 1e-300
        return float(mean + rng.normal() * math.sqrt(squares / (n * chi_squared)))

    def frozen(self, origin: float, span: float) -> Any:
        from scipy import stats

        n, mean, squares = self.records.T.copy()
        freedom = np.where(n >= 3, n - 2, np.nan)
        squares += self.overall_squares / max(self.pulls, 1)
        return stats.t(freedom, mean, np.sqrt(squares / (n * freedom)).clip(1e-300))
