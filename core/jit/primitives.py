"""The few operations with a Python body here and a compiled one in `natives`."""

import copy
import ctypes
import struct
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from exploregym.jit.memory import OWNER, RETIRED
from exploregym.kernel import Ints, Ints2, Kernel, family, read_only

A = TypeVar("A", bound=NDArray[Any])
K = TypeVar("K", bound=Kernel)


def unsigned(number: int) -> int:
    """The low 64 bits of a number, from 0 to 2⁶⁴ − 1. Combine it only with other such numbers."""
    return int(number) & 0xFFFF_FFFF_FFFF_FFFF


def signed(number: int) -> int:
    """The low 64 bits of a number, as an ordinary `int` from −2⁶³ to 2⁶³ − 1."""
    return ctypes.c_int64(number).value


def bits_of(number: float) -> int:
    """The 64 bits of a float, as an ordinary `int`."""
    return int(struct.unpack("q", struct.pack("d", number))[0])


def from_bits(bits: int) -> float:
    """The inverse of `bits_of`."""
    return float(struct.unpack("d", struct.pack("q", bits))[0])


def grown(array: A, rows: int, fill: float) -> A:
    """A copy of `array` lengthened to `rows` rows, the new ones set to `fill`."""
    longer: Any = np.full((rows, *array.shape[1:]), fill, array.dtype)
    longer[: len(array)] = array
    return longer  # type: ignore[no-any-return]


class Snapshot(Kernel):
    """The state of some kernels, for `restore` to return to. One set of kernels then serves any
    number of runs inside one compiled call. Python must not touch their arrays in between."""

    spans: Ints2  # Rows of: address to write, address to read, bytes.
    owners: Ints  # Addresses of the references to arrays that compiled code may have stored.

    def __init__(self, *kernels: Kernel) -> None:
        self.saved: list[tuple[Kernel, dict[str, Any]]] = []
        self.kept: list[Any] = []
        spans, owners = [], []
        for kernel in {id(k): k for root in kernels for k in family(root)}.values():
            fields = kernel._struct
            arrays = {name: a for name, a in fields.arrays().items() if a.flags.writeable}
            values = {name: getattr(kernel, name) for name in kernel.fields}
            values |= {name: array.copy() for name, array in arrays.items()}
            image = np.frombuffer(bytes(fields), np.uint8)
            spans.append((ctypes.addressof(fields), image.ctypes.data, image.size))
            spans += [(a.ctypes.data, values[k].ctypes.data, a.nbytes) for k, a in arrays.items()]
            for name in fields.array_fields:
                row = ctypes.addressof(getattr(fields, name))
                owners += [row + 8 * OWNER, row + 8 * RETIRED]
            self.saved.append((kernel, values))
            self.kept += [image, arrays]
        self.spans = read_only(np.array(spans, np.int64))
        self.owners = read_only(np.array(owners, np.int64))


def restore(snapshot: Snapshot) -> None:
    """Put the kernels' fields back as they were when the snapshot was taken."""
    for kernel, values in snapshot.saved:
        for name, value in values.items():
            mutable = isinstance(value, np.ndarray) and value.flags.writeable
            setattr(kernel, name, copy.copy(value) if mutable else value)


class Group(Kernel):
    """Kernels of one kind, for compiled code to reach by position through `member`."""

    first: Kernel
    addresses: Ints

    def __init__(self, members: list[Any]) -> None:
        self.members = members
        self.first = members[0]
        self.addresses = read_only(np.array([ctypes.addressof(m._struct) for m in members]))

    def __reduce__(self) -> tuple[Any, ...]:
        return Group, (self.members,)


def member(group: Group, position: int) -> Any:
    return group.members[position]
