"""MDPs with structure for an agent to use."""

# Each id's class and episode limit.
IDS: dict[str, tuple[str, int]] = {}
