"""Index policies: score each arm, and pull the best."""

import math
from typing import ClassVar

import numpy as np

from exploregym.agents.bandit.base import BanditPolicy
from exploregym.agents.bandit.race import Race, Scan
from exploregym.errors import InputError
from exploregym.jit import fused
from exploregym.kernel import Floats, read_only

_LOGS = read_only(np.log(np.arange(2**17).clip(1)))


class IndexPolicy(BanditPolicy):
    """A bandit policy that is one formula: write `index(arm, t)`. It is compiled for you.

    The formula can read `self.means[arm]`, `self.counts[arm]`, `self.squares[arm]`,
    `self.n_actions`, `self.rng` and the policy's options. Each arm is pulled once before any index
    is asked for, and ties break at random.

    Set `monotone = True` if an arm's index depends only on that arm's own record and on t, and
    never falls as t grows. The policy then skips the arms that cannot win, and plays the same.
    """

    monotone: ClassVar[bool] = False
    tries_each_arm: ClassVar[bool] = True
    contest: Scan
    logs: Floats

    def index(self, arm: int, t: int) -> float:
        """The score of an arm after `t` pulls in all."""
        raise NotImplementedError

    def exceeds(self, arm: int, t: int, bar: float) -> bool:
        """True only if the index is above `bar`. Override it where that is cheaper to tell."""
        return self.index(arm, t) > bar

    def log(self, t: int) -> float:
        """ln t, from a table that all runs share; 0 for t = 0."""
        return self.logs[t] if t < self.logs.size else math.log(t)

    def score(self, arm: int, t: int) -> float:
        if self.tries_each_arm and self.counts[arm] == 0:
            return math.inf
        score = self.index(arm, t)
        if math.isnan(score):
            raise InputError("An arm's index is NaN. Check the policy's formula.")
        return score

    def leads(self, arm: int, t: int, bar: float) -> bool:
        return self.counts[arm] > 0 and self.exceeds(arm, t, bar)

    def choose(self) -> int:
        return self.contest.winner(self, self.t, self.rng)

    def changed(self, arm: int) -> None:
        self.contest.changed(arm)

    def prepare(self) -> None:
        super().prepare()
        self.logs = _LOGS
        # A subclass that replaces the formula makes its own promise, or none.
        promised = next(c for c in type(self).__mro__ if {"index", "monotone"} & vars(c).keys())
        self.contest = (Race if vars(promised).get("monotone") else Scan)(self.n_actions)

    def indices(self) -> Floats:
        """Every arm's index now, on the scale that the policy sees."""
        scores = np.zeros(self.n_actions)
        with self.undisturbed():
            _score_all(self, scores)
        return scores

    def probabilities(self) -> Floats:
        if not isinstance(self.contest, Race):  # The index may be random.
            return super().probabilities()
        scores = self.indices()
        best: Floats = (scores == scores.max()).astype(np.float64)
        return best / float(best.sum())


@fused
def _score_all(policy: IndexPolicy, scores: Floats) -> None:
    for arm in range(scores.size):
        scores[arm] = policy.score(arm, policy.t)
