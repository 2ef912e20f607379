"""From what earlier releases stored to today's format, one version at a time.

A step takes a stored tree of one version and returns that of the next. It works on the tree alone,
so that it stays right however the classes change later.
"""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

FORMAT = 2
Tree = dict[str, Any]


def _dicts(tree: Any) -> Iterator[Tree]:
    """Every dict in a tree. A kernel's state names no class, so its fields must tell."""
    if isinstance(tree, dict):
        yield tree
    for branch in list(tree.values() if isinstance(tree, dict) else tree):
        if isinstance(branch, dict | list):
            yield from _dicts(branch)


def _agent_from_1(tree: Tree) -> Tree:
    for state in _dicts(tree["state"]):
        fields = state.keys()
        if {"predict_state", "c", "planner"} <= fields and "radius" not in fields:
            # MBIE-EB had a fixed c. MBIE, which has a radius, still has.
            state |= {"share": state.pop("c"), "listens": False, "spread": 0.0}
        elif {"scores", "leaf", "ties", "expiry"} <= fields:  # A tournament never scanned.
            state["scores"] = np.zeros(state["leaf"].size)
        elif {"shapes", "constants", "luck", "n_contenders"} <= fields:
            _fast_beta_from_1(state)
        elif {"scores", "top", "weights", "starts"} <= fields and state["scores"].size <= 16:
            _few_weights_from_1(state)
    spaces = tree["problem"]["observation_space"], tree["problem"]["action_space"]
    # After an encoder, a bonus sees only labels.
    _recipes_from_1(
        tree["options"], not tree["options"].get("encoder_recipe") and _steered(*spaces)
    )
    return tree


def _fast_beta_from_1(state: Tree) -> None:
    state["spreads"] = state["constants"][::2].reshape(-1, 2).copy()
    state["offsets"] = np.zeros_like(state["spreads"])
    for name in ("constants", "luck", "room", "order", "n_contenders"):
        del state[name]


def _few_weights_from_1(state: Tree) -> None:
    """Few arms had slots too, and under a falling rate their weights were those of a lower one."""
    for name in ("starts", "floor", "moments"):
        state.pop(name, None)
    state["weights"] = np.exp(state["rate"] * (state["scores"] - state["top"]))
    state["total"] = float(state["weights"].sum())


def _bonus_from_1(tree: Tree) -> Tree:
    _recipes_from_1(tree["recipe"], _steered(*tree["spaces"]))
    return tree


def _recipes_from_1(tree: Any, steered: bool) -> None:
    """ICM had no β, and `first_visit` was on by default under continuous actions too."""
    for recipe in _dicts(tree):
        if recipe.get("kind") == "bonus":
            options = recipe["options"]
            if recipe["class"] == "icm":
                options["beta"] = None
            if steered and options["first_visit"] is None and not recipe["class"].endswith(":Sum"):
                options["first_visit"] = True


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
