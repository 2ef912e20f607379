"""Bandits."""

# Each id's class and episode limit.
IDS: dict[str, tuple[str, int]] = {
    "Bandit-Bernoulli-v0": ("stationary:BernoulliBandit", 1000),
    "Bandit-Gaussian-v0": ("stationary:GaussianBandit", 1000),
    "Bandit-Beta-v0": ("stationary:BetaBandit", 1000),
    "Bandit-Adversarial-v0": ("adversarial:AdversarialBandit", 1000),
    "Bandit-Switching-v0": ("changing:SwitchingBandit", 1000),
    "Bandit-Drifting-v0": ("changing:DriftingBandit", 1000),
    "Bandit-Linear-v0": ("contextual:LinearBandit", 1000),
    "Bandit-Experts-v0": ("contextual:ExpertsBandit", 1000),
    "Bandit-Dataset-v0": ("dataset:DatasetBandit", 1000),
    "Bandit-Replay-v0": ("replay:ReplayBandit", 1000),
    "Bandit-Lipschitz-v0": ("lipschitz:LipschitzBandit", 1000),
}
