"""Policies that assume nothing about how rewards are chosen."""

import contextlib
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from exploregym.agents.bandit.base import BanditPolicy, Bounded
from exploregym.agents.bandit.weights import Weights, weights_for
from exploregym.agents.rules import largest, softmax
from exploregym.errors import InputError
from exploregym.kernel import Floats
from exploregym.options import option


class ImportanceWeighted(Bounded, BanditPolicy):
    """A policy that divides each reward by the chance that its arm had when it was chosen."""

    weighs_by_probability = True
    unanswered: int  # Calls of `act` that no `update` has followed.
    latest: int  # The last action of `act`, or −1 once anything has been learned since.

    def act(self, obs: Any = None) -> Any:
        action = super().act(obs)
        self.unanswered += 1
        self.latest = action - self._first_action
        return action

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
        if probability is None:
            arm = action if action == self.latest and not self._first_action else None
            arm = self.kernel_action(action) if arm is None else arm
            if not self.unanswered:
                probability = self.probabilities()[arm]
            elif arm != self.latest:
                raise InputError(
                    f"{type(self).__name__} needs the chance that this action had when it was "
                    "chosen. Keep agent.probability after each act, and give it as probability=."
                )
        super().update(obs, action, reward, next_obs, terminated, truncated, probability)
        self.unanswered, self.latest = max(0, self.unanswered - 1), -1

    @contextlib.contextmanager
    def undisturbed(self) -> Iterator[None]:
        before = self.unanswered, self.latest
        with super().undisturbed():
            try:
                yield
            finally:
                self.unanswered, self.latest = before


class Exp3(ImportanceWeighted):
    """Exponential weights on importance-weighted rewards.

    By default p ∝ exp(−η·L), where L sums (1 − r)/p over an arm's pulls, and η = √(ln K/(tK)) at
    step t. With `horizon=T`, η = √(2 ln K/(TK)), and the mean regret is at most √(2TK ln K).
    `mix=γ` is the form of Auer et al. 2002: p = (1 − γ)·w/Σw + γ/K, with w ← w·exp(γr/(Kp)).
    """

    horizon: int | None = option(None, "The number of steps T, if it is known.", ge=1)
    mix: float | None = option(None, "γ: the share of uniform play in Auer's form.", gt=0, le=1)
    weights: Weights
    uniform: float
    anytime: float  # ln K/K, or 0 if the rate is fixed.

    def setup(self) -> None:
        if self.mix is not None and self.horizon is not None:
            raise InputError("exp3 takes mix or horizon, which are two forms of it. Drop one.")
        per_arm = math.log(self.n_actions) / self.n_actions
        if self.mix is not None:
            self.uniform, rate = self.mix, self.mix / self.n_actions
        elif self.horizon is not None:
            rate = math.sqrt(2 * per_arm / self.horizon)
        else:
            self.anytime, rate = per_arm, math.sqrt(per_arm)
        self.weights = weights_for(self.n_actions, rate, cools=self.anytime > 0)

    def choose(self) -> int:
        arm = self.weights.draw(self.rng)
        if self.uniform and self.rng.random() < self.uniform:
            arm = self.rng.integers(self.n_actions)
        weighted = (1 - self.uniform) * self.weights.chance(arm)
        self.probability = weighted + self.uniform / self.n_actions
        return arm

    def revise(self, arm: int, reward: float) -> None:
        if gain := reward if self.uniform else reward - 1:
            gain /= max(self.probability, 1e-200)  # Scores must stay finite.
            self.weights.set_score(arm, self.weights.scores[arm] + gain)
        if self.anytime:
            self.weights.cool(math.sqrt(self.anytime / (self.t + 1)))

    def probabilities(self) -> Floats:
        return (1 - self.uniform) * self.weights.all() + self.uniform / self.n_actions


class TsallisINF(ImportanceWeighted):
    """Near the best against both adversaries and fixed arms (Zimmert and Seldin 2021).

    p = 4/(η·(L − x))², where L sums (1 − r)/p over an arm's pulls, η = 2/√t at step t, and x makes
    the chances sum to 1.
    """

    gains: Floats  # −L
    chances: Floats
    x: float  # −x, kept as the start of the next search.

    def setup(self) -> None:
        self.gains = np.zeros(self.n_actions)
        self.chances = np.full(self.n_actions, 1 / self.n_actions)

    def choose(self) -> int:
        arm = self.rng.choice(self.chances)
        self.probability = self.chances[arm]
        return arm

    def revise(self, arm: int, reward: float) -> None:
        self.gains[arm] += (reward - 1) / self.probability
        root = math.sqrt(self.t + 1)
        least = largest(self.gains) + root  # Where the best arm alone would have chance 1.
        for _ in range(100):  # Newton's method on Σp = 1.
            self.x = max(self.x, least)
            total = slope = 0.0
            for i in range(self.n_actions):
                q = root / (self.x - self.gains[i])
                self.chances[i] = q * q
                total += q * q
                slope += q * q * q
            if abs(total - 1) < 1e-9:
                break
            self.x += (total - 1) * root / (2 * slope)

    def probabilities(self) -> Floats:
        return self.chances / float(self.chances.sum())


class Hedge(Bounded, BanditPolicy):
    """Exponential weights when every arm's reward is revealed (Freund and Schapire 1997).

    p ∝ exp(η·total reward), with η = √(8 ln K/t) in round t, or with the `horizon` for t.
    """

    horizon: int | None = option(None, "The number of rounds, if it is known.", ge=1)
    rounds: int  # The horizon, or 0.

    def setup(self) -> None:
        if self.env is not None and self.problem.feedback != "full":
            raise InputError(
                "hedge needs every arm's reward. Make the environment with feedback='full', "
                "or use exp3."
            )
        self.rounds = self.horizon or 0

    def rate(self) -> float:
        rounds = self.rounds or self.t // self.n_actions + 1
        return math.sqrt(8 * math.log(self.n_actions) / rounds)

    def choose(self) -> int:
        softmax(self.sums, self.rate(), self.scratch)
        return self.rng.choice(self.scratch)

    def probabilities(self) -> Floats:
        chances = np.zeros(self.n_actions)
        softmax(self.sums, self.rate(), chances)
        return chances
