"""The incremental planner: discounted values of a learned model, kept right as it changes."""

import math

import numpy as np

from exploregym.agents.rules import largest
from exploregym.agents.tabular.learned import (
    ACTION,
    COUNT,
    NEXT_IN,
    NEXT_OUT,
    SOURCE,
    TARGET,
    LearnedModel,
)
from exploregym.jit.primitives import grown
from exploregym.kernel import Floats, Floats2, Ints, Kernel

SAVINGS = 10**7  # The most backups that can be saved up: under a second's work.
_SWEEPS_A_CAP = 32
_IDLE = -2
_NEGLIGIBLE = 1e-8  # Of the hub's value: smaller values count as this much.


class Planner(Kernel):
    """Solves Q(s, a) = pay + γ·((1 − leak)·Σ P̂(s′ | s, a)·V(s′) + leak·hub), V = max Q.

    An agent's optimism is its choice of each pair's pay and leak, and of the hub, an imaginary
    state. A pair with a leak of 1 does not use its data, and all start so.

    Values are kept from one change to the next, and a change sweeps backwards through predecessors
    (Moore and Atkeson 1993) in small backups (van Seijen and Sutton 2013). A state is queued when
    its residual passes tolerance·(1 − γ)·|V|, so an empty queue means that V is within
    tolerance·max |V| of the solution. The queue is served in order of arrival, which merges many
    changes into one sweep.
    """

    gamma: float
    slack: float
    hub: float
    pays: Floats2
    leaks: Floats2
    chances: Floats  # Of each edge, as last adopted.
    reaches: Floats2  # 1/(1 − γ·the chance of staying put), which solves a self-loop in one move.
    q: Floats2  # Always exact for `values`.
    values: Floats
    behind: Ints  # The next state in the queue, −1 for the last, or _IDLE.
    head: int = -1
    tail: int = -1
    credit: int = SAVINGS  # Backups that may still be made.
    uncapped: int  # Backups since `cap`.

    def __init__(
        self, model: LearnedModel, gamma: float, tolerance: float, pay: float, hub: float
    ) -> None:
        self.gamma, self.hub, self.slack = gamma, hub, max(tolerance * (1 - gamma), 1e-14)
        shape = model.tries.shape
        self.pays, self.leaks, self.reaches = np.full(shape, pay), np.ones(shape), np.ones(shape)
        self.q, self.values = (
            np.full(shape, pay + gamma * hub),
            np.full(shape[0], pay + gamma * hub),
        )
        self.behind = np.full(shape[0], _IDLE)

    def fit(self, model: LearnedModel) -> None:
        """Make room for all of the model's states and edges."""
        rows = model.first_in.size
        if self.values.size < rows:
            self.pays = grown(self.pays, rows, self.pays[-1, 0])
            self.leaks, self.reaches = grown(self.leaks, rows, 1.0), grown(self.reaches, rows, 1.0)
            self.q = grown(self.q, rows, self.q[-1, 0])
            self.values = grown(self.values, rows, self.values[-1])
            self.behind = grown(self.behind, rows, _IDLE)
        if self.chances.size < model.n_edges:
            self.chances = grown(self.chances, model.edges.shape[0], 0.0)

    def adopt(self, model: LearnedModel, state: int, action: int, pay: float, leak: float) -> None:
        """Plan with the pair's data as they are now. `refresh` its state next."""
        share, stay = 1 / max(model.tries[state, action], 1), 0.0
        edge = model.first_out[state, action]
        while edge >= 0:
            chance = model.edges[edge, COUNT] * share
            self.chances[edge] = chance * (1 - leak)
            if model.edges[edge, TARGET] == state:
                stay = max(0.0, chance - leak)
            edge = model.edges[edge, NEXT_OUT]
        self.pays[state, action], self.leaks[state, action] = pay, leak
        self.reaches[state, action] = 1 / (1 - self.gamma * stay)

    def refresh(self, model: LearnedModel, state: int) -> None:
        """Recompute a state's Q values, after a change to its pairs or to the hub."""
        for action in range(self.q.shape[1]):
            self.q[state, action] = self.backup(model, state, action)
        self.check(state)

    def backup(self, model: LearnedModel, state: int, action: int) -> float:
        later = self.leaks[state, action] * self.hub
        edge = model.first_out[state, action]
        while edge >= 0:
            later += self.chances[edge] * self.values[model.edges[edge, TARGET]]
            edge = model.edges[edge, NEXT_OUT]
        return float(self.pays[state, action] + self.gamma * later)

    def follow(self, model: LearnedModel, edge: int, state: int, action: int, rise: float) -> None:
        """Bring a Q value up to date with a rise in the value at the end of one of its edges."""
        self.q[state, action] += self.gamma * self.chances[edge] * rise

    def differs(self, new: float, old: float) -> bool:
        return abs(new - old) > self.slack * max(abs(old), _NEGLIGIBLE * abs(self.hub))

    def check(self, state: int) -> None:
        if self.behind[state] == _IDLE and self.differs(largest(self.q[state]), self.values[state]):
            if self.head < 0:
                self.head = state
            else:
                self.behind[self.tail] = state
            self.tail, self.behind[state] = state, -1

    def earn(self, backups: int) -> None:
        """Allow this many more backups, up to a limit on what can be saved."""
        self.credit = min(self.credit + backups, SAVINGS)

    def settle(self, model: LearnedModel) -> None:
        """Back up queued states until none is left, or the credit is spent."""
        while self.head >= 0 and self.credit > 0:
            state = self.head
            self.head, self.behind[state] = self.behind[state], _IDLE
            old, rise = self.values[state], -math.inf
            for action in range(self.q.shape[1]):
                rise = max(rise, (self.q[state, action] - old) * self.reaches[state, action])
            self.values[state] = old + rise
            edge = model.first_in[state]
            while edge >= 0:
                source = model.edges[edge, SOURCE]
                self.follow(model, edge, source, model.edges[edge, ACTION], rise)
                self.check(source)
                edge = model.edges[edge, NEXT_IN]
            self.credit -= 1
            self.uncapped += 1
            if self.uncapped > _SWEEPS_A_CAP * self.values.size:
                self.cap(model)

    def cap(self, model: LearnedModel) -> None:
        """When the last optimistic pair goes, values would sink by only a factor of γ a sweep."""
        self.uncapped, ceiling, capped = 0, self.bound(model), False
        for state in range(self.values.size):
            if model.first_in[state] >= 0 and self.values[state] > ceiling:
                self.values[state], capped = ceiling, True
        for state in range(self.values.size if capped else 0):
            self.refresh(model, state)

    def bound(self, model: LearnedModel) -> float:
        """No state that is led to is worth more than the best of their pairs, led to itself."""
        top = 0.0
        for state in range(self.values.size):
            for action in range(self.q.shape[1] if model.first_in[state] >= 0 else 0):
                onward, edge = 0.0, model.first_out[state, action]
                while edge >= 0:
                    onward += self.chances[edge]
                    edge = model.edges[edge, NEXT_OUT]
                sure = self.pays[state, action] + self.gamma * self.leaks[state, action] * self.hub
                top = max(top, sure / (1 - self.gamma * onward))
        return top


class L1Planner(Planner):
    """Takes each pair's leak from its worst outcomes: the best model in an L1 ball."""

    def bound(self, model: LearnedModel) -> float:
        return math.inf

    def backup(self, model: LearnedModel, state: int, action: int) -> float:
        later = model.best_within(state, action, self.values, self.hub, self.leaks[state, action])
        return float(self.pays[state, action] + self.gamma * later)

    def follow(self, model: LearnedModel, edge: int, state: int, action: int, rise: float) -> None:
        self.q[state, action] = self.backup(model, state, action)
