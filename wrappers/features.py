"""Any observation as a vector of real numbers, and the running moments that standardise it."""

import operator
from typing import Any

import numpy as np
from gymnasium import Space
from numpy.typing import NDArray

from exploregym.wrappers.component import Stateful
from exploregym.wrappers.parts import Part, is_picture, parts_of, shrinker

SIDE = 42  # Of a picture, as Bellemare et al. (2016) shrink Atari's frames.
_MOST_LABELS = 2048
Rows = NDArray[np.float32]


class Features:
    """Pictures become grey and 42×42, labels become one-hot, and amounts stay as they are.

    The pictures come first in the vector. `spans` gives each part's place in it.
    """

    def __init__(self, space: Space[Any]) -> None:
        self.parts = sorted(parts_of(space), key=lambda part: not is_picture(part.space))
        self.pictures = sum(is_picture(part.space) for part in self.parts)
        self.converters: list[Any] = []
        self.spans: list[slice] = []
        self.size = 0
        for part in self.parts:
            if is_picture(part.space):
                converter, size = shrinker(part.space, SIDE), SIDE * SIDE
            elif part.categorical:
                converter = _OneHot(part)
                size = converter.size
            else:
                converter, size = _as_real, part.size
            self.converters.append(converter)
            self.spans.append(slice(self.size, self.size + size))
            self.size += size

    def __call__(self, batch: Any) -> Rows:
        if len(self.parts) == 1:
            return self.converters[0](self.parts[0].rows(batch))  # type: ignore[no-any-return]
        pairs = zip(self.converters, self.parts, strict=True)
        return np.concatenate([convert(part.rows(batch)) for convert, part in pairs], axis=1)


_as_real = operator.methodcaller("astype", np.dtype(np.float32))


class _OneHot:
    """A label with very many values is first written as digits, to keep the vector short."""

    def __init__(self, part: Part) -> None:
        low, high = part.bounds()
        digits = []  # Of each: its column, what it stands for, and its number of values.
        for column, labels in enumerate((high - low + 1).astype(np.int64).tolist()):
            base, unit = labels if labels <= _MOST_LABELS else 64, 1
            while unit == 1 or unit < labels:
                digits.append((column, unit, base))
                unit *= max(base, 2)
        self.low = low.astype(np.int64)
        self.columns, self.units, self.bases = np.array(digits).T
        self.starts = np.cumsum(self.bases) - self.bases
        self.size = int(self.bases.sum())
        self.table = np.eye(self.size, dtype=np.float32) if len(digits) == 1 else None

    def __call__(self, rows: Any) -> Rows:
        if self.table is not None:
            return self.table.take(rows[:, 0] - self.low, axis=0)  # type: ignore[no-any-return]
        digits = (rows.astype(np.int64) - self.low)[:, self.columns] // self.units % self.bases
        hot = np.zeros((len(rows), self.size), np.float32)
        hot[np.arange(len(rows))[:, None], digits + self.starts] = 1
        return hot


class Moments(Stateful):
    """The mean and variance of each column of all the rows that were added."""

    def __init__(self, size: int) -> None:
        self.count = 0
        self.mean, self.variance = np.zeros(size), np.zeros(size)

    def add(self, rows: Rows) -> None:
        self.count += len(rows)
        share = len(rows) / self.count
        shift = rows.mean(axis=0, dtype=np.float64) - self.mean
        self.mean += share * shift
        apart = rows - (self.mean + (1 - share) * shift).astype(np.float32)
        spread = np.einsum("ij,ij->j", apart, apart) / len(rows)
        self.variance += share * (spread - self.variance + (1 - share) * shift * shift)
