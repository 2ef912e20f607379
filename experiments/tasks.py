"""An environment as a comparison meets it: its options, wrappers, budget and metrics."""

import copy
import dataclasses
import functools
import hashlib
import inspect
import math
import os
import re
import uuid
from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from exploregym import stack
from exploregym.envs import IDS
from exploregym.errors import InputError
from exploregym.experiments import metrics
from exploregym.experiments.fingerprints import describe
from exploregym.experiments.records import explain
from exploregym.model import model_of
from exploregym.options import whole
from exploregym.problem import make_env
from exploregym.registry import import_object
from exploregym.spelling import parse_options, split_env

Env = gym.Env[Any, Any]
DEFAULT_STEPS = 10_000
MOST_STEPS = 10**13


@dataclasses.dataclass
class Task:
    """One environment, and how long and with what measures agents play it."""

    label: str
    source: str | Callable[..., Env]  # An id, or what makes the environment.
    options: dict[str, Any]
    wrappers: list[Callable[[Env], Env]]
    budget: int
    unit: str  # "step" or "episode"
    fresh_instances: bool
    metrics: list[str]
    token: str = dataclasses.field(default_factory=lambda: uuid.uuid4().hex)

    def build(self, instance_seed: int | None = None, **extra: Any) -> Env:
        options = self.options | extra
        if self.fresh_instances and instance_seed is not None:
            options["instance_seed"] = int(instance_seed)
        try:
            if isinstance(self.source, str):
                env = make_env(self.source, **options)
            else:
                env = _call(self.source, options)
            for wrap in self.wrappers:
                env = _checked(wrap(env), wrap)
        except InputError:
            raise
        except Exception as error:
            raise InputError(f"Cannot make {self.label}: {explain(error)}") from error
        return env

    def settings(self) -> dict[str, Any]:
        """All about this task that can change a result."""
        maker: Any = self.source
        if isinstance(maker, str) and (spec := registered(maker)) and spec.id not in IDS:
            maker = [spec.id, entry_point(spec), spec.kwargs, spec.max_episode_steps]
        settings = {
            "env": maker,
            "env_kwargs": {name: _with_contents(value) for name, value in self.options.items()},
            "wrappers": self.wrappers,
            f"{self.unit}s": self.budget,
            "fresh_instances": self.fresh_instances,
            "metrics": self.metrics,
        }
        return dict(describe(settings))

    def check(self, env: Env) -> None:
        """Refuse a budget that `env` could never use up."""
        most = getattr(env.unwrapped, "most_steps", None)
        if most is not None and self.unit == "episode":
            most = math.ceil(most / (stack.episode_limit(env) or most))
        if most is not None and self.budget > most:
            raise InputError(f"{self.label} runs out after {most:,} {self.unit}s. Ask for no more.")
        if self.unit == "episode" and stack.episode_limit(env) is None and _never_ends(env):
            raise InputError(
                f"The episodes of {self.label} never end, so they cannot be counted. Give steps "
                "in place of episodes, or set the environment option max_episode_steps."
            )


