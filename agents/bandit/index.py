"""Index policies: score each arm, and pull the best."""

import math
from typing import ClassVar

import numpy as np

from exploregym.agents.bandit.base import BanditPolicy
from exploregym.agents.bandit.lockstep import Lines
from exploregym.agents.bandit.race import Race, Scan
from exploregym.agents.bandit.tournament import Tournament
from exploregym.errors import InputError
from exploregym.jit import fused
from exploregym.kernel import Floats, natural, read_only

# Tables that all runs share, by t or n. Row 0 is a placeholder.
_COUNTS = np.arange(2**17).clip(1)
_LOGS, _WIDTHS = read_only(np.log(_COUNTS)), read_only(1 / np.sqrt(_COUNTS))


class IndexPolicy(BanditPolicy):
    """A bandit policy that is one formula: write `index(arm, t)`. It is compiled for you.

    The formula can read `self.means[arm]`, `self.counts[arm]`, `self.squares[arm]`,
    `self.n_actions`, `self.rng` and the policy's options. Each arm is pulled once before any index
    is asked for, and ties break at random.

    Set `monotone = True` if an arm's index depends only on that arm's own record and on t, and
    never falls as t grows. The policy then skips the arms that cannot win, and plays the same.
    """

    monotone: ClassVar[bool] = False
    contest_in_lanes: ClassVar[type[Scan] | None] = None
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
        return self.logs[natural(t)] if t < self.logs.size else math.log(t)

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
        self.contest.changed(self, arm)

    def prepare(self) -> None:
        super().prepare()
        self.require(IndexPolicy.index)
        self.logs = _LOGS
        owner = self._owner()
        contest = Race if vars(owner).get("monotone") else Scan
        self.contest = (Tournament if owner is ConfidenceBound else contest)(self.n_actions)

    def prepare_lanes(self) -> bool:
        contest = vars(self._owner()).get("contest_in_lanes")
        if contest is not None:
            self.contest = contest(self.n_actions)
        return (contest is not None or type(self.contest) is Scan) and super().prepare_lanes()

    def _owner(self) -> type:
        """A subclass that replaces the formula makes its own promises about it, or none."""
        return next(c for c in type(self).__mro__ if {"index", "monotone"} & vars(c).keys())

    def indices(self) -> Floats:
        """Every arm's index now, on the scale that the policy sees."""
        scores = np.zeros(self.n_actions)
        with self.undisturbed():
            _score_all(self, scores)
        return scores

    def probabilities(self) -> Floats:
        if type(self.contest) is Scan:  # The index may be random.
            return super().probabilities()
        scores = self.indices()
        best: Floats = (scores == scores.max()).astype(np.float64)
        return best / float(best.sum())


class ConfidenceBound(IndexPolicy):
    """An index m + level/√n: write `level(t)`, which must never fall as t grows."""

    contest_in_lanes = Lines
    widths: Floats

    def level(self, t: int) -> float:
        raise NotImplementedError

    def index(self, arm: int, t: int) -> float:
        mean, width = self.line(arm)
        return mean + width * self.level(t)

    def line(self, arm: int) -> tuple[float, float]:
        n = natural(int(self.counts[arm]))
        if n == 0:
            return math.inf, 0.0
        return self.means[arm], self.widths[n] if n < self.widths.size else 1 / math.sqrt(n)

    def prepare(self) -> None:
        super().prepare()
        self.widths = _WIDTHS

    def prepare_lanes(self) -> bool:
        self.widths = _WIDTHS[:0]  # Working them out is quicker there.
        return super().prepare_lanes()


@fused
def _score_all(policy: IndexPolicy, scores: Floats) -> None:
    for arm in range(scores.size):
        scores[arm] = policy.score(arm, policy.t)
