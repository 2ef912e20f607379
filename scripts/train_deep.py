"""Stable-Baselines3's PPO with an exploration bonus, on the one-room MiniMontezuma.

python scripts/train_deep.py --bonus count --steps 100000
"""

import argparse
from pathlib import Path

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import exploregym as eg

ENV = "MiniMontezuma-v0"
ENV_KWARGS = {"level": "one-room"}
COPIES = 8


def main(bonus: str, steps: int, seed: int, out: Path) -> None:
    venv = make_vec_env(ENV, COPIES, seed=seed, env_kwargs=ENV_KWARGS)
    venv = eg.wrappers.with_bonus(venv, bonus)  # The only line that plain PPO would not have.

    model = PPO(
        "MlpPolicy",
        venv,
        n_steps=128,
        batch_size=256,
        n_epochs=4,
        learning_rate=1e-3,
        ent_coef=0.01,
        seed=seed,
        device="cpu",
        verbose=1,
    )
    model.learn(steps, log_interval=10)  # The logged returns are the true ones, with no bonus.
    out.mkdir(parents=True)
    model.save(out / "model")
    venv.bonus.save(out / "bonus")

    # Evaluate on an environment of its own, so that the bonus's memory is left as it is.
    plain = make_vec_env(ENV, 1, seed=seed + COPIES, env_kwargs=ENV_KWARGS)
    mean, spread = evaluate_policy(model, plain, n_eval_episodes=20, deterministic=False)
    print(f"Return over 20 episodes: {mean:.2f}, with standard deviation {spread:.2f}.")
    print(f"The model and the bonus are in {out}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bonus", default="count")
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path, default=Path("runs/deep"))
    options = parser.parse_args()
    if options.out.exists():
        parser.error(f"{options.out} exists. Remove it, or choose another --out.")
    main(**vars(options))
