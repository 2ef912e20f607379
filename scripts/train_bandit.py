"""Thompson sampling on a Bernoulli bandit, in your own loop and then against its rivals.

python scripts/train_bandit.py --steps 2000 --seeds 200
"""

import argparse
from pathlib import Path

import gymnasium as gym

import exploregym as eg

ENV = "Bandit-Bernoulli-v0"
MEANS = [0.3, 0.5, 0.6, 0.7]
RIVALS = ["epsilon-greedy", "ucb1", "thompson"]


def main(steps: int, seeds: int, out: Path) -> None:
    env = gym.make(ENV, means=MEANS)
    agent = eg.agents.make("thompson", env, seed=0)

    obs, _ = env.reset(seed=0)
    for _ in range(steps):
        action = agent.act(obs)
        next_obs, reward, terminated, truncated, _ = env.step(action)
        agent.update(obs, action, reward, next_obs, terminated, truncated)
        obs = env.reset()[0] if terminated or truncated else next_obs

    print(agent.beliefs(), end="\n\n")
    agent.save(out / "agent")

    # One run says little, so compare over many seeds.
    results = eg.compare(ENV, RIVALS, steps=steps, seeds=seeds, env_kwargs={"means": MEANS})
    print(results)
    results.plot(lower_bound=True, path=out / "regret.png")
    print(f"\nThe agent and the plot are in {out}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--out", type=Path, default=Path("runs/bandit"))
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists. Remove it, or choose another --out.")
    main(**vars(options))
