import gymnasium as gym
import numpy as np
import pytest

import exploregym as eg
from exploregym.loop import Session
from exploregym.model import require_model
from exploregym.planning import evaluate
from exploregym.problem import Problem


def test_r_max_knows_a_pair_by_its_first_m_samples(make):
    agent, seen = make("r-max:m=2,gamma=0.5", bounds=(0, 4)), []
    for reward in (1.0, 3.0, 4.0):
        agent.update(0, 0, reward, 1, False, False)
        seen.append(agent.planner.q[0].tolist())
    assert seen == [[8, 8], [2 + 0.5 * 8, 8], [6, 8]]


def test_an_undeclared_rmax_follows_the_largest_reward(make):
    agent = make("r-max:m=1,gamma=0.5")
    agent.update(0, 0, 0.5, 1, False, False)
    assert agent.planner.q[0].tolist() == [1.5, 2]
    agent.update(2, 0, 10.0, 1, True, False)
    assert agent.planner.q[0].tolist() == [10.5, 20]


@pytest.mark.parametrize(
    "name", ["r-max:m=1", "mbie-eb", "mbie", "ucbvi", "rlsvi", "delayed-q:m=1"]
)
def test_an_untried_action_is_optimistic_when_every_step_costs(name, make):
    agent = make(name, limit=5, bounds=(-3, -1))
    agent.update(0, 0, -2.0, 1, True, False)
    assert {agent.act(0) for _ in range(20)} == {1}


@pytest.mark.parametrize(("threshold", "action"), [(0.49, 1), (0.51, 0)])
def test_e3_wanders_evenly_then_explores_if_it_is_worth_it(threshold, action, make):
    agent = make(f"e3:m=2,gamma=0.5,threshold={threshold}")
    for _ in range(4):
        tried = agent.act(0)
        agent.update(0, tried, 1.0 - tried, tried, False, False)
    assert agent.visits(0).tolist() == [2, 2]
    assert {agent.act(0) for _ in range(10)} == {action}


def test_beb_takes_known_rewards(make):
    agent = make("beb:beta=0,gamma=0.5", 2, rewards=[[0, 1], [3, 2]])
    assert [agent.act(0), agent.act(1)] == [1, 0]
    with pytest.raises(eg.InputError, match=r"\(2, 2\)"):
        make("beb", 2, rewards=[1, 2])


def test_psrl_draws_from_the_posterior(make):
    agent = make("psrl:prior=3,tolerance=0.001,gamma=1", actions=1, limit=100, bounds=(0, 1))
    for after, reward in [(1, 0.0), (1, 1.0), (2, 0.0), (None, 0.0)]:
        agent.update(0, 0, reward, after or 0, after is None, False)
    plan, chances, rewards = agent.plan, [], []
    for _ in range(2000):
        plan.clear(3)
        agent.describe(0, 0, 4)
        entries = slice(plan.n_entries)
        chances.append(np.bincount(plan.targets[entries], plan.chances[entries], 3))
        rewards.append(plan.pays[0])
    mean = np.array([1, 3, 2]) / 7  # Dirichlet(1, 3, 2, and 1 for termination).
    assert np.mean(chances, axis=0) == pytest.approx(mean, abs=0.015)
    assert np.var(chances, axis=0) == pytest.approx(mean * (1 - mean) / 8, rel=0.15)
    # Normal-gamma with μ = 2/5, κ = 5, α = 3 and β = 1 + (3/4 + 9/20)/2.
    assert np.mean(rewards) == pytest.approx(0.4, abs=0.03)
    assert np.var(rewards) == pytest.approx(1.6 / (2 * 5), rel=0.15)


def test_rlsvi_noise_shrinks_with_the_count(make):
    agent = make("rlsvi:noise=0.5", actions=1, limit=1, bounds=(0, 4))
    for _ in range(3):
        agent.update(0, 0, 1.0, 1, True, False)
    agent.plan.clear(1000)
    for _ in range(1000):
        agent.describe(0, 0, 3)
    pays = agent.plan.pays[:1000]
    assert (pays.mean(), pays.std()) == pytest.approx((1, 0.5 * 4 / 2), abs=0.1)


