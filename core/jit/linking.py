"""From a function and its arguments to machine code, through the disk cache."""

import dataclasses
import gc
import logging
import threading
from collections.abc import Callable, Iterator
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import binding
from numba.core import event
from numba.core.errors import NumbaError, UnsupportedBytecodeError
from numba.core.registry import cpu_target
from numba.extending import register_jitable

from exploregym.errors import InputError
from exploregym.jit import lowering, natives, pipeline
from exploregym.jit.freezing import Freezer, Frozen, digest
from exploregym.jit.memory import Kind, kind_of

LOG = logging.getLogger("exploregym.compile")
_BUILD = digest(
    [Path(str(module.__file__)).read_bytes() for module in (lowering, natives, pipeline)],
    numba.__version__,
    np.__version__,
    numba.config.BOUNDSCHECK,
    binding.get_host_cpu_name(),
    binding.get_host_cpu_features().flatten(),
)
_NUMBERS = {bool: numba.boolean, int: numba.int64, float: numba.float64}


class CompileError(InputError):
    """A kernel uses Python that Numba cannot compile."""


@dataclasses.dataclass(frozen=True)
class Assembly:
    """Another compiler's work, in place of Numba's, which shares its cache.

    `write(name, constants)` gives a module in LLVM's language, with a function `name` from one
    `int` to another. It may depend on the `facts`, on the code that the call can reach, and on the
    kernel classes' `constants`.
    """

    facts: tuple[Any, ...]
    write: Callable[[str, dict[type, dict[str, Any]]], str] = dataclasses.field(compare=False)


class _Entry(NamedTuple):
    call: Callable[..., Any]
    dispatcher: Any  # It owns the machine code.
    reads: list[tuple[Any, str, Any]]


class _Linker:
    """All that was compiled since the program last rebound a global that kernels read."""

    def __init__(self) -> None:
        self.freezer = Freezer(natives.BODIES, register_jitable(**pipeline.OPTIONS))
        self.types: dict[Kind, lowering.KernelType] = {}
        self.entries: dict[Any, _Entry] = {}

    def type_of(self, kind: Any) -> Any:
        if not isinstance(kind, Kind):
            return kind
        if kind not in self.types:
            children = {name: self.type_of(child) for name, child in kind.children}
            self.types[kind] = lowering.kernel_type(kind.cls, children)
        return self.types[kind]

    def link(
        self, function: Any, kinds: tuple[Any, ...], nogil: bool, assembly: Assembly | None
    ) -> _Entry | None:
        """The compiled call, or None if what is frozen no longer matches the program."""
        root = self.freezer.freeze(function)
        signature = tuple(map(self.type_of, kinds))
        kernels = list(dict.fromkeys(_kernel_types(signature)))
        reached, members = self._reach(root, kernels)
        reads = [read for frozen in reached for read in frozen.reads]
        if not _unchanged(reads):
            return None
        code = [(f.facts, [reached.index(helper) for helper in f.helpers]) for f in reached]
        key = digest(
            _BUILD, nogil, list(map(str, signature)), members, code, assembly and assembly.facts
        )
        lowering.LIVE_TYPES.update({kernel.name: kernel for kernel in kernels})
        names = [kernel.cls.__name__ for kernel in signature if kernel in kernels]
        label = " with ".join(names[:2]) or root.copy.__name__
        source = root.copy
        if assembly is not None:
            name, constants = f"assembly_{key}", {k.cls: k.constants for k in kernels}
            body = natives.assembly(name, lambda: assembly.write(name, constants))
            source = FunctionType(_call_body.__code__, {"__name__": __name__, "_body": body})
            signature, label = (numba.int64,), f"{label} for vector lanes"
        dispatcher = _dispatcher(source, key, nogil)
        return _Entry(_compile(dispatcher, signature, label), dispatcher, reads)

    def _reach(self, root: Frozen, kernels: list[Any]) -> tuple[list[Frozen], list[Any]]:
        """The functions that `root` can call, and the kernels' methods and constants it can use."""
        reached, members, seen = [root], list[Any](), set[str]()
        for frozen in reached:
            found = list(frozen.helpers)
            for name in (name for name in frozen.names if name not in seen):
                for position, kernel in enumerate(kernels):
                    member = getattr(kernel.cls, name, None)
                    if isinstance(member, FunctionType):
                        method = self.freezer.freeze(member)
                        kernel.add_method(name, method.copy, pipeline.OPTIONS)
                        found.append(method)
                        members.append((position, name, method))
                    elif name in kernel.constants:
                        members.append((position, name, kernel.constants[name]))
            seen.update(frozen.names)
            reached += [f for f in dict.fromkeys(found) if f not in reached]
        places = {frozen: f"function {place}" for place, frozen in enumerate(reached)}
        return reached, [(*where, places.get(member, member)) for *where, member in members]


