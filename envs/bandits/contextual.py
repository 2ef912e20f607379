"""Bandits that show something before each choice: features, or experts' advice."""

from typing import Any

import gymnasium as gym
import numpy as np

from exploregym.envs.bandits.arms import Arms, ContextArms
from exploregym.envs.bandits.base import DrawnBandit, numbers
from exploregym.errors import InputError, check_room
from exploregym.kernel import Floats, Floats2, read_only
from exploregym.options import option


class DrawnContexts(ContextArms):
    """Rounds write to the two rows of `contexts` in turn, so that one outlives the next step."""

    contexts: Floats2

    def observe(self) -> Floats:
        context: Floats = self.contexts[self.clock & 1]
        return context


class LinearArms(DrawnContexts):
    weights: Floats2  # A row for each feature, so that all the arms' sums advance together.

    def begin_round(self) -> None:
        context = self.observe()
        for arm in range(self.means.size):
            self.means[arm] = 0.0
        for i in range(context.size):
            context[i] = feature = 2 * self.rng.random() - 1
            for arm in range(self.means.size):
                self.means[arm] += self.weights[i, arm] * feature
        self.find_best()


class AdvisedArms(DrawnContexts):
    skills: Floats
    best_expert: int
    high: float
    low: float

    def begin_round(self) -> None:
        n_arms, advice = self.means.size, self.observe()
        good = self.rng.integers(n_arms)
        for arm in range(n_arms):
            self.means[arm] = self.high if arm == good else self.low
        for i in range(advice.size):
            advice[i] = 0.0
        for expert in range(self.skills.size):
            knows = self.rng.random() < self.skills[expert]
            advised = good if knows else self.rng.integers(n_arms)
            advice[expert * n_arms + advised] = 1.0
            if expert == self.best_expert:
                self.best = self.means[advised]


class LinearBandit(DrawnBandit):
    """Contexts, with rewards that are linear in them.

    The observation x is uniform on [−1, 1]ᵈ, and arm a pays θₐ·x plus Gaussian noise. Unless
    `weights` are given, each θₐ is a random unit vector. Regret is taken against each step's best
    arm.
    """

    n_features: int | None = option(None, "The size d of a context; 5 by default.", ge=1)
    weights: Any = option(None, "A row θₐ for each arm. By default they are drawn.")
    std: float = option(0.25, "The standard deviation of the noise.", ge=0)

    def build(self) -> Arms:
        if self.weights is None:
            shape = self.count_arms(), self.n_features or 5
            check_room(shape[0] * shape[1], "n_arms × n_features", "Use fewer.")
            drawn = self.instance_rng().standard_normal(shape)
            self.weights = drawn / np.linalg.norm(drawn, axis=1, keepdims=True)
        self.weights = weights = numbers(self.weights, "weights", ndim=(2,))
        n_arms, n_features = self.count_arms(len(weights)), weights.shape[1]
        if self.n_features not in (None, n_features):
            raise InputError(f"weights has {n_features} columns, so drop n_features.")
        self.n_features = n_features
        self.observation_space = gym.spaces.Box(-1.0, 1.0, (n_features,), np.float64)
        return LinearArms(
            means=np.zeros(n_arms),
            noise=self.gaussian_noise(self.std, n_arms),
            weights=read_only(weights.T.copy()),
            contexts=np.zeros((2, n_features)),
        )

    def true_means(self, obs: Any = None) -> Floats | None:
        return None if obs is None else self.weights @ np.ravel(obs)


class ExpertsBandit(DrawnBandit):
    """A bandit whose observation is each expert's advice.

    `obs.reshape(n_experts, n_arms)` has a row of probabilities for each expert. In each round one
    arm, chosen afresh, pays 1 with chance `high` and the others with chance `low`. An expert names
    that arm with the chance given by its skill, and otherwise guesses. By default the skills are
    evenly spaced from 0 to 0.9, in an order drawn from `instance_seed`. Regret is taken against the
    most skilled expert.
    """

    n_experts: int | None = option(None, "How many experts; 8 by default.", ge=1)
    skills: Any = option(None, "Each expert's chance of knowing the good arm.")
    high: float = option(0.9, "The good arm's mean.", ge=0, le=1)
    low: float = option(0.1, "The other arms' mean.", ge=0, le=1)

    def build(self) -> Arms:
        n_arms = self.count_arms()
        if self.low > self.high:
            raise InputError(f"low ({self.low}) must not be above high ({self.high}).")
        skills = None if self.skills is None else numbers(self.skills, "skills", low=0, high=1)
        n_experts = (self.n_experts or 8) if skills is None else skills.size
        if self.n_experts not in (None, n_experts):
            raise InputError(f"skills lists {n_experts} experts, so drop n_experts.")
        check_room(4 * n_experts * n_arms, "n_experts × n_arms", "Use fewer.")
        if skills is None:
            skills = read_only(self.instance_rng().permutation(np.linspace(0.9, 0, n_experts)))
        self.skills, self.n_experts = skills, n_experts
        self.observation_space = gym.spaces.Box(0.0, 1.0, (n_experts * n_arms,), np.float64)
        return AdvisedArms(
            means=np.zeros(n_arms),
            noise=self.bernoulli_noise(),
            contexts=np.zeros((2, n_experts * n_arms)),
            skills=skills,
            best_expert=int(skills.argmax()),
            high=self.high,
            low=self.low,
        )
