"""Settings as plain JSON, so that stored results can be matched to what would be run now."""

import dis
import functools
import hashlib
import itertools
import json
import os
import pickle
import site
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

_INSTALLED = tuple(
    {*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib")}
)
_LOGGING = {"append", "add", "extend"}
_LONGEST_LIST = 1000


def is_users(module_name: str | None) -> bool:
    """Whether a module is a script, a notebook or a loose file, rather than a library."""
    name = module_name or "__main__"
    if name.partition(".")[0] in {"exploregym", *sys.stdlib_module_names} - {"__main__"}:
        return False
    path = getattr(sys.modules.get(name), "__file__", None) or ""
    return name == "__main__" or not path.startswith(_INSTALLED)


def key_of(settings: Any) -> str:
    return _digest(json.dumps(settings, sort_keys=True).encode())


def describe(value: Any, seen: tuple[int, ...] = ()) -> Any:
    """JSON that changes when `value` does. Large data and a user's code become digests."""
    if value is None or isinstance(value, bool | int):
        return value
    if isinstance(value, float):
        return int(value) if value.is_integer() else value if np.isfinite(value) else repr(value)
    if isinstance(value, str | os.PathLike):
        return os.fspath(value)
    if id(value) in seen:
        return "itself"
    seen = (*seen, id(value))
    if isinstance(value, np.ndarray | np.generic):
        if value.size <= _LONGEST_LIST or value.dtype == object:
            return describe(value.tolist(), seen)
        return f"array {value.shape} {value.dtype} {_digest(np.ascontiguousarray(value).tobytes())}"
    if isinstance(value, Mapping):
        return {str(name): describe(item, seen) for name, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        items = [describe(item, seen) for item in value]
        items = items if isinstance(value, list | tuple) else sorted(items, key=repr)
        return items if len(items) <= _LONGEST_LIST else f"list {key_of(items)}"
    if isinstance(value, ModuleType):
        return value.__name__
    named = value if isinstance(value, type | FunctionType) else type(value)
    name = f"{named.__module__}.{named.__qualname__}"
    contents = _contents(value)
    return name if contents is None else f"{named.__qualname__} {key_of(describe(contents, seen))}"


def _contents(value: Any) -> Any:
    """What decides an object's behaviour, or None if its name says it all."""
    if isinstance(value, FunctionType):
        return _function(value) if is_users(value.__module__) or value.__closure__ else None
    if isinstance(value, type):
        own = [vars(base) for base in value.__mro__ if is_users(base.__module__)]
        if not own:
            return None
        declared = getattr(value, "declared_options", {})
        return [
            [base.__qualname__ for base in value.__mro__],
            [{k: v for k, v in members.items() if _matters(k, v)} for members in own],
            {name: option.default for name, option in declared.items()},
            getattr(value, "_defaults", None),
        ]
    if isinstance(value, CodeType):
        return [value.co_code.hex(), value.co_names, value.co_consts]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if isinstance(value, property):
        return [value.fget] if is_users(getattr(value.fget, "__module__", "exploregym")) else None
    if hasattr(value, "to_numpy"):  # A pandas table, whose pickle varies with its history.
        return [list(map(str, getattr(value, "columns", ()))), value.to_numpy()]
    if hasattr(value, "tocoo"):  # So does a sparse matrix's.
        entries = value.tocoo(copy=True)
        entries.sum_duplicates()
        return [entries.shape, entries.coords, entries.data]
    if is_users(type(value).__module__) or type(value).__module__.startswith("exploregym"):
        return [type(value), value.__getstate__()]
    try:
        return _digest(pickle.dumps(value))
    except Exception:  # A lock or an open file, say, which is no setting.
        return getattr(value, "__dict__", None)


def _matters(name: str, member: Any) -> bool:
    made_by_us = {"declared_options", "fields", "struct_type", "_defaults", "_abc_impl"}
    return name not in made_by_us and (not name.startswith("__") or type(member) is FunctionType)


def _function(function: FunctionType) -> Any:
    """Its code, and the values that it reads from outside, but for those it keeps a tally in."""
    code = function.__code__
    steps = [step for inner in _codes(code) for step in dis.get_instructions(inner)]
    names = {name for inner in _codes(code) for name in inner.co_names}
    tallies = {step.argval for step in steps if step.opname == "STORE_GLOBAL"}
    tallies |= {step.argval for step in steps if step.opname == "STORE_DEREF"}
    tallies |= {a.argrepr for a, b in itertools.pairwise(steps) if b.argrepr in _LOGGING}
    outside = dict(zip(code.co_freevars, map(_held, function.__closure__ or ()), strict=True))
    if is_users(function.__module__):
        outside = {k: v for k, v in function.__globals__.items() if k in names} | outside
    for name, module in list(outside.items()):
        if isinstance(module, ModuleType) and is_users(module.__name__):
            outside[name] = {k: v for k, v in vars(module).items() if k in names}
    read = {name: value for name, value in outside.items() if name not in tallies}
    return [code, function.__defaults__, function.__kwdefaults__, read]


def _held(cell: Any) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        return None


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
