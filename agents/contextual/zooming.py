"""A policy for a continuum of arms."""

import math
from typing import TYPE_CHECKING, Any, ClassVar

import gymnasium as gym
import numpy as np

from exploregym.agents.bandit.base import Bounded
from exploregym.agents.bandit.scaling import Scale, unit_scale
from exploregym.agents.compiled import KernelAgent
from exploregym.agents.rules import argmax
from exploregym.errors import InputError
from exploregym.jit.primitives import grown
from exploregym.kernel import Floats
from exploregym.options import option

if TYPE_CHECKING:
    import pandas as pd

_GRID = 2.0**20  # Arms lie on multiples of its inverse, which a float32 action holds exactly.


class Zooming(Bounded, KernelAgent):
    """Places arms on an interval, more densely where it pays (Kleinberg, Slivkins and Upfal 2008).

    An arm with n pulls has the radius r = √(c·ln t/(n + 1)), and covers the points within r/L of
    it. A point left uncovered becomes an arm, and the highest m + 2r is pulled. The paper restarts
    in phases and has a far wider radius, as its proof needs; here t just grows, or is the
    `horizon`. Feedback for a point that is not an arm goes to the nearest one.

    Without an environment, make it from the `Box` of its actions.
    """

    example_action: ClassVar[Any] = 0.0
    lipschitz: float = option(
        1.0, "L: the steepest slope of the mean, with rewards and actions on [0, 1].", gt=0, le=1e3
    )
    c: float = option(0.125, "The constant under the root.", ge=1e-3)
    horizon: int | None = option(None, "If given, the formula has this number for t.", ge=2)
    scale: Scale
    low: float
    width: float
    fixed_time: int
    t: int
    points: Floats  # In [0, 1], from left to right.
    counts: Floats
    means: Floats
    radii: Floats
    scratch: Floats

    def select(self, seen: Any) -> float:
        for arm in range(self.points.size):
            tried = self.counts[arm] > 0
            self.scratch[arm] = self.means[arm] + 2 * self.radii[arm] if tried else math.inf
        return self.action(argmax(self.scratch, self.rng))

    def observe(
        self, seen: Any, action: float, reward: float, after: Any, terminated: bool, truncated: bool
    ) -> None:
        reward = self.scale.apply(reward)
        arm = self.nearest((action - self.low) / self.width)
        self.counts[arm] += 1
        self.means[arm] += (reward - self.means[arm]) / self.counts[arm]
        self.t += 1
        while self.cover():
            pass

    def exploit(self, seen: Any, step: int) -> float:
        for arm in range(self.points.size):
            self.scratch[arm] = self.means[arm] - self.radii[arm]
        return self.action(argmax(self.scratch, self.rng))

    def action(self, arm: int) -> float:
        return float(self.low + self.width * self.points[arm])

    def nearest(self, x: float) -> int:
        arm = 0
        while arm + 1 < self.points.size and 2 * x > self.points[arm] + self.points[arm + 1]:
            arm += 1
        return arm

    def cover(self) -> bool:
        """Bring the radii up to date, and put an arm in the first gap, if there is one."""
        spread = self.c * math.log(self.fixed_time or max(self.t, 2))
        size, start = self.points.size, 1.0
        for arm in range(size - 1, -1, -1):
            self.radii[arm] = math.sqrt(spread / (self.counts[arm] + 1))
            start = min(start, self.points[arm] - self.radii[arm] / self.lipschitz)
            self.scratch[arm] = start  # Where the cover of this arm and those to its right starts.
        end = 0.0
        for arm in range(size + 1):
            start = self.scratch[arm] if arm < size else 1.0
            if start - end > 2 / _GRID:
                self.insert(arm, math.floor((end + start) / 2 * _GRID) / _GRID)
                return True
            if arm < size:
                end = max(end, self.points[arm] + self.radii[arm] / self.lipschitz)
        return False

    def insert(self, place: int, point: float) -> None:
        self.points = _inserted(self.points, place, point)
        self.counts = _inserted(self.counts, place, 0.0)
        self.means = _inserted(self.means, place, 0.0)
        self.radii = grown(self.radii, self.points.size, 0.0)
        self.scratch = grown(self.scratch, self.points.size, 0.0)

    # The rest is plain Python.

    def prepare_actions(self) -> None:
        space = self.action_space
        if not isinstance(space, gym.spaces.Box) or space.low.size != 1 or not space.is_bounded():
            raise InputError(
                f"zooming needs one continuous action between bounds, as in Bandit-Lipschitz-v0, "
                f"not {space}. For separate arms use ucb1 or thompson."
            )
        self._box = space
        self.low, self._high = space.low.item(), space.high.item()
        self.width = self._high - self.low
        if not self.width:
            raise InputError(f"{space} has only one action. Widen its bounds.")

    def setup(self) -> None:
        self.scale = unit_scale("zooming", self.problem, self.reward_bounds, stds=2.0)
        self.fixed_time = self.horizon or 0
        self.points = np.array([0.5])
        self.counts, self.means, self.radii, self.scratch = np.zeros((4, 1))
        while self.cover():
            pass

    def encode(self, obs: Any) -> int:
        return 0

    def gym_action(self, action: Any) -> Any:
        return np.full(self._box.shape, min(action, self._high), self._box.dtype)

    def kernel_action(self, action: Any) -> float:
        try:
            if self.low <= (x := np.asarray(action, self._box.dtype).item()) <= self._high:
                return float(x)
        except (TypeError, ValueError):
            pass
        raise InputError(
            f"The action {action!r} is out of range: give one number from {self.low:g} to "
            f"{self._high:g}."
        )

    def beliefs(self) -> "pd.DataFrame":
        """A row for each arm placed so far: its pulls, its estimate, and the interval m ± 2r."""
        import pandas as pd

        means = self.scale.origin + self.scale.span * np.where(self.counts > 0, self.means, np.nan)
        reach = 2 * self.scale.span * self.radii
        columns = {
            "pulls": self.counts.copy(),
            "estimate": means,
            "low": means - reach,
            "high": means + reach,
        }
        return pd.DataFrame(columns, pd.Index(self.low + self.width * self.points, name="arm"))


def _inserted(values: Floats, place: int, value: float) -> Floats:
    longer = grown(values, values.size + 1, value)
    for i in range(place, values.size):
        longer[i + 1] = values[i]
    longer[place] = value
    return longer
