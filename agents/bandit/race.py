"""Finding the arm with the highest index."""

import math
from typing import Any

import numpy as np

from exploregym.agents.rules import argmax, largest
from exploregym.kernel import Floats, Ints, Kernel
from exploregym.rng import Random

_SHORT = 24  # About this many arms stay on the shortlist.


class Scan(Kernel):
    """Scores every arm at every step."""

    scores: Floats

    def __init__(self, n_arms: int) -> None:
        self.scores = np.zeros(n_arms)

    def winner(self, policy: Any, t: int, rng: Random) -> int:
        for arm in range(self.scores.size):
            self.scores[arm] = policy.score(arm, t)
        return argmax(self.scores, rng)

    def changed(self, arm: int) -> None:
        """The arm's record has changed."""


class Race(Scan):
    """The same winner for indices that never fall with time, from far fewer evaluations.

    `scores` holds each arm's *ceiling*: its index at the later time `until`. While the leader's
    index clears every other ceiling, it wins unopposed. When it does not, only the arms whose
    ceiling reaches the best index so far are scored. With many arms, only a shortlist of those
    with a ceiling from `cutoff` up is looked at.
    """

    until: int
    leader: int
    bar: float  # No rival's index is above this before `until`.
    stale: Ints  # Arms whose ceiling must be worked out again, the leader apart.
    n_stale: int
    shortlist: Ints
    n_listed: int
    cutoff: float
    depth: float = 0.01  # How far below the top to put the cutoff.

    def __init__(self, n_arms: int) -> None:
        super().__init__(n_arms)
        self.stale, self.shortlist = np.zeros((2, n_arms + 1), np.int64)

    def changed(self, arm: int) -> None:
        if arm != self.leader:
            self.bar = math.inf
            self.stale[self.n_stale] = arm
            self.n_stale += 1
            if self.n_stale == self.scores.size:
                self.until = self.n_stale = 0

    def winner(self, policy: Any, t: int, rng: Random) -> int:
        updated = False
        while t >= self.until or not policy.leads(self.leader, t, self.bar):
            if updated:
                return self.settle(policy, t, rng)
            self.raise_ceilings(policy, t)
            self.rank()
            updated = True
        return self.leader

    def raise_ceilings(self, policy: Any, t: int) -> None:
        """Work out the stale ceilings, or all of them if their time is up."""
        n_arms, expired = self.scores.size, t >= self.until
        if expired:
            self.until = t + 1 + max(int(math.sqrt(t)), t // (4 * n_arms))
        self.stale[self.n_stale] = self.leader
        for i in range(n_arms if expired else self.n_stale + 1):
            arm = i if expired else self.stale[i]
            before, self.scores[arm] = self.scores[arm], policy.score(arm, self.until)
            if not expired and (before >= self.cutoff) != (self.scores[arm] >= self.cutoff):
                self.toggle(arm)
        self.n_stale = 0
        if expired or self.n_listed == 0:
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
        scores, shortlist, listed = self.scores, self.shortlist, 0
        cutoff = level - self.depth if scores.size > _SHORT else -math.inf
        for arm in range(scores.size):
            shortlist[listed] = arm
            listed += scores[arm] >= cutoff
        self.cutoff, self.n_listed = cutoff, listed
        self.depth = min(max(self.depth * (1.25 if listed < _SHORT else 0.8), 1e-12), 1e12)

    def rank(self) -> None:
        """Make the highest ceiling the leader, and the next the bar."""
        leader, top, second = 0, -math.inf, self.cutoff
        for place in range(self.n_listed):
            arm = self.shortlist[place]
            ceiling = self.scores[arm]
            second = max(second, min(top, ceiling))
            leader = arm if ceiling >= top else leader
            top = max(top, ceiling)
        self.leader, self.bar = leader, second

    def settle(self, policy: Any, t: int, rng: Random) -> int:
        """A close call: score the highest ceiling's arm, then each that could match the best."""
        favourite = self.leader
        while True:
            best, ties = -math.inf, 0
            for place in range(-1, self.n_listed):
                arm = favourite if place < 0 else self.shortlist[place]
                if place < 0 or (self.scores[arm] >= best and arm != favourite):
                    score = policy.score(arm, t)
                    ties = 0 if score > best else ties
                    best = max(best, score)
                    self.stale[ties] = arm  # Free just now, so it lists the tied arms.
                    ties += score == best
            if best >= self.cutoff:
                break
            self.relist(best)
        self.leader = self.stale[rng.integers(ties) if ties > 1 else 0]
        if self.leader != favourite:
            self.bar = self.scores[favourite]
        return self.leader
