"""Sending a cell to another process or machine, along with the user's code that it needs."""

import dataclasses
import functools
import io
import pickle
import sys
from typing import Any

import cloudpickle
import gymnasium as gym

from exploregym.envs import IDS
from exploregym.experiments.cells import Cell
from exploregym.experiments.fingerprints import is_users
from exploregym.experiments.records import Batch, explain
from exploregym.experiments.running import Order, run_batch
from exploregym.experiments.tasks import entry_point, registered
from exploregym.jit.memory import Struct, struct_type
from exploregym.registry import AGENTS, BONUSES, ENCODERS, canonical


class Undeliverable(Exception):
    """A cell cannot be pickled here, or cannot be unpickled there."""


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Sends a user's modules by value, since a worker may have no way to import them."""

    def __init__(self, file: Any, by_value: bool) -> None:
        super().__init__(file)
        self.by_value = by_value
        self.registered: list[Any] = []

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type) and issubclass(value, Struct) and value is not Struct:
            return struct_type, (dict(vars(value)["_fields_"][:-1]) | value.array_fields,)
        name = getattr(value, "__module__", None)
        if self.by_value and isinstance(name, str) and name in sys.modules and is_users(name):
            known = cloudpickle.list_registry_pickle_by_value()
            if name not in known:
                cloudpickle.register_pickle_by_value(sys.modules[name])
                self.registered.append(sys.modules[name])
        return super().reducer_override(value)


def pack(cell: Cell) -> bytes:
    """The cell, with the names and the environment id that only this process may know."""
    names = [
        (registry.kind, canonical(name), registry[name])
        for registry, name, _ in cell.parts()
        if not isinstance(registry.targets.get(canonical(name)), str)
    ]
    source = cell.task.source
    spec = registered(source) if isinstance(source, str) else None
    if spec is None or spec.id in IDS:
        spec = None
    else:
        spec = dataclasses.replace(spec, entry_point=entry_point(spec))
        cell = dataclasses.replace(cell, task=dataclasses.replace(cell.task, source=spec.id))
    for by_value in (True, False):
        pickler = _Pickler(file := io.BytesIO(), by_value)
        try:
            pickler.dump((cell, names, spec))
            return file.getvalue()
        except Exception as error:
            failure = error
        finally:
            for module in pickler.registered:
                cloudpickle.unregister_pickle_by_value(module)
    raise Undeliverable(explain(failure))


_unpack = functools.lru_cache(maxsize=4)(pickle.loads)


def run_packed(parcel: bytes, order: Order) -> Batch:
    """What a worker process does with a parcel from `pack`."""
    try:
        cell, names, spec = _unpack(parcel)
    except Exception as error:
        raise Undeliverable(explain(error)) from None
    registries = {registry.kind: registry for registry in (AGENTS, BONUSES, ENCODERS)}
    for kind, name, cls in names:
        registries[kind].targets[name] = cls
    if spec is not None:
        gym.registry[spec.id] = spec
    return run_batch(cell, order)
