"""A bonus for rare things, wherever in the observation they appear."""

from typing import ClassVar

import numpy as np

from exploregym.options import option
from exploregym.wrappers.base import Bonus, Scores, Transitions
from exploregym.wrappers.component import Names
from exploregym.wrappers.counts import Tally
from exploregym.wrappers.encoders import FEW, Symbols, Whole, hash_weights
from exploregym.wrappers.parts import Part, is_picture


class Patterns(Bonus):
    """Σ ln((t + 2)/(n + 1)), over the distinct patterns in s′: n of the t observations held each.

    A pattern is a run of `length` numbers, cut into cells as by `grid` unless they are small and
    whole. In a picture, or an array of more than eight whole amounts, it is the same pattern
    wherever it lies. So an open door stays rare in a new layout, and moving a key about is no news.
    """

    scale: float = option(0.12, Bonus.declared_options["scale"].doc, ge=0)
    length: int = option(
        3, "The numbers in a pattern, in the order of the flat array.", ge=1, le=64
    )

    constants: ClassVar[Names] = ("weights", "places")

    def setup(self) -> None:
        space = self.observation_space if self.encoder is None else self.coder.space
        self.symbols = Symbols().attach(space, space)
        self.tally, self.total = Tally(), 0
        numbers = hash_weights(self.length + len(self.symbols.sizes))
        self.weights, self.places = numbers[: self.length], numbers[self.length :]
        start = 0
        for part, cutter in zip(self.symbols.parts, self.symbols.cutters, strict=True):
            if _is_scene(part):
                self.places[start : start + cutter.sizes.size] = self.places[start]
            start += cutter.sizes.size

    def read(self, batch: Transitions) -> tuple[Whole, Whole]:
        """The key of each distinct pattern of each observation, and that observation's row."""
        obs = batch.next_obs
        codes = self.symbols.codes(obs if self.encoder is None else self.coder.codes(obs)) + 1
        keys = codes * self.weights[0] + self.places
        for back in range(1, self.length):
            keys[:, back:] += codes[:, :-back] * self.weights[back]
        keys.sort()
        distinct = np.ones(keys.shape, bool)
        distinct[:, 1:] = keys[:, 1:] != keys[:, :-1]
        where = np.flatnonzero(distinct)
        return keys.take(where), where // keys.shape[1]

    def score(self, batch: Transitions) -> Scores:
        keys, rows = batch.once(self.read)
        surprisals = np.log((self.total + 2) / (self.tally.look_up(keys) + 1))
        return np.asarray(np.bincount(rows, surprisals), np.float64)

    def update(self, batch: Transitions) -> None:
        self.tally.add_all(batch.once(self.read)[0])
        self.total += len(batch)


def _is_scene(part: Part) -> bool:
    return is_picture(part.space) or (part.size > FEW and not (part.real or part.categorical))
