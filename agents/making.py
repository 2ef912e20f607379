"""Agents from their names, and from stored files."""

import dataclasses
import os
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
    if not isinstance(spelling, str):
        raise InputError(f"Give the agent's name first, as in make('ucb1', env), not {spelling!r}.")
    (name, written), *extras = parse_learner(spelling)
    if not callable(cls := AGENTS[name]):
        raise InputError(f"{name} is a {type(cls).__name__}. Name a class, as in {name}.MyAgent.")
    if not extras:
        return cls(env, seed=seed, **written | options)
    from exploregym.agents.augmented import augment

    return augment(cls, env, seed, written | options, extras)


def load(path: storage.PathLike, env: Any = None) -> Any:
    """The agent that `save` wrote. It needs an environment only to `learn` or to simulate."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Give the file first, as in load(path, env), not {path!r}.")
    if os.path.isfile(os.path.join(os.path.expanduser(path), "run.json")):
        path = os.path.join(path, "agent")  # The folder that `train` wrote.
    if (file := model_file(path)) is not None:
        if "agent_class" not in (facts := saved_facts(file)):
            raise InputError(f"{path} was saved by SB3 itself. Open it with its algorithm's load.")
        from exploregym.agents.deep.base import DeepAgent

        return AGENTS.saved_class(facts["agent_class"], DeepAgent).load(file, env)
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
    cls = AGENTS.saved_class(tree["class"], Agent)
    agent = cls(problem, seed=tree["seed"], **tree["options"])
    agent.load_state_dict(tree["state"])
    agent.num_timesteps = tree["num_timesteps"]
    return agent