def make_task(
    env: Any,
    steps: Any = None,
    episodes: Any = None,
    env_kwargs: Mapping[str, Any] | None = None,
    wrappers: Any = (),
    fresh_instances: bool = False,
    metric_names: Any = (),
    label: str | None = None,
    setting: Mapping[str, Any] | None = None,
) -> Task:
    """A task from what a user gave. `env` is `ID[:key=value,…]`, an import path or a function.

    The `setting` that a grid gives it overrides any other options.
    """
    if steps is not None and episodes is not None:
        raise InputError("Give steps or episodes, not both.")
    unit, budget = ("step", steps) if episodes is None else ("episode", episodes)
    budget = whole(DEFAULT_STEPS if budget is None else budget, f"{unit}s", 1, MOST_STEPS)
    if not isinstance(env_kwargs or {}, Mapping):
        raise InputError(f"env_kwargs is a dict of the environment's options, not {env_kwargs!r}.")
    options = dict(env_kwargs or {})
    source: Any = env
    if isinstance(env, str):
        name, written = split_env(env)
        source, options = _resolve(name), options | parse_options(written)
        default = (source if isinstance(source, str) else name) + (written and f":{written}")
    elif isinstance(env, gym.Env):
        if options or fresh_instances:
            raise InputError("An environment that is already made takes no options. Give its id.")
        source = functools.partial(copy.deepcopy, env)
        default = env.spec.id if env.spec else type(env.unwrapped).__name__
    elif callable(env):
        default = name_of(env, "env")
    else:
        raise InputError(f"Give an environment's id, or a function that makes one, not {env!r}.")
    options |= setting or {}
    if isinstance(limit := options.get("max_episode_steps"), float | np.integer):
        options["max_episode_steps"] = whole(limit, "max_episode_steps", -1, MOST_STEPS)
    if fresh_instances and "instance_seed" in options:
        raise InputError("fresh_instances chooses each run's instance_seed. Drop one of the two.")
    wrapping = [import_object(w) if isinstance(w, str) else w for w in listed(wrappers)]
    if not all(map(callable, wrapping)):
        raise InputError("Each wrapper is an import path, or a function from env to env.")
    names = metrics.metric_names(listed(metric_names))
    return Task(label or default, source, options, wrapping, budget, unit, fresh_instances, names)


def listed(value: Any) -> list[Any]:
    """A list of the items in `value`, which may be one item alone."""
    alone = isinstance(value, str | Mapping) or callable(value) or not hasattr(value, "__iter__")
    return [] if value is None else [value] if alone else list(value)


def name_of(function: Any, otherwise: str) -> str:
    name = getattr(getattr(function, "func", function), "__name__", "<")
    return otherwise if name.startswith("<") else name


def registered(env_id: str) -> Any:
    """The spec of `Id-v0` or `package:Id-v0`, or None."""
    package, _, name = env_id.rpartition(":")
    if package:
        import_object(package)
    return gym.registry.get(name)


def entry_point(spec: Any) -> Any:
    target = spec.entry_point
    return import_object(target) if isinstance(target, str) else target


def _resolve(name: str) -> Any:
    """An id, whatever its letter case, or else the object at an import path."""
    if name in gym.registry:
        return name
    if re.search(r"[.:]", name) and not re.search(r"-|/", name):
        module, _, attribute = name.rpartition(":")
        if module and import_object(module) and attribute in gym.registry:
            return name
        return import_object(name)
    return {known.lower(): known for known in gym.registry}.get(name.lower(), name)


def _with_contents(value: Any) -> Any:
    """An option that names a file stands for what the file holds."""
    if isinstance(value, str | os.PathLike) and os.path.isfile(path := os.path.expanduser(value)):
        with open(path, "rb") as file:
            return f"{os.fspath(value)} {hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"
    return value


def _call(maker: Callable[..., Env], options: dict[str, Any]) -> Env:
    limit = options.pop("max_episode_steps", -1) if isinstance(maker, type) else -1
    try:
        inspect.signature(maker).bind(**options)
    except TypeError as error:
        raise InputError(f"Cannot call {name_of(maker, 'the function')}: {error}.") from None
    env = _checked(maker(**options), maker)
    return env if limit == -1 else gym.wrappers.TimeLimit(env, limit)


def _checked(env: Any, maker: Any) -> Env:
    if not isinstance(env, gym.Env):
        raise InputError(
            f"{name_of(maker, 'The function')} must return one Gymnasium environment, not a "
            f"{type(env).__name__}."
        )
    return env


def _never_ends(env: Env) -> bool:
    base = env.unwrapped
    if not stack.keeps_meaning(env) or hasattr(base, "most_steps"):
        return False
    if hasattr(getattr(base, "world", None), "regret"):
        return True
    model = model_of(env)
    return model is not None and not model.terminal.any()
