"""Small networks, which take a tensor or a NumPy array.

A step scores only a few rows, and then the time goes into making calls, where NumPy is three times
as quick as torch. So formulas are written once, with what the two libraries have in common.
"""

import functools
import itertools
import math
from typing import Any, TypeAlias

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from exploregym.wrappers.features import SIDE, Features

Array: TypeAlias = Any  # A tensor, or on the CPU an array.


def library(x: Array) -> Any:
    return np if isinstance(x, np.ndarray) else torch


def joined(*parts: Array, axis: int = 1) -> Array:
    return library(parts[0]).concatenate(parts, axis)


def distance(one: Array, other: Array) -> Array:
    """The squared distance between each pair of rows."""
    apart = one - other
    return np.vecdot(apart, apart) if isinstance(apart, np.ndarray) else apart.square().sum(-1)


def drawn(rng: np.random.Generator, shape: tuple[int, ...], variance: float) -> Tensor:
    """Normal noise from a bonus's own generator, so that the learner's stream is not disturbed."""
    return torch.from_numpy(
        rng.standard_normal(shape, np.float32) * np.float32(math.sqrt(variance))
    )


class Mlp(nn.Module):
    """Linear layers with ReLU between them. With `members`, that many networks side by side."""

    def __init__(self, sizes: list[int], rng: np.random.Generator, members: int = 0) -> None:
        super().__init__()
        many = (members,) if members else ()
        self.layers: list[tuple[Tensor, Tensor]] = []
        for i, (wide, narrow) in enumerate(itertools.pairwise(sizes)):
            weight = nn.Parameter(drawn(rng, (*many, wide, narrow), (2 if i else 1) / wide))
            bias = nn.Parameter(drawn(rng, (*many, 1, narrow), 0.1))
            self.register_parameter(f"weight{i}", weight)
            self.register_parameter(f"bias{i}", bias)
            self.layers.append((weight, bias))
        self.members = members

    @functools.cached_property
    def arrays(self) -> list[tuple[Any, Any]]:
        """`layers` as NumPy sees them, in the same memory."""
        return [(weight.detach().numpy(), bias.detach().numpy()) for weight, bias in self.layers]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "arrays"}

    def __call__(self, x: Array) -> Array:
        if isinstance(x, np.ndarray):
            for i, (weight, bias) in enumerate(self.arrays):
                x = (np.maximum(x, 0, out=x) if i else x) @ weight
                x += bias
            return x
        layer = torch.baddbmm if self.members else torch.addmm
        if self.members:
            x = x.expand(self.members, *x.shape)
        for i, (weight, bias) in enumerate(self.layers):
            x = layer(bias, x.relu_() if i else x, weight)
        return x


class Convolved(nn.Module):
    """Two convolutions on each picture, and then an `Mlp` on them and on all the other features."""

    def __init__(self, features: Features, sizes: list[int], rng: np.random.Generator) -> None:
        super().__init__()
        self.pictures = features.pictures
        self.first = nn.Parameter(drawn(rng, (8, self.pictures, 6, 6), 1 / (36 * self.pictures)))
        self.second = nn.Parameter(drawn(rng, (16, 8, 3, 3), 2 / 72))
        self.rest = Mlp([features.size - self.pictures * SIDE**2 + 16 * 6 * 6, *sizes], rng)

    def __call__(self, x: Tensor) -> Array:
        pixels = self.pictures * SIDE**2
        maps = x[:, :pixels].reshape(-1, self.pictures, SIDE, SIDE)
        maps = functional.conv2d(maps, self.first, stride=3).relu_()
        maps = functional.conv2d(maps, self.second, stride=2).relu_()
        return self.rest(joined(maps.flatten(1), x[:, pixels:]))


def embedding(features: Features, sizes: list[int], rng: np.random.Generator) -> Any:
    """The network that suits these features, with layers of these sizes after them."""
    if features.pictures:
        return Convolved(features, sizes, rng)
    return Mlp([features.size, *sizes], rng)
