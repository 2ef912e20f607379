"""What all neural bonuses share: their inputs, their memory, and when they train."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium import spaces
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from exploregym.errors import InputError
from exploregym.options import option
from exploregym.wrappers.base import Bonus, Scores, Transitions
from exploregym.wrappers.component import Component, Names
from exploregym.wrappers.features import Features, Moments, Rows
from exploregym.wrappers.neural.networks import Array, Mlp, embedding
from exploregym.wrappers.parts import WIDEST


class Trained(Component):
    """It keeps the latest rows, and trains on a sample of them whenever `every` are new.

    Inputs are standardised by their running moments and clipped to ±5, as by Burda et al. (2018).
    A subclass puts its networks in `self.nets` in `build`, and writes `loss`.
    """

    device: Any = option("cpu", "Where the networks run, as torch names it.")
    learning_rate: float = option(2e-3, "Adam's step size.", gt=0)
    batch_size: int = option(128, "Transitions in a gradient step.", ge=1)
    every: int = option(256, "Transitions between two gradient steps.", ge=1)
    memory: int = option(2048, "The latest transitions, from which it trains.", ge=1, le=10**7)
    hidden: int = option(64, "Units in a hidden layer.", ge=1, le=2**14)
    size: int = option(32, "Numbers in an embedding.", ge=1, le=2**12)

    constants: ClassVar[Names] = ("features", "place", "quick", "nets")

    def build(self) -> dict[str, nn.Module]:
        """Its networks by name. Those that need no gradient stay as they were drawn."""
        raise NotImplementedError

    def train_on(self, rows: list[Rows]) -> None:
        raise NotImplementedError

    def setup(self) -> None:
        try:
            self.place = torch.empty(0, device=self.device).device
        except (RuntimeError, AssertionError, TypeError, ImportError) as error:
            raise InputError(f"Cannot use the device {self.device!r}: {error}") from None
        self.features = Features(self.observation_space)
        self.quick = self.place.type == "cpu" and not self.features.pictures  # NumPy can score.
        self.moments = Moments(self.features.size)
        self.middle, self.gain = (np.full(self.features.size, x, np.float32) for x in (0, 1))
        self.kept: list[Rows] = []
        self.met, self.due = 0, 2
        self.nets: dict[str, Any] = self.build()
        self.weights = nn.ModuleDict(self.nets).to(self.place)
        trained = [weight for weight in self.weights.parameters() if weight.requires_grad]
        self.optimizer = trained and torch.optim.Adam(trained, self.learning_rate, fused=True)

    def embedding(self, size: int | None = None) -> Any:
        """A new network from standardised features to an embedding."""
        return embedding(self.features, [self.hidden, size or self.size], self.rng)

    def tensor(self, rows: Rows) -> Tensor:
        return torch.from_numpy(rows).to(self.place)

    def standard(self, rows: Rows) -> Rows:
        rows = rows - self.middle
        rows *= self.gain
        return np.minimum(np.maximum(rows, -5, out=rows), 5, out=rows)

    def evaluate(self, function: Callable[..., Array], *inputs: Rows) -> NDArray[Any]:
        """A function of the networks, with no gradient, by the quickest way."""
        if self.quick:
            return function(*inputs)  # type: ignore[no-any-return]
        with torch.inference_mode():
            return np.asarray(function(*map(self.tensor, inputs)).cpu())

    def remember(self, columns: list[Rows]) -> None:
        """Keep these rows, and train if it is time. The first column holds observations."""
        if not self.kept:
            self.kept = [np.zeros((self.memory, rows.shape[1]), np.float32) for rows in columns]
        count, start = len(columns[0]), self.met % self.memory
        fits = start + count <= self.memory
        where = slice(start, start + count) if fits else (start + np.arange(count)) % self.memory
        for kept, rows in zip(self.kept, columns, strict=True):
            kept[where] = rows
        self.met += count
        if self.met < self.due:
            return
        new = min(self.met - self.moments.count, self.memory)
        self.moments.add(self.kept[0].take(np.arange(self.met - new, self.met), 0, mode="wrap"))
        self.moments.count = self.met
        self.middle = self.moments.mean.astype(np.float32)
        self.gain = (1 / np.sqrt(self.moments.variance + 1e-16)).astype(np.float32)
        for _ in range(max(1, new // self.every) if self.optimizer else 0):
            sample = self.rng.integers(min(self.met, self.memory), size=self.batch_size)
            with torch.enable_grad():
                self.train_on([kept[sample] for kept in self.kept])
        self.due = self.met + min(self.met, self.every)

    def descend(self, loss: Tensor) -> None:
        optimizer: Any = self.optimizer
        loss.backward()  # type: ignore[no-untyped-call]
        optimizer.step()
        for weight in optimizer.param_groups[0]["params"]:
            weight.grad = None


class NeuralBonus(Trained, Bonus):
    """A subclass writes `build`, `novelty` and `loss`.

    The last two take the next observations, the observations and the actions, as standardised
    rows; or only the first, if `uses_action` is false.
    """

    uses_action: ClassVar[bool] = True
    constants: ClassVar[Names] = ("actions", "action_middle", "action_gain")

    novelty: Callable[..., Array]
    loss: Callable[..., Tensor]

    def setup(self) -> None:
        self.actions = Features(self.action_space)
        self.action_middle: Any = None
        self.action_gain: Any = None
        if isinstance(self.action_space, spaces.Box):
            low, high = self.actions.parts[0].bounds()
            bounded = (low < high) & (high - low < WIDEST)
            middle, radius = np.where(bounded, [(high + low) / 2, (high - low) / 2], [[0], [1]])
            self.action_middle, self.action_gain = np.array([middle, 1 / radius], np.float32)
        super().setup()

    def rows(self, batch: Transitions) -> list[Rows]:
        if not self.uses_action:
            return [self.features(batch.next_obs)]
        action = self.actions(batch.action)
        if self.action_gain is not None:
            action = (action - self.action_middle) * self.action_gain
        return [self.features(batch.next_obs), self.features(batch.obs), action]

    def inputs(self, rows: list[Rows]) -> list[Rows]:
        return [*map(self.standard, rows[:2]), *rows[2:]]

    def score(self, batch: Transitions) -> Scores:
        return self.evaluate(self.novelty, *self.inputs(batch.once(self.rows)))

    def update(self, batch: Transitions) -> None:
        self.remember(batch.once(self.rows))

    def train_on(self, rows: list[Rows]) -> None:
        self.descend(self.loss(*map(self.tensor, self.inputs(rows))))

    def forward_model(self, members: int = 0) -> Mlp:
        """A new network from an embedding and an action to the next embedding."""
        return Mlp([self.size + self.actions.size, self.hidden, self.size], self.rng, members)

    def inverse_model(self) -> Mlp:
        """A new network from two embeddings to the action between them."""
        return Mlp([2 * self.size, self.hidden, self.actions.size], self.rng)

    def inverse_loss(self, before: Tensor, after: Tensor, action: Tensor) -> Tensor:
        guess = self.nets["inverse"](torch.cat([before, after], 1))
        if isinstance(self.action_space, spaces.Discrete):
            return functional.cross_entropy(guess, action)
        return functional.mse_loss(guess, action)
