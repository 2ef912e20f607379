"""Bonuses from models that predict the next observation."""

import copy
import math

import torch
from torch import nn
from torch.nn import functional

from exploregym.options import option
from exploregym.wrappers.neural.base import NeuralBonus
from exploregym.wrappers.neural.networks import Array, Mlp, distance, drawn, joined, library


class Dynamics(NeuralBonus):
    """A forward model in an embedding φ. Unless a subclass trains φ, it stays random."""

    joint = False

    def build(self) -> dict[str, nn.Module]:
        return {"embedding": self.embedding().requires_grad_(False), "model": self.forward_model()}

    def embed(self, inputs: Array) -> Array:
        return self.nets["embedding"](inputs)

    def embedded(self, before: Array, after: Array) -> tuple[Array, Array]:
        """φ(s) and φ(s′)."""
        both = self.embed(joined(before, after, axis=0))
        return both[: len(before)], both[len(before) :]

    def error(self, before: Array, after: Array, action: Array, model: str = "model") -> Array:
        """‖f(φ(s), a) − φ(s′)‖². Unless `joint`, no gradient reaches φ, which would collapse."""
        if library(before) is torch and not self.joint:
            before, after = before.detach(), after.detach()
        return distance(self.nets[model](joined(before, action)), after)

    def novelty(self, after: Array, before: Array, action: Array) -> Array:
        return self.error(*self.embedded(before, after), action)

    def loss(self, after: Array, before: Array, action: Array) -> Array:
        return self.error(*self.embedded(before, after), action).mean()


class PredictionError(Dynamics):
    """‖f(φ(s), a) − φ(s′)‖², where φ is an autoencoder's code (Stadie, Levine and Abbeel 2015).

    The paper divides by the largest error so far, and by time; here `normalize` does that job.
    """

    def build(self) -> dict[str, nn.Module]:
        decoder = Mlp([self.size, self.hidden, self.features.size], self.rng)
        return {"embedding": self.embedding(), "model": self.forward_model(), "decoder": decoder}

    def loss(self, after: Array, before: Array, action: Array) -> Array:
        codes = self.embedded(before, after)
        rebuilt = functional.mse_loss(self.nets["decoder"](codes[1]), after)
        return rebuilt + self.error(*codes, action).mean()


class LearningProgress(Dynamics):
    """The drop in error: that of an older forward model, less today's (Schmidhuber 1991).

    What cannot be learned gives no drop on average, however large its error. The older model is a
    moving average of the weights, and both predict a fixed random embedding.
    """

    lag: float = option(10.0, "The older model's age, in gradient steps.", ge=1)

    def build(self) -> dict[str, nn.Module]:
        nets = super().build()
        return nets | {"older": copy.deepcopy(nets["model"]).requires_grad_(False)}

    def novelty(self, after: Array, before: Array, action: Array) -> Array:
        step = *self.embedded(before, after), action
        return self.error(*step, "older") - self.error(*step)

    def descend(self, loss: Array) -> None:
        models = self.nets["older"].parameters(), self.nets["model"].parameters()
        for older, newer in zip(*models, strict=True):
            older.lerp_(newer.detach(), 1 / self.lag)
        super().descend(loss)


class ICM(Dynamics):
    """The intrinsic curiosity module: ½‖f(φ(s), a) − φ(s′)‖² (Pathak et al. 2017).

    φ is learned by predicting the action from φ(s) and φ(s′), so it has no reason to keep what the
    agent cannot affect. The loss is (1 − β)·(the inverse model's) + β·(the forward model's). β is
    0.8, where the paper has 0.2: φ then varies little where the agent has been, and much elsewhere.
    """

    beta: float | None = option(
        0.8,
        "β. With `none` the forward loss does not train φ, which is scaled to a mean square of 1.",
        ge=0,
        le=1,
    )

    @property
    def joint(self) -> bool:  # type: ignore[override]
        return self.beta is not None

    def build(self) -> dict[str, nn.Module]:
        models = {"model": self.forward_model(), "inverse": self.inverse_model()}
        return {"embedding": self.embedding(), **models}

    def embed(self, inputs: Array) -> Array:
        points = super().embed(inputs)
        return points if self.joint else points * (distance(points, 0)[:, None] / self.size) ** -0.5

    def novelty(self, after: Array, before: Array, action: Array) -> Array:
        return super().novelty(after, before, action) / 2

    def loss(self, after: Array, before: Array, action: Array) -> Array:
        step = *self.embedded(before, after), action
        inverse, forward = self.inverse_loss(*step), self.error(*step).mean()
        if self.beta is None:
            return inverse + forward
        return (1 - self.beta) * inverse + self.beta * forward / 2


