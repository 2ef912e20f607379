"""Gridworlds."""

# Each id's class, and its episode limit on the default map.
IDS: dict[str, tuple[str, int]] = {
    "MiniMontezuma-v0": ("worlds:MiniMontezuma", 100),
    "GridWorld-v0": ("worlds:GridWorld", 200),
    "FourRooms-v0": ("worlds:FourRooms", 200),
}
