"""Policies for arms that change: they forget old rewards (Garivier and Moulines 2011)."""

import math

from exploregym.agents.bandit.base import Bounded
from exploregym.agents.bandit.index import ConfidenceBound, IndexPolicy
from exploregym.jit.primitives import grown
from exploregym.kernel import Floats, Ints
from exploregym.options import option


class SlidingWindowUCB(Bounded, ConfidenceBound):
    """The highest m + √(c·ln min(t, window) / n), with m and n from the last `window` pulls."""

    window: int = option(1000, "How many pulls are remembered.", ge=1)
    c: float = option(
        0.15, "The paper's ξ. Its analysis needs over 1/2, which explores more.", ge=0
    )
    gaussian_stds = 2.0
    past_arms: Ints
    past_rewards: Floats

    def level(self, t: int) -> float:
        return math.sqrt(self.c * self.log(min(t, self.window)))

    def revise(self, arm: int, reward: float) -> None:
        slot = (self.t - 1) % self.window
        if self.t > self.window:
            self.forget(self.past_arms[slot], self.past_rewards[slot])
        elif slot == self.past_arms.size:
            room = min(self.window, 2 * slot + 1024)
            self.past_arms = grown(self.past_arms, room, 0)
            self.past_rewards = grown(self.past_rewards, room, 0.0)
        self.past_arms[slot], self.past_rewards[slot] = arm, reward

    def forget(self, arm: int, reward: float) -> None:
        count = self.counts[arm] - 1
        total = self.sums[arm] - reward if count else 0.0
        mean = total / max(count, 1.0)
        squares = self.squares[arm] - (reward - self.means[arm]) * (reward - mean)
        self.squares[arm] = max(squares, 0.0) if count else 0.0
        self.counts[arm], self.sums[arm], self.means[arm] = count, total, mean
        self.changed(arm)


class DiscountedUCB(Bounded, IndexPolicy):
    """The highest m + √(c·ln N / n), with pulls weighted by γ^age, and N the sum of all n.

    The paper's bonus is 2·√(ξ ln N / n) with ξ > 1/2, which is c > 2. The default is far smaller,
    since with that bonus it loses to `ucb1` even on arms that change.
    """

    gamma: float = option(0.999, "γ: the weight that a pull keeps at each step.", gt=0, le=1)
    c: float = option(0.15, "The constant under the root.", ge=0)
    gaussian_stds = 2.0
    total: float
    level: float

    def index(self, arm: int, t: int) -> float:
        return float(self.means[arm] + math.sqrt(self.level / max(self.counts[arm], 1e-300)))

    def revise(self, arm: int, reward: float) -> None:
        # All is aged now, ready for the next reward; so `counts` holds γ·n.
        self.total = self.gamma * self.total + 1
        self.level = self.gamma * self.c * math.log(self.total)
        for table in (self.counts, self.sums, self.squares):
            for i in range(table.size):
                table[i] *= self.gamma
