"""river's policies, under the names of ours."""

import functools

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
