"""Gittins indices for Bernoulli arms with Beta beliefs."""

import math

import numpy as np

from exploregym.agents.bandit.bayesian import Bayesian, BetaPrior
from exploregym.agents.bandit.index import IndexPolicy
from exploregym.agents.bandit.posteriors import Beta
from exploregym.kernel import Floats, Floats2
from exploregym.options import option


def calibrate(a: float, b: float, gamma: float, gain: Floats, time: Floats) -> float:
    """The steady pay λ that is worth as much as the option to pull a Beta(a, b) arm.

    For a trial λ, backward induction gives the best stopping rule's discounted `gain` over λ and
    its discounted `time`. Then λ + gain/time is that rule's rate of reward, and the next trial.
    The two arrays are workspace, and their length is how many pulls it looks ahead.
    """
    depth, pay = gain.size - 1, a / (a + b)
    for _ in range(50):
        for wins in range(depth + 1):  # At the far end, take the mean as known.
            edge = (a + wins) / (a + b + depth) - pay
            gain[wins], time[wins] = max(edge, 0.0) / (1 - gamma), (edge > 0) / (1 - gamma)
        first = 0
        for pulls in range(depth - 1, -1, -1):
            while first < pulls and time[first + 1] == 0:  # Both outcomes stop, so this does too.
                first += 1
            first = min(first, pulls)
            share = 1 / (a + b + pulls)
            for wins in range(first, pulls + 1):
                p = (a + wins) * share
                more = p - pay + gamma * (gain[wins] + p * (gain[wins + 1] - gain[wins]))
                longer = 1 + gamma * (time[wins] + p * (time[wins + 1] - time[wins]))
                goes_on = more > 0 or pulls == 0
                gain[wins], time[wins] = (more, longer) if goes_on else (0.0, 0.0)
            first = max(first - 1, 0)
        pay += gain[0] / time[0]
        if gain[0] < 1e-7 * time[0]:
            break
    return float(pay)


class Gittins(BetaPrior, Bayesian, IndexPolicy):
    """The highest Gittins index: Bayes-optimal for discounted Bernoulli rewards (Gittins 1979).

    Indices are found by calibration, looking 3/(1 − γ) pulls ahead, which gives four digits. Each
    costs about 30/(1 − γ)² operations, so γ goes up to 0.999, and a million steps is the practical
    limit at the default. With any γ < 1 it may settle on a worse arm for good.
    """

    gamma: float = option(0.99, "The discount.", gt=0, le=0.999)
    monotone = True
    tries_each_arm = False
    belief: Beta
    known: Floats2  # A row (pulls, index) an arm, and a last one for the prior.
    gain: Floats
    time: Floats

    def setup(self) -> None:
        self.belief = Beta(self.n_actions, (self.alpha, self.beta))
        self.known = np.full((self.n_actions + 1, 2), -1.0)
        self.gain, self.time = np.zeros((2, 10 + math.ceil(3 / (1 - self.gamma))))

    def index(self, arm: int, t: int) -> float:
        pulls, shapes = self.counts[arm], self.belief.shapes[arm]
        known = self.known[arm if pulls > 0 else self.n_actions]
        if known[0] != pulls:
            known[0] = pulls
            known[1] = calibrate(shapes[0], shapes[1], self.gamma, self.gain, self.time)
        return float(known[1])

    def exceeds(self, arm: int, t: int, bar: float) -> bool:
        return self.belief.mean(arm) > bar  # An index is never below its mean.
