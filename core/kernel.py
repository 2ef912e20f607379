"""Kernels: plain classes whose typed fields both Python and compiled code can read and write.

A kernel keeps its fields in one C struct. Calling a method from Python interprets it; a `fused`
function (see `exploregym.jit`) compiles the same method and runs it on the same struct. So there
is one copy of each algorithm and one copy of its state.
"""

import copy
import ctypes
import inspect
import operator
from collections.abc import Iterator
from typing import Annotated, Any, ClassVar, Self, TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

from exploregym.jit import without_bound_calls
from exploregym.jit.memory import ArrayField, Struct, struct_type

Floats: TypeAlias = Annotated[NDArray[np.float64], ArrayField("float64", 1)]
Floats2: TypeAlias = Annotated[NDArray[np.float64], ArrayField("float64", 2)]
Floats3: TypeAlias = Annotated[NDArray[np.float64], ArrayField("float64", 3)]
Ints: TypeAlias = Annotated[NDArray[np.int64], ArrayField("int64", 1)]
Ints2: TypeAlias = Annotated[NDArray[np.int64], ArrayField("int64", 2)]
Ints3: TypeAlias = Annotated[NDArray[np.int64], ArrayField("int64", 3)]
SmallInts: TypeAlias = Annotated[NDArray[np.int32], ArrayField("int32", 1)]
Bools: TypeAlias = Annotated[NDArray[np.bool_], ArrayField("bool", 1)]
Bools2: TypeAlias = Annotated[NDArray[np.bool_], ArrayField("bool", 2)]
Word: TypeAlias = Annotated[int, ctypes.c_uint64]

K = TypeVar("K", bound="Kernel")
A = TypeVar("A", bound=NDArray[Any])

_SCALARS = {bool: ctypes.c_bool, int: ctypes.c_int64, float: ctypes.c_double}


class Kernel:
    """Subclass it, annotate the fields, and write methods in the Python that Numba compiles.

    A field is a `bool`, `int` or `float`, an array such as `Floats` or `Ints2`, or another kernel.
    The annotation decides its type, not the value. Numbers start at zero or their default, and
    arrays empty. Any other attribute is visible to Python alone. A number set on the class without
    an annotation, or as a `ClassVar`, is a constant. A read-only array is shared between clones.
    """

    fields: ClassVar[dict[str, Any]] = {}
    struct_type: ClassVar[type[Struct]] = struct_type({})
    _defaults: ClassVar[dict[str, Any]] = {}
    _struct: Struct

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        fields: dict[str, Any] = {}
        defaults: dict[str, Any] = {}
        for base in reversed(cls.__bases__):
            fields |= getattr(base, "fields", {})
            defaults |= getattr(base, "_defaults", {})
        for name, hint in inspect.get_annotations(cls, eval_str=True).items():
            if (layout := _layout(hint)) is not None:
                fields[name] = layout
        defaults |= {name: vars(cls)[name] for name in fields if name in vars(cls)}
        for name, layout in fields.items():
            setattr(cls, name, _accessor(name, layout))
        cls.fields, cls._defaults, cls.struct_type = fields, defaults, struct_type(fields)

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        self = super().__new__(cls)
        self._struct = cls.struct_type()
        for name, default in cls._defaults.items():
            setattr(self, name, copy.deepcopy(default))
        return self

    def __init__(self, **fields: Any) -> None:
        for name, value in fields.items():
            if name not in self.fields:
                raise TypeError(f"{type(self).__name__} has no field {name!r}")
            setattr(self, name, value)

    def __getstate__(self) -> dict[str, Any]:
        plain = without_bound_calls(self)
        del plain["_struct"]
        return plain | {name: getattr(self, name) for name in self.fields if hasattr(self, name)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            setattr(self, name, value)


def family(kernel: Kernel) -> Iterator[Kernel]:
    """A kernel and all that it holds in fields, at any depth."""
    yield kernel
    for child in kernel._struct.children.values():
        yield from family(child)


def clone(kernel: K, share: tuple[object, ...] = ()) -> K:
    """A deep copy that shares the read-only arrays in fields, and the objects in `share`."""
    arrays = (array for member in family(kernel) for array in member._struct.arrays().values())
    shared = [*share, *(array for array in arrays if not array.flags.writeable)]
    return copy.deepcopy(kernel, {id(value): value for value in shared})


def read_only(array: A) -> A:
    """Mark an array as constant, so that clones and runs share it."""
    array.flags.writeable = False
    return array


def natural(position: int) -> int:
    """A position that is not negative. Knowing so, compiled code skips counting from the end."""
    return position & 0x7FFF_FFFF_FFFF_FFFF


def _layout(hint: Any) -> Any:
    """How a struct stores an attribute with this annotation, or None if it does not."""
    if isinstance(hint, type):
        return ctypes.c_void_p if issubclass(hint, Kernel) else _SCALARS.get(hint)
    notes = getattr(hint, "__metadata__", ())
    return next((n for n in notes if isinstance(n, ArrayField) or n is ctypes.c_uint64), None)


def _accessor(name: str, layout: Any) -> property:
    if isinstance(layout, ArrayField):
        return property(
            lambda self: self._struct.get_array(name),
            lambda self, value: self._struct.set_array(name, value),
        )
    if layout is ctypes.c_void_p:
        return property(
            lambda self: self._struct.get_child(name),
            lambda self, value: self._struct.set_child(name, value),
        )
    return property(
        operator.attrgetter(f"_struct.{name}"),
        lambda self, value: setattr(self._struct, name, value),
    )
