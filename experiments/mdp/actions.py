"""What an environment's actions are called."""

from typing import Any

_TOY_TEXT = {
    "FrozenLakeEnv": ("left", "down", "right", "up"),
    "CliffWalkingEnv": ("up", "right", "down", "left"),
    "TaxiEnv": ("down", "up", "right", "left", "pick up", "drop off"),
}


def action_names(base: Any, count: int) -> list[str]:
    """An unwrapped environment's own names, or toy-text's, or else names made of numbers."""
    names = getattr(base, "action_names", None) or _TOY_TEXT.get(type(base).__name__)
    return [str(name) for name in names or (f"action {i}" for i in range(count))]
