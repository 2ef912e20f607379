"""Policies that take each arm's mean reward to be linear in the context."""

import math
from statistics import NormalDist
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from exploregym.agents.contextual.base import ContextualPolicy
from exploregym.agents.contextual.ridge import Features, OneHot, Ridge, Scaled
from exploregym.agents.rules import argmax
from exploregym.errors import MOST_NUMBERS, InputError, check_room
from exploregym.jit import fused
from exploregym.kernel import Floats, Floats2, Ints, read_only
from exploregym.options import option

if TYPE_CHECKING:
    import pandas as pd

_FLAT = 1e-9  # The penalty on the intercept.


class LinearPolicy(ContextualPolicy):
    """One ridge regression for each arm. A subclass writes `index`.

    So that one setting serves most data, it departs from the papers in three ways. Features with
    declared bounds are brought into [−1, 1]. There is an intercept with next to no penalty, and
    each arm is pulled once first. Doubt is measured in the range of the rewards: the declared one,
    or else twice their standard deviation so far.
    """

    ridge: float = option(0.25, "λ: the penalty on each squared weight.", gt=0)
    intercept: bool = option(True, "Whether to add a constant feature.")
    reward_range: float | None = option(None, "The unit of doubt, in place of that range.", gt=0)
    n_features: int | None = option(
        None, "The size of a context, if there is no environment.", ge=1, le=MOST_NUMBERS
    )
    features: Features
    model: Ridge
    x: Floats
    scores: Floats
    counts: Floats
    t: int
    known_range: float  # Or 0.
    mean: float  # Of all rewards.
    squares: float  # Of their deviations from it.

    def index(self, mean: float, doubt: float) -> float:
        """An arm's score, from θ·x and √(xᵀA⁻¹x)."""
        raise NotImplementedError

    def select(self, seen: Any) -> int:
        self.features.fill(seen, self.x)
        unit = self.unit()
        for arm in range(self.n_actions):
            mean, variance = self.model.predict(arm, self.x)
            score = self.index(mean, unit * math.sqrt(variance))
            self.scores[arm] = score if self.counts[arm] > 0 else math.inf
        return argmax(self.scores, self.rng)

    def observe(
        self, seen: Any, action: int, reward: float, after: Any, terminated: bool, truncated: bool
    ) -> None:
        self.features.fill(seen, self.x)
        self.model.learn(action, self.x, reward)
        self.counts[action] += 1
        self.t += 1
        surprise = reward - self.mean
        self.mean += surprise / self.t
        self.squares += surprise * (reward - self.mean)

    def exploit(self, seen: Any, step: int) -> int:
        self.features.fill(seen, self.x)
        for arm in range(self.n_actions):
            mean, _ = self.model.predict(arm, self.x)
            self.scores[arm] = mean if self.counts[arm] > 0 else -math.inf
        return argmax(self.scores, self.rng)

    def unit(self) -> float:
        if self.known_range:
            return self.known_range
        return 2 * math.sqrt(self.squares / self.t) if self.squares > 0 else 1.0

    # The rest is plain Python.

    def prepare(self) -> None:
        if self.n_features is not None:
            box = gym.spaces.Box(-np.inf, np.inf, (self.n_features,), np.float64)
            self.declare_context(box, "n_features")
        super().prepare()
        space: Any = self.observation_space
        size = self._size if self._keys is None else sum(self._keys.sizes)
        check_room(
            self.n_actions * (size + 1) * (size + 2), type(self).__name__, "Use fewer features."
        )
        if self._keys is None:
            self.features = Scaled(space, centred=self.intercept)
        elif self._keys.size is not None:
            self.features = OneHot(size=size, digits=read_only(np.array(self._keys.sizes)))
        else:
            raise InputError(f"{space} is too large. Use gymnasium.wrappers.FlattenObservation.")
        self.x = np.ones(size + self.intercept)
        self.model = Ridge(self.n_actions, np.array([self.ridge] * size + [_FLAT] * self.intercept))
        self.scores, self.counts = np.zeros((2, self.n_actions))
        low, high = self.problem.reward_bounds or (0.0, 0.0)
        self.known_range = self.reward_range or high - low

    def encode(self, obs: Any) -> Any:
        if self._keys is not None and self._keys.size == 1 and np.size(obs) > 1:
            raise InputError(f"To give contexts, make this agent with n_features={np.size(obs)}.")
        return super().encode(obs)

    def update_batch(self, observations: ArrayLike, actions: ArrayLike, rewards: ArrayLike) -> None:
        """Learn from many rows: late feedback, or a log to start from.

        If any row is bad, nothing is learned.
        """
        rows: Any = np.asarray(observations) if hasattr(observations, "shape") else observations
        seen = np.array([self.encode(obs) for obs in rows])
        arms = np.array([self.kernel_action(arm) for arm in np.ravel(actions)], np.int64)
        try:
            paid = np.array(rewards, np.float64).reshape(-1)
        except (TypeError, ValueError) as error:
            raise InputError(f"The rewards must be numbers: {error}.") from None
        if not len(seen) == arms.size == paid.size:
            raise InputError("Give one action and one reward for each observation.")
        if not paid.size:
            return
        usable = np.isfinite(paid) & (abs(seen) < 1e100).reshape(paid.size, -1).all(axis=1)
        if not usable.all():
            raise InputError(f"Row {usable.argmin()} holds NaN or an infinity. Drop it.")
        _observe_all(self, seen, arms, paid)

    def beliefs(self, obs: Any, level: float = 0.95) -> "pd.DataFrame":
        """A row for each arm in this context: pulls, estimate, interval, and chance of selection.

        The interval takes the noise to have half the range of the rewards as its deviation.
        """
        import pandas as pd

        if not 0 < level < 1:
            raise InputError(f"level is the interval's coverage, between 0 and 1; got {level!r}.")
        self.features.fill(self.encode(obs), self.x)
        means, variances = np.array(
            [self.model.predict(a, self.x) for a in range(self.n_actions)]
        ).T
        doubts, untried = self.unit() * np.sqrt(variances), self.counts == 0
        reach = NormalDist().inv_cdf((1 + level) / 2) * doubts / 2
        with self.undisturbed():
            chances = untried / untried.sum() if untried.any() else self.chances(means, doubts)
        means[untried] = np.nan
        columns = {
            "pulls": self.counts.copy(),
            "estimate": means,
            "low": means - reach,
            "high": means + reach,
            "probability": chances,
        }
        return pd.DataFrame(
            columns, pd.Index(self._first_action + np.arange(reach.size), name="arm")
        )

    def chances(self, means: Floats, doubts: Floats) -> Floats:
        """Each arm's share of the wins in 20,000 draws of every index."""
        wins = np.zeros(self.n_actions)
        _count_wins(self, means.copy(), doubts, wins, 20_000)
        return wins / 20_000


