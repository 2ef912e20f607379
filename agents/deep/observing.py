"""Observations in a form that Stable-Baselines3 takes, and the policy that suits them."""

from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from gymnasium import spaces
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.torch_layers import FlattenExtractor

from exploregym.wrappers.parts import WIDEST, Part, is_picture, parts_of


class Repacking:
    """Joins the numbers of an observation that SB3 cannot take into one vector, and drops its text.

    That is a `Tuple`, a nested `Dict`, MiniGrid's `Dict`, or a finite space that does not start at
    0. Pictures stay apart, in a `Dict` beside the vector.
    """

    def __init__(self, space: gym.Space[Any]) -> None:
        self.source = space
        parts = parts_of(space)
        self.pictures = {f"picture {i}": p for i, p in enumerate(parts) if _for_cnn(p.space)}
        self.numbers = [part for part in parts if not _for_cnn(part.space)]
        packed: dict[str, Any] = {name: part.space for name, part in self.pictures.items()}
        if self.numbers:
            packed["vector"] = spaces.flatten_space(spaces.Tuple(p.space for p in self.numbers))
        self.space = spaces.Dict(packed) if self.pictures else packed["vector"]

    @staticmethod
    def needed(space: gym.Space[Any]) -> bool:
        if isinstance(space, spaces.Dict):
            return not all(
                _plain(p) and (_for_cnn(p) or not is_image_space(p)) for p in space.values()
            )
        return not _plain(space)

    def __call__(self, obs: Any) -> Any:
        packed = {name: part.pick(obs) for name, part in self.pictures.items()}
        if self.numbers:
            vectors: list[Any] = [spaces.flatten(p.space, p.pick(obs)) for p in self.numbers]
            packed["vector"] = np.concatenate(vectors)
        return packed if self.pictures else packed["vector"]

    def for_policy(self, obs: Any) -> Any:
        """One observation or a batch, repacked unless it already is."""
        if isinstance(obs, dict) and self.pictures.keys() & obs.keys():
            return obs
        if isinstance(obs, np.ndarray) and obs.shape[-1:] == self.space.shape:
            return obs
        first: Part = [*self.numbers, *self.pictures.values()][0]
        if np.ndim(first.pick(obs)) == len(first.space.shape):
            return self(obs)
        rows = [self(row) for row in _rows(obs)]
        if self.pictures:
            return {name: np.stack([row[name] for row in rows]) for name in rows[0]}
        return np.stack(rows)


def _rows(batch: Any) -> Iterator[Any]:
    if isinstance(batch, dict):
        return (dict(zip(batch, row, strict=True)) for row in _rows(tuple(batch.values())))
    if isinstance(batch, tuple) and not isinstance(batch[0], str):
        return zip(*map(_rows, batch), strict=True)
    return (row for row in batch)


def _plain(space: gym.Space[Any]) -> bool:
    if isinstance(space, spaces.Discrete | spaces.MultiDiscrete):
        return not np.any(space.start) and len(space.shape or ()) <= 1
    return isinstance(space, spaces.Box | spaces.MultiBinary)


def _for_cnn(space: gym.Space[Any]) -> bool:
    return is_image_space(space) and is_picture(space)


class ScaledExtractor(FlattenExtractor):
    """Maps each bounded real number to [−1, 1], so that a small one, such as a speed, is seen."""

    middle: torch.Tensor
    radius: torch.Tensor

    def __init__(self, observation_space: spaces.Box) -> None:
        super().__init__(observation_space)
        low = np.maximum(observation_space.low.ravel(), -WIDEST, dtype=np.float64)
        high = np.minimum(observation_space.high.ravel(), WIDEST, dtype=np.float64)
        bounded = (low < high) & (high - low < WIDEST)
        middle, radius = np.where(bounded, [(high + low) / 2, (high - low) / 2], [[0], [1]])
        self.register_buffer("middle", torch.tensor(middle, dtype=torch.float32))
        self.register_buffer("radius", torch.tensor(radius, dtype=torch.float32))

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        return (observations.flatten(1) - self.middle) / self.radius


def suited_policy(space: gym.Space[Any]) -> tuple[str, dict[str, Any]]:
    """The name of SB3's policy for these observations, and its `policy_kwargs`."""
    if isinstance(space, spaces.Dict):
        return "MultiInputPolicy", {}
    if _for_cnn(space):
        return "CnnPolicy", {}
    if is_image_space(space):  # A small grid of symbols, as in MiniGrid: 255 is no unit for it.
        return "MlpPolicy", {"normalize_images": False}
    if isinstance(space, spaces.Box) and np.issubdtype(space.dtype, np.floating):
        return "MlpPolicy", {"features_extractor_class": ScaledExtractor}
    return "MlpPolicy", {}
