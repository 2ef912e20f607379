"""The arrays that an observation is made of."""

import functools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces
from numpy.typing import NDArray

from exploregym.errors import InputError

WIDEST = 1e4  # Bounds that lie further apart stand for "unbounded".
_ARRAYS = spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary


class Part(NamedTuple):
    """One array of an observation, and the keys and positions that lead to it."""

    path: tuple[Any, ...]
    space: Any

    def pick(self, obs: Any) -> Any:
        """This part of one observation, or of a batch."""
        for step in self.path:
            obs = obs[step]
        return obs

    def rows(self, batch: Any) -> Any:
        """This part of a batch, one flat row an observation."""
        array = np.asarray(self.pick(batch) if self.path else batch, self.space.dtype)
        return array if array.ndim == 2 else array.reshape(len(array), -1)

    @property
    def size(self) -> int:
        return int(np.prod(self.space.shape))

    @property
    def real(self) -> bool:
        return bool(self.space.dtype.kind == "f")

    @property
    def categorical(self) -> bool:
        """Whether its numbers are labels, rather than amounts."""
        return not isinstance(self.space, spaces.Box)

    def bounds(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The lowest and the highest value of each number."""
        space = self.space
        if isinstance(space, spaces.Box):
            low, high = space.low, space.high
        else:
            sizes = 2 if isinstance(space, spaces.MultiBinary) else getattr(space, "nvec", None)
            low = np.broadcast_to(getattr(space, "start", 0), space.shape)
            high = low + (space.n if sizes is None else sizes) - 1
        low, high = (np.ravel(x).astype(np.float64).clip(-1e300, 1e300) for x in (low, high))
        return low, high


def parts_of(space: Space[Any]) -> list[Part]:
    """The arrays in a space, at any depth. Text, such as MiniGrid's mission, is left out."""
    if parts := list(_walk(space, ())):
        return parts
    raise InputError(
        f"The space {space} holds no array of numbers. Turn it into a Box, Discrete or "
        "MultiDiscrete space, or a Dict of them, with a wrapper."
    )


def _walk(space: Space[Any], path: tuple[Any, ...]) -> Iterator[Part]:
    if isinstance(space, _ARRAYS):
        yield Part(path, space)
    elif isinstance(space, spaces.Dict | spaces.Tuple):
        for step, inner in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
            yield from _walk(inner, (*path, step))


def is_picture(space: Space[Any]) -> bool:
    """Whether a space holds pixels: two axes of 36 or more, the least that SB3's CNN takes."""
    shape = space.shape or ()
    return isinstance(space, spaces.Box) and len(shape) >= 2 and sorted(shape)[-2] >= 36


def shrinker(space: Any, side: int) -> Callable[[Any], NDArray[np.float32]]:
    """A function from flat pictures to grey ones of `side`² pixels, from 0 to 1.

    The channels are the shortest axis. Of a stack of frames it keeps the last.
    """
    shape = space.shape
    rows, columns = sorted(np.argsort(shape, kind="stable")[-2:].tolist())
    others = [axis for axis in range(len(shape)) if axis not in (rows, columns)]
    channels = int(np.prod([shape[axis] for axis in others]))
    kept = 3 if channels % 3 == 0 else 1
    top = float(space.high.max())
    white = top if 0 < top < WIDEST else 1.0
    down = _averaging(shape[rows], side) / np.float32(kept * white)
    across = _averaging(shape[columns], side).T
    order = 0, *(axis + 1 for axis in (*others, rows, columns))
    return functools.partial(_shrink, shape, order, kept, down, across)


def _shrink(shape: Any, order: Any, kept: int, down: Any, across: Any, flat: Any) -> Any:
    planes = flat.reshape(-1, *shape).transpose(order)
    planes = planes.reshape(len(flat), -1, *planes.shape[-2:])
    grey = planes[:, -1].astype(np.float32)
    for channel in range(2, kept + 1):
        grey += planes[:, -channel]
    return (down @ grey @ across).reshape(len(flat), -1)


def _averaging(old: int, new: int) -> NDArray[np.float32]:
    """The matrix that makes each of `new` pixels the mean of the `old` ones that it covers."""
    edges, pixels = np.linspace(0, old, new + 1)[:, None], np.arange(old)
    overlap = np.minimum(edges[1:], pixels + 1) - np.maximum(edges[:-1], pixels)
    return np.asarray(overlap.clip(0) * new / old, np.float32)


def mapped(parts: list[Part], function: Callable[[Part], Any]) -> Any:
    """An observation with `function(part)` for each part. Tuples become dicts by position."""
    if not parts[0].path:
        return function(parts[0])
    whole: dict[Any, Any] = {}
    for part in parts:
        holder = whole
        for step in part.path[:-1]:
            holder = holder.setdefault(step, {})
        holder[part.path[-1]] = function(part)
    return whole


def copied(parts: list[Part], batch: Any) -> Any:
    """A batch that nothing else holds: environments reuse their arrays."""
    if not parts[0].path:
        return np.array(batch, parts[0].space.dtype)
    return mapped(parts, lambda part: np.array(part.pick(batch), part.space.dtype))


def alone(parts: list[Part], obs: Any) -> Any:
    """A batch of one observation."""
    return mapped(parts, lambda part: np.array(part.pick(obs), part.space.dtype)[None])


def taken(parts: list[Part], batch: Any, rows: Any) -> Any:
    return mapped(parts, lambda part: np.asarray(part.pick(batch), part.space.dtype)[rows])


def put(parts: list[Part], batch: Any, row: int, obs: Any) -> None:
    for part in parts:
        part.pick(batch)[row] = part.pick(obs)
