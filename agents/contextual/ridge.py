"""Ridge regression for each arm, and the features that it regresses on."""

import math
from typing import Any

import gymnasium as gym
import numpy as np

from exploregym.errors import InputError
from exploregym.jit.primitives import unsigned
from exploregym.kernel import Floats, Floats3, Ints, Kernel, read_only


class Features(Kernel):
    size: int

    def fill(self, seen: Any, x: Floats) -> None:
        """Write an observation's features at the start of `x`."""
        raise NotImplementedError


class Scaled(Features):
    """A vector, with each entry that has declared bounds brought into [−1, 1]."""

    centres: Floats
    factors: Floats

    def __init__(self, space: gym.spaces.Box, centred: bool) -> None:
        low, high = (bound.ravel().astype(np.float64) for bound in (space.low, space.high))
        # Some environments write the largest float for "no bound".
        bounded = (low > -1e30) & (high < 1e30) & (low < high)
        low, high = np.where(bounded, low, -1.0), np.where(bounded, high, 1.0)
        self.size = low.size
        self.centres = read_only((low + high) / 2 * centred)
        self.factors = read_only(1 / np.maximum(high - self.centres, self.centres - low))

    def fill(self, seen: Any, x: Floats) -> None:
        for i in range(self.size):
            if not abs(seen[i]) < 1e100:
                raise InputError("An observation holds NaN or an infinity. Fill in its features.")
            x[i] = (seen[i] - self.centres[i]) * self.factors[i]


class OneHot(Features):
    """A 0 or 1 for each value of each digit of an observation's key."""

    digits: Ints

    def fill(self, seen: Any, x: Floats) -> None:
        start, rest = self.size, seen
        for i in range(self.size):
            x[i] = 0.0
        for place in range(self.digits.size - 1, -1, -1):
            values = self.digits[place]
            start -= values
            x[start + rest % values] = 1.0
            rest //= values


class Ridge(Kernel):
    """For each arm, A = diag(penalties) + Σxxᵀ and b = Σrx, so that θ = A⁻¹b.

    It stores the triangle R with RᵀR = A, beside the column R⁻ᵀb, and updates both by Givens
    rotations. That is half the work of keeping A⁻¹, and rounding cannot make a variance negative.
    """

    factors: Floats3
    work: Floats

    def __init__(self, n_arms: int, penalties: Floats) -> None:
        size = penalties.size
        self.factors, self.work = np.zeros((n_arms, size, size + 1)), np.zeros(size + 1)
        self.factors[:, np.arange(size), np.arange(size)] = np.sqrt(penalties)

    def predict(self, arm: int, x: Floats) -> tuple[float, float]:
        """θ·x and xᵀA⁻¹x."""
        work, size, variance = self.load(x, 0.0), x.size, 0.0
        for i in range(size):
            row = self.factors[arm, i]
            w = work[i] / row[i]
            variance += w * w
            for j in range(unsigned(i + 1), unsigned(size + 1)):  # Unsigned, to be vectorised.
                work[j] -= w * row[j]
        return -work[size], variance

    def learn(self, arm: int, x: Floats, reward: float) -> None:
        work, size = self.load(x, reward), x.size
        for i in range(size):
            row = self.factors[arm, i]
            length = math.sqrt(row[i] * row[i] + work[i] * work[i])
            cos, sin = row[i] / length, work[i] / length
            for j in range(unsigned(i), unsigned(size + 1)):
                row[j], work[j] = cos * row[j] + sin * work[j], cos * work[j] - sin * row[j]

    def load(self, x: Floats, last: float) -> Floats:
        work = self.work
        for i in range(x.size):
            work[i] = x[i]
        work[x.size] = last
        return work
