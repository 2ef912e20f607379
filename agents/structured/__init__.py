"""Agents that use goals, skills or factors."""

NAMES: dict[str, str] = {}
