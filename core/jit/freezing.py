"""Frozen copies of functions, and digests of them.

Numba checks its cache against one source file, and reads globals whenever it happens to compile.
We hand it copies whose globals are fixed, and name the cache file by a digest of all the code and
constants that a call can reach. So an edit to a helper, a base class or a constant never meets old
machine code, in another process or in the same notebook.
"""

import hashlib
import sys
from collections.abc import Callable, Iterator, Mapping
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

_LIBRARIES = {"numba", "numpy", "scipy", *sys.stdlib_module_names}
_PLAIN = (int, float, complex, str, bytes, type(None), np.generic, np.dtype)


def digest(*parts: Any) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


class Frozen:
    """A `copy` of one function, with the `helpers` that it calls and the `names` that it uses."""

    def __init__(self, function: FunctionType) -> None:
        self.function = function
        codes = codes_in(function.__code__)
        self.names = sorted({name for code in codes for name in code.co_names})
        self.helpers: list[Frozen] = []
        self.facts: list[Any] = [_describe((function.__code__, function.__defaults__))]
        self.reads: list[tuple[Mapping[str, Any], str, Any]] = []
        # The copy claims to live here, so that loading it from the cache imports no user's module.
        cells = tuple(CellType() for _ in function.__closure__ or ())
        scope = {"__name__": __name__}
        self.copy = FunctionType(function.__code__, scope, None, function.__defaults__, cells)


class Freezer:
    """Freezes each function once. `prepare` is called on each copy that other code may call."""

    def __init__(self, natives: Mapping[Any, Any], prepare: Callable[[Any], Any]) -> None:
        self._natives = natives
        self._prepare = prepare
        self._frozen: dict[FunctionType, Frozen] = {}

    def freeze(self, function: Any) -> Frozen:
        if getattr(function, "is_fused", False):
            function = function.__wrapped__
        if function not in self._frozen:
            frozen = self._frozen[function] = Frozen(function)
            try:
                frozen.copy.__globals__.update(self._read(function.__globals__, frozen))
                cells = zip(frozen.copy.__closure__ or (), function.__closure__ or (), strict=True)
                for new, old in cells:
                    new.cell_contents = self._fix(old.cell_contents, frozen)
            except BaseException:
                self._frozen.clear()
                raise
            self._prepare(frozen.copy)
        return self._frozen[function]

    def _read(self, scope: Mapping[str, Any], user: Frozen) -> dict[str, Any]:
        names = [name for name in user.names if name in scope and not name.startswith("__")]
        user.reads += [(scope, name, scope[name]) for name in names]
        user.facts += names
        return {name: self._fix(scope[name], user) for name in names}

    def _fix(self, value: Any, user: Frozen) -> Any:
        """What stands for `value` in the copy of `user`."""
        user.facts.append(_describe(value))
        if isinstance(value, ModuleType) and not _from_library(value.__name__):
            if any(scope is vars(value) for scope, _, _ in user.reads):
                return value  # Modules that import each other.
            for name in user.names:  # A package may import a name only when asked for it.
                getattr(value, name, None)
            stand_in = ModuleType(value.__name__)
            vars(stand_in).update(self._read(vars(value), user))
            return stand_in
        if isinstance(value, FunctionType) and not _from_library(value.__module__ or ""):
            if value in self._natives:
                return self._natives[value]
            helper = self.freeze(value)
            user.helpers.append(helper)
            return helper.copy
        if type(value).__name__ == "CPUDispatcher":  # A function marked @njit.
            return self._fix(value.py_func, user)
        return value.copy() if isinstance(value, np.ndarray) else value


def _from_library(module: str) -> bool:
    return module.partition(".")[0] in _LIBRARIES


def codes_in(code: CodeType) -> Iterator[CodeType]:
    """A piece of code, and those defined inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from codes_in(constant)


def _describe(value: Any) -> Any:
    """Whatever about `value` can change the machine code, in a form that is equal across runs."""
    if isinstance(value, CodeType):
        shape = value.co_argcount, value.co_varnames, value.co_freevars, value.co_exceptiontable
        return value.co_code, value.co_names, shape, _describe(value.co_consts)
    if isinstance(value, tuple):
        return getattr(value, "_fields", ()), [_describe(item) for item in value]
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, _PLAIN):
        return value
    if isinstance(value, type):
        return value.__module__, value.__qualname__, getattr(value, "_fields", ())
    return type(value).__name__, getattr(value, "__name__", None)
