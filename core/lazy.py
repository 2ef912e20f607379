"""Public names that are imported on first use."""

import importlib
import sys
from collections.abc import Callable, Mapping
from typing import Any

from exploregym.registry import Registry


def exports(
    package: str, homes: Mapping[str, str], *registries: Registry
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`.

    `homes` has each name's module within the package. The built-in classes of `registries` are
    found by their class names.
    """
    modules = {name: f"{package}.{module}" for name, module in homes.items()}
    for registry in registries:
        for target in registry.targets.values():
            module, _, name = target.partition(":")
            modules[name] = module

    def find(name: str) -> Any:
        if name not in modules:
            raise AttributeError(f"module {package!r} has no attribute {name!r}")
        found = getattr(importlib.import_module(modules[name]), name)
        setattr(sys.modules[package], name, found)
        return found

    return find, lambda: sorted({*vars(sys.modules[package]), *modules})
