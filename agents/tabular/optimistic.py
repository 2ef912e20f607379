"""Agents that act greedily in an optimistic, discounted model. They differ only in the optimism."""

import math
from typing import Any, ClassVar

import numpy as np

from exploregym.agents.rules import argmax
from exploregym.agents.tabular.model_based import DiscountedGreedy, ModelAgent
from exploregym.agents.tabular.planner import SAVINGS, L1Planner, Planner
from exploregym.errors import InputError
from exploregym.kernel import Floats2, read_only
from exploregym.options import option


class Discounted(ModelAgent):
    """The options of agents that use the incremental planner."""

    settings = ("discounted", "episodic")
    gamma: float = option(0.99, "The discount γ.", ge=0, lt=1)
    tolerance: float = option(
        0.01,
        "Planned values stay within this share of the largest, and no more than this share of a "
        "pair's samples wait to be planned with.",
        gt=0,
        lt=1,
    )
    backups: int = option(
        200,
        "The average number of backups allowed a step. Work beyond it waits for later steps.",
        ge=1,
        le=SAVINGS,
    )

    def setup(self) -> None:
        self.greedy = DiscountedGreedy(self.model, self.gamma)


class Optimistic(Discounted):
    """A subclass gives each pair its `pay` and its `leak` to a hub: see `Planner`."""

    planner_class: ClassVar[type[Planner]] = Planner
    planner: Planner

    def pay(self, state: int, action: int, n: int) -> float:
        """The reward to plan with, for a pair tried n times."""
        raise NotImplementedError

    def leak(self, n: int) -> float:
        """The chance that such a pair leads to the hub."""
        return 1.0 if n == 0 else 0.0

    def hub(self) -> float:
        """The hub's value: that of an untried pair's pay at every step."""
        return max(0.0, self.pay(-1, 0, 0)) / (1 - self.gamma)

    def due(self, n: int) -> bool:
        """Whether to plan after a pair's nth sample: a multiple of 2ᵏ, where 2ᵏ ≈ n·tolerance."""
        return 2 * (n & -n) > n * self.tolerance

    def setup(self) -> None:
        super().setup()
        blank = self.pay(-1, 0, 0), Optimistic.hub(self)
        self.planner = self.planner_class(self.model, self.gamma, self.tolerance, *blank)

    def select(self, seen: int) -> int:
        return argmax(self.planner.q[self.states.find(seen)], self.rng)

    def replan(self, state: int, action: int, raised: bool, ended: bool) -> None:
        planner, model, everywhere = self.planner, self.model, self.rescale() or raised
        planner.fit(model)
        planner.earn(self.backups)
        first, last = state, state + self.due(model.tries[state, action])
        while first < last or everywhere or planner.head >= 0:
            if everywhere:  # Rmax, the bonus or the hub has changed, and with it every pair.
                planner.hub, first, last = self.hub(), 0, self.rows
            for s in range(first, last):
                for a in range(self.n_actions):
                    if everywhere or a == action:
                        n = model.tries[s, a]
                        planner.adopt(model, s, a, self.pay(s, a, n), self.leak(n))
                planner.refresh(model, s)
            planner.settle(model)
            everywhere = self.hub_moved()
            if not everywhere:
                return

    def rescale(self) -> bool:
        """Adjust the size of the bonus to the data, and say whether it changed."""
        return False

    def hub_moved(self) -> bool:
        return False


class RMax(Optimistic):
    """Treats a pair as paying Rmax for ever until it is known (Brafman and Tennenholtz 2002).

    A pair is known after `m` visits, and its first `m` samples fix its model, unless an undeclared
    Rmax grows. This is the discounted form of Strehl, Li and Littman (2009). With `m=1` it suits
    deterministic problems.
    """

    m: int = option(40, "The visits after which a pair is known.", ge=1, lt=2**62)

    def pay(self, state: int, action: int, n: int) -> float:
        return self.bounds.high if n < self.m else float(self.model.means[state, action])

    def leak(self, n: int) -> float:
        return 1.0 if n < self.m else 0.0

    def due(self, n: int) -> bool:
        return n == self.m


class RootBonus(Optimistic):
    """Pays a pair its mean reward plus `width`/√n, and an untried one Rmax plus `width`."""

    def width(self) -> float:
        raise NotImplementedError

    def pay(self, state: int, action: int, n: int) -> float:
        mean = self.model.means[state, action] if n else self.bounds.high
        return float(mean + self.width() / math.sqrt(max(n, 1)))


