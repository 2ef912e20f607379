"""Bonuses from random networks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from torch import nn

from exploregym.options import option
from exploregym.wrappers.base import Scores, Transitions
from exploregym.wrappers.features import Rows
from exploregym.wrappers.neural.base import NeuralBonus
from exploregym.wrappers.neural.networks import Array, distance, joined


class RND(NeuralBonus):
    """Random network distillation: ‖f̂(s′) − f(s′)‖² (Burda et al. 2018).

    f is a fixed random network, and f̂ learns to match it on the observations met. The paper's
    second value head is the agent `intrinsic-ppo`.
    """

    uses_action = False

    def build(self) -> dict[str, nn.Module]:
        return {"target": self.embedding().requires_grad_(False), "predictor": self.embedding()}

    def error(self, inputs: Array) -> Array:
        return distance(self.nets["predictor"](inputs), self.nets["target"](inputs))

    def novelty(self, after: Array, *rest: Array) -> Array:
        return self.error(after)

    def loss(self, after: Array, *rest: Array) -> Array:
        return self.error(after).mean()


class NovelD(RND):
    """The rise in novelty: max(n(s′) − α·n(s), 0), at first visits only (Zhang et al. 2021).

    n is the length of `rnd`'s error.
    """

    uses_action = True
    alpha: float = option(0.5, "α: how much of the last observation's novelty is taken off.", ge=0)

    @classmethod
    def check_options(cls, given: Mapping[str, Any]) -> dict[str, Any]:
        return super().check_options({"first_visit": True, **given})

    def novelty(self, after: Array, *rest: Array) -> Array:
        lengths = self.error(joined(after, rest[0], axis=0)) ** 0.5
        return (lengths[: len(after)] - self.alpha * lengths[len(after) :]).clip(0)


class RE3(NeuralBonus):
    """ln(1 + the distance to the kth nearest neighbour), in a random embedding (Seo et al. 2021).

    The neighbours are the last `memory` observations.
    """

    uses_action = False
    k: int = option(3, "Which neighbour.", ge=1)

    def build(self) -> dict[str, nn.Module]:
        self.points = np.zeros((self.size + 1, self.memory), np.float32)  # Columns of y and ‖y‖².
        return {"embedding": self.embedding().requires_grad_(False)}

    def embedded(self, batch: Transitions) -> Rows:
        return self.evaluate(self.nets["embedding"], *self.inputs(batch.once(self.rows)))

    def score(self, batch: Transitions) -> Scores:
        points, known = batch.once(self.embedded), min(self.met, self.memory)
        if known == 0:
            return np.ones(len(batch))
        asked = np.ones((len(points), self.size + 1), np.float32)
        asked[:, :-1] = -2 * points
        closeness = asked.dot(self.points[:, :known])  # ‖x − y‖² − ‖x‖².
        k = min(self.k, known) - 1
        closeness.partition(k)
        squared = closeness[:, k] + np.vecdot(points, points)
        return np.asarray(np.log1p(np.sqrt(np.maximum(squared, 0))))

    def update(self, batch: Transitions) -> None:
        points = batch.once(self.embedded)
        where = np.arange(self.met, self.met + len(points)) % self.memory
        self.points[:-1, where], self.points[-1, where] = points.T, np.vecdot(points, points)
        super().update(batch)
