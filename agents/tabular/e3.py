"""E³, which plans separately to explore and to exploit."""

import numpy as np

from exploregym.agents.rules import argmax, largest
from exploregym.agents.tabular.optimistic import Discounted
from exploregym.agents.tabular.planner import Planner
from exploregym.kernel import Floats
from exploregym.options import option


class E3(Discounted):
    """Explicit explore or exploit (Kearns and Singh 2002), in its discounted form.

    A state is known once each action has been tried `m` times. In an unknown state it takes the
    least tried action. In a known one it consults two plans in the model of the known states: one
    to reach an unknown state soon, and one to earn reward, in which an unknown state is worth 0.
    It follows the first if E[γᵀ] passes `threshold`, where T is the steps to an unknown state. The
    paper instead compares its reward with the optimum, which it is told.
    """

    m: int = option(8, "The tries of each action after which a state is known.", ge=1, lt=2**62)
    threshold: float = option(0.001, "The least E[γᵀ] that is worth exploring for.", ge=0, le=1)

    explorer: Planner
    exploiter: Planner
    scores: Floats

    def setup(self) -> None:
        super().setup()
        self.explorer = Planner(self.model, self.gamma, self.tolerance, 1 - self.gamma, 1.0)
        self.exploiter = Planner(self.model, self.gamma, self.tolerance, 0.0, 0.0)
        self.scores = np.zeros(self.n_actions)

    def select(self, seen: int) -> int:
        state = self.states.find(seen)
        scores = self.explorer.q[state]
        if self.explorer.leaks[state, 0] > 0:
            scores = self.scores
            for action in range(self.n_actions):
                scores[action] = -self.model.tries[state, action]
        elif largest(scores) <= self.threshold:
            scores = self.exploiter.q[state]
        return argmax(scores, self.rng)

    def replan(self, state: int, action: int, raised: bool, ended: bool) -> None:
        model = self.model
        learned = model.tries[state, action] == self.m and self.known(state)
        for planner, earns in ((self.explorer, False), (self.exploiter, True)):
            planner.fit(model)
            planner.earn(self.backups)
            if learned:
                for a in range(self.n_actions):
                    planner.adopt(model, state, a, model.means[state, a] if earns else 0.0, 0.0)
                planner.refresh(model, state)
            planner.settle(model)

    def known(self, state: int) -> bool:
        fewest = self.m
        for action in range(self.n_actions):
            fewest = min(fewest, self.model.tries[state, action])
        return fewest == self.m
