"""rlberry's agents, under the names of ours, with their logging off."""

import rlberry
from rlberry.spaces import Discrete
from rlberry_scool.agents import QLAgent, SARSAAgent, UCBVIAgent
from timing import TableEnv

rlberry.logger.setLevel("ERROR")
LEARNERS = {"q-learning": QLAgent, "sarsa": SARSAAgent}


def tabular(name, mdp):
    """Its UCBVI keeps dense tables, which would take gigabytes for 10,000 states."""
    env = TableEnv(mdp)
    env.observation_space, env.action_space = Discrete(mdp["states"]), Discrete(mdp["actions"])
    env.reward_range, env.unwrapped = (0, 1), env
    if name in LEARNERS:
        agent = LEARNERS[name](
            env, exploration_type="epsilon", exploration_rate=0.1, copy_env=False
        )
        agent.set_writer(None)
        return agent.fit
    if name != "ucbvi" or mdp["states"] > 1000:
        return None
    agent = UCBVIAgent(env, horizon=mdp["limit"], copy_env=False)
    agent.set_writer(None)

    def play(steps):
        agent.reset()
        last = env.steps + steps
        while env.steps < last:
            agent._run_episode()  # `fit` counts episodes, and adds a plan for evaluation.

    return play
