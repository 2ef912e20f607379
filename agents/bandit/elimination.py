"""Finding the best arm with a guarantee, rather than earning while learning."""

import math

import numpy as np

from exploregym.agents.bandit.base import BanditPolicy, Bounded
from exploregym.agents.bandit.rota import Rota
from exploregym.kernel import Bools, Floats
from exploregym.options import option


class SuccessiveElimination(Bounded, BanditPolicy):
    """Finds an arm within ε of the best, with chance 1 − δ (Even-Dar, Mannor and Mansour 2006).

    It pulls the remaining arms in turn, and drops each whose interval m ± √(ln(4Kn²/δ)/(2n)) lies
    below another's. It stops once no arm can beat the leader by more than ε, and pulls only that
    arm from then on. `stopped_at` is the number of pulls that took, or 0 while it goes on.
    """

    epsilon: float = option(0.05, "ε: how far below the best the answer may be.", ge=0)
    delta: float = option(0.05, "δ: the chance of a worse answer.", gt=0, lt=1)
    gaussian_stds = 2.0
    remaining: Bools
    stopped_at: int
    next_check: int
    rota: Rota

    def setup(self) -> None:
        self.remaining = np.ones(self.n_actions, bool)
        self.rota = Rota(self.n_actions)

    def score(self, arm: int, t: int) -> float:
        return -self.counts[arm] if self.remaining[arm] else -math.inf

    def choose(self) -> int:
        return self.rota.winner(self, self.t, self.rng)

    def estimate(self, arm: int) -> float:
        return self.means[arm] if self.remaining[arm] and self.counts[arm] > 0 else -math.inf

    def radius(self, arm: int) -> float:
        n = self.counts[arm]
        if n == 0:
            return math.inf
        log_odds = math.log(4 * self.n_actions * n * n / self.delta)
        return math.sqrt(log_odds / (2 * n))

    def revise(self, arm: int, reward: float) -> None:
        if self.stopped_at:
            return
        self.rota.changed(self, arm)
        if self.t < self.next_check:
            return
        leader, floor = arm, -math.inf
        for i in range(self.n_actions):
            if self.remaining[i]:
                self.scratch[i] = self.radius(i)
                if self.means[i] - self.scratch[i] > floor:
                    leader, floor = i, self.means[i] - self.scratch[i]
        rivals, threat = 0, -math.inf
        for i in range(self.n_actions):
            if self.remaining[i] and i != leader:
                ceiling = self.means[i] + self.scratch[i]
                self.remaining[i] = ceiling >= floor
                rivals += ceiling >= floor
                threat = max(threat, ceiling)
        self.next_check = self.t + rivals + 1
        if threat <= floor + self.epsilon / self.scale.span:
            self.stopped_at = self.t
            for i in range(self.n_actions):
                self.remaining[i] = i == leader
        self.rota.gather(self)

    def probabilities(self) -> Floats:
        due = self.remaining & (self.counts == self.counts[self.remaining].min())
        chances: Floats = due / due.sum()
        return chances
