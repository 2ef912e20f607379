"""Encoders: from any observation to a short code of whole numbers, which can be counted."""

import functools
import math
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from exploregym.errors import InputError
from exploregym.jit import bind, without_bound_calls
from exploregym.jit.primitives import signed, unsigned
from exploregym.options import option
from exploregym.registry import ENCODERS, Registry
from exploregym.wrappers.component import Component, Names
from exploregym.wrappers.features import Features, Rows
from exploregym.wrappers.parts import WIDEST, Part, is_picture, shrinker

Whole = NDArray[np.int64]
FEW = 8  # With more real numbers than this, nearly every observation has a cell of its own.


def hash_weights(count: int) -> Whole:
    """Odd 64-bit numbers. PCG64's raw stream is fixed for good, so stored counts stay valid."""
    return np.asarray(np.random.PCG64(0).random_raw(count).view(np.int64) | 1)


class Fingerprint:
    """One 64-bit key for each row of whole numbers: its flat index, or else a multilinear hash."""

    def __init__(self, sizes: list[int]) -> None:
        if len(sizes) <= 2**10 and math.prod(sizes) < 2**63:
            self.weights = np.cumprod([1, *sizes[:0:-1]])[::-1].astype(np.int64)
        else:
            self.weights = hash_weights(len(sizes))

    def __call__(self, rows: Any) -> Whole:
        keys: Whole = rows.astype(np.int64, copy=False).dot(self.weights)
        return keys

    def of_signs(self, heights: Rows, thresholds: Rows) -> Whole:
        """`self(heights > thresholds)`, in a quarter of the time. Both are contiguous float32."""
        keys = np.empty(len(heights), np.int64)
        self._weigh_signs(heights, thresholds, keys)
        return keys

    @functools.cached_property
    def _weigh_signs(self) -> Any:
        like = np.zeros((0, 0), np.float32), np.zeros(0, np.float32), np.zeros(0, np.int64)
        return bind(_weigh_signs, self.weights, like=like)

    def __getstate__(self) -> dict[str, Any]:
        return without_bound_calls(self)


def _weigh_signs(weights: Whole, heights: Rows, thresholds: Rows, keys: Whole) -> None:
    for i in range(keys.size):
        key = unsigned(0)
        for j in range(weights.size):
            key += unsigned(weights[j] * (heights[i, j] > thresholds[j]))
        keys[i] = signed(key)


class Encoder(Component):
    """Write `setup`, which sets `sizes`, and `codes`; and `update` if it learns."""

    registry: ClassVar[Registry] = ENCODERS
    constants: ClassVar[Names] = ("sizes", "fingerprint")
    sizes: list[int]  # How many values each number of a code can take.

    def codes(self, obs: Any) -> Whole:
        """A row of whole numbers from 0 for each observation of a batch."""
        raise NotImplementedError

    def update(self, obs: Any) -> None:
        """Learn from a batch of observations."""

    @property
    def space(self) -> "spaces.MultiDiscrete[Any]":
        """The space of the codes."""
        return spaces.MultiDiscrete(self.sizes)

    @functools.cached_property
    def fingerprint(self) -> Fingerprint:
        return Fingerprint(self.sizes)

    def keys(self, obs: Any) -> Whole:
        """One number for each observation, the same for those with the same code."""
        return self.fingerprint(self.codes(obs))


class Grid(Encoder):
    """Cuts the range of each number into equal cells.

    An unbounded number gets four times as many cells, evenly spaced in asinh(x): narrow near 0 and
    wide far from it. A picture is first made grey and 16×16. Labels are kept as they are.
    """

    bins: int = option(12, "Cells for each number.", ge=1, le=10**6)
    low: float | list[float] | None = option(None, "Lower bounds, in place of the space's.")
    high: float | list[float] | None = option(None, "Upper bounds, in place of the space's.")

    constants: ClassVar[Names] = ("cutters",)
    exact_up_to: ClassVar[int] = 0  # Whole amounts with no more values than this are not cut.

    def setup(self) -> None:
        self.cutters = [self.cutter(part) for part in self.parts]
        self.sizes = [size for cutter in self.cutters for size in cutter.sizes.tolist()]

    def cutter(self, part: Part) -> "_Cutter":
        if is_picture(part.space):
            return _Cutter(np.zeros(256), np.ones(256), self.bins, shrinker(part.space, 16))
        low, high = part.bounds()
        if part.categorical:
            return _Cutter(low, high + 1, high + 1 - low, labels=True)
        try:
            low[:], high[:] = (
                o if n is None else n for o, n in ((low, self.low), (high, self.high))
            )
        except ValueError:
            raise InputError(f"Give grid one low and high, or {part.size} of each.") from None
        if np.any(low > high):
            raise InputError(f"The grid's low, {low}, must not exceed its high, {high}.")
        bins: Any = self.bins
        if not part.real:
            high += 1
            bins = np.where(high - low <= max(self.bins, self.exact_up_to), high - low, bins)
        return _Cutter(low, high, bins, labels=None not in (self.low, self.high))

    def codes(self, obs: Any) -> Whole:
        columns = [cut(part.rows(obs)) for cut, part in zip(self.cutters, self.parts, strict=True)]
        return columns[0] if len(columns) == 1 else np.concatenate(columns, axis=1)


