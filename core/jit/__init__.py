"""Running kernels compiled. All knowledge of Numba's insides stays in this package.

`fused` and `bind` are the two ways in. `memory` lays out a kernel's struct, `freezing` gathers the
code that a call can reach, `linking` compiles and caches it, `lowering` teaches Numba the struct,
`pipeline` adjusts its compiler, and `primitives` and `natives` hold the few operations that need a
body for each side. `lanes` compiles the same methods for many runs at once. Numba is imported at
the first compiled call. With `EXPLOREGYM_JIT=0` everything is interpreted, with the same results.
"""

import ctypes
import functools
import inspect
import os
from collections.abc import Callable
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])


def enabled() -> bool:
    """Whether calls are compiled: true unless `EXPLOREGYM_JIT` is 0."""
    return os.environ.get("EXPLOREGYM_JIT") != "0"


def fused(function: F) -> F:
    """Run `function` compiled and without the GIL, along with all that it calls.

    Its arguments are kernels, arrays and numbers. A call costs some microseconds, so let it loop.
    The plain functions that it calls need no decorator, and `__wrapped__` is its interpreted form.
    """
    signature = inspect.signature(function)

    @functools.wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if not enabled():
            return function(*args, **kwargs)
        from exploregym.jit.linking import entry_point

        if len(args) < len(signature.parameters):
            bound = signature.bind(*args, **kwargs)
            bound.apply_defaults()
            args = bound.args
        return entry_point(function, args, nogil=True)(*map(_raw, args))

    vars(call)["is_fused"] = True
    return cast(F, call)


def bind(function: Callable[..., Any], *fixed: Any, like: tuple[Any, ...] = ()) -> Any:
    """`function` compiled, with its first arguments `fixed`: a call costs about 0.1 µs.

    `like` has an example of each remaining argument. Later calls convert numbers to those types,
    but trust an array to have the example's dtype and to be contiguous. An array that is returned
    may be a view of a field: copy it to keep it. A kernel that keeps the result as an attribute
    drops it when it is pickled or cloned, so make that attribute a `cached_property`.
    """
    if enabled():
        from exploregym.jit.linking import entry_point

        entry = entry_point(function, (*fixed, *like), nogil=False)
        call = functools.partial(entry, *map(_raw, fixed))
    else:
        call = functools.partial(function, *fixed)
    vars(call)["structs"] = [getattr(value, "_struct", None) for value in fixed]
    return call


def without_bound_calls(owner: object) -> dict[str, Any]:
    """An object's attributes for `__getstate__`: a bound call is tied to this very struct."""
    return {name: value for name, value in vars(owner).items() if not hasattr(value, "structs")}


def _raw(value: Any) -> Any:
    """Compiled code takes a kernel as the address of its struct."""
    struct = getattr(value, "_struct", None)
    return value if struct is None else ctypes.addressof(struct)
