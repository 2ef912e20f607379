"""Policies that explore by chance, or not at all."""

import copy
import math
from typing import Any

import gymnasium as gym
import numpy as np

from exploregym.agents.bandit.base import BanditPolicy, Bounded
from exploregym.agents.bandit.index import IndexPolicy
from exploregym.agents.bandit.lockstep import Standings
from exploregym.agents.bandit.rota import Rota
from exploregym.agents.bandit.weights import Weights, weights_for
from exploregym.agents.rules import Dithering, Schedule, argmax
from exploregym.elementary import log
from exploregym.kernel import Floats
from exploregym.options import option


class Random(BanditPolicy):
    """Uniformly random actions, in any action space: the baseline."""

    aimless = True

    def choose(self) -> int:
        return self.rng.integers(self.n_actions)

    def exploit(self, seen: Any, step: int) -> int:
        return self.choose()

    def prepare_actions(self) -> None:
        self._sampler = None
        if isinstance(self.action_space, gym.spaces.Discrete):
            super().prepare_actions()
        else:  # One stand-in arm, and a copy of the space to draw from.
            self.n_actions, self._first_action = 1, 1
            self._sampler = copy.deepcopy(self.action_space)

    def fuses_with(self, env: gym.Env[Any, Any]) -> bool:
        return self._sampler is None and super().fuses_with(env)

    def kernel_action(self, action: Any) -> Any:
        return super().kernel_action(action) if self._sampler is None else 0

    def gym_action(self, action: Any) -> Any:
        if self._sampler is None:
            return super().gym_action(action)
        self._sampler.seed(self.rng.integers(2**53))
        return self._sampler.sample()

    def answer(self, obs: Any, step: int, deterministic: bool) -> Any:
        return self.act(obs)

    def probabilities(self) -> Floats:
        return np.full(self.n_actions, 1 / self.n_actions)


class Greedy(IndexPolicy):
    """Always the arm with the best estimate. An optimistic `initial` value makes it explore."""

    initial: float = option(0.0, "The estimate of an untried arm.")
    learning_rate: float | None = option(
        None, "A constant step size, which forgets. By default estimates are means.", gt=0, le=1
    )
    monotone = True
    contest_in_lanes = Standings
    tries_each_arm = False
    values: Floats
    step_size: float

    def setup(self) -> None:
        self.values = np.full(self.n_actions, self.initial)
        self.step_size = self.learning_rate or 0.0

    def index(self, arm: int, t: int) -> float:
        value: float = self.values[arm]
        return value

    def revise(self, arm: int, reward: float) -> None:
        if self.step_size:
            self.values[arm] += self.step_size * (reward - self.values[arm])
        else:
            self.values[arm] = self.means[arm]

    def estimate(self, arm: int) -> float:
        return self.values[arm] if self.counts[arm] > 0 else -math.inf


class EpsilonGreedy(Dithering, Greedy):
    """A random arm with chance ε, and otherwise the best estimate.

    A constant ε has linear regret, and so has `decay`, which stops exploring. Only Auer's schedule
    has logarithmic regret (Auer, Cesa-Bianchi and Fischer 2002).
    """

    chance: Schedule

    def setup(self) -> None:
        super().setup()
        self.chance = self.make_schedule(self.n_actions)

    def choose(self) -> int:
        if self.rng.random() < self.chance.at(self.t):
            return self.rng.integers(self.n_actions)
        return self.contest.winner(self, self.t, self.rng)

    def probabilities(self) -> Floats:
        epsilon = self.chance.at(self.t)
        return epsilon / self.n_actions + (1 - epsilon) * super().probabilities()


class ExploreThenCommit(IndexPolicy):
    """Pull each arm `m` times, then keep to the best of them for good."""

    m: int = option(100, "Pulls of each arm before committing.", ge=1)
    explored: int  # Arms with m pulls.
    choice: int

    def setup(self) -> None:
        self.contest = Rota(self.n_actions)

    def index(self, arm: int, t: int) -> float:
        return -float(self.counts[arm])

    def choose(self) -> int:
        if self.explored == self.n_actions:
            return self.choice
        return self.contest.winner(self, self.t, self.rng)

    def revise(self, arm: int, reward: float) -> None:
        if self.counts[arm] == self.m:
            self.explored += 1
            if self.explored == self.n_actions:
                self.choice = argmax(self.means, self.rng)

    def changed(self, arm: int) -> None:
        if self.explored < self.n_actions:
            self.contest.changed(self, arm)

    def probabilities(self) -> Floats:
        if self.explored < self.n_actions:
            return super().probabilities()
        return np.eye(1, self.n_actions, self.choice)[0, :]


class Softmax(BanditPolicy):
    """Each arm in proportion to exp(m / temperature), once each has been tried."""

    temperature: float = option(0.05, "In units of reward. Higher explores more.", gt=0)
    weights: Weights
    untried: int

    def setup(self) -> None:
        self.weights = weights_for(self.n_actions, min(1 / self.temperature, 1e200))
        self.untried = self.n_actions

    def choose(self) -> int:
        if not self.untried:
            return self.weights.draw(self.rng)
        for arm in range(self.n_actions):
            self.scratch[arm] = -self.counts[arm]
        return argmax(self.scratch, self.rng)

    def revise(self, arm: int, reward: float) -> None:
        self.untried -= int(self.counts[arm] == 1)
        self.weights.set_score(arm, self.means[arm])

    def probabilities(self) -> Floats:
        return (self.counts == 0) / np.full(1, self.untried) if self.untried else self.weights.all()


class BoltzmannGumbel(Bounded, IndexPolicy):
    """The best m + c·Z/√n, with Z a fresh Gumbel draw for each arm (Cesa-Bianchi et al. 2017)."""

    c: float = option(0.25, "The scale of the noise, for rewards in [0, 1].", ge=0)
    gaussian_stds = 2.0

    def index(self, arm: int, t: int) -> float:
        gumbel = -log(1e-300 - log(1 - self.rng.random()))
        return float(self.means[arm] + self.c / math.sqrt(self.counts[arm]) * gumbel)
