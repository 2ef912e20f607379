"""Learning which expert to trust."""

import functools
import math
from typing import Any

import gymnasium as gym
import numpy as np

from exploregym.agents.bandit.base import Bounded
from exploregym.agents.bandit.scaling import Scale, unit_scale
from exploregym.agents.contextual.base import ContextualPolicy
from exploregym.agents.rules import argmax, softmax
from exploregym.errors import MOST_NUMBERS, InputError, check_room
from exploregym.jit import bind
from exploregym.kernel import Floats
from exploregym.options import option


class Exp4(Bounded, ContextualPolicy):
    """Exponential weights over experts, each of which advises a distribution over the arms.

    The observation holds N rows of K probabilities E. It plays p = Σ qₙEₙ with q ∝ exp(−η·L), where
    Lₙ sums Eₙ(a)·(1 − r)/p(a). At step t, η = √(ln N/(tK)). With `horizon=T`, η = √(2 ln N/(TK)),
    and the mean regret to the best expert is at most √(2TK ln N). This is the form of Auer et al.
    2002 with losses, which needs no uniform play.
    """

    horizon: int | None = option(None, "The number of steps T, if it is known.", ge=1)
    n_experts: int | None = option(None, "N, if there is no environment.", ge=1, le=MOST_NUMBERS)
    weighs_by_probability = True
    scores: Floats  # −L
    shares: Floats  # q
    rate: float
    scale: Scale
    mixture: Floats
    anytime: float  # ln N/K, or 0 if the rate is fixed.
    t: int
    unanswered: int  # Calls of `act` that no `update` has followed.
    late: bool  # The weights have changed since one of them.

    def select(self, seen: Floats) -> int:
        self.mix(seen)
        arm = self.rng.choice(self.mixture)
        self.probability = self.mixture[arm]
        return arm

    def observe(
        self,
        seen: Floats,
        action: int,
        reward: float,
        after: Any,
        terminated: bool,
        truncated: bool,
    ) -> None:
        loss = (1 - self.scale.apply(reward)) / self.probability
        for expert in range(self.scores.size):
            blame = loss * seen[expert * self.n_actions + action]
            if blame > 0:
                self.scores[expert] -= blame
        self.t += 1
        if self.anytime:
            self.rate = math.sqrt(self.anytime / (self.t + 1))
        softmax(self.scores, self.rate, self.shares)

    def exploit(self, seen: Floats, step: int) -> int:
        self.mix(seen)
        return argmax(self.mixture, self.rng)

    def mix(self, advice: Floats) -> None:
        mixture = self.mixture
        for arm in range(mixture.size):
            mixture[arm] = 0.0
        for expert in range(self.scores.size):
            trust, total = self.shares[expert], 0.0
            for arm in range(mixture.size):
                chance = advice[expert * mixture.size + arm]
                mixture[arm] = min(1.0, mixture[arm] + trust * chance)
                total += chance if chance >= 0 else math.nan
            if not abs(total - 1) < 1e-4:
                raise InputError(
                    "exp4 needs advice: for each expert, probabilities over the arms that sum "
                    "to 1. For other contexts use linucb or lin-thompson."
                )

    # The rest is plain Python.

    def prepare(self) -> None:
        self.prepare_actions()
        if self.n_experts is not None:
            check_room(self.n_experts * self.n_actions, "exp4", "Use fewer experts.")
            box = gym.spaces.Box(0.0, 1.0, (self.n_experts, self.n_actions), np.float64)
            self.declare_context(box, "n_experts")
        super().prepare()

    def setup(self) -> None:
        space: Any = self.observation_space
        n_experts, extra = divmod(self._size, self.n_actions)
        if not n_experts or extra or space.low.min() != 0 or space.high.max() != 1:
            raise InputError(
                f"exp4 needs experts' advice as in Bandit-Experts-v0, not {space}. Without an "
                "environment give n_experts. For other contexts use linucb, and for none, exp3."
            )
        self.scale = unit_scale("exp4", self.problem, self.reward_bounds)
        self.mixture = np.zeros(self.n_actions)
        per_arm = math.log(n_experts) / self.n_actions
        self.anytime = 0.0 if self.horizon else per_arm
        self.rate = math.sqrt(self.anytime or 2 * per_arm / (self.horizon or 1))
        self.scores, self.shares = np.zeros(n_experts), np.full(n_experts, 1 / n_experts)

    def act(self, obs: Any = None) -> Any:
        action = super().act(obs)
        self.unanswered += 1
        return action

    def answer(self, obs: Any, step: int, deterministic: bool) -> Any:
        return super().answer(obs, step, True) if deterministic else super().act(obs)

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
        """Learn from one pull. Late or logged feedback needs the `probability` that it had."""
        if probability is None and self.late:
            raise InputError(
                "exp4 needs the chance that this action had when it was chosen. "
                "Keep agent.probability after each act, and give it as probability=."
            )
        chances = self.probabilities(obs)
        if probability is None and not (probability := chances[self.kernel_action(action)]):
            raise InputError(f"No expert advised {action!r}. Give its chance as probability=.")
        super().update(obs, action, reward, probability=probability)
        self.unanswered = max(0, self.unanswered - 1)
        self.late = self.unanswered > 0

    def probabilities(self, obs: Any) -> Floats:
        """Each arm's chance of being chosen on this advice."""
        self._mix(self.encode(obs))
        return self.mixture.copy()

    def trust(self) -> Floats:
        """The weight q of each expert."""
        return self.shares.copy()

    @functools.cached_property
    def _mix(self) -> Any:
        return bind(_mix, self, like=(self.example(),))


def _mix(policy: Exp4, advice: Floats) -> None:
    policy.mix(advice)
