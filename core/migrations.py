"""From what earlier releases stored to today's format, one version at a time.

A step takes a stored tree of one version and returns that of the next. It works on the tree alone,
so that it stays right however the classes change later.
"""

from collections.abc import Callable
from typing import Any

FORMAT = 2
Tree = dict[str, Any]


def _agent_from_1(tree: Tree) -> Tree:
    whole = tree["state"]
    for state in (whole, whole.get("explorer"), whole.get("exploiter")):
        # MBIE-EB, alone or under a bonus, had a fixed c. MBIE, which has a radius, still has.
        if isinstance(state, dict) and {"c", "planner"} <= state.keys() and "radius" not in state:
            state |= {"share": state.pop("c"), "listens": False, "spread": 0.0}
    _bonus_from_1(tree)
    return tree


def _bonus_from_1(tree: Any) -> Any:
    """Any tree that holds recipes of bonuses. ICM had no β: its forward loss never trained φ."""
    if isinstance(tree, dict) and (tree.get("kind"), tree.get("class")) == ("bonus", "icm"):
        tree["options"].setdefault("beta", None)
    for branch in tree.values() if isinstance(tree, dict) else tree:
        if isinstance(branch, dict | list):
            _bonus_from_1(branch)
    return tree


# By the kind of thing stored, and the version to leave. Any other kind is the same in both.
_STEPS: dict[tuple[str, int], Callable[[Tree], Tree]] = {
    ("agent", 1): _agent_from_1,
    ("bonus", 1): _bonus_from_1,
}


def upgraded(tree: Any, kind: str, version: int) -> Any:
    """A tree that was stored in format `version`, as today's code would have stored it."""
    for old in range(version, FORMAT):
        if step := _STEPS.get((kind, old)):
            tree = step(tree)
    return tree