def test_predict_follows_the_steps_left(make):
    agent = make("ucbvi:c=0", limit=2)
    for first in range(2):
        for second in range(2):
            agent.update(0, first, 0.1 * (first == 0), first, False, False)
            agent.update(first, second, first or 0.1 * (second == 0), first | second, False, True)
    for deterministic in (False, True):
        early, state = agent.predict(0, deterministic=deterministic)
        late, _ = agent.predict(0, state, deterministic=deterministic)
        assert (early, late) == (1, 0)


def test_ucrl2_widths_and_doubling(make):
    agent = make("ucrl2:c=0.01", states=1, actions=1)
    for t in range(1, 10):
        agent.update(0, 0, 0.5, 0, False, False)
        planned = 2 ** int(np.log2(t))
        width = 0.01 * np.sqrt(7 * np.log(2 * planned / 0.05) / (2 * planned))
        assert agent.q[0, 0] == pytest.approx(0.5 + width)


def test_ucrl2_finds_the_best_gain_of_a_periodic_stream():
    env = gym.make("DoubleLoop-v0", max_episode_steps=-1)
    session = Session(env, eg.agents.make("ucrl2:c=0.01", env, seed=0), 0)
    session.play(1000)
    assert session.run.reward > 0.9 * 400


def totals(env_id, spelling, steps, seeds):
    env, rewards = gym.make(env_id), []
    for seed in range(seeds):
        session = Session(env, eg.agents.make(spelling, env, seed), seed)
        session.play(steps)
        rewards.append(session.run.reward)
    return np.array(rewards)


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("env_id", "spelling", "reference", "error"),
    [
        ("RiverSwimStrehl-v0", "r-max:m=16", 2.94e6, 15e3),
        ("RiverSwimStrehl-v0", "mbie-eb:c=0.4", 3.11e6, 10e3),
        ("SixArms-v0", "r-max:m=6", 2.53e6, 82e3),
        ("SixArms-v0", "mbie-eb:c=0.8", 9.83e6, 337e3),
    ],
)
def test_the_classic_totals(env_id, spelling, reference, error):
    """One run in fifty misses the far reward altogether, so the mean needs many seeds."""
    ours = totals(env_id, f"{spelling},gamma=0.95", 5000, 3000)
    assert abs(ours.mean() - reference) < 3 * np.hypot(error, ours.std() / np.sqrt(ours.size))


@pytest.mark.compiled
def test_psrl_has_low_regret_on_river_swim():
    assert 500 * 3.39726396 - totals("RiverSwim-v0", "psrl", 10_000, 300).mean() < 80


@pytest.mark.compiled
@pytest.mark.parametrize(("name", "solves"), [("mbie-eb", 1), ("r-max", 1), ("q-learning", 0)])
def test_deep_sea_needs_directed_exploration(name, solves):
    env = gym.make("DeepSea-v0", size=30)
    session = Session(env, eg.agents.make(name, env, seed=0), 0)
    session.play(episodes=3000)
    assert (session.run.reward > 300) == solves


@pytest.mark.compiled
@pytest.mark.parametrize("name", ["r-max", "mbie-eb"])
@pytest.mark.parametrize("env_id", ["Taxi-v4", "CliffWalking-v1"])
def test_costs_and_termination_with_no_declared_bounds(name, env_id, monkeypatch):
    real = gym.make(env_id)
    model = require_model(real)
    twin = gym.make("TabularMDP-v0", transitions=model, max_episode_steps=200)
    problem = Problem(real.observation_space, real.action_space, env=twin)
    agent = eg.agents.make(name, problem, seed=0).learn(300_000)
    monkeypatch.setenv("EXPLOREGYM_JIT", "0")
    policy, _ = agent.predict(np.arange(model.n_states), deterministic=True)
    best = {"Taxi-v4": 6.327, "CliffWalking-v1": -12.248}[env_id]
    assert evaluate(model, policy, 0.99).value == pytest.approx(best, abs=0.001)


@pytest.mark.parametrize(
    ("spelling", "width"), [("mbie-eb", 0.2 + 2**0.5), ("mbie-eb:c=0.05", 0.2)]
)
def test_mbie_eb_adds_the_noise_of_rewards_unless_c_is_given(spelling, width, make):
    agent = make(spelling, bounds=(0, 4), gamma=0)
    for action, reward, terminated in [(0, 1, False), (0, 3, False), (1, 0, True), (1, 4, True)]:
        agent.update(0, action, reward, 1, terminated, False)
    assert agent.planner.q[0] == pytest.approx([2 + width / 2**0.5] * 2)
    assert agent.planner.q[1] == pytest.approx([4 + width] * 2)
