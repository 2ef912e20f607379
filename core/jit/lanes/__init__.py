"""Many runs at once, one in each lane of the processor's vector registers.

The kernels' own methods are compiled a second way, in which a number that differs between runs is
a vector. A lane computes the very bits that a run by itself does. `program` builds the function,
`reading` follows the Python, `flow` lets lanes part ways, `operations` has the arithmetic, `state`
the fields, and `code` the instructions. Only plain Python is understood; the rest is `Unsupported`.
"""

import ctypes
import functools
import itertools
import json
from pathlib import Path
from typing import Any

import numpy as np

from exploregym.jit import enabled
from exploregym.jit.freezing import digest
from exploregym.jit.lanes.code import Unsupported as Unsupported
from exploregym.jit.lanes.program import Each as Each
from exploregym.jit.lanes.program import Program, words_of
from exploregym.jit.lanes.state import Stored, settled
from exploregym.kernel import Kernel, family


class LaneFailed(Exception):
    """A lane would have raised an error. Play its run alone to learn which."""


def best_width() -> int:
    """The lanes that keep this processor busiest: four vectors. It is 0 if it would gain little."""
    if not enabled():
        return 0
    from exploregym.jit.linking import has_instructions

    return 32 if has_instructions("avx512dq") else 16 if has_instructions("avx2") else 0


class Lanes:
    """`function(*kernels, *arguments)`, which returns a bool, for `width` copies of the kernels.

    The kernels themselves never change. `like` has an example of each argument: a whole number, an
    array that the lanes share and only read, or an `Each`.
    """

    def __init__(
        self, function: Any, kernels: tuple[Kernel, ...], like: tuple[Any, ...], width: int
    ) -> None:
        from exploregym.jit.linking import Assembly, entry_point

        self.members = [member for kernel in kernels for member in family(kernel)]
        _refuse_sharing(self.members)
        facts = _compiler(), width, *map(_facts_of, self.members), *map(_signature, like)
        program = Program(function, kernels, self.members, like, width)
        self.call = entry_point(function, kernels, True, Assembly(facts, program.module))
        del program.kernels, program.members  # The linker keeps it for good.
        layout = json.loads(ctypes.string_at(self.call(0)))
        if "refusal" in layout:
            raise Unsupported(layout["refusal"])
        self.start = np.zeros(layout["size"], np.int64)
        for stored in layout["stored"]:
            Stored(*stored).fill(self.start, self.members)
        room = np.zeros(self.start.size + 8, np.int64)
        self.block = room[-room.ctypes.data % 64 // 8 :][: self.start.size]
        self.address = self.block.ctypes.data

    def begin(self, *arguments: Any) -> None:
        """Make every lane a new copy of the kernels, and set all arguments but the last."""
        self.arguments = arguments  # The block holds only their addresses.
        self.block[:] = self.start
        words = [word for argument in arguments for word in words_of(argument)]
        self.block[: len(words)], self.last = words, len(words)

    def __call__(self, last: int) -> bool:
        """Whether the function returned true in every lane. It holds no GIL."""
        self.block[self.last] = last
        if (outcome := self.call(self.address)) < 0:
            raise LaneFailed
        return bool(outcome)


@functools.cache
def _compiler() -> str:
    return digest([path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py"))])


def _facts_of(kernel: Kernel) -> tuple[Any, ...]:
    return *kernel._struct.children, *(repr(settled(kernel, name)) for name in kernel.fields)


def _signature(argument: Any) -> tuple[Any, ...]:
    array = np.asarray(getattr(argument, "array", argument))
    return isinstance(argument, Each), array.dtype.str, array.ndim


def _refuse_sharing(members: list[Kernel]) -> None:
    """Lanes give each field its own copy, so a change through one would not show in the other."""
    arrays = (array for kernel in members for array in kernel._struct.arrays().values())
    spans = [(a.ctypes.data, a.nbytes) for a in arrays if a.flags.writeable and a.size]
    spans += [(ctypes.addressof(kernel._struct), 1) for kernel in members]
    if any(start + size > after for (start, size), (after, _) in itertools.pairwise(sorted(spans))):
        raise Unsupported("Two fields that share their memory.")
