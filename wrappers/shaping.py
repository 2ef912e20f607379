"""From a bare score to the reward that is paid. Every bonus and adapter goes through here."""

import functools
import math
from typing import Any

import numpy as np

from exploregym.errors import InputError
from exploregym.jit import bind
from exploregym.jit.primitives import grown, signed
from exploregym.kernel import Floats, Ints, Ints3, Kernel
from exploregym.rng import scramble

LARGEST = 10.0  # No normalised score is more than this many times the usual one.
LONGEST = 10_000  # Steps after which an episode's visits are forgotten, so that streams work.
_REGISTERS = 4096


class Shaper(Kernel):
    """bonus = scale·(x − mean of x)/√(1 + t/fade), where x = score / mean of |score|.

    The means are moving ones. A closed gate makes x zero, and is left out of the mean of |score|.
    """

    scale: float
    normalize: bool
    center: bool
    window: int
    fade: int
    learning: bool
    paying: bool
    steps: int
    openings: int
    usual: float
    mean: float

    def shape(self, score: float, gate: bool, learn: bool) -> float:
        if not math.isfinite(score):
            raise InputError("A bonus is NaN or infinite. Check its score, and the observations.")
        value = score if gate else 0.0
        if learn and gate:
            self.openings += 1
            self.usual += (abs(score) - self.usual) / min(self.openings, self.window)
        if self.normalize and value != 0:
            value /= max(self.usual if self.openings else abs(value), abs(value) / LARGEST)
        if learn:
            self.steps += 1
            self.mean += (value - self.mean) / min(self.steps, self.window)
        scale = self.scale / math.sqrt(1 + self.steps / self.fade) if self.fade else self.scale
        return scale * (value - self.mean if self.center else value)

    @functools.cached_property
    def reshape(self) -> Any:
        """`reshape(scores, factors, total)` adds each bonus to `total`, learning nothing."""
        return bind(_reshape, self, like=(np.zeros(0),) * 3)


def _reshape(shaper: Shaper, scores: Floats, factors: Floats, total: Floats) -> None:
    for i in range(scores.size):
        total[i] += shaper.shape(scores[i] * factors[i], factors[i] != 0, False)


class Visits(Kernel):
    """How often each copy of an environment has met each key in its current episode."""

    slots: Ints3  # [slot, copy] holds an episode's number, a key, and its visits.
    episodes: Ints
    lengths: Ints

    def __init__(self, copies: int) -> None:
        self.slots = np.zeros((64, copies, 3), np.int64)
        self.episodes, self.lengths = np.ones(copies, np.int64), np.zeros(copies, np.int64)

    def forget(self, copy: int) -> None:
        self.episodes[copy] += 1
        self.lengths[copy] = 0

    def visit(self, copy: int, key: int) -> int:
        """The visits so far, this one included."""
        if self.lengths[copy] == LONGEST:
            self.forget(copy)
        self.lengths[copy] += 1
        if 2 * self.lengths[copy] > self.slots.shape[0]:
            self.grow()
        entry = self.entry(copy, key)
        entry[2] += 1
        return signed(entry[2])

    def entry(self, copy: int, key: int) -> Any:
        mask, episode = self.slots.shape[0] - 1, self.episodes[copy]
        slot = signed(scramble(key)) & mask
        while self.slots[slot, copy, 0] == episode and self.slots[slot, copy, 1] != key:
            slot = (slot + 1) & mask
        entry = self.slots[slot, copy]
        if entry[0] != episode:
            entry[0], entry[1], entry[2] = episode, key, 0
        return entry

    def grow(self) -> None:
        """Move every entry to a table twice as long, under a new number for its episode."""
        old = self.slots
        self.slots = grown(old, 2 * old.shape[0], 0)
        for copy in range(old.shape[1]):
            self.episodes[copy] += 1
            for slot in range(old.shape[0]):
                if old[slot, copy, 0] == self.episodes[copy] - 1:
                    self.entry(copy, old[slot, copy, 1])[2] = old[slot, copy, 2]


class Coverage(Kernel):
    """Estimates the number of distinct keys to about 2%, in fixed memory (HyperLogLog)."""

    ranks: Ints

    def __init__(self) -> None:
        self.ranks = np.zeros(_REGISTERS, np.int64)

    def add(self, key: int) -> None:
        bits = signed(scramble(key + 1))
        register, rank = bits & (_REGISTERS - 1), 1
        while rank < 52 and (bits >> (11 + rank)) & 1:
            rank += 1
        self.ranks[register] = max(self.ranks[register], rank)

    def estimate(self) -> int:
        empty = int(np.sum(self.ranks == 0))
        guess = 0.7211 * _REGISTERS**2 / float(np.sum(0.5**self.ranks))
        if empty and guess < 2.5 * _REGISTERS:
            guess = _REGISTERS * math.log(_REGISTERS / empty)
        return round(guess)


class Payer(Kernel):
    """Shapes one bonus for the copies of one environment, whose episodes it follows."""

    shaper: Shaper
    coverage: Coverage
    visits: Visits
    first_visit: bool
    visit_power: float  # The score is divided by the episode's visits to this power.
    factor: float  # The episodic part of the last payment; 0 if the gate was closed.

    def begin(self, copy: int, key: int) -> None:
        self.visits.forget(copy)
        self.visits.visit(copy, key)

    def pay(self, copy: int, key: int, score: float, factor: float) -> float:
        if self.first_visit or self.visit_power > 0:
            visits = self.visits.visit(copy, key)
            if visits > 1:
                factor *= (
                    0.0 if self.first_visit else math.exp(-self.visit_power * math.log(visits))
                )
        if self.shaper.learning:
            self.coverage.add(key)
        self.factor = factor
        return self.shaper.shape(score * factor, factor != 0, self.shaper.learning)

    @functools.cached_property
    def begin_all(self) -> Any:
        return bind(_begin_all, self, like=(np.zeros(0, np.int64),) * 2)

    @functools.cached_property
    def pay_all(self) -> Any:
        whole, real = np.zeros(0, np.int64), np.zeros(0)
        return bind(_pay_all, self, like=(whole, whole, real, real, real))


def _begin_all(payer: Payer, copies: Ints, keys: Ints) -> None:
    for i in range(copies.size):
        payer.begin(copies[i], keys[i])


def _pay_all(
    payer: Payer, copies: Ints, keys: Ints, scores: Floats, factors: Floats, total: Floats
) -> None:
    for i in range(copies.size):
        total[i] += payer.pay(copies[i], keys[i], scores[i], factors[i])
        factors[i] = payer.factor
