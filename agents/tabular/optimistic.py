"""Agents that act greedily in an optimistic, discounted model. They differ only in the optimism."""

import math
from typing import Any, ClassVar

import numpy as np

from exploregym.agents.rules import argmax
from exploregym.agents.tabular.model_based import DiscountedGreedy, ModelAgent
from exploregym.agents.tabular.planner import L1Planner, Planner
from exploregym.errors import InputError
from exploregym.kernel import Floats2, read_only
from exploregym.options import option

_HUB_WORK = 1000  # Pairs a step, on average, that may be recomputed because the hub moved.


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
        self.planner.fit(self.model)
        if raised or self.due(self.model.tries[state, action]):
            self.plan(state, action, raised)

    def plan(self, state: int, action: int, everywhere: bool) -> None:
        """Take in one pair's news, or after a change of Rmax or of the hub, every pair's."""
        while True:
            if everywhere:
                self.planner.hub = self.hub()
            for s in range(self.rows) if everywhere else range(state, state + 1):
                for a in range(self.n_actions):
                    if everywhere or a == action:
                        n = self.model.tries[s, a]
                        self.planner.adopt(self.model, s, a, self.pay(s, a, n), self.leak(n))
                self.planner.refresh(self.model, s)
            self.planner.settle(self.model)
            everywhere = self.hub_moved()
            if not everywhere:
                return

    def hub_moved(self) -> bool:
        return False


class RMax(Optimistic):
    """Treats a pair as paying Rmax for ever until it is known (Brafman and Tennenholtz 2002).

    A pair is known after `m` visits, and its first `m` samples fix its model. This is the
    discounted form of Strehl, Li and Littman (2009). With `m=1` it suits deterministic problems.
    """

    m: int = option(20, "The visits after which a pair is known.", ge=1, lt=2**62)

    def pay(self, state: int, action: int, n: int) -> float:
        return self.bounds.high if n < self.m else float(self.model.means[state, action])

    def leak(self, n: int) -> float:
        return 1.0 if n < self.m else 0.0

    def due(self, n: int) -> bool:
        return n == self.m


class MBIEEB(Optimistic):
    """Plans in the empirical model with the bonus c·Rmax/√n (Strehl and Littman 2008).

    Q(s, a) = R̂(s, a) + c·Rmax/√n + γ·Σ P̂(s′ | s, a)·V(s′). An untried pair is worth the most that
    a tried one can be, (1 + c)·Rmax/(1 − γ), so that a large c cannot hide it.
    """

    c: float = option(0.1, "The size of the bonus, in units of Rmax.", ge=0)

    def pay(self, state: int, action: int, n: int) -> float:
        mean = self.model.means[state, action] if n else self.bounds.high
        return float(mean + self.c * self.bounds.scale / math.sqrt(max(n, 1)))


class MovingHub(Optimistic):
    """For a hub that is a function of the values. Each move of it changes every pair, so on a large
    problem it is moved only as often as a fixed amount of work a step allows."""

    worked: int

    def hub_moved(self) -> bool:
        pairs, allowed = self.rows * self.n_actions, _HUB_WORK * self.model.steps
        if self.worked + pairs > allowed:
            return False
        moved = self.planner.differs(self.hub(), self.planner.hub)
        self.worked += pairs if moved else self.rows
        return moved


class MBIE(MovingHub, MBIEEB):
    """Plans in the best model within L1 confidence sets (Strehl and Littman 2008).

    Q(s, a) = R̂(s, a) + c·Rmax/√n + γ·max Σ P(s′)·V(s′), over all P with ‖P − P̂(s, a)‖₁ ≤
    radius/√n. The best P moves mass to the best state, which is an unvisited one while there are
    any.
    """

    radius: float = option(0.02, "The L1 radius of a pair's confidence set is this over √n.", ge=0)
    planner_class = L1Planner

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
    may. Each pair has a Dirichlet prior of prior/S on each of the S states. The paper knows the
    rewards: give them as `rewards`. Otherwise they are the means seen, and Rmax for an untried
    pair.
    """

    beta: float | None = option(None, "β, in units of reward. By default it is Rmax.", ge=0)
    prior: float = option(1.0, "The prior's total pseudo-count for each pair.", ge=0)
    rewards: Any = option(None, "R[s, a], if the rewards are known.")

    fixed_beta: float  # Or −1.
    known_rewards: Floats2  # By key. Empty if they are learned.

    def pay(self, state: int, action: int, n: int) -> float:
        mean = self.model.means[state, action] if n else self.bounds.high
        if self.known_rewards.size and 0 <= state < self.states.size:
            mean = self.known_rewards[self.states.keys[state], action]
        beta = self.bounds.scale if self.fixed_beta < 0 else self.fixed_beta
        return float(mean + beta / (1 + n))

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
            self.known_rewards = read_only(self.checked_rewards())
            for key in range(len(self.known_rewards)):
                self.number(key)
        super().setup()
        if self.rewards is not None:
            states, pays = self.states.size, self.planner.pays
            pays[:states] = self.known_rewards + (pays[-1, 0] - self.bounds.high)
            self.planner.q[:states] = pays[:states] + self.gamma * self.planner.hub
            self.planner.values[:states] = self.planner.q[:states].max(axis=1)

    def checked_rewards(self) -> Floats2:
        shape = self._keys.size, self.n_actions
        try:
            rewards = np.array(self.rewards, float)
            if rewards.shape == shape and np.isfinite(rewards).all():
                return rewards
        except (TypeError, ValueError):
            pass
        raise InputError(f"BEB's rewards must be finite numbers R[s, a] of the shape {shape}.")
