"""Bandit policies for contexts, expert advice and continuous arms."""

NAMES: dict[str, str] = {}
