"""Information-directed sampling for Bernoulli arms."""

import math

import numpy as np

from exploregym.agents.bandit.bayesian import Bayesian, BetaPrior
from exploregym.agents.bandit.formulas import kl
from exploregym.agents.bandit.posteriors import Beta
from exploregym.errors import InputError
from exploregym.kernel import Floats, Floats2, read_only
from exploregym.options import option

MOST_ARMS = 2000
_NEGLIGIBLE = 1e-14


class IDS(BetaPrior, Bayesian):
    """The mix of two arms with the least regret² per unit of information (Russo and Van Roy 2014).

    The information is about which arm is best. The integrals are sums over a grid of `points`
    means, so a step costs about K²·points operations. It takes up to 2,000 arms, and refuses to go
    past points² pulls of one arm, by when the posterior is narrower than the grid.
    """

    points: int = option(256, "The size of the grid.", ge=16, le=16_384)
    belief: Beta
    grid: Floats
    mass: Floats2  # [arm, point]: the posterior.
    below: Floats2  # [point, arm]: P(mean < point), counting half of the point's own mass.
    mean_below: Floats2  # [point, arm]: E[mean | mean < point].
    joint: Floats2  # [best, arm]: E[arm's mean, on the event that `best` is best].
    best: Floats  # Each arm's chance of being best.
    regrets: Floats
    gains: Floats
    planned: bool
    first: int
    second: int
    share: float  # The chance of `first`.

    def setup(self) -> None:
        arms, points = self.n_actions, self.points
        if arms > MOST_ARMS:
            raise InputError(f"ids takes up to {MOST_ARMS:,} arms, not {arms:,}. Use thompson.")
        self.belief = Beta(arms, (self.alpha, self.beta))
        self.grid = grid = read_only((np.arange(points) + 0.5) / points)
        log_prior = (self.alpha - 1) * np.log(grid) + (self.beta - 1) * np.log1p(-grid)
        self.mass = np.tile(np.exp(log_prior - log_prior.max()), (arms, 1))
        self.below, self.mean_below = np.zeros((2, points, arms))
        self.joint = np.zeros((arms, arms))
        self.best, self.regrets, self.gains = np.zeros((3, arms))
        self.tabulate(0)
        self.mass[:] = self.mass[0]
        self.below[:], self.mean_below[:] = self.below[:, :1], self.mean_below[:, :1]

    def revise(self, arm: int, reward: float) -> None:
        if self.counts[arm] > self.points * self.points:
            raise InputError("ids is past its limit of points² pulls of an arm. Raise points.")
        won = reward == 1 if reward * (1 - reward) == 0 else self.rng.random() < reward
        self.belief.learn(self, arm, 1.0 if won else 0.0)
        for x in range(self.points):
            self.mass[arm, x] *= self.grid[x] if won else 1 - self.grid[x]
        self.tabulate(arm)
        self.planned = False

    def tabulate(self, arm: int) -> None:
        mass, total = self.mass[arm], 0.0
        for x in range(self.points):
            total += mass[x]
        below = moment = 0.0
        for x in range(self.points):
            mass[x] = max(mass[x] / total, 1e-100)
            half = mass[x] / 2
            self.below[x, arm] = below + half
            self.mean_below[x, arm] = (moment + half * self.grid[x]) / (below + half)
            below += mass[x]
            moment += mass[x] * self.grid[x]

    def choose(self) -> int:
        if not self.planned:
            self.integrate()
            self.weigh()
            self.mix()
            self.planned = True
        arm = self.first if self.rng.random() < self.share else self.second
        return self.any_like(arm)

    def integrate(self) -> None:
        """Fill `best` and `joint`."""
        arms = self.n_actions
        for best in range(arms):
            self.best[best] = 0.0
            for arm in range(arms):
                self.joint[best, arm] = 0.0
        for x in range(self.points - 1, -1, -1):
            below, mean_below, all_below = self.below[x], self.mean_below[x], 1.0
            for arm in range(arms):
                all_below = max(all_below * below[arm], 1e-200)
            if all_below < _NEGLIGIBLE:
                break
            for best in range(arms):
                chance = self.mass[best, x] / below[best] * all_below
                if chance > _NEGLIGIBLE:
                    joint = self.joint[best]
                    for arm in range(arms):
                        joint[arm] += chance * mean_below[arm]
                    joint[best] += chance * (self.grid[x] - mean_below[best])
                    self.best[best] += chance

    def weigh(self) -> None:
        """Fill each arm's expected regret, and its information about the best arm."""
        arms, total, ideal = self.n_actions, 0.0, 0.0
        for best in range(arms):
            total += self.best[best]
            ideal += self.joint[best, best]
        for arm in range(arms):
            mean = gain = 0.0
            for best in range(arms):
                mean += self.joint[best, arm] / total
            for best in range(arms):
                if self.best[best] > 0:
                    gain += self.best[best] * kl(self.joint[best, arm] / self.best[best], mean)
            self.regrets[arm] = max(ideal / total - mean, 0.0)
            self.gains[arm] = max(gain / total, 1e-300)

    def mix(self) -> None:
        """Find the pair of arms, and the share between them, with the least regret²/gain."""
        least = math.inf
        for i in range(self.n_actions):
            for j in range(self.n_actions):
                regret, gain = self.regrets[j], self.gains[j]
                more_regret, more_gain = self.regrets[i] - regret, self.gains[i] - gain
                share = 0.0
                if more_regret > 1e-15 and more_gain > 1e-200:
                    share = min(max(regret / more_regret - 2 * gain / more_gain, 0.0), 1.0)
                regret += share * more_regret
                ratio = regret * regret / (gain + share * more_gain)
                if ratio < least:
                    least, self.first, self.second, self.share = ratio, i, j, share

    def any_like(self, arm: int) -> int:
        """A random one of the arms with the same record, which rounding alone told apart."""
        shapes, chosen, alike = self.belief.shapes, arm, 0
        for other in range(self.n_actions):
            if shapes[other, 0] == shapes[arm, 0] and shapes[other, 1] == shapes[arm, 1]:
                alike += 1
                chosen = other if self.rng.random() * alike < 1 else chosen
        return chosen
