"""Step DeepSea-v0 beside bsuite's Deep Sea, with the same mapping seed and the same actions.

It needs bsuite 0.3.6, which is not a dependency:

    pip install bsuite==0.3.6 && python benchmarks/deep_sea_parity.py
"""

import gymnasium as gym
import numpy as np
from bsuite.environments.deep_sea import DeepSea

import exploregym as eg

EPISODES = 60


def compare(size, seed):
    """The steps taken, the treasures found, and the steps on which the two disagree."""
    ours, theirs = (
        gym.make("DeepSea-v0", size=size, instance_seed=seed),
        DeepSea(size, mapping_seed=seed),
    )
    best = eg.solve(ours, horizon=size).policies
    rng = np.random.default_rng(seed)
    steps = treasures = differences = 0
    for episode in range(EPISODES):
        (state, _), step = ours.reset(), theirs.reset()
        while not step.last():
            # From the optimal policy in the first episode to a random one in the last.
            strays = rng.random() < (episode / EPISODES) ** 3
            action = int(rng.integers(2) if strays else best[steps % size, state])
            (state, reward, terminated, _, info), step = ours.step(action), theirs.step(action)
            same_place = np.array_equal(step.observation.ravel(), np.arange(size**2) == state)
            agree = same_place and abs(reward - step.reward) < 1e-12 and terminated == step.last()
            steps, differences = steps + 1, differences + (not agree)
            treasures += info["is_success"]
    differences += theirs.bsuite_info()["total_bad_episodes"] != EPISODES - treasures
    return steps, treasures, differences


if __name__ == "__main__":
    print("| Size | Mappings | Steps | Treasures | Differences |\n|---|---|---|---|---|")
    for size in (4, 10, 25, 50):
        steps, treasures, differences = np.sum([compare(size, seed) for seed in range(5)], axis=0)
        print(f"| {size} | 5 | {steps:,} | {treasures} | {differences} |")
