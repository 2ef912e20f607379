"""A learned binary code."""

from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from exploregym.options import option
from exploregym.wrappers.encoders import Encoder, Whole
from exploregym.wrappers.features import Rows
from exploregym.wrappers.neural.base import Trained
from exploregym.wrappers.neural.networks import Mlp


class Autoencoder(Trained, Encoder):
    """The rounded sigmoid layer of an autoencoder (Tang et al. 2017).

    Noise from U(−0.3, 0.3) on that layer, and a cost of min(b², (1 − b)²), push its units apart and
    towards 0 or 1. Unlike in the paper, training stops after `warmup`, so that codes then stay put.
    """

    size: int = option(32, "Bits in the code.", ge=1, le=2**12)
    learning_rate = 3e-3
    every = 64
    warmup: int = option(20_000, "Observations to train on. Until then, codes may change.", ge=0)

    def build(self) -> dict[str, nn.Module]:
        self.sizes = [2] * self.size
        decoder = Mlp([self.size, self.hidden, self.features.size], self.rng)
        return {"encoder": self.embedding(), "decoder": decoder}

    def codes(self, obs: Any) -> Whole:
        logits = self.evaluate(self.nets["encoder"], self.standard(self.features(obs)))
        return np.asarray(logits > 0, np.int64)

    def update(self, obs: Any) -> None:
        if self.met < self.warmup:
            self.remember([self.features(obs)])

    def train_on(self, rows: list[Rows]) -> None:
        inputs = self.tensor(self.standard(rows[0]))
        code = self.nets["encoder"](inputs).sigmoid()
        noise = self.tensor(self.rng.uniform(-0.3, 0.3, code.shape).astype(np.float32))
        misfit = functional.mse_loss(self.nets["decoder"](code + noise - 0.5), inputs)
        self.descend(misfit + 0.1 * torch.minimum(code, 1 - code).square().mean())
