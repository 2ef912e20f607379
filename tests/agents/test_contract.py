"""What every registered agent must do, SB3's algorithms apart."""

import pickle

import gymnasium as gym
import numpy as np
import pytest
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor

import exploregym as eg
from exploregym.agents import bandit
from exploregym.registry import AGENTS
from exploregym.rng import run_seeds

# Problems for the agents that need a particular kind, and settings that are quick interpreted.
PROBLEMS = {
    **dict.fromkeys(bandit.NAMES, "Bandit-Bernoulli-v0"),
    **dict.fromkeys(["linucb", "lin-thompson"], "Bandit-Linear-v0"),
    **dict.fromkeys(["factored-psrl", "factored-ucrl"], "FactoredMDP-v0"),
    "exp4": "Bandit-Experts-v0",
    "zooming": "Bandit-Lipschitz-v0",
    "h-dqn": "KulkarniChain-v0",
    "intrinsic-options": "Playroom-v0",
}
QUICK = {
    **dict.fromkeys(["mbie", "mbie-eb", "beb", "r-max", "e3"], ":gamma=0.8"),
    "explore-then-commit": ":m=3",
    "gittins": ":gamma=0.5",
    "ids": ":points=16",
    "phased-q": ":gamma=0.5",
    "uct": ":simulations=5",
}
NAMES = [name for name in AGENTS if not getattr(AGENTS[name], "deep", False)]
every_agent = pytest.mark.parametrize("name", [*NAMES, "q-learning+count"])
STEPS = 150


def problem(name):
    return PROBLEMS.get(name, "RiverSwim-v0"), {"feedback": "full"} if name == "hedge" else {}


def build(name, seed=0):
    env_id, options = problem(name)
    env = gym.make(env_id, **options)
    return env, eg.agents.make(name + QUICK.get(name, ""), env, seed=seed)


def by_hand(env, agent, steps, seed):
    """The loop in the manual. It returns each action and reward."""
    history, (obs, _) = [], env.reset(seed=seed)
    for _ in range(steps):
        action = agent.act(obs)
        assert action in env.action_space
        after, reward, terminated, truncated, info = env.step(action)
        for record in info.get("feedback", [{"action": action, "reward": reward}]):
            agent.update(obs, record["action"], record["reward"], after, terminated, truncated)
        history.append((np.asarray(action).tolist(), reward))
        obs = env.reset()[0] if terminated or truncated else after
    return history


@pytest.mark.compiled
@every_agent
def test_a_seed_means_the_same_interpreted_stepped_fused_and_on_threads(name, monkeypatch):
    env_id, options = problem(name)

    def curves(jobs, **more):
        spelling = name + QUICK.get(name, "")
        more |= {"steps": STEPS, "seeds": 3, "env_kwargs": options, "progress": False}
        results = eg.compare(env_id, [spelling], jobs=jobs, **more)
        assert results.runs.error.isna().all()
        return results.curves

    env_seed, agent_seed, _ = run_seeds(0, 3)[2].tolist()
    compiled, fused = by_hand(*build(name, agent_seed), STEPS, env_seed), curves(jobs=1)
    assert fused.equals(curves(jobs=2))
    last = fused[fused.seed == 2]
    totals = np.cumsum([reward for _, reward in compiled])
    assert last.reward.tolist() == totals[last.step - 1].tolist()
    assert fused.equals(curves(jobs=1, wrappers=[gym.Wrapper]))
    monkeypatch.setenv("EXPLOREGYM_JIT", "0")
    assert by_hand(*build(name, agent_seed), STEPS, env_seed) == compiled


@every_agent
def test_it_carries_on_the_same_after_saving_pickling_or_predicting(name, tmp_path):
    env, agent = build(name)
    assert agent.learn(STEPS) is agent
    agent.save(tmp_path / "agent")
    loaded, pickled = eg.agents.load(tmp_path / "agent", env), pickle.loads(pickle.dumps(agent))
    assert (type(loaded), loaded.num_timesteps) == (type(agent), STEPS)

    env.observation_space.seed(0)
    seen = np.array([env.reset(seed=seed)[0] for seed in range(4)])
    for deterministic in (False, True):
        actions, _ = agent.predict(seen, deterministic=deterministic)
        assert len(actions) == 4
        assert all(action in env.action_space for action in actions)
    if name != "random":
        assert np.array_equal(agent.predict(seen[0], deterministic=True)[0], actions[0])
    short = Monitor(gym.wrappers.TimeLimit(env, 10))
    assert np.isfinite(evaluate_policy(agent, short, n_eval_episodes=2)[0])

    futures = [by_hand(env, each, 60, seed=1) for each in (agent, loaded, pickled)]
    assert futures[0] == futures[1] == futures[2]


@every_agent
def test_bad_input_is_refused_by_name(name):
    env, agent = build(name)
    obs, _ = env.reset(seed=0)
    action = agent.act(obs)
    with pytest.raises(eg.InputError, match="action"):
        agent.update(obs, 10**6, 0.0, obs, False, False)
    for reward in (float("nan"), None, np.ones(2)):
        with pytest.raises(eg.InputError, match="finite"):
            agent.update(obs, action, reward, obs, False, False)
    with pytest.raises(eg.InputError, match="no_such_option"):
        eg.agents.make(name, env, no_such_option=1)
    if name not in ("random", "zooming"):
        with pytest.raises(eg.InputError):
            eg.agents.make(name, gym.make("Pendulum-v1"))


@pytest.mark.parametrize("name", list(AGENTS))
def test_it_is_documented_and_reachable_as_a_class(name):
    cls = AGENTS[name]
    assert getattr(eg.agents, cls.__name__) is cls
    assert cls.__doc__.strip()
    if not getattr(cls, "deep", False):
        assert all(option.doc for option in cls.declared_options.values())
