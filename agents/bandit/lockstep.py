"""Finding the arm with the highest index when many runs advance together, in vector lanes.

There a branch that any run takes costs them all, so these do a little for every arm at every step,
and the rest seldom. Each pulls the very arms that a `Scan` does.
"""

import math
from typing import Any

import numpy as np

from exploregym.agents.bandit.race import Scan
from exploregym.agents.rules import argmax, top_two
from exploregym.kernel import Floats
from exploregym.rng import Random


class Standings(Scan):
    """For an index that changes only with the arm's own record. A clear leader stays the leader."""

    leader: int
    top: float  # The leader's index.
    bar: float  # No rival's index is above this.

    def changed(self, policy: Any, arm: int) -> None:
        score = policy.score(arm, policy.t)
        self.top = score if arm == self.leader else self.top
        self.bar = self.bar if arm == self.leader else max(self.bar, score)

    def winner(self, policy: Any, t: int, rng: Random) -> int:
        if not self.top > self.bar:
            self.leader = self.scan(policy, t, rng)
            _, self.top, self.bar = top_two(self.scores)
        return self.leader


class Lines(Scan):
    """For an index that is a straight line in the policy's `level`: it keeps each arm's `line`."""

    bases: Floats
    slopes: Floats

    def __init__(self, n_arms: int) -> None:
        super().__init__(n_arms)
        self.bases, self.slopes = np.full(n_arms, math.inf), np.zeros(n_arms)

    def changed(self, policy: Any, arm: int) -> None:
        self.bases[arm], self.slopes[arm] = policy.line(arm)

    def winner(self, policy: Any, t: int, rng: Random) -> int:
        self.measure(policy.level(t))
        return argmax(self.scores, rng)

    def measure(self, level: float) -> None:
        for arm in range(self.scores.size):
            self.scores[arm] = self.bases[arm] + self.slopes[arm] * level


class Tangents(Lines):
    """For an index that is concave in the level, and depends only on an arm's mean and count.

    The index lies under its `tangent`, and by no more than a small slack while the level rises by
    `reach`. That nearly always shows the winner without solving for any index.
    """

    reach = 1 / 24
    slacks: Floats
    expiry: float = -math.inf  # The level at which to draw every tangent again.

    def __init__(self, n_arms: int) -> None:
        super().__init__(n_arms)
        self.slacks = np.zeros(n_arms)

    def changed(self, policy: Any, arm: int) -> None:
        self.bases[arm], self.slopes[arm], self.slacks[arm] = policy.tangent(arm, self.reach)

    def winner(self, policy: Any, t: int, rng: Random) -> int:
        level = policy.level(t)
        if level > self.expiry:
            self.expiry = level + self.reach
            for arm in range(self.scores.size):
                self.changed(policy, arm)
        self.measure(level)
        leader, top, bar = top_two(self.scores)
        floor = top - self.slacks[leader]
        return leader if floor > bar else self.settle(policy, leader, floor, rng)

    def settle(self, policy: Any, leader: int, floor: float, rng: Random) -> int:
        """A close call among the arms whose tangents reach `floor`. Often they simply tie."""
        mean, count, all_tie = policy.means[leader], policy.counts[leader], True
        for arm in range(self.scores.size):
            out = self.scores[arm] < floor
            all_tie &= out | ((policy.means[arm] == mean) & (policy.counts[arm] == count))
            self.scores[arm] = -math.inf if out else 0.0
        if not all_tie:
            for arm in range(self.scores.size):
                if self.scores[arm] == 0:
                    self.scores[arm] = policy.score(arm, policy.t)
        return argmax(self.scores, rng)
