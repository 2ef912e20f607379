"""Bandit policies that see no context."""

NAMES: dict[str, str] = {}
