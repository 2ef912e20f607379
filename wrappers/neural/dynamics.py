"""Bonuses from models that predict the next observation."""

import copy
import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from exploregym.options import option
from exploregym.wrappers.neural.base import NeuralBonus, Seen, distance
from exploregym.wrappers.neural.networks import Mlp, drawn


class Dynamics(NeuralBonus):
    """A forward model in an embedding φ. Unless a subclass trains φ, it stays random."""

    def build(self) -> dict[str, nn.Module]:
        return {"embedding": self.embedding().requires_grad_(False), "model": self.forward_model()}

    def embed(self, inputs: Tensor) -> Tensor:
        return self.nets["embedding"](inputs)  # type: ignore[no-any-return]

    def embedded(self, seen: Seen) -> tuple[Tensor, Tensor]:
        """φ(s) and φ(s′)."""
        before, after = self.embed(torch.cat([seen.before, seen.after])).chunk(2)
        return before, after

    def error(self, before: Tensor, after: Tensor, action: Tensor, model: str = "model") -> Tensor:
        """‖f(φ(s), a) − φ(s′)‖². No gradient reaches φ, which would collapse to lower it."""
        if before.requires_grad:
            before, after = before.detach(), after.detach()
        return distance(self.nets[model](torch.cat([before, action], 1)), after)

    def novelty(self, seen: Seen) -> Tensor:
        return self.error(*self.embedded(seen), seen.action)

    def loss(self, seen: Seen) -> Tensor:
        return self.error(*self.embedded(seen), seen.action).mean()


class PredictionError(Dynamics):
    """‖f(φ(s), a) − φ(s′)‖², where φ is an autoencoder's code (Stadie, Levine and Abbeel 2015).

    The paper divides by the largest error so far, and by time; here `normalize` does that job.
    """

    def build(self) -> dict[str, nn.Module]:
        decoder = Mlp([self.size, self.hidden, self.features.size], self.rng)
        return {"embedding": self.embedding(), "model": self.forward_model(), "decoder": decoder}

    def loss(self, seen: Seen) -> Tensor:
        before, after = self.embedded(seen)
        rebuilt = functional.mse_loss(self.nets["decoder"](after), seen.after)
        return rebuilt + self.error(before, after, seen.action).mean()


class LearningProgress(Dynamics):
    """The drop in error: that of an older forward model, less today's (Schmidhuber 1991).

    What cannot be learned gives no drop on average, however large its error. The older model is a
    moving average of the weights, and both predict a fixed random embedding.
    """

    lag: float = option(20.0, "The older model's age, in gradient steps.", ge=1)

    def build(self) -> dict[str, nn.Module]:
        nets = super().build()
        return nets | {"older": copy.deepcopy(nets["model"]).requires_grad_(False)}

    def novelty(self, seen: Seen) -> Tensor:
        step = *self.embedded(seen), seen.action
        return self.error(*step, "older") - self.error(*step)

    def descend(self, loss: Tensor) -> None:
        models = self.nets["older"].parameters(), self.nets["model"].parameters()
        for older, newer in zip(*models, strict=True):
            older.lerp_(newer.detach(), 1 / self.lag)
        super().descend(loss)


class ICM(Dynamics):
    """The intrinsic curiosity module: ½‖f(φ(s), a) − φ(s′)‖² (Pathak et al. 2017).

    φ is learned by predicting the action from φ(s) and φ(s′), so it has no reason to keep what the
    agent cannot affect. Unlike in the paper, the forward loss does not train φ, and φ is
    layer-normalised: otherwise it keeps growing, and the forward model never catches up.
    """

    def build(self) -> dict[str, nn.Module]:
        models = {"model": self.forward_model(), "inverse": self.inverse_model()}
        return {"embedding": self.embedding(), **models}

    def embed(self, inputs: Tensor) -> Tensor:
        return functional.layer_norm(super().embed(inputs), (self.size,))

    def novelty(self, seen: Seen) -> Tensor:
        return super().novelty(seen).mul_(0.5)

    def loss(self, seen: Seen) -> Tensor:
        step = *self.embedded(seen), seen.action
        return self.inverse_loss(*step) + self.error(*step).mean()


class Disagreement(Dynamics):
    """The variance among an ensemble of forward models (Pathak, Gandhi and Gupta 2019).

    They predict a fixed random embedding, each from its own random half of every batch. Where the
    outcome is merely random they all come to predict its mean, and agree.
    """

    members: int = option(4, "Models in the ensemble.", ge=2, le=1024)

    def build(self) -> dict[str, nn.Module]:
        return super().build() | {"model": self.forward_model(self.members)}

    def novelty(self, seen: Seen) -> Tensor:
        before = self.nets["embedding"](seen.before)
        guesses = self.nets["model"](torch.cat([before, seen.action], 1))
        return distance(guesses, guesses.mean(0)).mean(0)

    def loss(self, seen: Seen) -> Tensor:
        errors = self.error(*self.embedded(seen), seen.action)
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

    def novelty(self, seen: Seen) -> Tensor:
        before, after = self.embedded(seen)
        (weight, bias), (last, last_bias) = self.nets["model"].layers
        inputs = torch.cat([before, seen.action], 1)
        hidden = torch.addmm(bias, inputs, weight).relu_()
        slope = (after - torch.addmm(last_bias, hidden, last)) / self.noise**2
        # A weight's gradient is its input times its unit's slope, so no outer product is needed.
        layers = (inputs, slope @ last.T * (hidden > 0)), (hidden, slope)
        gain = torch.zeros_like(slope[:, 0])
        for (x, slopes), logs in zip(layers, self.nets["log_spread"].layers, strict=True):
            variances = torch.addmm((2 * logs[1]).exp_(), x * x, (2 * logs[0]).exp_())
            gain += torch.linalg.vecdot(variances, slopes * slopes)
        return gain / 2

    def loss(self, seen: Seen) -> Tensor:
        before, after = self.embedded(seen)
        weights, complexity = [], torch.zeros((), device=self.place)
        beliefs = self.nets["model"].parameters(), self.nets["log_spread"].parameters()
        for mean, log_spread in zip(*beliefs, strict=True):
            spread = log_spread.exp()
            weights.append(mean + spread * drawn(self.rng, mean.shape, 1).to(self.place))
            complexity += ((mean**2 + spread**2) / (2 * self.prior**2) - log_spread).sum()
        hidden = torch.addmm(weights[1], torch.cat([before, seen.action], 1), weights[0]).relu()
        misfit = distance(torch.addmm(weights[3], hidden, weights[2]), after).mean()
        return misfit / (2 * self.noise**2) + complexity / self.met
