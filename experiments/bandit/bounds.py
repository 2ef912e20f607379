"""How little regret a policy can have."""

from typing import Any

import gymnasium as gym
import numpy as np

from exploregym import stack, tables
from exploregym.envs.bandits.stationary import BernoulliBandit, GaussianBandit
from exploregym.errors import InputError
from exploregym.problem import as_env


def lower_bound(env: gym.Env[Any, Any] | str, steps: Any = None) -> Any:
    """Lai and Robbins's (1985) bound C·ln(steps), or C itself if `steps` is left out.

    C = Σ Δ/KL(arm, best) over the arms with a gap Δ > 0. For Gaussian arms with known deviations σ
    that is Σ 2σ²/Δ. The bound is asymptotic: good policies stay below it for a long time, and then
    their regret grows at least as steeply. `steps` is a number or an array.
    """
    from scipy.special import rel_entr

    env = as_env(env)
    bandit = env.unwrapped
    if not isinstance(bandit, BernoulliBandit | GaussianBandit):
        raise InputError(
            "The Lai–Robbins bound is for Bandit-Bernoulli-v0 and Bandit-Gaussian-v0, not for "
            f"{type(bandit).__name__}."
        )
    if bandit.feedback == "full":
        raise InputError("The Lai–Robbins bound does not hold with full feedback.")
    if not stack.keeps_meaning(env):
        raise InputError("A wrapper may change this bandit's rewards. Give the bandit without it.")
    best = bandit.means.max()
    worse = bandit.means < best
    means = bandit.means[worse]
    if isinstance(bandit, GaussianBandit):
        stds = np.broadcast_to(np.asarray(bandit.std, float), worse.shape)[worse]
        constant = float((2 * stds**2 / (best - means)).sum())
    else:
        # For a tiny gap KL is lost in rounding, so Pinsker's 2Δ² keeps it positive.
        divergences = rel_entr(means, best) + rel_entr(1 - means, 1 - best)
        constant = float(((best - means) / np.maximum(divergences, 2 * (best - means) ** 2)).sum())
    if steps is None:
        return constant
    if not np.all(tables.numbers(steps, "steps") >= 0):
        raise InputError(f"steps must be from 0 up; got {steps!r:.80}.")
    bound = constant * np.log(np.maximum(steps, 1))
    return bound if np.ndim(bound) else float(bound)
