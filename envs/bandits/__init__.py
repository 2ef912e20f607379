"""Bandits."""

# Each id's class and episode limit.
IDS: dict[str, tuple[str, int]] = {
    "Bandit-Bernoulli-v0": ("stationary:BernoulliBandit", 1000),
    "Bandit-Gaussian-v0": ("stationary:GaussianBandit", 1000),
    "Bandit-Beta-v0": ("stationary:BetaBandit", 1000),
}
