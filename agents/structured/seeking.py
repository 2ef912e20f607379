"""The base of the tabular agents that have goals."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from exploregym.agents.structured import goals as goal_lists
from exploregym.agents.structured.goals import Goals
from exploregym.agents.tabular.base import TabularAgent
from exploregym.jit.primitives import grown
from exploregym.kernel import Bools2, Floats2
from exploregym.options import option


class GoalSeeker(TabularAgent):
    """A tabular agent that knows which goals each state meets."""

    goals: Any = option(None, goal_lists.HELP)

    targets: Goals
    met: Bools2  # By state and goal.
    matched: int  # The states for which `met` is filled in.
    counts: Floats2

    def prepare(self) -> None:
        super().prepare()
        self.targets = Goals(self.goals, self.problem, type(self).__name__)
        self.goals = self.options["goals"] = self.targets.plain
        self.met = np.zeros((self.rows, self.targets.count), bool)
        self.counts = np.zeros((self.rows, self.n_actions))

    def meet(self, key: int) -> int:
        """The row of an observation's key, with its goals noted."""
        state = self.number(key)
        if state == self.matched:
            self.targets.match_key(key, self.met[state])
            self.matched += 1
        return state

    def grow_seeker(self) -> None:
        self.met = grown(self.met, self.rows, False)
        self.counts = grown(self.counts, self.rows, 0.0)

    def tries(self, state: int) -> NDArray[np.float64]:
        return self.counts[state]  # type: ignore[no-any-return]
