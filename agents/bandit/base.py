"""What context-free bandit policies share: each arm's record, and use without an environment."""

import functools
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from exploregym import stack
from exploregym.agents.bandit.scaling import Scale, unit_scale
from exploregym.agents.compiled import KernelAgent, observe_checked
from exploregym.agents.rules import argmax
from exploregym.errors import InputError
from exploregym.jit import bind, fused
from exploregym.kernel import Floats, Ints
from exploregym.options import Configurable, option

if TYPE_CHECKING:
    import pandas as pd

MOST_IN_LANES = 32  # Arms. With more, it is quicker to skip most of them in one run at a time.
_DRAWS = 20_000


class Bounded(Configurable):
    """The option of a policy that assumes rewards in [0, 1]."""

    reward_bounds: tuple[float, float] | None = option(
        None, "The lowest and highest reward: by default the environment's, or else [0, 1]."
    )


class BanditPolicy(KernelAgent):
    """A policy that ignores observations. Write `choose`, and `revise` if it keeps more state.

    A subclass that is also `Bounded` sees rewards scaled to [0, 1].
    """

    # If not 0, the policy takes Gaussian rewards too, with this many stds as their range.
    gaussian_stds: ClassVar[float] = 0.0
    t: int  # Rewards received.
    counts: Floats
    sums: Floats
    means: Floats  # 0 for an untried arm.
    squares: Floats  # The sum of squared deviations from the mean.
    scratch: Floats  # Room for one number an arm.
    scale: Scale

    def choose(self) -> int:
        """The arm to pull."""
        raise NotImplementedError

    def revise(self, arm: int, reward: float) -> None:
        """Learn from a reward that `t`, `counts` and `means` already include."""

    def estimate(self, arm: int) -> float:
        """What exploiting maximises. An untried arm is the last resort."""
        return self.means[arm] if self.counts[arm] > 0 else -np.inf

    def select(self, seen: Any) -> int:
        return self.choose()

    def observe(
        self, seen: Any, action: int, reward: float, after: Any, terminated: bool, truncated: bool
    ) -> None:
        reward = self.scale.apply(reward)
        count, total = self.counts[action] + 1, self.sums[action] + reward
        mean = total / count
        self.squares[action] += (reward - self.means[action]) * (reward - mean)
        self.counts[action], self.sums[action], self.means[action] = count, total, mean
        self.t += 1
        self.revise(action, reward)
        self.changed(action)

    def changed(self, arm: int) -> None:
        """For a family of policies: `revise` has dealt with this arm."""

    def exploit(self, seen: Any, step: int) -> int:
        for arm in range(self.n_actions):
            self.scratch[arm] = self.estimate(arm)
        return argmax(self.scratch, self.rng)

    # The rest is plain Python.

    def prepare(self) -> None:
        super().prepare()
        self.require(BanditPolicy.choose)
        self.counts, self.sums, self.means, self.squares, self.scratch = np.zeros(
            (5, self.n_actions)
        )
        self.scale = self.make_scale()
        # Arms for which `act` and `update` have nothing to convert: 0 … this − 1.
        self._plain_arms = 0 if stack.overridden(self, "encode") else self._plain_actions

    def prepare_lanes(self) -> bool:
        return self.n_actions <= MOST_IN_LANES

    def require(self, blank: Callable[..., Any]) -> None:
        """Refuse a subclass that has not written this method."""
        if getattr(type(self), blank.__name__) is blank:
            parameters = ", ".join(inspect.signature(blank).parameters)
            raise InputError(f"{type(self).__name__} must define {blank.__name__}({parameters}).")

    def make_scale(self) -> Scale:
        if not isinstance(self, Bounded):
            return Scale()
        return unit_scale(type(self).__name__, self.problem, self.reward_bounds, self.gaussian_stds)

    def encode(self, obs: Any) -> int:
        return 0

    def act(self, obs: Any = None) -> Any:
        return self._choose() if self._plain_arms else super().act(obs)

    def update(
        self,
        obs: Any,
        action: Any,
        reward: float,
        next_obs: Any = None,
        terminated: bool = False,
        truncated: bool = False,
        probability: float | None = None,
    ) -> None:
        if probability is None and type(action) is int and 0 <= action < self._plain_arms:
            try:
                if terminated or truncated:
                    self._observe(0, action, reward, 0, terminated, truncated)
                else:
                    self._hear(action, reward)
                return
            except TypeError:  # The general way says what is wrong with the reward.
                pass
        super().update(obs, action, reward, next_obs, terminated, truncated, probability)

    # Each argument of a compiled call costs about as much as a step, so these take the fewest.

    @functools.cached_property
    def _choose(self) -> Any:
        return bind(_choose, self)

    @functools.cached_property
    def _hear(self) -> Any:
        return bind(_hear, self, like=(0, 0.0))

    def update_batch(
        self, actions: ArrayLike, rewards: ArrayLike, probabilities: ArrayLike | None = None
    ) -> None:
        """Learn from many pulls, in order: late feedback, or a log to start from.

        If any row is bad, nothing is learned. `probabilities` are the chances that the actions had
        when they were chosen, which importance-weighted policies need.
        """
        if probabilities is None and self.weighs_by_probability:
            raise InputError(
                f"{type(self).__name__} weighs each reward by the chance that its action had. "
                "Give those chances as probabilities=."
            )
        arms, paid = _column("actions", actions), _column("rewards", rewards)
        chances = np.ones(arms.size)
        if probabilities is not None:
            chances = _column("probabilities", probabilities)
        if not arms.size == paid.size == chances.size:
            raise InputError("Give one reward, and one probability if any, for each action.")
        arms -= self._first_action
        first, last = self._first_action, self._first_action + self.n_actions - 1
        low, high = self.scale.low, self.scale.high
        for name, good, rule in (
            ("action", np.isin(arms, np.arange(self.n_actions)), f"one of {first} to {last}"),
            ("reward", np.isfinite(paid), "finite"),
            ("reward", (low <= paid) & (paid <= high), f"in reward_bounds, [{low:g}, {high:g}]"),
            ("probability", (chances > 0) & (chances <= 1), "in (0, 1]"),
        ):
            if not good.all():
                raise InputError(f"The {name} in row {good.argmin()} must be {rule}.")
        _observe_all(self, arms.astype(np.int64), paid, chances)

    def beliefs(self, level: float = 0.95) -> "pd.DataFrame":
        """A row for each arm: its pulls, estimate, interval, and chance of being chosen next.

        The interval is the posterior's if the policy has one. Otherwise it is Wilson's for bounded
        rewards and Student's for others, both of which take the number of pulls as given.
        """
        import pandas as pd

        if not 0 < level < 1:
            raise InputError(f"level is the interval's coverage, between 0 and 1; got {level!r}.")
        if (posterior := self.posterior()) is not None:
            estimate, (low, high) = posterior.median(), posterior.interval(level)
            estimate = np.where(np.isfinite(posterior.mean()), posterior.mean(), estimate)
        else:
            estimate, low, high = map(self.unscaled, self._frequentist(level))
        columns = {
            "pulls": self.counts.copy(),
            "estimate": estimate,
            "low": low,
            "high": high,
            "probability": self.probabilities(),
        }
        return pd.DataFrame(columns, pd.Index(self._first_action + np.arange(low.size), name="arm"))

    def posterior(self) -> Any:
        """A frozen SciPy distribution of every arm's mean reward, or None if it keeps none."""
        return None

    def probabilities(self) -> Floats:
        """Each arm's chance of being chosen next: exact, or else from 20,000 draws."""
        chosen = np.zeros(self.n_actions)
        with self.undisturbed():
            _count_choices(self, chosen, _DRAWS)
        return chosen / _DRAWS

    def unscaled(self, values: Floats) -> Floats:
        """Values in the environment's units of reward."""
        return self.scale.origin + self.scale.span * values

    def _frequentist(self, level: float) -> tuple[Floats, Floats, Floats]:
        from scipy import stats

        n = np.where(self.counts > 0, self.counts, np.nan)
        mean = self.sums / n
        low, high = self.problem.reward_bounds or (-np.inf, np.inf)
        if np.isfinite(self.scale.low):
            low, high = 0.0, 1.0
        if not 0 < high - low < np.inf:
            freedom = np.where(n > 1, n - 1, np.nan)
            reach = stats.t.ppf((1 + level) / 2, freedom) * np.sqrt(self.squares / freedom / n)
            return mean, mean - reach, mean + reach
        share, weight = (mean - low) / (high - low), stats.norm.ppf((1 + level) / 2) ** 2 / n
        reach = np.sqrt(weight * (share * (1 - share) + weight / 4))
        ends = [(share + weight / 2 + sign * reach) / (1 + weight) for sign in (-1, 1)]
        lower, upper = np.nan_to_num(ends[0], nan=0.0), np.nan_to_num(ends[1], nan=1.0)
        return mean, low + (high - low) * lower, low + (high - low) * upper


def _column(name: str, values: ArrayLike) -> Floats:
    try:
        return np.array(values, np.float64).reshape(-1)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} must be numbers: {error}.") from None


def _choose(policy: BanditPolicy) -> int:
    return policy.select(0)


def _hear(policy: BanditPolicy, arm: int, reward: float) -> None:
    observe_checked(policy, 0, arm, reward, 0, False, False)


@fused
def _observe_all(policy: BanditPolicy, arms: Ints, rewards: Floats, chances: Floats) -> None:
    for row in range(arms.size):
        policy.probability = chances[row]
        policy.observe(0, arms[row], rewards[row], 0, False, False)


@fused
def _count_choices(policy: BanditPolicy, chosen: Floats, draws: int) -> None:
    for _ in range(draws):
        chosen[policy.select(0)] += 1
