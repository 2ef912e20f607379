"""The names that users type for agents, bonuses and encoders."""

import pkgutil
import traceback
from collections.abc import Iterator, Mapping
from typing import Any, cast

import gymnasium as gym

from exploregym.errors import InputError, unknown


def canonical(name: str) -> str:
    """The one spelling of a name: `UCB1` is `ucb1`, and `epsilon_greedy` is `epsilon-greedy`."""
    return name.strip().lower().replace("_", "-")


def import_object(path: str) -> Any:
    """The object at `package.module.Name` or `package.module:Name`."""
    try:
        return pkgutil.resolve_name(path)
    except Exception as error:
        if place := _place_in_module(error):
            raise InputError(
                f"Cannot import {path!r}: {type(error).__name__}: {getattr(error, 'msg', error)}. "
                f"Mend {place}."
            ) from error
        raise InputError(
            f"Cannot import {path!r}: {error}. Check the spelling, and that the module is "
            "installed or on PYTHONPATH. A class in my_file.py is written my_file.MyClass."
        ) from error


def _place_in_module(error: Exception) -> str | None:
    """The line at fault, if the module was found but its own code failed."""
    if isinstance(error, SyntaxError):
        return f"line {error.lineno} of {error.filename}"
    frames = traceback.extract_tb(error.__traceback__)
    return next((f"line {f.lineno} of {f.filename}" for f in frames if f.name == "<module>"), None)


class Registry:
    """Names of one kind. Each leads to a class, or to its import string until it is needed."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.targets: dict[str, Any] = {}

    def add_package(self, package: str, names: Mapping[str, str]) -> None:
        """Add `names`, whose targets are written `module:Class` relative to `package`."""
        self.targets |= {name: f"{package}.{target}" for name, target in names.items()}

    def __iter__(self) -> Iterator[str]:
        return iter(self.targets)

    def __contains__(self, name: str) -> bool:
        return canonical(name) in self.targets

    def __getitem__(self, name: str) -> Any:
        """The class with this name, or at this dotted path."""
        if name in self:
            target = self.targets[canonical(name)]
            return pkgutil.resolve_name(target) if isinstance(target, str) else target
        if "." in name:
            return import_object(name)
        if self is AGENTS and (name in BONUSES or name in ENCODERS):
            raise InputError(
                f"{name!r} is no agent, but is added to one, as in ppo+{name} or q-learning+{name}."
            )
        raise unknown(self.kind, name, self)

    def saved_name(self, cls: type) -> str:
        """How a stored file names a class: as it is registered, or else `module:Class`."""
        dotted = f"{cls.__module__}:{cls.__qualname__}"
        return next((name for name in self if self.targets[name] == dotted), dotted)

    def saved_class(self, name: str, base: type) -> Any:
        """A file may name only our classes and those already imported, so that it runs no code."""
        if name in self:
            return self[name]
        module, _, qualified = name.partition(":")
        if module.startswith(("exploregym.agents.", "exploregym.wrappers.")):
            import_object(module)
        for cls in reversed(list(_subclasses(base))):
            if (cls.__module__, cls.__qualname__) == (module, qualified):
                return cls
        raise InputError(
            f"This {self.kind} is of the class {name}. Import that class, then load it again."
        )


def _subclasses(cls: type[Any]) -> Iterator[type]:
    for subclass in cls.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)


AGENTS = Registry("agent")
BONUSES = Registry("bonus")
ENCODERS = Registry("encoder")


def register(name: str, target: Any = None, **options: Any) -> Any:
    """Give a name to your agent, bonus, encoder or environment: a class or its import path.

    It also works as a class decorator. An environment's `options` go to `gymnasium.register`.
    """
    if target is None:
        return lambda cls: register(name, cls, **options)
    cls = import_object(target) if isinstance(target, str) else target
    if isinstance(cls, type) and issubclass(cls, gym.Env):
        gym.register(name, cast(Any, cls), **options)
        return cls
    if options:
        raise InputError(f"Only environments take options in register(); drop {sorted(options)}.")
    registry: Registry = getattr(cls, "registry", AGENTS)
    if isinstance(registry.targets.get(canonical(name)), str):
        raise InputError(f"{name!r} is a built-in {registry.kind}. Choose another name.")
    registry.targets[canonical(name)] = cls
    return cls
