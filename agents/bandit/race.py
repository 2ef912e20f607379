"""Finding the arm with the highest index."""

import math
from typing import Any

import numpy as np

from exploregym.agents.rules import argmax, largest
from exploregym.kernel import Floats, Ints, Kernel, natural
from exploregym.rng import Random

_SHORT = 24  # About this many arms stay on the shortlist.


class Scan(Kernel):
    """Scores every arm at every step."""

    scores: Floats

    def __init__(self, n_arms: int) -> None:
        self.scores = np.zeros(n_arms)

    def winner(self, policy: Any, t: int, rng: Random) -> int:
        return self.scan(policy, t, rng)

    def scan(self, policy: Any, t: int, rng: Random) -> int:
        for arm in range(self.scores.size):
            self.scores[arm] = policy.score(arm, t)
        return argmax(self.scores, rng)

    def changed(self, policy: Any, arm: int) -> None:
        """The arm's record has changed."""


class Race(Scan):
    """The same winner for indices that never fall with time, from far fewer evaluations.

    `scores` holds each arm's *ceiling*: its index at the later time `until`. While the leader's
    index clears every other ceiling, it wins unopposed. When it does not, only the arms whose
    ceiling reaches the best index so far are scored. With many arms, only a shortlist of those
    with a ceiling from `cutoff` up is looked at. None of this affects which arm wins.
    """

    until: int
    span: float = 1.0  # How far ahead to put `until`. It adapts to balance two costs:
    wasted: int  # arms scored only because ceilings were loose, and working out new ceilings.
    leader: int
    bar: float  # No rival's index is above this before `until`.
    stale: Ints  # Arms whose ceiling must be worked out again, the leader apart.
    n_stale: int
    shortlist: Ints
    n_listed: int
    cutoff: float
    depth: float = 0.01  # How far below the top to put the cutoff.
    tied: Ints

    def __init__(self, n_arms: int) -> None:
        super().__init__(n_arms)
        self.stale, self.shortlist, self.tied = np.zeros((3, n_arms + 1), np.int64)

    def changed(self, policy: Any, arm: int) -> None:
        if arm != self.leader:
            self.bar = math.inf
            self.stale[self.n_stale] = arm
            self.n_stale += 1
            if self.n_stale == self.scores.size:
                self.until = self.n_stale = 0

    def winner(self, policy: Any, t: int, rng: Random) -> int:
        if t >= self.until:
            self.renew(policy, t)
        elif policy.leads(natural(self.leader), t, self.bar):
            return natural(self.leader)
        else:
            self.rescore(policy)
        self.rank()
        if not policy.leads(natural(self.leader), t, self.bar):
            self.settle(policy, t, rng)
        return natural(self.leader)

    def renew(self, policy: Any, t: int) -> None:
        """Work out every ceiling for a new `until`."""
        loose = 4 * self.wasted > self.scores.size
        self.span = min(self.span * (0.8 if loose else 1.25), t) + 1
        self.until, self.wasted, self.n_stale = t + int(self.span), 0, 0
        for arm in range(self.scores.size):
            self.scores[arm] = policy.score(arm, self.until)
        self.relist(largest(self.scores))

    def rescore(self, policy: Any) -> None:
        """Work out the ceilings of the leader and the stale arms."""
        arm = natural(self.leader)
        while True:
            before, self.scores[arm] = self.scores[arm], policy.score(arm, self.until)
            if (before >= self.cutoff) != (self.scores[arm] >= self.cutoff):
                self.toggle(arm)
            if self.n_stale == 0:
                break
            self.n_stale -= 1
            arm = natural(self.stale[self.n_stale])
        if self.n_listed == 0:
            self.relist(largest(self.scores))

    def toggle(self, arm: int) -> None:
        """Put an arm on the shortlist, or take it off."""
        for place in range(self.n_listed):
            if self.shortlist[place] == arm:
                self.n_listed -= 1
                self.shortlist[place] = self.shortlist[self.n_listed]
                return
        self.shortlist[self.n_listed] = arm
        self.n_listed += 1

    def relist(self, level: float) -> None:
        """Shortlist the arms whose ceiling is near `level` or above it."""
        self.cutoff = level - self.depth if self.scores.size > _SHORT else -math.inf
        listed = 0
        for arm in range(self.scores.size):
            self.shortlist[listed] = arm
            listed += self.scores[arm] >= self.cutoff
        self.n_listed = listed
        self.depth = min(max(self.depth * (1.25 if listed < _SHORT else 0.8), 1e-12), 1e12)

    def rank(self) -> None:
        """Make the highest ceiling the leader, and the next the bar."""
        leader, top, second = 0, -math.inf, self.cutoff
        for place in range(self.n_listed):
            arm = natural(self.shortlist[place])
            ceiling = self.scores[arm]
            second = max(second, min(top, ceiling))
            leader = arm if ceiling >= top else leader
            top = max(top, ceiling)
        self.leader, self.bar = leader, second

    def settle(self, policy: Any, t: int, rng: Random) -> None:
        """A close call: score the highest ceiling's arm, then each that could match the best."""
        favourite = self.leader
        while True:
            best, ties = -math.inf, 0
            for place in range(-1, self.n_listed):
                arm = natural(favourite if place < 0 else self.shortlist[place])
                if place < 0 or (self.scores[arm] >= best and arm != favourite):
                    score = policy.score(arm, t)
                    ties = 0 if score > best else ties
                    best = max(best, score)
                    self.tied[ties] = arm
                    ties += score == best
                    self.wasted += 1
            if best >= self.cutoff:
                break
            self.relist(best)
        self.leader = self.tied[0]
        if ties > 1:
            self.wasted -= ties
            self.leader = self.any_of(ties, rng)
        if self.leader != favourite:
            self.bar = self.scores[favourite]

    def any_of(self, ties: int, rng: Random) -> int:
        """A random tied arm. Counting in the arms' order keeps it free of the shortlist's."""
        for end in range(1, ties):
            arm, place = self.tied[end], end
            while place > 0 and self.tied[place - 1] > arm:
                self.tied[place] = self.tied[place - 1]
                place -= 1
            self.tied[place] = arm
        return int(self.tied[rng.integers(ties)])
