"""The base of agents that learn a model, and the bonus-free policy that they exploit."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from exploregym.agents.tabular.base import TabularAgent
from exploregym.agents.tabular.learned import Bounds, LearnedModel
from exploregym.agents.tabular.planner import Planner
from exploregym.kernel import Floats, Kernel
from exploregym.loop import FOREVER

_GREEDY_TOLERANCE = 1e-5


class Greedy(Kernel):
    """The empirical model's own values, in which an untried action is as bad as can be.

    They are solved afresh when asked for, so they depend on the data alone, not on earlier asking.
    """

    solved_at: int = -1

    def row(self, model: LearnedModel, state: int, left: int) -> Floats:
        raise NotImplementedError


class DiscountedGreedy(Greedy):
    planner: Planner

    def __init__(self, model: LearnedModel, gamma: float) -> None:
        self.planner = Planner(model, gamma, _GREEDY_TOLERANCE, 0.0, 0.0)

    def row(self, model: LearnedModel, state: int, left: int) -> Floats:
        if self.solved_at != model.steps:
            self.solved_at = model.steps
            self.solve(model)
        return self.planner.q[state]  # type: ignore[no-any-return]

    def solve(self, model: LearnedModel) -> None:
        planner = self.planner
        planner.fit(model)
        planner.credit, planner.uncapped = FOREVER, 0
        planner.hub = model.lowest / (1 - planner.gamma)
        for state in range(planner.values.size):
            planner.values[state] = planner.hub
        for state in range(planner.values.size):
            for action in range(model.tries.shape[1]):
                tried = model.tries[state, action] > 0
                pay = model.means[state, action] if tried else model.lowest
                planner.adopt(model, state, action, pay, 0.0 if tried else 1.0)
            planner.refresh(model, state)
        planner.settle(model)


class ModelAgent(TabularAgent):
    """Counts every transition, then calls `replan`. A subclass sets `greedy` in its `setup`."""

    model: LearnedModel
    bounds: Bounds
    greedy: Greedy
    n_keys: float  # How many observations the space holds.

    def replan(self, state: int, action: int, raised: bool, ended: bool) -> None:
        """The pair has one more sample. Rmax may have been `raised`, and the episode `ended`."""
        raise NotImplementedError

    def observe(
        self, seen: int, action: int, reward: float, after: int, terminated: bool, truncated: bool
    ) -> None:
        state = self.number(seen)
        self.model.record(state, action, reward, -1 if terminated else self.number(after))
        self.replan(state, action, self.bounds.raised_by(reward), terminated or truncated)

    def grow(self) -> None:
        self.model.grow(self.rows)

    def estimates(self, state: int, step: int) -> Floats:
        return self.greedy.row(self.model, state, 0)

    def tries(self, state: int) -> NDArray[Any]:
        return np.asarray(self.model.tries[state])

    def prepare(self) -> None:
        super().prepare()
        self.model = LearnedModel(self.rows, self.n_actions)
        self.bounds = Bounds(self.problem.reward_bounds)
        self.n_keys = self._keys.size or 2.0**63
