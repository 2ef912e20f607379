"""UCRL2: optimism for one unending stream."""

import math

import numpy as np

from exploregym.agents.rules import argmax, largest
from exploregym.agents.tabular.model_based import DiscountedGreedy, ModelAgent
from exploregym.jit.primitives import grown
from exploregym.kernel import Floats, Floats2, Ints2
from exploregym.options import option

_MOST_SWEEPS = 1000
_APERIODIC = 0.9  # A sweep moves values this share of the way, so that cycles converge too.


class UCRL2(ModelAgent):
    """Follows the best average reward of any plausible model (Jaksch, Ortner and Auer 2010).

    After t steps a model is plausible if each pair's reward is within Rmax·√(7·ln(2SAt/δ)/(2n)) of
    the estimate, and its next state's distribution within √(14·S·ln(2At/δ)/n) in L1. Extended value
    iteration runs until the span of its change is under Rmax/√t, and again when a count doubles.

    S counts the states met, and one more that stands for the rest. Termination leads to a state
    that pays 0 for ever. Iteration looks no further ahead than the episode limit, or 1000 steps.
    """

    settings = ("continuing",)
    delta: float = option(0.05, "δ, the chance that the true model is left out.", gt=0, lt=1)
    c: float = option(1.0, "A factor on both widths. The paper's 1 is very cautious.", ge=0)
    gamma: float = option(0.99, "The discount of `predict`'s greedy policy alone.", ge=0, lt=1)

    sweeps: int
    terminates: bool
    planned_tries: Ints2
    q: Floats2
    v: Floats

    def setup(self) -> None:
        self.greedy = DiscountedGreedy(self.model, self.gamma)
        self.sweeps = min(self.problem.episode_limit or _MOST_SWEEPS, _MOST_SWEEPS)
        self.planned_tries = np.zeros((self.rows, self.n_actions), np.int64)
        self.q, self.v = np.zeros((self.rows, self.n_actions)), np.zeros(self.rows)

    def grow(self) -> None:
        self.model.grow(self.rows)
        self.planned_tries = grown(self.planned_tries, self.rows, 0)
        self.q, self.v = grown(self.q, self.rows, 0.0), grown(self.v, self.rows, 0.0)

    def select(self, seen: int) -> int:
        return argmax(self.q[self.states.find(seen)], self.rng)

    def replan(self, state: int, action: int, raised: bool, ended: bool) -> None:
        self.terminates = self.terminates or self.model.ends[state, action] > 0
        if raised or self.model.tries[state, action] >= 2 * self.planned_tries[state, action]:
            self.iterate()

    def iterate(self) -> None:
        """Extended value iteration."""
        model, t, scale = self.model, self.model.steps, self.bounds.scale
        n_states = self.states.size + (self.states.size < self.n_keys)
        rarity = math.log(2 * self.n_actions * t / self.delta)
        reward_width = self.c * scale * math.sqrt(3.5 * (rarity + math.log(n_states)))
        radius = self.c * math.sqrt(14 * n_states * rarity)
        for state in range(n_states):
            self.v[state] = 0.0
        top = 0.0
        for _ in range(self.sweeps):
            for state in range(n_states):
                for action in range(self.n_actions):
                    n = self.planned_tries[state, action] = model.tries[state, action]
                    pay, moved = self.bounds.high, 1.0
                    if n:
                        pay = min(pay, model.means[state, action] + reward_width / math.sqrt(n))
                        moved = radius / (2 * math.sqrt(n))
                    later = model.best_within(state, action, self.v, top, moved)
                    self.q[state, action] = pay + later
            low, high = (0.0, 0.0) if self.terminates else (math.inf, -math.inf)
            top = high
            for state in range(n_states):
                rise = largest(self.q[state]) - self.v[state]
                self.v[state] += _APERIODIC * rise
                low, high, top = min(low, rise), max(high, rise), max(top, self.v[state])
            if high - low < scale / math.sqrt(t):
                return
