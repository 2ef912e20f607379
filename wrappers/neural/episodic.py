"""Bonuses that compare an observation with the others of its episode, in a learned embedding."""

from typing import Any

import numpy as np
from torch import nn

from exploregym.options import option
from exploregym.wrappers.base import Episodic, Scores, Transitions
from exploregym.wrappers.encoders import Whole
from exploregym.wrappers.features import Moments, Rows
from exploregym.wrappers.neural.dynamics import Dynamics
from exploregym.wrappers.neural.networks import Array, distance


class Controllable(Dynamics):
    """Its embedding φ is learned by predicting the action, and so holds what actions change."""

    def build(self) -> dict[str, nn.Module]:
        return {"embedding": self.embedding(), "inverse": self.inverse_model()}

    def loss(self, after: Array, before: Array, action: Array) -> Array:
        return self.inverse_loss(*self.embedded(before, after), action)

    def start_points(self, obs: Any) -> Rows:
        return self.evaluate(self.embed, self.standard(self.features(obs)))

    def next_points(self, batch: Transitions) -> Rows:
        return self.evaluate(self.embed, self.standard(batch.once(self.rows)[0]))


class RIDE(Controllable):
    """Impact: ‖φ(s′) − φ(s)‖ / √(the episode's visits to s′) (Raileanu and Rocktäschel 2020).

    φ is learned by predicting the action. The paper also trains it with a forward model.
    """

    visit_power = 0.5

    def novelty(self, after: Array, before: Array, action: Array) -> Array:
        return distance(*self.embedded(before, after)) ** 0.5


class E3B(Controllable):
    """The elliptical bonus φᵀC⁻¹φ, where C = λI + Σ φφᵀ over the episode (Henaff et al. 2022)."""

    ridge: float = option(0.1, "λ.", gt=0)

    def score(self, batch: Transitions) -> Scores:
        return np.ones(len(batch))

    def episodic(self, copies: int) -> Episodic:
        return _Ellipses(self, copies)


class _Ellipses(Episodic):
    def __init__(self, bonus: E3B, copies: int) -> None:
        self.bonus = bonus
        self.inverses = np.zeros((copies, bonus.size, bonus.size))

    def begin(self, copies: Whole, obs: Any) -> None:
        self.inverses[copies] = np.eye(self.bonus.size) / self.bonus.ridge
        self.add(copies, self.bonus.start_points(obs))

    def factor(self, batch: Transitions) -> Scores:
        return self.add(batch.copy, self.bonus.next_points(batch))

    def add(self, copies: Whole, points: Rows) -> Scores:
        """The bonus for each point, which then enters C⁻¹ by Sherman and Morrison's formula."""
        which = slice(None) if len(copies) == len(self.inverses) else copies
        column = points.astype(np.float64)[:, :, None]
        along = self.inverses[which] @ column
        bonus = column.mT @ along
        self.inverses[which] -= np.einsum("nik,njk->nij", along / (1 + bonus), along)
        return np.asarray(bonus.ravel())


class NGU(Controllable):
    """Never Give Up's bonus: episodic novelty, times `rnd`'s as a multiplier (Badia et al. 2020).

    The first is 1/(√Σ K + c), over the k nearest embeddings in the episode, with K = ε/(d² + ε) and
    d² relative to its running mean. The second is 1 + (error − mean)/std, kept within 1 and 5.
    An episode remembers its last 1024 steps. The paper's family of policies is no part of it.
    """

    k: int = option(10, "Neighbours.", ge=1, le=1023)

    def build(self) -> dict[str, nn.Module]:
        self.errors, self.distances = Moments(1), Moments(1)
        random = {"target": self.embedding().requires_grad_(False), "predictor": self.embedding()}
        return super().build() | random

    def novelty(self, after: Array, before: Array, action: Array) -> Array:
        return distance(self.nets["predictor"](after), self.nets["target"](after))

    def loss(self, after: Array, before: Array, action: Array) -> Array:
        return super().loss(after, before, action) + self.novelty(after, before, action).mean()

    def surprise(self, batch: Transitions) -> Any:
        return super().score(batch)

    def score(self, batch: Transitions) -> Scores:
        excess = batch.once(self.surprise) - self.errors.mean
        return np.asarray(np.clip(1 + excess / np.sqrt(self.errors.variance + 1e-16), 1, 5))

    def update(self, batch: Transitions) -> None:
        self.errors.add(batch.once(self.surprise)[:, None])
        super().update(batch)

    def episodic(self, copies: int) -> Episodic:
        return _Neighbours(self, copies)


class _Neighbours(Episodic):
    length = 1024
    cluster, epsilon, floor, most = 0.008, 1e-4, 1e-3, 8.0  # The paper's ξ, ε, c and sₘ.

    def __init__(self, bonus: NGU, copies: int) -> None:
        self.bonus = bonus
        self.points = np.zeros((copies, self.length, bonus.size), np.float32)
        self.squares = np.zeros((copies, self.length), np.float32)  # Infinite where there is none.
        self.steps = np.zeros(copies, np.int64)

    def begin(self, copies: Whole, obs: Any) -> None:
        self.squares[copies], self.steps[copies] = np.inf, 0
        self.add(copies, self.bonus.start_points(obs))

    def add(self, copies: Whole, points: Rows) -> None:
        at = copies, self.steps[copies] % self.length
        self.points[at], self.squares[at] = points, np.vecdot(points, points)
        self.steps[copies] += 1

    def factor(self, batch: Transitions) -> Scores:
        points, k, usual = self.bonus.next_points(batch), self.bonus.k, self.bonus.distances
        which = slice(None) if len(batch) == len(self.steps) else batch.copy
        known = which, slice(max(k, self.steps.max()))
        apart = self.squares[known] - 2 * (self.points[known] @ points[:, :, None])[:, :, 0]
        nearest = np.partition(apart, k - 1)[:, :k] + np.vecdot(points, points)[:, None]
        if self.bonus.learning:
            usual.add(nearest[np.isfinite(nearest), None])
        relative = np.maximum(nearest / max(usual.mean[0], 1e-12) - self.cluster, 0)
        similarity = np.sqrt((self.epsilon / (relative + self.epsilon)).sum(1)) + self.floor
        self.add(batch.copy, points)
        return np.where(similarity > self.most, 0.0, 1 / similarity)
