"""Bandits whose arms never change."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from exploregym.envs.bandits.arms import Arms, BetaNoise
from exploregym.envs.bandits.base import DrawnBandit
from exploregym.errors import InputError, unknown
from exploregym.kernel import Floats
from exploregym.options import option
from exploregym.registry import canonical

if TYPE_CHECKING:
    from exploregym.model import Model

# The reward distributions of Auer, Cesa-Bianchi and Fischer (2002), under the paper's numbers.
PRESETS = {
    "auer-1": [0.9, 0.6],
    "auer-2": [0.9, 0.8],
    "auer-3": [0.55, 0.45],
    "auer-11": [0.9] + [0.6] * 9,
    "auer-12": [0.9] + [0.8] * 3 + [0.7] * 3 + [0.6] * 3,
    "auer-13": [0.9] + [0.8] * 9,
    "auer-14": [0.55] + [0.45] * 9,
}


class StationaryBandit(DrawnBandit):
    """Arms with fixed means, which `means` holds once the bandit is built."""

    means: Any = option(None, "Each arm's mean reward. By default they are drawn.")

    @functools.cached_property
    def model(self) -> "Model":
        """The bandit as an MDP with one state, for `solve`."""
        from exploregym.model import Model

        arms = np.arange(self.means.size)
        return Model.from_outcomes(1, arms.size, 0, arms, 0, **self.outcomes())

    def outcomes(self) -> dict[str, Any]:
        return {"reward": self.means}

    def fixed_means(self, bounded: bool) -> Floats:
        means = self.means = self.settle_means(self.means, bounded)
        return means


class BernoulliBandit(StationaryBandit):
    """Arms that pay 1 with a fixed chance, and otherwise 0.

    Give `means`, name a `preset`, or let `n_arms` means be drawn from U(0, 1).
    """

    preset: str | None = option(
        None, "A problem of Auer et al. (2002): `auer-1` to `auer-3`, or `auer-11` to `auer-14`."
    )

    def build(self) -> Arms:
        if self.preset is not None:
            if self.means is not None:
                raise InputError("A preset has its own means. Give preset or means, not both.")
            if canonical(self.preset) not in PRESETS:
                raise unknown("preset", self.preset, PRESETS)
            self.means = PRESETS[canonical(self.preset)]
        return Arms(means=self.fixed_means(bounded=True), noise=self.bernoulli_noise())

    def outcomes(self) -> dict[str, Any]:
        return {"probability": [1 - self.means, self.means], "reward": [[0.0], [1.0]]}


class GaussianBandit(StationaryBandit):
    """Arms with normally distributed rewards.

    The default is Sutton and Barto's ten-armed testbed: means from N(0, 1), and unit noise.
    """

    std: Any = option(1.0, "The standard deviation of rewards: one for all arms, or one each.")

    def build(self) -> Arms:
        means = self.fixed_means(bounded=False)
        return Arms(means=means, noise=self.gaussian_noise(self.std, means.size))

    def outcomes(self) -> dict[str, Any]:
        return {"reward": self.means, "noise": self.std}


class BetaBandit(StationaryBandit):
    """Arms with continuous rewards on [0, 1].

    An arm with mean m pays Beta(cm, c(1 − m)), whose variance is m(1 − m)/(c + 1). Means are drawn
    from U(0, 1) unless given.
    """

    concentration: float = option(4.0, "c: the larger, the less noise.", gt=0)

    def build(self) -> Arms:
        self.reward_bounds = (0.0, 1.0)
        noise = BetaNoise(concentration=self.concentration)
        return Arms(means=self.fixed_means(bounded=True), noise=noise)