class MBIEEB(RootBonus):
    """Plans in the empirical model with the bonus c·Rmax/√n (Strehl and Littman 2008).

    Q(s, a) = R̂(s, a) + c·Rmax/√n + γ·Σ P̂(s′ | s, a)·V(s′). An untried pair is worth the most that
    a tried one can be, (1 + c)·Rmax/(1 − γ), so that a large c cannot hide it.

    Departure: unless `c` is given, the bonus is (0.05·Rmax + σ)/√n, so that a few unlucky rewards
    do not rule out a good action. σ is the rewards' standard deviation about their pairs' means,
    measured whenever the steps double. It leaves out pairs that have ended an episode, since a
    larger bonus would only keep the agent from its goal.
    """

    c: float | None = option(
        None, "The size of the bonus, in units of Rmax. By default it follows the noise.", ge=0
    )

    share: float  # Of Rmax.
    listens: bool  # To the noise.
    spread: float  # σ.

    def setup(self) -> None:
        self.share, self.listens = (0.05, True) if self.c is None else (self.c, False)
        super().setup()

    def width(self) -> float:
        return self.share * self.bounds.scale + self.spread

    def rescale(self) -> bool:
        steps, before = self.model.steps, self.spread
        if self.listens and steps & (steps - 1) == 0:
            self.spread = self.model.reward_noise()
        return self.spread != before


class MovingHub(Optimistic):
    """For a hub that depends on the values. A move changes every pair, so it takes spare credit."""

    def hub_moved(self) -> bool:
        planner = self.planner
        if planner.credit < SAVINGS // 2:
            return False
        moved = planner.differs(self.hub(), planner.hub)
        planner.credit -= self.rows * (self.n_actions if moved else 1)
        return moved


class MBIE(MovingHub, RootBonus):
    """Plans in the best model within L1 confidence sets (Strehl and Littman 2008).

    Q(s, a) = R̂(s, a) + c·Rmax/√n + γ·max Σ P(s′)·V(s′), over all P with ‖P − P̂(s, a)‖₁ ≤
    radius/√n. The best P moves mass to the best state, which is an unvisited one while there are
    any.
    """

    c: float = option(0.03, "The size of the bonus, in units of Rmax.", ge=0)
    radius: float = option(0.0005, "A confidence set's L1 radius is this over √n.", ge=0)
    planner_class = L1Planner

    def width(self) -> float:
        return self.c * self.bounds.scale

    def leak(self, n: int) -> float:
        return min(1.0, self.radius / (2 * math.sqrt(n))) if n else 1.0

    def hub(self) -> float:
        if self.states.size < self.n_keys:
            return max(0.0, self.pay(-1, 0, 0)) / (1 - self.gamma)
        top = -math.inf
        for state in range(self.states.size):
            top = max(top, self.planner.values[state])
        return top


class BEB(MovingHub):
    """Adds β/(1 + n) to the posterior mean model (Kolter and Ng 2009).

    It is near-Bayesian and not PAC-MDP: it may settle on a poor policy, as the Bayes-optimal agent
    may. Each pair has a Dirichlet prior of prior/S on each of the S states, and as in the paper n
    includes those pseudo-counts. The paper knows the rewards: give them as `rewards`. Otherwise
    they are the means seen, and Rmax for an untried pair.
    """

    beta: float | None = option(None, "β, in units of reward. By default Rmax/5.", ge=0)
    prior: float = option(0.01, "The prior's total pseudo-count for each pair.", ge=0)
    rewards: Any = option(None, "R[s, a] or R[s, a, s′], if the rewards are known.")

    fixed_beta: float  # Or −1.
    prior_rewards: Floats2  # Each pair's mean under the prior. Empty if rewards are learned.
    by_next_state: bool

    def pay(self, state: int, action: int, n: int) -> float:
        mean = self.model.means[state, action] if n else self.bounds.high
        if 0 <= state < self.prior_rewards.shape[0]:
            weight = self.leak(n) if self.by_next_state else 1.0
            mean += weight * (self.prior_rewards[state, action] - mean)
        beta = self.bounds.scale / 5 if self.fixed_beta < 0 else self.fixed_beta
        return float(mean + beta / (1 + self.prior + n))

    def leak(self, n: int) -> float:
        return self.prior / (self.prior + n) if n else 1.0

    def hub(self) -> float:
        """The mean value of all states. One not met is worth its pay + γ·hub."""
        total, unmet = 0.0, self.n_keys - self.states.size
        for state in range(self.states.size):
            total += self.planner.values[state]
        return (total + unmet * self.pay(-1, 0, 0)) / (self.n_keys - self.gamma * unmet)

    def setup(self) -> None:
        self.fixed_beta = -1.0 if self.beta is None else self.beta
        if self.rewards is not None:
            rewards = self.checked_rewards()
            self.by_next_state = rewards.ndim == 3
            self.prior_rewards = read_only(np.atleast_3d(rewards).mean(axis=2))
            for key in range(len(rewards)):
                self.number(key)
        super().setup()
        if known := len(self.prior_rewards):
            for table in (self.planner.pays, self.planner.q):
                table[:known] += self.prior_rewards - self.bounds.high
            self.planner.values[:known] = self.planner.q[:known].max(axis=1)

    def checked_rewards(self) -> Any:
        shape = self._keys.size, self.n_actions, self._keys.size
        try:
            rewards = np.array(self.rewards, float)
            if rewards.shape in (shape[:2], shape) and np.isfinite(rewards).all():
                return rewards
        except (TypeError, ValueError):
            pass
        raise InputError(f"BEB's rewards are finite numbers, of the shape {shape[:2]} or {shape}.")
