"""Exploration in reinforcement learning: environments, agents and bonuses behind one API.

Importing the package registers its Gymnasium ids. Everything else loads on first use.
"""

from typing import TYPE_CHECKING

from exploregym import agents, envs, wrappers
from exploregym.errors import InputError
from exploregym.lazy import exports
from exploregym.registry import register

if TYPE_CHECKING:
    from exploregym.agents.base import Agent as Agent
    from exploregym.experiments.bandit.beliefs import animate_beliefs as animate_beliefs
    from exploregym.experiments.bandit.beliefs import plot_beliefs as plot_beliefs
    from exploregym.experiments.bandit.bounds import lower_bound as lower_bound
    from exploregym.experiments.comparing import compare as compare
    from exploregym.experiments.mdp.hardness import describe as describe
    from exploregym.experiments.mdp.heat import heat_map as heat_map
    from exploregym.experiments.mdp.playing import play as play
    from exploregym.experiments.mdp.valuing import policy_value as policy_value
    from exploregym.experiments.mdp.watching import watch as watch
    from exploregym.experiments.results import Results as Results
    from exploregym.experiments.results import load_results as load_results
    from exploregym.experiments.studies import run_study as run_study
    from exploregym.experiments.suites import bench as bench
    from exploregym.jit import fused as fused
    from exploregym.jit.primitives import grown as grown
    from exploregym.kernel import Floats as Floats
    from exploregym.kernel import Floats2 as Floats2
    from exploregym.kernel import Ints as Ints
    from exploregym.kernel import Ints2 as Ints2
    from exploregym.kernel import Kernel as Kernel
    from exploregym.model import Model as Model
    from exploregym.options import option as option
    from exploregym.planning import solve as solve

__version__ = "0.2.0"
__all__ = ["InputError", "agents", "envs", "register", "wrappers"]

_HOMES = {
    "Agent": "agents.base",
    "animate_beliefs": "experiments.bandit.beliefs",
    "plot_beliefs": "experiments.bandit.beliefs",
    "lower_bound": "experiments.bandit.bounds",
    "compare": "experiments.comparing",
    "describe": "experiments.mdp.hardness",
    "heat_map": "experiments.mdp.heat",
    "policy_value": "experiments.mdp.valuing",
    "play": "experiments.mdp.playing",
    "watch": "experiments.mdp.watching",
    "Results": "experiments.results",
    "load_results": "experiments.results",
    "run_study": "experiments.studies",
    "bench": "experiments.suites",
    "fused": "jit",
    "grown": "jit.primitives",
    "Floats": "kernel",
    "Floats2": "kernel",
    "Ints": "kernel",
    "Ints2": "kernel",
    "Kernel": "kernel",
    "Model": "model",
    "option": "options",
    "solve": "planning",
}
__getattr__, __dir__ = exports(__name__, _HOMES)