_lock = threading.RLock()
_linker = _Linker()


def entry_point(
    function: Any, args: tuple[Any, ...], nogil: bool, assembly: Assembly | None = None
) -> Callable[..., Any]:
    """The machine code of `function` for arguments like `args`. It takes kernels by address."""
    global _linker
    key = function, tuple(map(_kind, args)), nogil, assembly
    entry = _linker.entries.get(key)
    while entry is None or not _unchanged(entry.reads):
        with _lock:
            entry = _linker.link(*key)
            if entry is None:
                _linker = _Linker()
            else:
                _linker.entries[key] = entry
                _KEPT.append(entry)
    return entry.call


def has_instructions(family: str) -> bool:
    """Whether Numba compiles for a processor with this family of instructions, such as `avx2`."""
    return f"+{family}" in cpu_target.target_context.codegen().magic_tuple()[2].split(",")


def _call_body(number: int) -> Any:
    return _body(number)


_body: Any = None  # Each copy of `_call_body` has its own.
# Bound calls hold only the machine code, so its owner must outlive any linker.
_KEPT: list[_Entry] = []


def _kind(value: Any) -> Any:
    if hasattr(value, "_struct"):
        return kind_of(value)
    return _NUMBERS.get(type(value)) or numba.typeof(value)


def _unchanged(reads: list[tuple[Any, str, Any]]) -> bool:
    return all(scope.get(name) is value for scope, name, value in reads)


def _kernel_types(types: Any) -> Iterator[Any]:
    for kernel in types:
        if isinstance(kernel, lowering.KernelType):
            yield kernel
            yield from _kernel_types(kernel.members.values())


def _dispatcher(function: FunctionType, key: str, nogil: bool) -> Any:
    """One cache file for each `key`: processes that share an index race to number its entries."""
    named = FunctionType(
        function.__code__, function.__globals__, None, function.__defaults__, function.__closure__
    )
    named.__qualname__ = f"{function.__name__}_{key}"
    options = pipeline.OPTIONS | {"nogil": nogil, "no_cfunc_wrapper": True}
    try:  # Numba would pickle a closure's cells into its key, and never find the entry again.
        return numba.njit(cache=not function.__closure__, **options)(named)
    except RuntimeError:  # No source file, or no folder that can be written.
        return numba.njit(**options)(named)


class _Announcer(event.Listener):  # type: ignore[misc]
    """Logs a compile that the cache could not spare."""

    def __init__(self, dispatcher: Any, label: str) -> None:
        self.dispatcher, self.label = dispatcher, label

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"] is self.dispatcher:
            LOG.info("Compiling %s; later runs load it from the cache.", self.label)

    def on_end(self, ended: Any) -> None:
        pass


def _compile(dispatcher: Any, signature: tuple[Any, ...], label: str) -> Any:
    collecting = gc.isenabled()
    gc.disable()  # The compiler makes a great many objects, and would spend a tenth of its time so.
    try:
        with event.install_listener("numba:compile", _Announcer(dispatcher, label)):
            call = dispatcher.compile(signature)
    except (NumbaError, UnsupportedBytecodeError) as error:
        lines = [line.strip() for line in str(error).splitlines()]
        failures = [i for i, line in enumerate(lines) if "Failed in nopython mode" in line]
        innermost = [line for line in lines[failures[-1] + 1 if failures else 0 :] if line]
        raise CompileError(
            f"Cannot compile {label}:\n  " + "\n  ".join(innermost[:8]) + "\nCompiled methods can "
            "use annotated fields, numbers, arrays, `math` and plain functions, but not `super()`. "
            "Set EXPLOREGYM_JIT=0 to run them as plain Python."
        ) from error
    finally:
        if collecting:
            gc.enable()
    # Inlined functions were never loaded, so give them their Python constants, as `print` needs.
    result = dispatcher.overloads[signature]
    for environment in result._find_referenced_environments():
        result.library.codegen.set_env(environment.env_name, environment)
    return call
