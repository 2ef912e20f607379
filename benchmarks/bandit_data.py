"""Contextual policies on real data, replay's coverage, PPO on bandits, and very long runs.

Usage: python benchmarks/bandit_data.py [digits] [replay] [ppo] [long]
"""

import sys
from collections.abc import Iterator
from typing import Any

import gymnasium as gym
import numpy as np
from reporting import show
from sklearn.datasets import load_digits

import exploregym as eg

Rows = Iterator[tuple[str, ...]]


def digits() -> Rows:
    features, labels = load_digits(return_X_y=True)
    env: Any = gym.make("Bandit-Dataset-v0", features=features, labels=labels)
    yield "Policy on digits", "Right in steps 8,001 to 10,000, mean of 20 seeds", "Worst seed"
    for name in ("linucb", "lin-thompson"):
        right = []
        for seed in range(20):
            agent = eg.agents.make(name, env, seed).learn(8000)
            mistakes = env.unwrapped.world.regret
            agent.learn(2000)
            right.append(1 - (env.unwrapped.world.regret - mistakes) / 2000)
        yield f"`{name}`", f"{np.mean(right):.1%}", f"{min(right):.1%}"


def replay() -> Rows:
    """A fixed policy, which reads digits by the nearest class mean, on logs of random guesses."""
    features, labels = load_digits(return_X_y=True)
    centres = np.array([features[labels == digit].mean(axis=0) for digit in range(10)])
    policy = ((features[:, None] - centres) ** 2).sum(axis=2).argmin(axis=1)
    truth, logs = (policy == labels).mean(), 400
    yield "Events in a log", "True value", f"Mean estimate, {logs} logs", "Intervals that cover it"
    for events in (300, 3000):
        estimates = []
        for seed in range(logs):
            rng = np.random.default_rng(seed)
            rows, guesses = rng.integers(len(labels), size=events), rng.integers(10, size=events)
            env: Any = gym.make(
                "Bandit-Replay-v0", actions=guesses, rewards=guesses == labels[rows]
            )
            env.reset(seed=seed)
            for action in policy[rows].tolist():
                env.step(action)
            estimates.append(env.unwrapped.estimate())
        covered = np.mean([low <= truth <= high for _, low, high, *_ in estimates])
        mean = np.mean([estimate.value for estimate in estimates])
        yield f"{events:,}", f"{truth:.3f}", f"{mean:.3f}", f"{covered:.1%}"


def ppo() -> Rows:
    """SB3's PPO as it comes, judged by its deterministic policy on fresh noise."""
    import torch
    from stable_baselines3 import PPO

    torch.set_num_threads(1)
    yield "PPO after 20,480 steps", "Regret a step, seeds 0 to 2", "Uniform play"
    for env_id in ("Bandit-Bernoulli-v0", "Bandit-Linear-v0"):
        models = [PPO("MlpPolicy", gym.make(env_id), seed=seed).learn(20_480) for seed in range(3)]
        learned = ", ".join(f"{regret_a_step(env_id, model, True):.3f}" for model in models)
        uniform = regret_a_step(env_id, eg.agents.make("random", env_id, 0), False)
        yield f"`{env_id}`", learned, f"{uniform:.3f}"


def regret_a_step(env_id: str, model: Any, deterministic: bool) -> float:
    env: Any = gym.make(env_id)
    obs, _ = env.reset(seed=1000)
    for _ in range(1000):
        obs, *_ = env.step(model.predict(obs, deterministic=deterministic)[0])
    return float(env.unwrapped.world.regret / 1000)


def long() -> Rows:
    edges = {"one arm": [0.5], "equal arms": [0.5, 0.5], "means 0 and 1": [0.0, 1.0]}
    cases: list[tuple[str, str, str, dict[str, Any]]] = [
        *(
            (name, "Bernoulli", case, {"means": means})
            for name in ("linucb", "lin-thompson")
            for case, means in edges.items()
        ),
        ("linucb", "Linear", "3 arms", {"n_arms": 3}),
        ("lin-thompson", "Linear", "3 arms", {"n_arms": 3}),
        ("exp4", "Experts", "one arm", {"n_arms": 1}),
        ("exp4", "Experts", "equal arms", {"n_arms": 2, "low": 0.5, "high": 0.5}),
        ("exp4", "Experts", "means 0 and 1", {"n_arms": 2, "low": 0, "high": 1}),
        ("zooming", "Lipschitz", "equal arms", {"means": [0.5, 0.5]}),
        ("zooming", "Lipschitz", "means 0 and 1", {"means": [0, 1]}),
    ]
    yield "Policy", "Bandit", "Regret after ten million steps", "All it keeps is finite"
    for name, family, case, options in cases:
        env: Any = gym.make(f"Bandit-{family}-v0", **options)
        agent = eg.agents.make(name, env, 0).learn(10_000_000)
        regret = f"{env.unwrapped.world.regret:,.0f}"
        yield (
            f"`{name}`",
            f"{family}, {case}",
            regret,
            "yes" if finite(agent.state_dict()) else "NO",
        )


def finite(state: dict[str, Any]) -> bool:
    """Whether no number has overflowed. The bounds on rewards may be infinite by design."""
    return all(
        finite(value) if isinstance(value, dict) else np.isfinite(np.asarray(value, float)).all()
        for name, value in state.items()
        if name != "scale"
    )


if __name__ == "__main__":
    tables = {table.__name__: table for table in (digits, replay, ppo, long)}
    for chosen in sys.argv[1:] or tables:
        show(tables[chosen]())
