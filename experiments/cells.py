"""One agent on one task: checked before anything runs, and told how it can best be run."""

import dataclasses
import inspect
import sys
from typing import Any, Literal

import gymnasium as gym
import numpy as np

from exploregym import agents, stack
from exploregym.agents.compiled import KernelAgent
from exploregym.errors import InputError, unknown
from exploregym.experiments.fingerprints import describe, is_users
from exploregym.experiments.sweeping import reseed
from exploregym.experiments.tasks import Env, Task, name_of
from exploregym.kernel import Kernel, family
from exploregym.loop import fuses
from exploregym.registry import AGENTS, BONUSES, ENCODERS, Registry, canonical
from exploregym.spelling import parse_learner, spell

# "sweep": one fused pair serves all seeds. "fused": a pair is built for each run.
# "stepped": through Gymnasium, in Python. "deep": SB3 drives the environment.
Path = Literal["sweep", "fused", "stepped", "deep"]


@dataclasses.dataclass
class Cell:
    """An agent's `source` on a task, with fixed `options` and the `setting` that a grid gives it.

    An option named `count.scale` goes to the part `count` of a spelling.
    """

    task: Task
    label: str
    source: Any  # A spelling, a class, or a function of (env, seed).
    options: dict[str, Any] = dataclasses.field(default_factory=dict)
    setting: dict[str, Any] = dataclasses.field(default_factory=dict)
    path: Path = "stepped"

    def build(self, env: Any, seed: int) -> Any:
        if isinstance(self.source, str):
            (_, name, options), *extras = self.parts()
            spelling = "+".join([name, *(spell(name, given) for _, name, given in extras)])
            return agents.make(spelling, env, seed, **options)
        if isinstance(self.source, type):
            return self.source(env, seed=seed, **self.options | self.setting)
        return self.source(env, seed, **self.options | self.setting)

    def parts(self) -> list[tuple[Registry, str, dict[str, Any]]]:
        """The registry, name and options of each part of the spelling."""
        if not isinstance(self.source, str):
            return []
        agent, *extras = parse_learner(self.source)
        by_name = {canonical(part.name): part for part in (*extras, agent)}
        for key, value in (self.options | self.setting).items():
            owner, _, option = key.rpartition(".")
            if owner and canonical(owner) not in by_name:
                raise unknown(f"part of {self.source}:", owner, by_name)
            (by_name[canonical(owner)] if owner else agent).options[option] = value
        found = [(ENCODERS if part.name in ENCODERS else BONUSES, *part) for part in extras]
        return [(AGENTS, *agent), *found]

    def agent_class(self) -> Any:
        return AGENTS[self.parts()[0][1]] if isinstance(self.source, str) else self.source

    @property
    def takes_factory(self) -> bool:
        """Whether the agent makes its own copies of the environment, as SB3's do."""
        return bool(getattr(self.agent_class(), "deep", False))

    def settings(self) -> dict[str, Any]:
        """All about the agent that can change a result."""
        if self.setting:
            return dataclasses.replace(self, setting={}).settings() | {
                "grid": describe(self.setting)
            }
        if not isinstance(self.source, str):
            return {"agent": describe(self.source), "options": describe(self.options)}
        described = []
        for registry, name, options in self.parts():
            cls = registry[name]
            built_in = name in registry and not is_users(getattr(cls, "__module__", None))
            described.append([canonical(name) if built_in else cls, options])
        (agent, options), *extras = describe(described)
        return {"agent": agent, "options": options} | ({"with": extras} if extras else {})

    def check(self, env: Env) -> None:
        """Refuse an agent that cannot play `env`, and choose the path for one that can."""
        cls = self.agent_class()
        self._check_call(cls)
        try:
            agent = self.build(self.task.build if self.takes_factory else env, 0)
        except InputError:
            raise
        except Exception:
            if not is_users(getattr(getattr(cls, "func", cls), "__module__", None)):
                raise
            return  # The runs will record it: a user's code may fail on some seeds only.
        if is_deep(agent):
            self.path = "deep"
        elif not (hasattr(agent, "act") and hasattr(agent, "update")):
            raise InputError(
                f"It gives a {type(agent).__name__}, which is no agent: an agent has the methods "
                "act and update, or is a Stable-Baselines3 model."
            )
        elif isinstance(agent, KernelAgent) and fuses(env, agent) and played(env, agent) is env:
            ours = isinstance(self.source, str | type) and isinstance(self.task.source, str)
            reusable = ours and not self.task.fresh_instances and self._reseeds(env, agent)
            self.path = "sweep" if reusable else "fused"

    def _check_call(self, cls: Any) -> None:
        if not callable(cls):
            raise InputError(
                f"Give a name, a class or a function of (env, seed), not a {type(cls).__name__}: "
                "each run needs a new agent."
            )
        options = (
            self.parts()[0][2] if isinstance(self.source, str) else self.options | self.setting
        )
        if "seed" in options:
            raise InputError(
                "Each run gives the agent its seed. Set the comparison's seed instead."
            )
        try:
            if isinstance(self.source, str | type):
                inspect.signature(cls).bind(None, seed=0, **options)
            else:
                inspect.signature(cls).bind(None, 0, **options)
        except TypeError as error:
            name = name_of(cls, "the function")
            raise InputError(f"{name} must take (env, seed) and its options: {error}.") from None

    def _reseeds(self, env: Env, agent: Any) -> bool:
        """Whether reseeding an agent makes it equal to one that was built with that seed."""
        other = self.build(env, 1)
        reseed(agent, 1)
        ours, theirs = list(family(agent)), list(family(other))
        return len(ours) == len(theirs) and all(map(_same_fields, ours, theirs))


def _same_fields(one: Kernel, other: Kernel) -> bool:
    names = one.fields.keys() - {"predict_state"}  # It plays no part in a run.
    pairs = ((getattr(one, name), getattr(other, name)) for name in names)
    return type(one) is type(other) and all(
        a is b or isinstance(a, Kernel) or np.array_equal(a, b, equal_nan=True) for a, b in pairs
    )


def is_deep(agent: Any) -> bool:
    base = sys.modules.get("stable_baselines3.common.base_class")
    return base is not None and isinstance(agent, base.BaseAlgorithm)


def played(env: Env, agent: Any) -> Env:
    """The environment to step: a function that makes an agent may have wrapped `env` for it."""
    own = getattr(agent, "env", None)
    if isinstance(own, gym.Wrapper) and any(layer.env is env for layer in stack.layers(own)):
        return own
    return env
