"""Stable-Baselines3's algorithms, and ours that are built on them."""

NAMES: dict[str, str] = {
    "ppo": "algorithms:PPO",
    "a2c": "algorithms:A2C",
    "dqn": "algorithms:DQN",
    "sac": "algorithms:SAC",
    "td3": "algorithms:TD3",
}
