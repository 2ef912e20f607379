"""Stored files: written atomically, versioned, and loaded without running code.

An agent or a bonus is one npz archive. Its `header` entry is JSON that names the kind of thing, the
format version and a tree of values, whose arrays are the archive's other entries.
"""

import collections
import contextlib
import json
import os
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np

from exploregym.errors import InputError
from exploregym.kernel import Kernel
from exploregym.migrations import FORMAT as FORMAT
from exploregym.migrations import upgraded

PathLike = str | os.PathLike[str]
_COLLECTIONS: dict[str, Any] = {"tuple": tuple, "set": set, "frozenset": frozenset}


@contextlib.contextmanager
def atomic_write(path: PathLike) -> Iterator[IO[bytes]]:
    """A binary file that replaces `path` only once it is whole and on disk."""
    target = Path(path).expanduser()
    if target.is_dir():
        raise InputError(f"{target} is a folder. Give the name of a file.")
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def check_format(found: Any, path: PathLike) -> None:
    """Refuse a file that a later release wrote."""
    if found not in range(1, FORMAT + 1):
        raise InputError(
            f"{path} has format version {found}, and this exploregym reads versions up to "
            f"{FORMAT}. Upgrade exploregym to open it."
        )


def write_tree(path: PathLike, kind: str, tree: Any) -> None:
    """Store numbers, text, arrays, NumPy generators, and Python's collections of them."""
    arrays: dict[str, Any] = {}
    header = json.dumps({"kind": kind, "format": FORMAT, "tree": _pack(tree, arrays, kind)})
    with atomic_write(path) as file:
        np.savez(file, header=np.frombuffer(header.encode(), np.uint8), **arrays)


def read_tree(path: PathLike, kind: str) -> Any:
    """What `write_tree` stored. A missing, damaged, foreign or newer file is an `InputError`."""
    try:
        with Path(path).expanduser().open("rb") as file, np.lib.npyio.NpzFile(file) as archive:
            header = json.loads(archive["header"].tobytes())
            if header["kind"] != kind:
                raise InputError(f"{path} holds a saved {header['kind']}, not a saved {kind}.")
            check_format(header["format"], path)
            return upgraded(_unpack(header["tree"], archive), kind, header["format"])
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"There is no file {path}. Give the path of a saved {kind}.") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder. Give the file of a saved {kind}.") from None
    except (
        *(zipfile.BadZipFile, zlib.error, OSError, RuntimeError),
        *(EOFError, LookupError, TypeError, ValueError),
    ) as error:
        raise InputError(
            f"{path} is damaged or unreadable, or is not a saved {kind} ({error}). "
            "Restore it from a copy."
        ) from error


def kernel_state(kernel: Kernel) -> dict[str, Any]:
    """A kernel's fields as a tree. Read-only arrays are left out: its constructor remakes them."""
    state: dict[str, Any] = {}
    for name in kernel.fields:
        value = getattr(kernel, name)
        if isinstance(value, Kernel):
            state[name] = kernel_state(value)
        elif not isinstance(value, np.ndarray):
            state[name] = value
        elif value.flags.writeable:
            state[name] = value.copy()
    return state


def load_kernel_state(kernel: Kernel, state: dict[str, Any]) -> None:
    """Put a `kernel_state` into a kernel that was built with the same options."""
    if differing := state.keys() ^ kernel_state(kernel).keys():
        raise InputError(
            f"The saved {type(kernel).__name__} and its class differ in the fields "
            f"{sorted(differing)}. Load it with the code that saved it."
        )
    for name, value in state.items():
        if isinstance(value, dict):
            load_kernel_state(getattr(kernel, name), value)
        else:
            setattr(kernel, name, value)


def _pack(value: Any, arrays: dict[str, Any], where: str) -> Any:
    """JSON for `value`, in which every object is `{tag: contents}`."""

    def each(items: Any) -> list[Any]:
        return [_pack(item, arrays, where) for item in items]

    if isinstance(value, np.ndarray | np.generic) and value.dtype != object:
        arrays[name := f"array{len(arrays)}"] = value
        return {"array" if isinstance(value, np.ndarray) else "scalar": name}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, list):
        return each(value)
    if isinstance(value, dict):
        items = [_pack(item, arrays, f"{where}.{key}") for key, item in value.items()]
        return {"dict": list(zip(each(value), items, strict=True))}
    if isinstance(value, collections.deque):
        return {"deque": [each(value), value.maxlen]}
    if isinstance(value, np.random.Generator):
        return {"generator": _pack(value.bit_generator.state, arrays, where)}
    for tag, collection in _COLLECTIONS.items():
        if isinstance(value, collection):
            return {tag: each(value)}
    raise InputError(
        f"Cannot save {where}, a {type(value).__name__}. Keep numbers, text, arrays and "
        "collections of them, or define state_dict() and load_state_dict()."
    )


def _unpack(node: Any, archive: Any) -> Any:
    if isinstance(node, list):
        return [_unpack(item, archive) for item in node]
    if not isinstance(node, dict):
        return node
    ((tag, packed),) = node.items()
    contents = _unpack(packed, archive)
    match tag:
        case "array":
            return archive[contents]
        case "scalar":
            return archive[contents][()]
        case "bytes":
            return bytes.fromhex(contents)
        case "dict":
            return dict(contents)
        case "deque":
            return collections.deque(*contents)
        case "generator":
            bits = _BIT_GENERATORS[contents["bit_generator"]]()
            bits.state = contents
            return np.random.Generator(bits)
    return _COLLECTIONS[tag](contents)


_BIT_GENERATORS = {cls.__name__: cls for cls in np.random.BitGenerator.__subclasses__()}
