"""Finite MDPs."""

# Each id's class, and its episode limit at the default size.
IDS: dict[str, tuple[str, int]] = {
    "RiverSwim-v0": ("classic:RiverSwim", 20),
    "RiverSwimStrehl-v0": ("classic:RiverSwimStrehl", 5000),
    "SixArms-v0": ("classic:SixArms", 5000),
    "Chain-v0": ("classic:Chain", 1000),
    "DoubleLoop-v0": ("classic:DoubleLoop", 1000),
    "KulkarniChain-v0": ("classic:KulkarniChain", 2000),
    "Trap-v0": ("classic:Trap", 1000),
    "DeepChain-v0": ("deep:DeepChain", 18),
    "CombinationLock-v0": ("deep:CombinationLock", 100),
    "DeepSea-v0": ("deep:DeepSea", 10),
    "TabularMDP-v0": ("custom:TabularMDP", 1000),
    "RandomMDP-v0": ("custom:RandomMDP", 1000),
}
