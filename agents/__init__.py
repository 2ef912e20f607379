"""Bandit, tabular, planning and deep agents: `make` one by name, or use its class."""

from typing import TYPE_CHECKING

from exploregym.agents import bandit, contextual, deep, structured, tabular
from exploregym.lazy import exports
from exploregym.registry import AGENTS

if TYPE_CHECKING:
    from exploregym.agents.bandit.base import BanditPolicy as BanditPolicy
    from exploregym.agents.bandit.index import IndexPolicy as IndexPolicy
    from exploregym.agents.base import Agent as Agent
    from exploregym.agents.compiled import KernelAgent as KernelAgent
    from exploregym.agents.making import load as load
    from exploregym.agents.making import make as make
    from exploregym.agents.tabular.base import TabularAgent as TabularAgent

for _family in (bandit, contextual, tabular, deep, structured):
    AGENTS.add_package(_family.__name__, _family.NAMES)

_HOMES = {
    "BanditPolicy": "bandit.base",
    "IndexPolicy": "bandit.index",
    "Agent": "base",
    "KernelAgent": "compiled",
    "TabularAgent": "tabular.base",
    "load": "making",
    "make": "making",
}
__getattr__, __dir__ = exports(__name__, _HOMES, AGENTS)
