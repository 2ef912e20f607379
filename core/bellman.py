"""Bellman's operator on a model, compiled."""

import functools
import math
from typing import Any

import numpy as np

from exploregym.jit import bind
from exploregym.jit.primitives import unsigned
from exploregym.kernel import Floats, Floats2, Ints, Kernel, SmallInts
from exploregym.model import Model

ROUNDING = 64 * np.finfo(float).eps
WORST_ERROR = 1e-6  # As a share of the largest value or reward. Rounding may excuse no more.


class Bellman(Kernel):
    """Q(s, a) = R(s, a) + γ Σ P(s′ | s, a) V(s′), where nothing follows a termination.

    The vectors are fields, not arguments, so that the loops count no references. Indices are made
    unsigned, which spares each look-up a test for negative ones.
    """

    gamma: float
    n_actions: int
    offsets: Ints  # Empty if the model is deterministic.
    next_states: SmallInts
    weights: Floats  # γP, or 0 for an outcome that ends the episode.
    rewards: Floats  # By pair.
    values: Floats
    out: Floats
    # The last sweep moved no state by more than `negligible` outside these two.
    negligible: float
    first_moved: int
    last_moved: int

    def __init__(self, model: Model, gamma: float = 1.0) -> None:
        self.gamma, self.n_actions = gamma, model.n_actions
        self.offsets = model.offsets[:0] if model.deterministic else model.offsets
        self.next_states = model.next_states
        self.weights = gamma * model.probabilities
        self.weights[model.terminal] = 0
        self.rewards = model.expected_rewards.flatten()

    def action_value(self, pair: int) -> float:
        at, values = unsigned(pair), self.values
        total = self.rewards[at]
        if self.offsets.size == 0:
            total += self.weights[at] * values[unsigned(self.next_states[at])]
        else:
            k, end = unsigned(self.offsets[at]), unsigned(self.offsets[unsigned(pair + 1)])
            while k < end:
                total += self.weights[k] * values[unsigned(self.next_states[k])]
                k += unsigned(1)
        return float(total)

    def sweep(self, start: int, stop: int, backwards: bool) -> tuple[float, float, float]:
        """Write maxₐ Q into `out`, and return the least and greatest change and the largest size.

        If `out` is `values`, each state sees the new values of those before it (Gauss–Seidel).
        """
        low, high, size, first, last = math.inf, -math.inf, 0.0, stop, start
        for i in range(start, stop):
            state = start + stop - 1 - i if backwards else i
            best = -math.inf
            for pair in range(state * self.n_actions, (state + 1) * self.n_actions):
                value = self.action_value(pair)
                best = value if value > best else best
            change = best - self.values[unsigned(state)]
            # Values decay into subnormal numbers, on which arithmetic is very slow.
            self.out[unsigned(state)] = 0.0 if abs(best) < 1e-280 else best
            low = change if change < low else low
            high = change if change > high else high
            size = abs(best) if abs(best) > size else size
            if abs(change) > self.negligible:
                first, last = min(first, state), max(last, state)
        self.first_moved, self.last_moved = first, last
        return low, high, size

    def fill(self) -> None:
        for pair in range(self.out.size):
            self.out[pair] = self.action_value(pair)

    def absorb_self_loops(self) -> None:
        for pair in range(self.rewards.size):
            first, end = pair, pair + 1
            if self.offsets.size:
                first, end = self.offsets[pair], self.offsets[pair + 1]
            stays = 0.0
            for k in range(first, end):
                if 0 <= pair - int(self.next_states[k]) * self.n_actions < self.n_actions:
                    stays, self.weights[k] = stays + self.weights[k], 0.0
            if stays > 0:
                repeats = 1 / (1 - min(stays, self.gamma))
                self.rewards[pair] *= repeats
                for k in range(first, end):
                    self.weights[k] *= repeats

    # The rest is plain Python.

    def q(self, values: Floats) -> Floats2:
        self.values, self.out = values, np.empty(self.rewards.size)
        self._fill()
        return self.out.reshape(-1, self.n_actions)

    def back_up(self, values: Floats, out: Floats) -> tuple[float, float, float]:
        """One whole `sweep` from `values` into `out`."""
        self.values, self.out = values, out
        changes: tuple[float, float, float] = self.compiled_sweep(0, values.size, False)
        return changes

    def skip_self_loops(self) -> None:
        """Let an action that may leave the state unchanged repeat until it does not. The discounted
        fixed point is the same, and is reached in far fewer sweeps."""
        bind(Bellman.absorb_self_loops, self)()

    @functools.cached_property
    def compiled_sweep(self) -> Any:
        return bind(Bellman.sweep, self, like=(0, 0, False))

    @functools.cached_property
    def _fill(self) -> Any:
        return bind(Bellman.fill, self)
