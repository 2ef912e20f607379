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
    spaces = tree["problem"]["observation_space"], tree["problem"]["action_space"]
    # After an encoder, a bonus sees only labels.
    _recipes_from_1(
        tree["options"], not tree["options"].get("encoder_recipe") and _steered(*spaces)
    )
    return tree


def _bonus_from_1(tree: Tree) -> Tree:
    _recipes_from_1(tree["recipe"], _steered(*tree["spaces"]))
    return tree


def _recipes_from_1(tree: Any, steered: bool) -> None:
    """ICM had no β, and `first_visit` was on by default under continuous actions too."""
    if isinstance(tree, dict) and tree.get("kind") == "bonus":
        options = tree["options"]
        if tree["class"] == "icm":
            options["beta"] = None
        if steered and options["first_visit"] is None and not tree["class"].endswith(":Sum"):
            options["first_visit"] = True
    if isinstance(tree, dict | list):
        for branch in tree.values() if isinstance(tree, dict) else tree:
            _recipes_from_1(branch, steered)


def _steered(observations: list[Any], actions: list[Any]) -> bool:
    """Whether the actions are a `Box`, and the observations are one or hold one."""
    kind, held = observations
    if kind in ("Tuple", "Dict"):
        return any(_steered(part, actions) for part in (held.values() if kind == "Dict" else held))
    return bool(kind == actions[0] == "Box")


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
