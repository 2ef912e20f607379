"""Bandit, tabular, planning and deep agents: `make` one by name, or use its class."""

import importlib
from typing import TYPE_CHECKING, Any

from exploregym.agents import bandit, contextual, deep, structured, tabular
from exploregym.registry import AGENTS

if TYPE_CHECKING:
    from exploregym.agents.bandit.base import BanditPolicy as BanditPolicy
    from exploregym.agents.bandit.index import IndexPolicy as IndexPolicy
    from exploregym.agents.base import Agent as Agent
    from exploregym.agents.compiled import KernelAgent as KernelAgent
    from exploregym.agents.making import load as load
    from exploregym.agents.making import make as make

for _family in (bandit, contextual, tabular, deep, structured):
    AGENTS.add_package(_family.__name__, _family.NAMES)

_HOMES = {
    "BanditPolicy": "bandit.base",
    "IndexPolicy": "bandit.index",
    "Agent": "base",
    "KernelAgent": "compiled",
    "load": "making",
    "make": "making",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    if (found := AGENTS.class_named(name)) is None:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return found
