"""river's policies, under the names of ours."""

import functools
import random

from river import bandit as policies
from river import proba
from timing import bandit_loop

POLICIES = {
    "random": lambda: policies.RandomPolicy(seed=0),
    "greedy": lambda: policies.EpsilonGreedy(0.0, seed=0),
    "epsilon-greedy": lambda: policies.EpsilonGreedy(0.1, seed=0),
    "ucb1": lambda: policies.UCB(1.0, seed=0),
    "bayes-ucb": lambda: policies.BayesUCB(seed=0),
    "thompson": lambda: policies.ThompsonSampling(proba.Beta(), seed=0),
    "exp3": lambda: policies.Exp3(0.1, seed=0),
}


def bandit(name, means):
    if name not in POLICIES:
        return None
    policy = POLICIES[name]()
    choose = functools.partial(policy.pull, list(range(len(means))))
    choose()  # Its EXP3 needs a choice before any reward.
    return bandit_loop(choose, policy.update, means)


def contextual(name, n_arms):
    """Five features, as in `Bandit-Linear-v0`. The rewards cost next to nothing to draw."""
    if name != "linucb":
        return None
    policy, arms, rng = policies.LinUCBDisjoint(seed=0), list(range(n_arms)), random.Random(0)

    def play(steps):
        for _ in range(steps):
            context = {feature: rng.uniform(-1, 1) for feature in range(5)}
            arm = policy.pull(arms, context=context)
            policy.update(arm, context, context[arm % 5])

    return play
