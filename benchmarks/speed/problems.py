"""The problems on which everything is timed."""

import gymnasium as gym
import numpy as np

import exploregym as eg

BERNOULLI = "Bandit-Bernoulli-v0"
CLOSE = [0.5 + 0.01 * arm for arm in range(10)]
FAR_APART = [0.05 + 0.1 * arm for arm in range(10)]


def drawn_means(arms):
    return np.random.default_rng(arms).random(arms).tolist()


def grid(side):
    """An open square whose treasure is near enough to the start for any agent to find."""
    cells = np.full((side, side), ".")
    cells[0, 0], cells[min(side, 10) - 1, min(side, 10) - 1] = "S", "T"
    return "GridWorld-v0", {"map": list(map("".join, cells))}


MDPS = {"RiverSwim": ("RiverSwim-v0", {}), "100 states": grid(10), "10,000 states": grid(100)}


def tables(env_id, options):
    """An MDP as plain lists, with a row for each state–action pair and a column an outcome.

    `ceilings` are running sums of the outcomes' probabilities. Rows are padded to one length.
    """
    env = gym.make(env_id, **options)
    model: eg.Model = env.unwrapped.model
    first, last = model.offsets[:-1, None], model.offsets[1:, None] - 1
    columns = first + np.arange((last - first).max() + 1)
    outcomes = np.minimum(columns, last)
    return {
        "states": model.n_states,
        "actions": model.n_actions,
        "start": int(model.start.argmax()),
        "limit": env.spec.max_episode_steps,
        "ceilings": (model.probabilities[outcomes] * (columns <= last)).cumsum(1).tolist(),
        "next": model.next_states[outcomes].tolist(),
        "rewards": model.rewards[outcomes].tolist(),
        "terminal": model.terminal[outcomes].tolist(),
    }
