"""A continuum of arms."""

from typing import Any, ClassVar, Literal

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from exploregym.envs.bandits.arms import Arms
from exploregym.envs.bandits.base import BanditEnv, numbers
from exploregym.errors import InputError
from exploregym.options import option

BINS = 64


class ContinuousArms(Arms):
    """`means` are evenly spaced knots, and `pulls` is a histogram over [0, 1]."""

    last_point: float

    def accepts(self, action: Any) -> bool:
        return bool(0 <= action <= 1)

    def mean_at(self, x: float) -> float:
        position = x * (self.means.size - 1)
        knot = min(int(position), self.means.size - 2)
        left: float = self.means[knot]
        right: float = self.means[knot + 1]
        return left + (position - knot) * (right - left)

    def score(self, action: Any) -> None:
        self.last_point = action
        self.pulls[min(int(action * BINS), BINS - 1)] += 1
        self.regret += self.best - self.mean_at(action)

    def draw(self, action: Any) -> float:
        return self.noise.draw(self.mean_at(action), action, self.rng)

    def kept_action(self, number: float) -> Any:
        return number


class LipschitzBandit(BanditEnv):
    """A continuum of Bernoulli arms on [0, 1], where near arms have near means.

    The mean joins evenly spaced `means` by straight lines. By default it is the upper edge of three
    tents with heights 0.9, 0.75 and 0.6, drawn from `instance_seed`, and its slope is at most 1.
    `lipschitz` holds the steepest slope.
    """

    example_action: ClassVar[Any] = 0.0
    world: ContinuousArms

    means: Any = option(None, "The means at two or more evenly spaced points from 0 to 1.")
    instance_seed: int = option(0, "Seeds the problem. `reset(seed=…)` seeds the noise.", ge=0)
    feedback: Literal["bandit"] = option("bandit", "A continuum cannot give full feedback.")

    def build(self) -> Arms:
        if self.means is None:
            rng, x = np.random.default_rng(self.instance_seed), np.linspace(0, 1, 257)
            peaks = x[(rng.integers(257) + rng.permutation([0, 86, 171])) % 257, None]
            self.means = (np.array([[0.9], [0.75], [0.6]]) - abs(x - peaks)).max(axis=0)
        self.means = means = numbers(self.means, "means", low=0, high=1)
        if means.size < 2:
            raise InputError("Give at least two means: the first is at 0 and the last at 1.")
        self.lipschitz = float(abs(np.diff(means)).max() * (means.size - 1))
        return ContinuousArms(means=means, noise=self.bernoulli_noise())

    def setup_actions(self) -> None:
        self.world.pulls = np.zeros(BINS, np.int64)
        self.action_space = gym.spaces.Box(0.0, 1.0, (1,), np.float32)

    def world_action(self, action: Any) -> float:
        try:
            if 0 <= (x := float(np.asarray(action).item())) <= 1:
                return x
        except (TypeError, ValueError):
            pass
        raise InputError(f"The action {action!r} is out of range: give one number from 0 to 1.")

    def gym_action(self, action: Any) -> Any:
        return np.array([action], np.float32)

    def text(self) -> str:
        from exploregym.envs.bandits import rendering

        return rendering.continuum_text(self.world)

    def picture(self) -> NDArray[np.uint8]:
        from exploregym.envs.bandits import rendering

        return rendering.continuum_picture(self.world)
