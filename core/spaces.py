"""Gymnasium spaces as kernels and stored files see them."""

import hashlib
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from exploregym.errors import InputError

WHOLE = {int, np.int64}  # The types of number that a fast path takes without converting them.
_MOST_KEPT = 2**17


class Keys:
    """One integer for each observation of a finite space, counted as `ravel_multi_index` does.

    A kernel environment gives its agent this key, and the Gymnasium face turns it into the
    observation. `size` is the number of keys. Past 2⁶³ a key is a hash, and `size` is None.
    """

    def __init__(self, space: Space[Any]) -> None:
        factors = _factors(space)
        if factors is None:
            raise InputError(f"{space} is not a finite space, so its observations have no keys.")
        self.space = space
        self.starts, self.sizes = zip(*factors, strict=True)
        self.size: int | None = size if (size := math.prod(self.sizes)) < 2**63 else None
        self.flatten: Callable[[Any], Any] = _digits if len(factors) > 1 else _digit
        self._decoded: dict[int, Any] = {}

    @staticmethod
    def exist(space: Space[Any]) -> bool:
        """Whether `space` is `Discrete`, `MultiDiscrete`, `MultiBinary`, or a tuple of them."""
        return _factors(space) is not None

    def key(self, observation: Any) -> int:
        key = 0
        try:
            digits = self.flatten(observation)
            for digit, start, size in zip(digits, self.starts, self.sizes, strict=True):
                if not 0 <= (offset := operator.index(digit) - start) < size:
                    raise ValueError
                key = key * size + offset
        except (TypeError, ValueError):
            raise InputError(f"The observation {observation!r} is not in {self.space}.") from None
        if self.size is None:
            return int.from_bytes(hashlib.blake2b(hex(key).encode(), digest_size=8).digest()) >> 1
        return key

    def observation(self, key: int) -> Any:
        """The `Discrete` or `MultiDiscrete` observation with this key."""
        if isinstance(self.space, spaces.Discrete):
            return key + self.starts[0]
        if (known := self._decoded.get(key)) is not None:
            return known.copy()
        digits, rest = list(self.starts), key
        for place in range(len(digits) - 1, -1, -1):
            rest, digit = divmod(rest, self.sizes[place])
            digits[place] += digit
        observation = np.array(digits, self.space.dtype).reshape(self.space.shape or ())
        if len(self._decoded) < _MOST_KEPT:
            self._decoded[key] = observation.copy()
        return observation


def _digit(observation: Any) -> Any:
    return (observation,) if isinstance(observation, int | np.integer) else _digits(observation)


def _digits(observation: Any) -> Any:
    if isinstance(observation, tuple):
        return [digit for part in observation for digit in _digit(part)]
    return np.ravel(observation).tolist()


def _factors(space: Space[Any]) -> list[tuple[int, int]] | None:
    """The start and size of each digit, or None if the space is not made of digits."""
    if isinstance(space, spaces.Discrete):
        return [(int(space.start), int(space.n))]
    if isinstance(space, spaces.MultiDiscrete):
        return list(zip(space.start.ravel().tolist(), space.nvec.ravel().tolist(), strict=True))
    if isinstance(space, spaces.MultiBinary):
        return [(0, 2)] * math.prod(space.shape)
    if isinstance(space, spaces.Tuple):
        parts = [_factors(part) for part in space]
        return None if None in parts else [factor for part in parts for factor in part or ()]
    return None


def action_index(action: Any, space: spaces.Discrete[Any]) -> int:
    """An action's position from 0, or the error that says why it is not an action."""
    try:
        index = operator.index(np.asarray(action).item()) - int(space.start)
        if 0 <= index < space.n:
            return index
    except (TypeError, ValueError):
        pass
    raise InputError(
        f"The action {action!r} is out of range: give one int from {space.start} to "
        f"{space.start + space.n - 1}."
    )


def describe_space(space: Space[Any]) -> list[Any]:
    """A space as plain values and arrays, for a stored file."""
    match space:
        case spaces.Discrete():
            return ["Discrete", {"n": int(space.n), "start": int(space.start)}]
        case spaces.MultiDiscrete():
            dtype = str(space.dtype)
            return ["MultiDiscrete", {"nvec": space.nvec, "start": space.start, "dtype": dtype}]
        case spaces.MultiBinary():
            return ["MultiBinary", {"n": space.n}]
        case spaces.Box():
            return ["Box", {"low": space.low, "high": space.high, "dtype": str(space.dtype)}]
        case spaces.Tuple():
            return ["Tuple", [describe_space(part) for part in space]]
        case spaces.Dict():
            return ["Dict", {name: describe_space(part) for name, part in space.items()}]
    return ["Space", {}]


def rebuild_space(description: list[Any]) -> Space[Any]:
    """The space that `describe_space` described. One of another class is a bare `Space`."""
    name, contents = description
    if name == "Tuple":
        return spaces.Tuple(map(rebuild_space, contents))
    if name == "Dict":
        return spaces.Dict([(key, rebuild_space(part)) for key, part in contents.items()])
    simple = spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary, spaces.Box, Space
    space: Space[Any] = {cls.__name__: cls for cls in simple}[name](**contents)
    return space


def same_space(one: Space[Any], other: Space[Any]) -> bool:
    """Whether two spaces are equal in all that `describe_space` keeps."""
    return repr(describe_space(one)) == repr(describe_space(other)) or one == other
