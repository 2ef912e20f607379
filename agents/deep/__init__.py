"""Stable-Baselines3's algorithms, and ours that are built on them."""

NAMES: dict[str, str] = {}
