"""MDPs with structure for an agent to use."""

# Each id's class and episode limit.
IDS: dict[str, tuple[str, int]] = {
    "FactoredMDP-v0": ("factored:FactoredMDP", 40),
    "SysAdmin-v0": ("factored:SysAdmin", 40),
    "Playroom-v0": ("playroom:Playroom", 1000),
}
