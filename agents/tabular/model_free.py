"""Model-free agents that are provably efficient: their Q values start high and come down."""

import math
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from exploregym.agents.rules import argmax, largest
from exploregym.agents.tabular.base import MOST_BYTES, TabularAgent
from exploregym.agents.tabular.learned import Bounds, most_return
from exploregym.agents.tabular.timed import Timed
from exploregym.errors import InputError
from exploregym.jit.primitives import grown
from exploregym.kernel import Floats, Floats2, Ints2, Kernel
from exploregym.options import option


class PlainValues(Kernel):
    """Q-learning with no optimism on the same experience, for `exploit`. Untried actions lose.

    A pair's nth update has the step size (H + 1)/(H + n).
    """

    gamma: float
    horizon: float
    q: Floats2
    counts: Ints2
    lowest: float  # The lowest Q value so far, or 0.
    scores: Floats

    def __init__(self, rows: int, n_actions: int, gamma: float, horizon: float) -> None:
        self.gamma, self.horizon, self.scores = gamma, horizon, np.zeros(n_actions)
        self.q = np.full((rows, n_actions), -math.inf)
        self.counts = np.zeros((rows, n_actions), np.int64)

    def learn(self, row: int, action: int, reward: float, next_row: int) -> float:
        """Learn from a transition, whose next row is −1 at an end, and return the step size."""
        self.counts[row, action] += 1
        n, later = self.counts[row, action], largest(self.q[next_row])
        rate = (self.horizon + 1) / (self.horizon + n)
        target = reward + (self.gamma * later if later > -math.inf else 0.0)
        old = self.q[row, action] if n > 1 else 0.0
        self.q[row, action] = old + rate * (target - old)
        self.lowest = min(self.lowest, self.q[row, action])
        return float(rate)

    def row(self, row: int) -> Floats:
        for action in range(self.scores.size):
            self.scores[action] = max(self.q[row, action], 2 * self.lowest)
        return self.scores

    def grow(self, rows: int) -> None:
        self.q, self.counts = grown(self.q, rows, -math.inf), grown(self.counts, rows, 0)


