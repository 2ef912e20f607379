"""Draws the pictures of docs/bandits.md, and prints the table that goes with them."""

from pathlib import Path

import gymnasium as gym
import matplotlib.pyplot as plt
from PIL import Image

import exploregym as eg

PICTURES = Path(__file__).parents[1] / "docs" / "pictures"
MEANS = [0.3, 0.5, 0.6, 0.7]

if __name__ == "__main__":
    env = gym.make("Bandit-Bernoulli-v0", means=MEANS)
    for name, seed in (("greedy", 1), ("ucb1", 0)):  # A run in which greedy goes wrong.
        figure = eg.plot_beliefs(eg.agents.make(name, env, seed).learn(200))
        figure.savefig(PICTURES / f"bandits-{name}.png", dpi=80)
    agent = eg.agents.make("thompson", env, seed=0)
    eg.animate_beliefs(agent, 2000, PICTURES / "bandits-thompson.gif", frames=24)

    agents = ["greedy", "epsilon-greedy", "ucb1", "kl-ucb", "thompson"]
    results = eg.compare(
        "Bandit-Bernoulli-v0",
        agents,
        steps=10_000,
        seeds=500,
        env_kwargs={"means": MEANS},
        metrics=["best_arm"],
        jobs=1,
    )
    figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
    results.plot(lower_bound=True, log_x=True, ax=left)
    left.set_ylim(0, 250)
    results.plot(kind="spread", ax=right)
    figure.savefig(PICTURES / "bandits-regret.png", dpi=80)
    print(results.table())

    for path in PICTURES.glob("bandits-*.png"):
        Image.open(path).convert("RGB").quantize(128).save(path, optimize=True)