class Disagreement(Dynamics):
    """The variance among an ensemble of forward models (Pathak, Gandhi and Gupta 2019).

    They predict a fixed random embedding, each from its own random half of every batch. Where the
    outcome is merely random they all come to predict its mean, and agree.
    """

    members: int = option(4, "Models in the ensemble.", ge=2, le=1024)

    def build(self) -> dict[str, nn.Module]:
        return super().build() | {"model": self.forward_model(self.members)}

    def novelty(self, after: Array, before: Array, action: Array) -> Array:
        before = self.nets["embedding"](before)
        guesses = self.nets["model"](joined(before, action))
        return distance(guesses, guesses.sum(0) / self.members).sum(0) / self.members

    def loss(self, after: Array, before: Array, action: Array) -> Array:
        errors = self.error(*self.embedded(before, after), action)
        return (errors * self.tensor(self.rng.random(errors.shape, "float32").round())).mean()


class VIME(Dynamics):
    """Variational information gain about a Bayesian forward model (Houthooft et al. 2016).

    Each weight has a Gaussian belief N(μ, σ²), learned by Bayes by Backprop. One Newton step on a
    transition would move the belief by KL ≈ ½ Σ σ²·(∂ ln p/∂μ)², which is the bonus. Unlike in the
    paper, the gradient is taken at the mean weights, the move in σ is left out, and the model
    predicts a fixed random embedding.
    """

    noise: float = option(0.1, "The standard deviation of the model's likelihood.", gt=0)
    prior: float = option(0.5, "The standard deviation of each weight's prior.", gt=0)

    def build(self) -> dict[str, nn.Module]:
        nets = super().build()
        log_spread = copy.deepcopy(nets["model"])
        for weight in log_spread.parameters():
            nn.init.constant_(weight, math.log(self.prior / 10))
        return nets | {"log_spread": log_spread}

    def novelty(self, after: Array, before: Array, action: Array) -> Array:
        before, after = self.embedded(before, after)
        xp, nets = library(before), (self.nets["model"], self.nets["log_spread"])
        means, log_spreads = (net.layers if xp is torch else net.arrays for net in nets)
        (weight, bias), (last, last_bias) = means
        inputs = joined(before, action)
        hidden = (inputs @ weight + bias).clip(0)
        slope = (after - hidden @ last - last_bias) / self.noise**2
        # A weight's gradient is its input times its unit's slope, so no outer product is needed.
        layers, gain = ((inputs, slope @ last.T * (hidden > 0)), (hidden, slope)), 0.0
        for (x, slopes), logs in zip(layers, log_spreads, strict=True):
            variances = (x * x) @ xp.exp(2 * logs[0]) + xp.exp(2 * logs[1])
            gain += (variances * slopes * slopes).sum(1)
        return gain / 2

    def loss(self, after: Array, before: Array, action: Array) -> Array:
        before, after = self.embedded(before, after)
        weights, complexity = [], torch.zeros((), device=self.place)
        beliefs = self.nets["model"].parameters(), self.nets["log_spread"].parameters()
        for mean, log_spread in zip(*beliefs, strict=True):
            spread = log_spread.exp()
            weights.append(mean + spread * drawn(self.rng, mean.shape, 1).to(self.place))
            complexity += ((mean**2 + spread**2) / (2 * self.prior**2) - log_spread).sum()
        hidden = torch.addmm(weights[1], joined(before, action), weights[0]).relu()
        misfit = distance(torch.addmm(weights[3], hidden, weights[2]), after).mean()
        return misfit / (2 * self.noise**2) + complexity / self.met
