"""The C struct behind a kernel, and Python's side of it. `lowering` is the compiled side."""

import ctypes
import functools
import sys
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

# An array field is a row of words. OWNER is null while Python owns the memory, and otherwise is
# Numba's reference to an array that compiled code stored. RETIRED is the owner before that one,
# kept so that a local name for the old array outlives `self.table = grown(self.table, …)`.
OWNER, RETIRED, DATA, SHAPE = range(4)
CACHE_LINE = 64


class ArrayField(NamedTuple):
    dtype: str
    ndim: int


class Struct(ctypes.Structure):
    """The fields of one kernel. It keeps alive the arrays and kernels that they point to."""

    array_fields: ClassVar[dict[str, ArrayField]] = {}
    child_fields: ClassVar[tuple[str, ...]] = ()

    def __init__(self) -> None:
        self.children: dict[str, Any] = {}
        self.held = {name: _empty(field) for name, field in self.array_fields.items()}
        self.compiled_as: Any = None

    def __del__(self, exiting: Callable[[], bool] = sys.is_finalizing) -> None:
        if not exiting():  # By then this module's names may be gone.
            self.arrays()

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {name: self.get_array(name) for name in self.array_fields}

    def get_array(self, name: str) -> NDArray[Any]:
        words = getattr(self, name)
        if words[OWNER]:
            self.held[name] = _adopt(words, self.array_fields[name].dtype)
        return self.held[name]

    def set_array(self, name: str, value: Any) -> None:
        dtype, ndim = self.array_fields[name]
        array = np.asarray(value)
        if array.ndim != ndim or (array.size and not np.can_cast(array.dtype, dtype, "same_kind")):
            raise TypeError(
                f"The field {name!r} holds a {ndim}-dimensional array of {dtype}, "
                f"not a {array.ndim}-dimensional array of {array.dtype}."
            )
        self.get_array(name)
        self.held[name] = array = np.ascontiguousarray(array, dtype)
        getattr(self, name)[DATA:] = (array.ctypes.data, *array.shape)

    def get_child(self, name: str) -> Any:
        try:
            return self.children[name]
        except KeyError:
            raise AttributeError(f"The field {name!r} has not been given a kernel yet.") from None

    def set_child(self, name: str, kernel: Any) -> None:
        if not isinstance(getattr(kernel, "_struct", None), Struct):
            raise TypeError(f"The field {name!r} holds a kernel, not {type(kernel).__name__}.")
        if self.compiled_as is not None and kind_of(kernel) != kind_of(self.children[name]):
            raise TypeError(f"The field {name!r} cannot change class once it has been compiled.")
        self.children[name] = kernel
        setattr(self, name, ctypes.addressof(kernel._struct))


class Kind(NamedTuple):
    """What decides a kernel's machine code: its class, and the kinds of the kernels it holds."""

    cls: Any
    children: tuple[tuple[str, "Kind"], ...]


def kind_of(kernel: Any) -> Kind:
    struct = kernel._struct
    if struct.compiled_as is None:
        children = tuple((name, kind_of(struct.get_child(name))) for name in struct.child_fields)
        struct.compiled_as = Kind(type(kernel), children)
    kind: Kind = struct.compiled_as
    return kind


def struct_type(fields: dict[str, Any]) -> type[Struct]:
    """The struct for `fields`, each an `ArrayField`, a ctypes number, or `c_void_p`: a kernel."""
    if taken := fields.keys() & {*dir(Struct), "children", "held", "compiled_as"}:
        raise TypeError(f"A kernel's field cannot be called {taken.pop()!r}. Rename it.")
    arrays = {name: field for name, field in fields.items() if isinstance(field, ArrayField)}
    rows = {name: ctypes.c_int64 * (SHAPE + field.ndim) for name, field in arrays.items()}
    body = {
        # The gap keeps two threads' kernels off one cache line, which they would fight over.
        "_fields_": [*(fields | rows).items(), ("_gap", ctypes.c_char * CACHE_LINE)],
        "array_fields": arrays,
        "child_fields": tuple(name for name, field in fields.items() if field is ctypes.c_void_p),
    }
    return type("Struct", (Struct,), body)


@functools.cache
def _empty(field: ArrayField) -> NDArray[Any]:
    return np.empty((0,) * field.ndim, field.dtype)


def _adopt(words: Any, dtype: str) -> NDArray[Any]:
    """Take over the array that compiled code stored, so that Python frees it."""
    owner = _reference(words[OWNER])
    if words[RETIRED]:
        _reference(words[RETIRED])
    words[OWNER] = words[RETIRED] = 0
    interface = {
        "version": 3,
        "data": (words[DATA], False),
        "shape": tuple(words[SHAPE:]),
        "typestr": np.dtype(dtype).str,
    }
    return np.asarray(SimpleNamespace(__array_interface__=interface, owner=owner))


def _reference(address: int) -> object:
    """An object that holds Numba's reference at `address`, and drops it when collected."""
    return REFERENCE_TYPE[0](address)


# Numba's `MemInfo`, set by `lowering`: importing it here would load Numba with every kernel.
REFERENCE_TYPE: list[Any] = []
