"""Bandits whose rewards an adversary sets."""

from typing import Any, Literal

import numpy as np

from exploregym.envs.bandits.arms import Arms, Noise
from exploregym.envs.bandits.base import MOST_ARMS, DrawnBandit, numbers
from exploregym.errors import InputError, check_room
from exploregym.kernel import Floats, Floats2, Ints, Ints2, Kernel
from exploregym.options import option
from exploregym.rng import Random, as_seed


class Adversary(Kernel):
    """Sets each round's rewards before the learner chooses."""

    def rewind(self) -> None:
        """Go back to the first round."""

    def fill(self, rewards: Floats, t: int, last_arm: int) -> None:
        raise NotImplementedError


class Table(Adversary):
    rewards: Floats2

    def fill(self, rewards: Floats, t: int, last_arm: int) -> None:
        row = self.rewards[t % self.rewards.shape[0]]
        for arm in range(rewards.size):
            rewards[arm] = row[arm]


class UcbTrap(Adversary):
    """Each epoch is a famine, a short lure away from the best arm, and a feast.

    The famine leaves all estimates low and all confidence bounds narrow. The lure lifts another
    arm's estimate, and through the feast that arm keeps rising while the best arm's stays put.
    """

    favourite: int
    start: int
    end: int

    def rewind(self) -> None:
        self.start = self.end = 0

    def fill(self, rewards: Floats, t: int, last_arm: int) -> None:
        if t == self.end:
            self.start, self.end = t, max(8 * rewards.size, int(1.3 * t))
        progress = (t - self.start) / (self.end - self.start)
        for arm in range(rewards.size):
            rewards[arm] = 0.0 if progress < 0.4 else 0.7
        rewards[self.favourite] = 0.2 if progress < 0.4 else 0.0 if progress < 0.42 else 1.0


class Alternating(Adversary):
    """The arms take turns to pay nothing, and the one whose turn it is has the highest total."""

    def fill(self, rewards: Floats, t: int, last_arm: int) -> None:
        for arm in range(rewards.size):
            rewards[arm] = 1.0 if t > 0 else 1 - arm / rewards.size
        if t > 0:
            rewards[(t - 1) % rewards.size] = 0.0


class Coins(Adversary):
    seed: int
    rng: Random = Random()

    def rewind(self) -> None:
        self.rng.seed(self.seed, 0)

    def fill(self, rewards: Floats, t: int, last_arm: int) -> None:
        for arm in range(rewards.size):
            rewards[arm] = 1.0 * (self.rng.random() < 0.5)


class Predictor(Adversary):
    """Pays nothing for the arm that has most often followed the learner's last one."""

    follows: Ints2
    likeliest: Ints
    previous: int

    def rewind(self) -> None:
        self.previous = 0
        for arm in range(self.likeliest.size):
            self.likeliest[arm] = arm
            for other in range(self.likeliest.size):
                self.follows[arm, other] = 0

    def fill(self, rewards: Floats, t: int, last_arm: int) -> None:
        if t > 1:
            counts = self.follows[self.previous]
            counts[last_arm] += 1
            if counts[last_arm] >= counts[self.likeliest[self.previous]]:
                self.likeliest[self.previous] = last_arm
        for arm in range(rewards.size):
            rewards[arm] = 1.0
        if t > 0:
            self.previous = last_arm
            rewards[self.likeliest[last_arm]] = 0.0


class AdversarialArms(Arms):
    """`means` holds this round's rewards, which have no noise."""

    adversary: Adversary
    totals: Floats
    earned: float

    def rewind(self) -> None:
        self.adversary.rewind()
        self.earned = 0.0
        for arm in range(self.totals.size):
            self.totals[arm] = 0.0

    def begin_round(self) -> None:
        self.adversary.fill(self.means, self.clock, self.last_arm)

    def score(self, action: Any) -> None:
        self.last_arm = action
        self.pulls[action] += 1
        self.earned += self.means[action]
        for arm in range(self.totals.size):
            self.totals[arm] += self.means[arm]
        self.regret = self.totals[self.leader()] - self.earned

    def leader(self) -> int:
        """The best fixed arm in hindsight."""
        leader = 0
        for arm in range(1, self.totals.size):
            leader = arm if self.totals[arm] > self.totals[leader] else leader
        return leader


class AdversarialBandit(DrawnBandit):
    """Rewards set by an adversary, with regret against the best fixed arm in hindsight.

    Give your own T×K table as `rewards`, which repeats after T steps, or name an `adversary`:

    - `ucb-trap`, the default: a fixed sequence on which UCB1's regret is linear. In epochs that
      grow by 30%, the best arm pays 0.2, 0 and 1 for 40%, 2% and 58% of the time, and the others
      0, 0.7 and 0.7.
    - `alternating`: the arms take turns to pay 0 instead of 1, which defeats following the leader.
    - `random`: fair coins, tossed in advance from `instance_seed`.
    - `adaptive`: it sees past choices, predicts the next from the last, and pays 0 for that arm and
      1 for the others.
    """

    n_arms: int | None = option(None, "How many arms; 2 by default.", ge=1, le=MOST_ARMS)
    rewards: Any = option(None, "A table with a row for each step and a column for each arm.")
    adversary: Literal["ucb-trap", "alternating", "random", "adaptive"] | None = option(
        None, "A built-in adversary; `ucb-trap` by default."
    )

    def build(self) -> Arms:
        self.reward_bounds = (0.0, 1.0)
        adversary = (
            self.built_in(self.count_arms(default=2)) if self.rewards is None else self.table()
        )
        means, totals = np.zeros((2, self.count_arms()))
        return AdversarialArms(means=means, totals=totals, noise=Noise(), adversary=adversary)

    def table(self) -> Adversary:
        if self.adversary is not None:
            raise InputError("Give rewards or adversary, not both.")
        rewards = numbers(self.rewards, "rewards", ndim=(2,))
        self.count_arms(rewards.shape[1])
        low, high = float(rewards.min()), float(rewards.max())
        if low < 0 or high > 1:
            self.reward_bounds = (low, high)
        return Table(rewards=rewards)

    def built_in(self, n_arms: int) -> Adversary:
        match self.adversary:
            case "alternating":
                return Alternating()
            case "random":
                return Coins(seed=as_seed(self.instance_seed))
            case "adaptive":
                check_room(n_arms * n_arms, "The adaptive adversary", "Use fewer arms.")
                follows = np.zeros((n_arms, n_arms), np.int64)
                return Predictor(follows=follows, likeliest=np.arange(n_arms))
        return UcbTrap(favourite=int(self.instance_rng().integers(n_arms)))
