"""Taking arms in turn."""

import math
from typing import Any

import numpy as np

from exploregym.agents.bandit.race import Scan
from exploregym.kernel import Ints, natural
from exploregym.rng import Random


class Rota(Scan):
    """The same winner for a score that falls when its arm is pulled, and never otherwise changes.

    The arms that tie for the highest score, at first all, are `due`. They are looked for again
    only once each has been pulled, so going round K arms costs O(1) a step.
    """

    due: Ints
    n_due: int
    places: Ints  # By arm: where it stands in `due`, if it does.

    def __init__(self, n_arms: int) -> None:
        self.due, self.places, self.n_due = np.arange(n_arms), np.arange(n_arms), n_arms

    def changed(self, policy: Any, arm: int) -> None:
        place = natural(self.places[natural(arm)])
        if place < self.n_due and self.due[place] == arm:
            self.n_due -= 1
            last = natural(self.due[natural(self.n_due)])
            self.due[place], self.places[last] = last, place
        if self.n_due == 0:
            self.gather(policy)

    def gather(self, policy: Any) -> None:
        """Find the arms that are due."""
        best, tied = -math.inf, 0
        for arm in range(self.due.size):
            score = policy.score(arm, policy.t)
            tied, best = 0 if score > best else tied, max(best, score)
            self.due[natural(tied)], self.places[arm] = arm, tied
            tied += score == best
        self.n_due = tied

    def winner(self, policy: Any, t: int, rng: Random) -> int:
        return natural(self.due[natural(rng.integers(self.n_due))])
