"""Selection rules: from estimated values to an action. Bandit and tabular agents share them."""

import math
from typing import Literal

from exploregym.elementary import exp
from exploregym.errors import InputError
from exploregym.kernel import Floats, Kernel
from exploregym.options import Configurable, option
from exploregym.rng import Random

ALL_TIE, SOME_TIE = -1, -2  # In place of the best action, where there is no single one.


def highest(values: Floats) -> tuple[int, float, int]:
    """The first position of the largest value, that value, and how often it occurs."""
    best, top, ties = 0, values[0], 1
    for i in range(1, values.size):
        value = values[i]
        ties = 1 if value > top else ties + (value == top)
        best = i if value > top else best
        top = value if value > top else top
    return best, top, ties


def argmax(values: Floats, rng: Random) -> int:
    """The position of the largest value. Ties break at random."""
    best, top, ties = 0, largest(values), 0  # In lanes, two passes are quicker than `highest`.
    for i in range(values.size - 1, -1, -1):
        if values[i] == top:
            best, ties = i, ties + 1
    if ties > 1:
        rank = rng.integers(ties)
        for i in range(values.size):
            if values[i] == top:
                best, rank = i if rank == 0 else best, rank - 1
    return best


def largest(values: Floats) -> float:
    top: float = values[0]
    for i in range(1, values.size):
        top = values[i] if values[i] > top else top
    return top


def total_of(values: Floats) -> float:
    """The sum, added in the same order in every mode."""
    total = 0.0
    for i in range(values.size):
        total += values[i]
    return total


def top_two(values: Floats) -> tuple[int, float, float]:
    """A position of the largest value, that value, and the largest of the others."""
    best, top, second = 0, values[0], -math.inf
    for i in range(1, values.size):
        second = max(second, min(top, values[i]))
        best, top = i if values[i] > top else best, max(top, values[i])
    return best, top, second


def softmax(values: Floats, sharpness: float, chances: Floats) -> None:
    """Fill `chances` with exp(sharpness·value), normalised, in a way that cannot overflow."""
    top, total = largest(values), 0.0
    for i in range(values.size):
        chances[i] = exp(sharpness * (values[i] - top))
        total += chances[i]
    for i in range(values.size):
        chances[i] /= total


class Schedule(Kernel):
    """The chance of a random action after t steps: min(1, ε·δᵗ), or Auer's min(1, c/(t + 1))."""

    epsilon: float
    log_decay: float
    inverse: float

    def at(self, t: int) -> float:
        if self.inverse > 0:
            return min(1.0, self.inverse / (t + 1))
        return self.epsilon if self.log_decay == 0 else self.epsilon * math.exp(self.log_decay * t)


class Dithering(Configurable):
    """The options of ε-greedy."""

    epsilon: float = option(0.1, "The chance of a uniformly random action.", ge=0, le=1)
    decay: float = option(1.0, "δ: after t steps the chance is ε·δᵗ.", gt=0, le=1)
    schedule: Literal["constant", "auer"] = option(
        "constant", "`auer` makes the chance min(1, cK/(d²t)) (Auer et al. 2002)."
    )
    c: float = option(0.15, "Auer's c.", gt=0)
    d: float = option(0.1, "Auer's d: at most the gap between the best two actions.", gt=0)

    def make_schedule(self, n_actions: int) -> Schedule:
        if self.schedule == "constant":
            return Schedule(epsilon=self.epsilon, log_decay=math.log(self.decay))
        if self.decay != 1:
            raise InputError("schedule=auer has its own decay. Drop the option decay.")
        return Schedule(inverse=self.c * n_actions / (self.d * self.d))


class Rule(Kernel):
    """Picks an action from each one's estimated value and count, after `t` steps in all."""

    def pick(self, values: Floats, counts: Floats, t: int, rng: Random) -> int:
        return argmax(values, rng)

    def pick_led(self, leader: int, values: Floats, counts: Floats, t: int, rng: Random) -> int:
        """The same pick, from a caller who knows the best action, or that there is a tie."""
        return self.pick(values, counts, t, rng)


class EpsilonRule(Rule):
    """Any action with the scheduled chance, and otherwise the best."""

    schedule: Schedule

    def pick(self, values: Floats, counts: Floats, t: int, rng: Random) -> int:
        if rng.random() < self.schedule.at(t):
            return rng.integers(values.size)
        return argmax(values, rng)

    def pick_led(self, leader: int, values: Floats, counts: Floats, t: int, rng: Random) -> int:
        if rng.random() < self.schedule.at(t) or leader == ALL_TIE:
            return rng.integers(values.size)
        return argmax(values, rng) if leader == SOME_TIE else leader


class SoftmaxRule(Rule):
    """Each action in proportion to exp(value / temperature)."""

    temperature: float
    chances: Floats  # Room for one number an action.

    def pick(self, values: Floats, counts: Floats, t: int, rng: Random) -> int:
        softmax(values, 1 / self.temperature, self.chances)
        return rng.choice(self.chances)


class DoubtRule(Rule):
    """The largest value + doubt/√count, and an untried action before any other.

    The term acts only here, at selection. It is not propagated as a reward bonus would be.
    """

    doubt: float
    scores: Floats  # Room for one number an action.

    def pick(self, values: Floats, counts: Floats, t: int, rng: Random) -> int:
        for i in range(values.size):
            tried = counts[i] > 0
            self.scores[i] = values[i] + self.doubt / math.sqrt(counts[i]) if tried else math.inf
        return argmax(self.scores, rng)
