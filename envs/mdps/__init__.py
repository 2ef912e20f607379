"""Finite MDPs."""

# Each id's class and episode limit.
IDS: dict[str, tuple[str, int]] = {}