class Symbols(Grid):
    """`grid`, but it leaves bytes as they are."""

    exact_up_to = 256


class _Cutter:
    """The cell of each number of one part. With `labels`, even the widest bounds are believed."""

    def __init__(
        self, low: Any, high: Any, bins: Any, shrink: Any = None, labels: bool = False
    ) -> None:
        self.shrink = shrink
        self.open = (high - low >= WIDEST) & (not labels)
        self.any_open = bool(self.open.any())
        self.sizes = np.where(self.open, 4 * bins, bins).astype(np.int64)
        self.low = np.where(self.open, -12.0, low)
        self.density = self.sizes / np.where(self.open, 24.0, np.maximum(high - low, 1e-300))
        self.last = self.sizes - 1.0

    def __call__(self, rows: Any) -> Whole:
        if self.shrink is not None:
            rows = self.shrink(rows)
        if self.any_open:
            rows = np.where(self.open, np.arcsinh(rows), rows)
        cells = np.minimum(np.maximum((rows - self.low) * self.density, 0), self.last)
        if np.isnan(cells.sum()):
            raise InputError("An observation holds NaN. Fix the environment, or replace the NaN.")
        whole: Whole = cells.astype(np.int64)
        return whole


class Exact(Encoder):
    """Tells all observations apart, except that a few real numbers are cut as `grid` cuts them.

    The key of a finite observation is the one that tabular agents use.
    """

    constants: ClassVar[Names] = ("readers", "starts")

    def setup(self) -> None:
        few = sum(part.size for part in self.parts if part.real) <= FEW
        self.readers: list[Any] = []
        self.sizes = []
        for part in self.parts:
            if part.categorical:
                low, high = part.bounds()
                self.readers.append(low.astype(np.int64).__rsub__ if low.any() else np.asarray)
                self.sizes += (high - low + 1).astype(np.int64).tolist()
            elif part.real and few:
                self.readers.append(cutter := Grid().cutter(part))
                self.sizes += cutter.sizes.tolist()
            else:
                self.readers.append(_words)
                self.sizes += [2**32] * _words(np.zeros((1, part.size), part.space.dtype)).size

    def codes(self, obs: Any) -> Whole:
        if len(self.parts) == 1:
            return self.readers[0](self.parts[0].rows(obs))  # type: ignore[no-any-return]
        pairs = zip(self.readers, self.parts, strict=True)
        return np.concatenate([read(part.rows(obs)) for read, part in pairs], 1, dtype=np.int64)


def _words(rows: Any) -> Any:
    """The bytes of each row, four at a time where they divide."""
    rows = np.ascontiguousarray(rows + 0 if rows.dtype.kind == "f" else rows)  # −0.0 + 0 is 0.0.
    if rows.shape[1] * rows.itemsize % 4 == 0:
        return rows.view(np.uint32)
    return rows if rows.dtype == np.uint8 else rows.view(np.uint8)


