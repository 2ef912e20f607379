"""Policies that keep a posterior over each arm's mean."""

import math
from typing import Any, Literal

from exploregym.agents.bandit.base import BanditPolicy, Bounded
from exploregym.agents.bandit.beta_sampling import sampled_beta
from exploregym.agents.bandit.index import IndexPolicy
from exploregym.agents.bandit.lockstep import Standings
from exploregym.agents.bandit.posteriors import Beta, Normal, Posterior, Student
from exploregym.agents.bandit.scaling import Scale
from exploregym.errors import InputError
from exploregym.options import Configurable, option


class BetaPrior(Bounded):
    """The options of a Beta prior."""

    alpha: float = option(1.0, "The Beta prior's successes.", ge=1e-3)
    beta: float = option(1.0, "The Beta prior's failures.", ge=1e-3)


class Bayesian(BanditPolicy):
    """A policy whose estimates are posterior means."""

    belief: Posterior

    def revise(self, arm: int, reward: float) -> None:
        self.belief.learn(self, arm, reward)

    def estimate(self, arm: int) -> float:
        return self.belief.mean(arm)

    def posterior(self) -> Any:
        return self.belief.frozen(self.scale.origin, self.scale.span)


class NormalPrior(Configurable):
    """The options of a normal prior."""

    std: float | None = option(
        None, "The noise of Gaussian rewards: by default the environment's.", gt=0
    )
    prior_mean: float = option(0.0, "The normal prior's mean.")
    prior_std: float | None = option(None, "The normal prior's spread: flat by default.", gt=0)

    def make_normal(self, n_arms: int, std: float) -> Normal:
        return Normal(n_arms, std, self.prior_mean, self.prior_std or math.inf)


class EitherPrior(NormalPrior, BetaPrior, Bayesian):
    """A policy with Beta beliefs about bounded rewards, and normal ones about Gaussian rewards."""

    model: Literal["auto", "beta", "gaussian"] = option(
        "auto",
        "`auto` is `gaussian` if the rewards are declared so or `std` is given, else `beta`.",
    )

    def is_gaussian(self) -> bool:
        if self.model != "auto":
            return self.model == "gaussian"
        declared = self.problem.reward_family == "gaussian" and self.reward_bounds is None
        return declared or self.std is not None or self.prior_std is not None

    def known_std(self) -> float | None:
        return self.problem.reward_std if self.std is None else self.std

    def make_scale(self) -> Scale:
        return Scale() if self.is_gaussian() else super().make_scale()


class Thompson(EitherPrior):
    """Thompson sampling: the best arm of one sample from the posterior (Thompson 1933).

    Bounded rewards have Beta beliefs, and one between the bounds counts as a success with that
    chance (Agrawal and Goyal 2012). Gaussian rewards have normal beliefs if their standard
    deviation is declared or given, and otherwise Student's.
    """

    variance: Literal["auto", "unknown"] = option(
        "auto", "`unknown` learns the Gaussian noise even where it is declared."
    )

    def is_gaussian(self) -> bool:
        return self.variance == "unknown" or super().is_gaussian()

    def setup(self) -> None:
        std = self.known_std()
        if not self.is_gaussian():
            self.belief = sampled_beta(self.n_actions, (self.alpha, self.beta))
        elif std is not None and self.variance == "auto":
            self.belief = self.make_normal(self.n_actions, std)
        elif self.prior_std is None:
            self.belief = Student(self.n_actions)
        else:
            raise InputError("prior_std needs a known noise. Give std too, or drop prior_std.")

    def choose(self) -> int:
        return self.belief.best_of_sample(self.rng)


class BayesUCB(EitherPrior, IndexPolicy):
    """The highest posterior quantile 1 − 1/(t + 1) (Kaufmann, Cappé and Garivier 2012)."""

    monotone = True
    tries_each_arm = False

    def setup(self) -> None:
        if not self.is_gaussian():
            self.belief = Beta(self.n_actions, (self.alpha, self.beta))
        elif (std := self.known_std()) is not None:
            self.belief = self.make_normal(self.n_actions, std)
        else:
            raise InputError("bayes-ucb needs the Gaussian noise. Give std=, or use thompson.")

    def index(self, arm: int, t: int) -> float:
        return self.belief.upper(arm, 1 / (t + 1))

    def exceeds(self, arm: int, t: int, bar: float) -> bool:
        return self.belief.exceeds(arm, 1 / (t + 1), bar)


class GaussianUCB(NormalPrior, Bayesian, IndexPolicy):
    """The highest posterior mean + c·σ, under normal beliefs.

    The noise is `std`, or else the declared one, or half the declared range of rewards, or 1.
    Since c does not grow with time, an unlucky best arm can be dropped for good; `bayes-ucb` is the
    form that grows.
    """

    c: float = option(2.5, "How many posterior standard deviations to add.", ge=0)
    monotone = True
    contest_in_lanes = Standings
    tries_each_arm = False
    belief: Normal

    def setup(self) -> None:
        low, high = self.problem.reward_bounds or (-1.0, 1.0)
        declared = self.problem.reward_std
        std = self.std or ((high - low) / 2 if declared is None else declared)
        self.belief = self.make_normal(self.n_actions, std)

    def index(self, arm: int, t: int) -> float:
        return self.belief.above(arm, self.c)
