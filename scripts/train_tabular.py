"""A tabular agent on RiverSwim, with its policy's exact value set beside the optimum.

python scripts/train_tabular.py --agent mbie-eb --steps 20000
"""

import argparse
from pathlib import Path

import gymnasium as gym

import exploregym as eg

ENV = "RiverSwim-v0"
RIVALS = ["q-learning", "r-max"]
STAGES = 5


def main(agent: str, steps: int, seeds: int, out: Path) -> None:
    env = gym.make(ENV)
    horizon = env.spec.max_episode_steps if env.spec else None
    print(f"The best policy earns {eg.solve(env, horizon=horizon).value:.3f} an episode.")

    learner = eg.agents.make(agent, env, seed=0)
    for _ in range(STAGES):
        learner.learn(steps // STAGES, reset_num_timesteps=False)
        value = eg.policy_value(env, learner, horizon=horizon)
        print(f"After {learner.num_timesteps:>9,} steps, {agent} would earn {value:.3f}.")
    learner.save(out / "agent")

    # One run says little, so compare over many seeds.
    results = eg.compare(ENV, list(dict.fromkeys([agent, *RIVALS])), steps=steps, seeds=seeds)
    print(f"\n{results}")
    results.plot(path=out / "regret.png")
    print(f"\nThe agent and the plot are in {out}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--agent", default="mbie-eb")
    parser.add_argument("--steps", type=int, default=20_000)
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--out", type=Path, default=Path("runs/tabular"))
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists. Remove it, or choose another --out.")
    main(**vars(options))
