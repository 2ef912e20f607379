"""SMPyBandits' policies, under the names of ours."""

from SMPyBandits import Policies
from timing import bandit_loop

POLICIES = {
    "random": Policies.Uniform,
    "greedy": Policies.EmpiricalMeans,
    "epsilon-greedy": Policies.EpsilonGreedy,
    "explore-then-commit": lambda arms: Policies.ETC_KnownGap(arms, horizon=10_000, gap=0.3),
    "softmax": lambda arms: Policies.Softmax(arms, temperature=0.1),
    "boltzmann-gumbel": Policies.BoltzmannGumbel,
    "ucb1": Policies.UCB,
    "ucb-tuned": Policies.UCBVtuned,
    "moss": Policies.MOSS,
    "kl-ucb": Policies.klUCB,
    "imed": Policies.IMED,
    "bayes-ucb": Policies.BayesUCB,
    "thompson": Policies.Thompson,
    "exp3": Policies.Exp3Decreasing,
    "tsallis-inf": Policies.TsallisInf,
    "sliding-window-ucb": lambda arms: Policies.SWUCB(arms, tau=1000),
    "discounted-ucb": Policies.DiscountedUCB,
}


def bandit(name, means):
    if name not in POLICIES:
        return None
    policy = POLICIES[name](len(means))
    policy.startGame()
    return bandit_loop(policy.choice, policy.getReward, means)