class OptimisticQ(Timed):
    """Q-learning with upper confidence bounds (Jin, Allen-Zhu, Bubeck and Jordan 2018).

    Qₖ(s, a) ← (1 − α)·Qₖ(s, a) + α·(r + Vₖ₋₁(s′) + c·Rmax·√(H³/n)), with α = (H + 1)/(H + n) and
    Vₖ = min(k·Rmax, max Qₖ), for k steps left. `c` includes the paper's √ln(SAT/δ). Where episodes
    are longer than H it keeps one discounted table (Dong, Wang, Chen and Wang 2020).
    """

    c: float = option(0.0001, "The size of the bonus, in units of Rmax·√H³.", ge=0)

    bounds: Bounds
    plain: PlainValues
    layers: int  # A state has a row for each number of steps left, or else just one.
    q: Floats2  # Infinite where untried.
    spans: Floats  # By layer: the discounted number of steps left.

    def setup(self) -> None:
        if self.discount == 1 and not self.episodic:
            raise InputError("With gamma=1 the horizon must span an episode. Lower gamma.")
        self.layers = self.depth if self.episodic else 1
        if isinstance(space := self.observation_space, spaces.Discrete):
            what = f"{space.n:,} states and {self.n_actions:,} actions at {self.layers:,} steps"
            self.check_memory(24.0 * space.n * self.n_actions * self.layers, what)
        self.bounds = Bounds(self.problem.reward_bounds)
        rows = self.rows * self.layers
        self.plain = PlainValues(rows, self.n_actions, self.discount, self.depth)
        self.q = np.full((rows, self.n_actions), math.inf)
        if self.episodic:
            self.spans = np.cumsum(self.discount ** np.arange(self.layers))
        else:
            self.spans = np.array([1 / (1 - self.discount)])

    def layer(self, step: int) -> int:
        return min(self.steps_left(step), self.layers) - 1

    def row(self, state: int, layer: int) -> int:
        return -1 if state < 0 else state * self.layers + layer

    def select(self, seen: int) -> int:
        return argmax(self.q[self.row(self.states.find(seen), self.layer(self.elapsed))], self.rng)

    def observe(
        self, seen: int, action: int, reward: float, after: int, terminated: bool, truncated: bool
    ) -> None:
        self.bounds.raised_by(reward)
        layer, high = self.layer(self.elapsed), self.bounds.high
        row, next_row, later = self.row(self.number(seen), layer), -1, 0.0
        next_layer = layer - 1 if self.episodic else 0
        if not terminated and next_layer >= 0:
            next_row = self.row(self.states.find(after), next_layer)
            later = min(largest(self.q[next_row]), max(high, high * self.spans[next_layer]))
        rate = self.plain.learn(row, action, reward, next_row)
        n = self.plain.counts[row, action]
        bonus = self.c * self.bounds.scale * self.depth * math.sqrt(self.depth / n)
        old = self.q[row, action] if n > 1 else 0.0
        self.q[row, action] = old + rate * (reward + self.discount * later + bonus - old)
        self.tick(terminated or truncated)

    def grow(self) -> None:
        if 24 * self.states.size * self.n_actions * self.layers > MOST_BYTES:
            raise InputError(
                "The values of the states met, for each step of the horizon, need more than 1 GB. "
                "Shorten the horizon, or use r-max or mbie-eb."
            )
        self.plain.grow(self.rows * self.layers)
        self.q = grown(self.q, self.rows * self.layers, math.inf)

    def estimates(self, state: int, step: int) -> Floats:
        """In a state not seen at this step, those of the nearest step at which it was."""
        asked = self.layer(step)
        for i in range(2 * self.layers if state >= 0 else 0):
            layer = asked + (i // 2 if i % 2 else -(i // 2))
            row = self.row(state, layer)
            if 0 <= layer < self.layers and largest(self.plain.q[row]) > -math.inf:
                return self.plain.row(row)
        return self.plain.row(-1)

    def tries(self, state: int) -> NDArray[Any]:
        return np.asarray(self.plain.counts.reshape(self.rows, self.layers, -1)[state].sum(axis=0))


class DelayedQ(TabularAgent):
    """Lowers an optimistic Q value after each batch of samples (Strehl et al. 2006).

    Q starts at Rmax/(1 − γ). After `m` samples of r + γ·max Q(s′, ·) with mean u, it sets
    Q(s, a) ← u + ε₁ if that lowers it by ε₁ or more. A pair whose attempt fails rests until some
    other value changes. If an undeclared Rmax grows, all values rise with it.
    """

    settings = ("discounted", "episodic")
    gamma: float = option(0.99, "The discount γ.", ge=0, lt=1)
    m: int = option(5, "The samples in a batch.", ge=1, lt=2**62)
    margin: float = option(0.001, "The paper's ε₁, in units of Rmax.", ge=0)

    bounds: Bounds
    plain: PlainValues
    q: Floats2
    totals: Floats2  # Of the batch so far.
    batches: Ints2  # Samples in it, or −1 while the pair rests.
    attempted: Ints2  # The step of its last attempt.
    changed: int  # The step of the last change to any value.
    steps: int

    def setup(self) -> None:
        shape = self.rows, self.n_actions
        self.bounds = Bounds(self.problem.reward_bounds)
        self.plain = PlainValues(*shape, self.gamma, 1 / (1 - self.gamma))
        self.q = np.full(shape, most_return(self.bounds.high, self.gamma))
        self.totals = np.zeros(shape)
        self.batches, self.attempted = np.zeros(shape, np.int64), np.zeros(shape, np.int64)

    def select(self, seen: int) -> int:
        return argmax(self.q[self.states.find(seen)], self.rng)

    def observe(
        self, seen: int, action: int, reward: float, after: int, terminated: bool, truncated: bool
    ) -> None:
        state, self.steps = self.number(seen), self.steps + 1
        if self.bounds.raised_by(reward):
            self.lift(most_return(reward, self.gamma) - self.q[-1, 0])
        following = -1 if terminated else self.states.find(after)
        self.plain.learn(state, action, reward, following)
        if self.batches[state, action] < 0:
            if self.attempted[state, action] < self.changed:
                self.batches[state, action] = 0
            return
        later = 0.0 if terminated else largest(self.q[following])
        self.totals[state, action] += reward + self.gamma * later
        self.batches[state, action] += 1
        if self.batches[state, action] == self.m:
            self.attempt(state, action)

    def attempt(self, state: int, action: int) -> None:
        mean, margin = self.totals[state, action] / self.m, self.margin * self.bounds.scale
        if self.q[state, action] - mean >= 2 * margin:
            self.q[state, action], self.changed = mean + margin, self.steps
        self.batches[state, action] = -1 if self.attempted[state, action] >= self.changed else 0
        self.totals[state, action], self.attempted[state, action] = 0.0, self.steps

    def lift(self, rise: float) -> None:
        for state in range(self.rows):
            for action in range(self.n_actions):
                self.q[state, action] += rise
                self.totals[state, action], self.batches[state, action] = 0.0, 0

    def grow(self) -> None:
        self.plain.grow(self.rows)
        self.q = grown(self.q, self.rows, self.q[-1, 0])
        self.totals, self.batches = (
            grown(self.totals, self.rows, 0.0),
            grown(self.batches, self.rows, 0),
        )
        self.attempted = grown(self.attempted, self.rows, 0)

    def estimates(self, state: int, step: int) -> Floats:
        return self.plain.row(state)

    def tries(self, state: int) -> NDArray[Any]:
        return np.asarray(self.plain.counts[state])
