"""Tabular and planning agents."""

NAMES: dict[str, str] = {}