class LinUCB(LinearPolicy):
    """The highest θ·x + α·√(xᵀA⁻¹x), with a ridge regression for each arm (Li et al. 2010).

    Features with declared bounds are brought into [−1, 1], and an intercept is added. α is in units
    of the rewards' range: the declared one, or else twice their standard deviation so far.
    """

    alpha: float = option(1.0, "α: the width of the confidence bound.", ge=0)

    def index(self, mean: float, doubt: float) -> float:
        return mean + self.alpha * doubt


class LinThompson(LinearPolicy):
    """The best arm under one sample θ ~ N(A⁻¹b, v²A⁻¹) for each arm (Agrawal and Goyal 2013).

    Only θ·x matters, so it draws that number directly. Features and rewards are scaled as for
    `linucb`. The paper's v is set for its proof, and explores far too much in practice.
    """

    scale: float = option(0.25, "v: the spread of the samples.", ge=0)

    def index(self, mean: float, doubt: float) -> float:
        return mean + self.scale * doubt * self.rng.normal()


@fused
def _observe_all(policy: LinearPolicy, seen: Floats2, arms: Ints, rewards: Floats) -> None:
    for row in range(arms.size):
        policy.observe(seen[row], arms[row], rewards[row], seen[row], False, False)


@fused
def _count_wins(policy: LinearPolicy, means: Floats, doubts: Floats, wins: Floats, n: int) -> None:
    for _ in range(n):
        for arm in range(wins.size):
            policy.scores[arm] = policy.index(means[arm], doubts[arm])
        wins[argmax(policy.scores, policy.rng)] += 1
