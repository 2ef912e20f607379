"""Agents from their names, and from stored files."""

import dataclasses
import sys
from collections.abc import Iterator
from typing import Any

from exploregym import storage
from exploregym.agents.base import Agent
from exploregym.agents.deep.files import model_file, saved_facts
from exploregym.errors import InputError
from exploregym.problem import Problem
from exploregym.registry import AGENTS
from exploregym.spaces import same_space
from exploregym.spelling import parse_learner


def make(spelling: str, env: Any, seed: int | None = None, **options: Any) -> Any:
    """The learner `name[:key=value,…][+bonus…]` for an environment, or for a number of arms.

    Keyword `options` go to the agent, and override those in the spelling.
    """
    (name, written), *extras = parse_learner(spelling)
    cls = AGENTS[name]
    if not extras:
        return cls(env, seed=seed, **written | options)
    from exploregym.agents.augmented import augment

    return augment(cls, env, seed, written | options, extras)


def load(path: storage.PathLike, env: Any = None) -> Any:
    """The agent that `save` wrote. It needs an environment only to `learn` or to simulate."""
    if (file := model_file(path)) is not None:
        if "agent_class" not in (facts := saved_facts(file)):
            raise InputError(f"{path} was saved by SB3 itself. Open it with its algorithm's load.")
        from exploregym.agents.deep.base import DeepAgent

        return _saved_class(facts["agent_class"], DeepAgent).load(file, env)
    tree = storage.read_tree(path, "agent")
    problem = Problem.rebuild(tree["problem"])
    if env is not None:
        given = Problem.of(env)
        for name in ("observation_space", "action_space"):
            if not same_space(saved := getattr(problem, name), offered := getattr(given, name)):
                raise InputError(
                    f"The agent in {path} was made for the {name} {saved}, but this environment "
                    f"has {offered}. Load it with an environment like the one it learned on."
                )
            problem = dataclasses.replace(problem, env=given.env, **{name: offered})
    agent = _saved_class(tree["class"])(problem, seed=tree["seed"], **tree["options"])
    agent.load_state_dict(tree["state"])
    agent.num_timesteps = tree["num_timesteps"]
    return agent


def _saved_class(name: str, base: type = Agent) -> Any:
    """A file may name only our classes and those already imported: loading runs no other code."""
    if name in AGENTS:
        return AGENTS[name]
    module, _, qualified = name.partition(":")
    if module.startswith("exploregym.agents.") and module not in sys.modules:
        __import__(module)
    for cls in reversed(list(_subclasses(base))):
        if (cls.__module__, cls.__qualname__) == (module, qualified):
            return cls
    raise InputError(f"This agent is of the class {name}. Import that class, then load it again.")


def _subclasses(cls: type) -> Iterator[type]:
    for subclass in cls.__subclasses__():
        yield subclass
        yield from _subclasses(subclass)