class Fitted(Encoder):
    """An encoder of standardised features, fitted to the first observations and then fixed.

    A few real numbers are each scaled by their bounds, or else by their spread. The numbers of any
    other part share one scale, so that rare ones are not blown up.
    """

    warmup: int = option(2048, "Observations to fit to. Until then, codes may change.", ge=0)

    constants: ClassVar[Names] = ("features",)

    def prepare(self) -> None:
        self.features = Features(self.observation_space)
        self.sample = np.zeros((0, self.features.size), np.float32)
        self.met, self.due = 0, min(32, self.warmup)

    def fit(self, sample: Rows, middle: Rows, scale: Rows) -> None:
        """Take (features − middle) / scale as the standardised features from now on."""
        raise NotImplementedError

    def update(self, obs: Any) -> None:
        if self.met >= self.warmup:
            return
        rows = self.features(obs)[: self.warmup - self.met]
        if self.met + len(rows) > len(self.sample):
            self.sample = np.resize(self.sample, (2 * (self.met + len(rows)), rows.shape[1]))
        self.sample[self.met : self.met + len(rows)] = rows
        self.met += len(rows)
        if self.met >= self.due:
            self.refit()
            self.due = min(4 * self.met, self.warmup)
        if self.met == self.warmup:
            self.sample = self.sample[:0].copy()

    def refit(self) -> None:
        sample, size = self.sample[: self.met], self.features.size
        if not np.isfinite(sample).all():
            raise InputError("An observation is NaN or infinite. Fix the environment.")
        middle, scale = np.zeros(size), np.zeros(size)
        if self.met:
            middle, scale = sample.mean(axis=0, dtype=np.float64), sample.std(0, np.float64)
        for part, span in zip(self.features.parts, self.features.spans, strict=True):
            if part.real and part.size <= FEW:
                low, high = part.bounds()
                bounded = high - low < WIDEST
                middle[span] = np.where(bounded, (high + low) / 2, middle[span])
                # The first observations cover only part of the range that is to be explored.
                scale[span] = np.where(bounded, (high - low) / 4, 3 * scale[span])
            elif not part.real or is_picture(part.space):
                scale[span] = np.sqrt(np.mean(scale[span] ** 2))
        self.fit(sample, middle.astype(np.float32), np.where(scale, scale, 1).astype(np.float32))


class SimHash(Fitted):
    """The signs of random projections (Charikar 2002; Tang et al. 2017).

    The code is sign(A·x), with A standard normal, so two inputs at an angle θ agree in each bit
    with chance 1 − θ/π. Unlike the paper, x is standardised and has a constant 1 appended, so that
    the planes cut through the observations instead of all meeting at the origin.
    """

    bits: int | None = option(None, "By default 16 for each feature, up to 64.", ge=1, le=4096)
    standardize: bool = option(True, "False hashes the features as they are, as in the paper.")

    def setup(self) -> None:
        bits = self.bits or min(16 * self.features.size, 64)
        self.sizes = [2] * bits
        self.planes = self.rng.standard_normal((self.features.size + 1, bits), np.float32)
        self.refit()

    def fit(self, sample: Rows, middle: Rows, scale: Rows) -> None:
        self.matrix, self.threshold = self.planes[:-1], np.zeros_like(self.planes[-1])
        if self.standardize:
            self.matrix = self.matrix / scale[:, None]
            self.threshold = middle @ self.matrix - self.planes[-1]

    def codes(self, obs: Any) -> Whole:
        codes: Whole = (self.features(obs).dot(self.matrix) > self.threshold).astype(np.int64)
        return codes

    def keys(self, obs: Any) -> Whole:
        if type(self).codes is not SimHash.codes:
            return super().keys(obs)
        heights = self.features(obs).dot(self.matrix)
        return self.fingerprint.of_signs(heights, self.threshold)


class PCA(Fitted):
    """Cells along the principal components of the standardised observations."""

    components: int = option(6, "Principal components to keep.", ge=1, le=1024)
    width: float = option(0.5, "Of a cell, in standard deviations along its component.", gt=0)

    def setup(self) -> None:
        self.sizes = [64] * min(self.components, self.features.size)
        self.refit()

    def fit(self, sample: Rows, middle: Rows, scale: Rows) -> None:
        rows, kept = (sample - middle) / scale, len(self.sizes)
        axes = self.rng.standard_normal((self.features.size, kept + 8), np.float32)
        spread = np.ones(kept, np.float32)
        if len(rows) > kept:  # Subspace iteration: a full SVD of pictures would take seconds.
            for _ in range(4):
                axes = np.linalg.qr(rows.T @ (rows @ axes))[0]
            _, singular, turn = np.linalg.svd(rows @ axes, full_matrices=False)
            axes, spread = axes @ turn.T, singular[:kept] / math.sqrt(len(rows))
            spread = np.maximum(spread, 0.1 * spread[0] or 1)
        self.matrix = axes[:, :kept] / scale[:, None] / (self.width * spread)
        self.offset = 32.5 - middle @ self.matrix

    def codes(self, obs: Any) -> Whole:
        cells = self.features(obs).dot(self.matrix) + self.offset
        codes: Whole = cells.clip(0, 63).astype(np.int64)
        return codes
