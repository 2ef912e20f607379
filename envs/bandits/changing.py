"""Bandits whose means change with time."""

import math
from typing import Any

import numpy as np

from exploregym.envs.bandits.arms import Arms, Noise
from exploregym.envs.bandits.base import DrawnBandit
from exploregym.errors import InputError
from exploregym.kernel import Floats, Floats2, Ints, read_only
from exploregym.loop import FOREVER
from exploregym.options import option
from exploregym.rng import Random, as_seed


class SwitchingArms(Arms):
    phases: Floats2
    change_points: Ints  # Empty if there is a change every `period` rounds.
    period: int
    changes: int
    next_change: int

    def rewind(self) -> None:
        self.changes, self.next_change = -1, 0

    def begin_round(self) -> None:
        if self.clock < self.next_change:
            return
        self.changes += 1
        rows, n_arms = self.phases.shape
        shift = self.changes if rows == 1 else 0
        for arm in range(n_arms):
            self.means[(arm + shift) % n_arms] = self.phases[self.changes % rows, arm]
        self.find_best()
        if self.changes < self.change_points.size:
            self.next_change = self.change_points[self.changes]
        else:
            self.next_change = FOREVER if self.change_points.size else self.clock + self.period


class DriftingArms(Arms):
    start: Floats
    drift: float
    bounded: bool
    walk_seed: int
    walk: Random = Random()

    def rewind(self) -> None:
        self.walk.seed(self.walk_seed, 0)
        for arm in range(self.means.size):
            self.means[arm] = self.start[arm]

    def begin_round(self) -> None:
        if self.clock == 0:
            return self.find_best()
        best = -math.inf
        for arm in range(self.means.size):
            mean = self.means[arm] + self.drift * self.walk.normal()
            if self.bounded and abs(mean - 0.5) > 0.5:
                mean = reflect(mean)
            self.means[arm], best = mean, max(best, mean)
        self.best = best


def reflect(x: float) -> float:
    """Fold a number into [0, 1], as if between two mirrors."""
    return abs(x - 2 * math.floor(x / 2 + 0.5))


class ChangingBandit(DrawnBandit):
    """Bernoulli or Gaussian arms, with regret taken against each step's best."""

    std: float | None = option(None, "Makes rewards Gaussian with this deviation.", ge=0)

    def make_noise(self, n_arms: int) -> Noise:
        return self.bernoulli_noise() if self.std is None else self.gaussian_noise(self.std, n_arms)


class SwitchingBandit(ChangingBandit):
    """Arms whose means change abruptly.

    `means` has a row for each phase, and the rows repeat if there are more phases. If it is a
    single list, or is drawn, each change passes every mean on to the next arm. Rewards are
    Bernoulli unless `std` is given. Regret is taken against each step's best arm.
    """

    means: Any = option(None, "A row of means for each phase, or one list that rotates.")
    change_points: list[int] | None = option(None, "The numbers of steps before each change.")
    period: int | None = option(None, "Steps between changes; 1000 by default.", ge=1, lt=FOREVER)

    def build(self) -> Arms:
        phases = np.atleast_2d(self.settle_means(self.means, self.std is None, ndim=(1, 2)))
        if self.change_points is not None and self.period is not None:
            raise InputError("Give change_points or period, not both.")
        points = [FOREVER] if self.change_points == [] else self.change_points or []
        if not all(a < b <= FOREVER for a, b in zip([0, *points], points, strict=False)):
            raise InputError(f"change_points must be positive and increasing; got {points}.")
        if points and len(phases) > len(points) + 1:
            raise InputError(
                f"means has {len(phases)} phases, so it needs {len(phases) - 1} change_points."
            )
        return SwitchingArms(
            means=phases[0].copy(),
            noise=self.make_noise(phases.shape[1]),
            phases=phases,
            change_points=read_only(np.array(points, np.int64)),
            period=self.period or 1000,
        )


class DriftingBandit(ChangingBandit):
    """Arms whose means take a random walk.

    After each step every mean moves by N(0, drift²). Bernoulli means are reflected at 0 and 1. The
    walk is part of the problem, so it follows `instance_seed`. Regret is taken against each step's
    best arm.
    """

    means: Any = option(None, "Where the means start. By default they are drawn.")
    drift: float = option(0.01, "The standard deviation of each move.", ge=0, le=1e6)

    def build(self) -> Arms:
        start = self.settle_means(self.means, self.std is None)
        return DriftingArms(
            means=start.copy(),
            noise=self.make_noise(start.size),
            start=start,
            drift=self.drift,
            bounded=self.std is None,
            walk_seed=as_seed(self.instance_seed),
        )
