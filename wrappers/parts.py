"""The arrays that an observation is made of."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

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
        array = np.asarray(self.pick(batch), self.space.dtype)
        return array.reshape(len(array), -1)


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
