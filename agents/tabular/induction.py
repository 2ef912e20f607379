"""Backward induction in a sparse model that is built anew for each plan."""

import math

import numpy as np

from exploregym.agents.tabular.base import MOST_BYTES
from exploregym.agents.tabular.learned import COUNT, NEXT_OUT, TARGET, LearnedModel
from exploregym.agents.tabular.model_based import Greedy
from exploregym.errors import InputError
from exploregym.jit.primitives import grown, unsigned
from exploregym.kernel import Floats, Kernel, SmallInts

# An undiscounted plan gains nothing by hurrying. This makes the sooner of two equal ones win.
_HURRY = 1 - 1e-9
UNBOUNDED = 1e300  # Unlike infinity, it can be multiplied by a discount of 0.


class Induction(Kernel):
    """Vₖ(s) = max over a of pay(s, a) + γ·Σ P(s′ | s, a)·Vₖ₋₁(s′), for k up to `depth` steps left.

    Call `clear`; for each state and action in order, `add` its successors and `close` it; `solve`.
    Chance that is missing from a pair is that of terminating.
    """

    depth: int
    gamma: float
    n_states: int
    n_pairs: int
    n_entries: int
    pays: Floats
    starts: SmallInts  # Each pair's first entry.
    pairs: SmallInts  # These three are by entry.
    targets: SmallInts
    chances: Floats
    values: Floats  # A row of `n_states` for each number of steps left below `depth`.
    q: Floats  # Room for one number a pair.
    scores: Floats  # Room for one number an action.

    def __init__(self, n_actions: int, depth: int, gamma: float) -> None:
        self.depth, self.gamma, self.scores = depth, gamma, np.zeros(n_actions)

    def clear(self, n_states: int) -> None:
        self.n_states, self.n_pairs, self.n_entries = n_states, 0, 0
        if self.values.size < n_states * self.depth:
            if 8 * n_states * self.depth > MOST_BYTES:
                raise InputError(
                    "The values of the states met, for each step of the horizon, need more than "
                    "1 GB. Shorten the horizon, or use r-max or mbie-eb."
                )
            room = n_states + n_states // 4
            self.values = grown(self.values, room * self.depth, 0.0)
            self.pays = grown(self.pays, room * self.scores.size, 0.0)
            self.q = grown(self.q, self.pays.size, 0.0)
            self.starts = grown(self.starts, self.pays.size + 1, 0)

    def add(self, target: int, weight: float) -> None:
        entry = self.n_entries
        if entry == self.chances.size:
            self.chances = grown(self.chances, 2 * entry + 64, 0.0)
            self.pairs = grown(self.pairs, self.chances.size, 0)
            self.targets = grown(self.targets, self.chances.size, 0)
        self.pairs[entry], self.targets[entry], self.chances[entry] = self.n_pairs, target, weight
        self.n_entries += 1

    def close(self, pay: float, total_weight: float) -> None:
        share = self.gamma / total_weight
        for entry in range(self.starts[self.n_pairs], self.n_entries):
            self.chances[entry] *= share
        self.pays[self.n_pairs] = pay
        self.n_pairs += 1
        self.starts[self.n_pairs] = self.n_entries

    def add_empirical(self, model: LearnedModel, state: int, action: int, pay: float) -> None:
        """Add and close a pair with the successors seen, in the proportions seen."""
        edge = model.first_out[state, action]
        while edge >= 0:
            self.add(model.edges[edge, TARGET], float(model.edges[edge, COUNT]))
            edge = model.edges[edge, NEXT_OUT]
        self.close(pay, float(max(model.tries[state, action], 1)))

    def solve(self, low: float, high: float) -> None:
        """Keep each value between the least and the most that rewards in [low, high] can earn."""
        n, n_actions, floor, ceiling = self.n_states, self.scores.size, 0.0, 0.0
        q, pays, values = self.q, self.pays, self.values
        pairs, targets, chances = self.pairs, self.targets, self.chances
        for state in range(n):
            values[state] = 0.0
        for left in range(1, self.depth):
            for pair in range(self.n_pairs):
                q[pair] = pays[pair]
            last = (left - 1) * n
            for entry in range(self.n_entries):
                later = values[unsigned(last + int(targets[entry]))]
                q[unsigned(pairs[entry])] += chances[entry] * later
            floor, ceiling = low + self.gamma * min(floor, 0), high + self.gamma * max(ceiling, 0)
            for state in range(n):
                best = floor
                for pair in range(state * n_actions, (state + 1) * n_actions):
                    best = max(best, q[unsigned(pair)])
                values[unsigned(left * n + state)] = min(best, ceiling)

    def row(self, state: int, left: int) -> Floats:
        """Q for `left` steps, before its own clipping. All are 0 in a state that the plan lacks."""
        for action in range(self.scores.size):
            value = 0.0
            if 0 <= state < self.n_states:
                pair = state * self.scores.size + action
                value = self.pays[pair]
                for entry in range(self.starts[pair], self.starts[pair + 1]):
                    later = self.values[(left - 1) * self.n_states + int(self.targets[entry])]
                    value += self.chances[entry] * later
            self.scores[action] = value
        return self.scores


class HorizonGreedy(Greedy):
    """The empirical model's values for the steps left in an episode."""

    plan: Induction

    def __init__(self, n_actions: int, depth: int, gamma: float) -> None:
        self.plan = Induction(n_actions, depth, min(gamma, _HURRY))

    def row(self, model: LearnedModel, state: int, left: int) -> Floats:
        plan = self.plan
        if self.solved_at != model.steps:
            self.solved_at = model.steps
            plan.clear(model.tries.shape[0])
            for s in range(plan.n_states):
                for a in range(plan.scores.size):
                    pay = model.means[s, a] if model.tries[s, a] else -math.inf
                    plan.add_empirical(model, s, a, pay)
            plan.solve(model.lowest, UNBOUNDED)
        scores = plan.row(state, left)
        for action in range(scores.size):
            if model.tries[state, action] == 0:
                scores[action] = model.lowest * left
        return scores
