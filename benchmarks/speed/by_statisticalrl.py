"""statisticalrl's learners, under the names of ours."""

from statisticalrl_learners.Generic.Qlearning import Qlearning
from statisticalrl_learners.MABs.FTL import FTL
from statisticalrl_learners.MABs.IMED import IMED
from statisticalrl_learners.MABs.TS import TS
from statisticalrl_learners.MABs.UCB import UCB
from statisticalrl_learners.MABs.utils import klBern
from statisticalrl_learners.MDPs_discrete.PSRL import PSRL
from statisticalrl_learners.MDPs_discrete.UCRL2 import UCRL2
from timing import TableEnv, bandit_loop

POLICIES = {
    "greedy": FTL,
    "ucb1": lambda arms: UCB(arms, lambda t: t**-4),
    "thompson": TS,
    "imed": lambda arms: IMED(arms, klBern),
}
PLANNERS = {"ucrl2": UCRL2, "psrl": PSRL}


def bandit(name, means):
    if name not in POLICIES:
        return None
    policy = POLICIES[name](len(means))
    policy.reset()
    return bandit_loop(policy.play, lambda arm, reward: policy.update(0, arm, reward, 0), means)


def tabular(name, mdp):
    """Its planners keep dense tables, which would take gigabytes for 10,000 states."""
    env, sizes = TableEnv(mdp), (mdp["states"], mdp["actions"])
    if name == "q-learning":
        agent = Qlearning(*sizes)
        agent.reset(0)
    elif name in PLANNERS and mdp["states"] <= 1000:
        agent = PLANNERS[name](*sizes, delta=0.05)
    else:
        return None

    def play(steps):
        state, _ = env.reset()
        if name in PLANNERS:
            agent.reset(state)
        if name == "psrl":  # Sample once an episode, as ours does, not when a count doubles.
            agent.Nk += 1e18
        for _ in range(steps):
            action = agent.play(state)
            after, reward, terminated, truncated, _ = env.step(action)
            agent.update(state, action, reward, after)
            state = env.reset()[0] if terminated or truncated else after
            if name == "psrl" and (terminated or truncated):
                agent.new_episode()

    return play
