"""The shared model and planners, against dense and plain forms."""

import gymnasium as gym
import numpy as np
import pytest
from scipy.optimize import linprog

import exploregym as eg
from exploregym.agents.tabular.learned import LearnedModel
from exploregym.agents.tabular.planner import SAVINGS

STATES, ACTIONS, GAMMA = 5, 2, 0.8


def experience(agent, seed, steps=120):
    """Feed random transitions. Return counts, with termination last, and mean rewards."""
    rng = np.random.default_rng(seed)
    counts, sums = np.zeros((STATES, ACTIONS, STATES + 1)), np.zeros((STATES, ACTIONS))
    for step in range(1, steps + 1):
        state, action, after = rng.integers([STATES, ACTIONS, STATES + 1]).tolist()
        reward = rng.uniform(-1, 3)
        agent.update(state, action, reward, after % STATES, after == STATES, step == steps)
        counts[state, action, after] += 1
        sums[state, action] += reward
    return counts, sums / counts.sum(axis=2)


def best_in_ball(chances, values, radius):
    """By linear programming, over the mass added to and taken from each outcome."""
    n = len(values)
    bounds = [(0, None)] * n + [(0, chance) for chance in chances]
    gain = linprog([*-values, *values], [[1] * 2 * n], [radius], [[1] * n + [-1] * n], [0], bounds)
    return chances @ values - gain.fun


def fixed_point(backup):
    q = np.zeros((STATES, ACTIONS))
    for _ in range(150):
        q = backup(np.append(q.max(axis=1), 0))
    return q


def planned(agent):
    return agent.planner.q[[agent.states.find(key) for key in range(STATES)]]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("tolerance", [0.02, 1e-7])
def test_mbie_eb_and_the_greedy_values_solve_their_equations(seed, tolerance, make):
    agent = make(f"mbie-eb:c=0.3,gamma={GAMMA}", STATES, tolerance=tolerance)
    counts, means = experience(agent, seed)
    n, bonus = counts.sum(axis=2), 0.3 * agent.bounds.high
    assert 2.9 < agent.bounds.high < 3
    q = fixed_point(lambda v: means + bonus / np.sqrt(n) + GAMMA * counts @ v / n)
    assert planned(agent) == pytest.approx(q, abs=tolerance * abs(q).max())
    plain = fixed_point(lambda v: means + GAMMA * counts @ v / n)
    assert np.array([agent.values(s) for s in range(STATES)]) == pytest.approx(plain, abs=1e-4)


@pytest.mark.parametrize("seed", range(2))
def test_beb_solves_the_posterior_mean_model(seed, make):
    agent = make(f"beb:beta=2,prior=5,gamma={GAMMA},tolerance=1e-4", STATES)
    counts, means = experience(agent, seed, 80)
    counts[..., :STATES] += 1
    n = counts.sum(axis=2)
    q = fixed_point(lambda v: means + 2 / (1 + n) + GAMMA * counts @ v / n)
    assert planned(agent) == pytest.approx(q, abs=0.005)


def test_mbie_solves_its_equation(make):
    agent = make(f"mbie:c=0,radius=1,gamma={GAMMA},tolerance=1e-4", STATES)
    counts, means = experience(agent, 0, 60)
    q, n = planned(agent), counts.sum(axis=2)
    values = np.append(q.max(axis=1), 0)
    for pair in np.ndindex(n.shape):
        later = best_in_ball(counts[pair] / n[pair], values, 1 / np.sqrt(n[pair]))
        assert q[pair] == pytest.approx(means[pair] + GAMMA * later, abs=1e-3)


@pytest.mark.parametrize("seed", range(40))
def test_the_best_distribution_in_a_ball(seed):
    rng, model = np.random.default_rng(seed), LearnedModel(7, 1)
    values = np.append(rng.integers(-2, 3, 7), 0.0)
    outcomes, radius = rng.integers(-1, 7, rng.integers(1, 12)), rng.choice([0, 0.2, 1, 1.9, 3])
    for after in outcomes:
        model.record(0, 0, 0.0, after)
    chances = np.bincount(outcomes % 8, minlength=8) / outcomes.size
    best = model.best_within(0, 0, values, values.max(), radius / 2)
    assert best == pytest.approx(best_in_ball(chances, values, radius))


@pytest.mark.parametrize("seed", range(3))
def test_ucbvi_and_its_greedy_values_are_backward_induction(seed, make):
    agent = make("ucbvi:c=0.2", STATES, limit=4, bounds=(-1, 3))
    counts, means = experience(agent, seed)
    n, high, plain = counts.sum(axis=2), np.zeros(STATES + 1), np.zeros(STATES + 1)
    for left in range(1, 5):
        q, greedy = means + 0.2 * 4 * 3 / np.sqrt(n) + counts @ high / n, means + counts @ plain / n
        for state in range(STATES):
            assert agent.plan.row(agent.states.find(state), left) == pytest.approx(q[state])
            assert agent.values(state, step=4 - left) == pytest.approx(greedy[state])
        high[:-1], plain[:-1] = np.minimum(q.max(axis=1), 3 * left), greedy.max(axis=1)


def test_greedy_values_do_not_depend_on_having_been_asked(make):
    asked, left_alone = (make("r-max:gamma=0.8", STATES) for _ in range(2))
    for seed in range(2):
        experience(asked, seed)
        experience(left_alone, seed)
        values = asked.table().values
    assert np.array_equal(values, left_alone.table().values)


def test_work_beyond_the_allowance_waits_and_is_finished_later(make):
    agent = make("r-max:m=1,gamma=0.9,backups=2", states=30, actions=1)
    agent.planner.credit = 0
    for state in range(30):
        agent.update(state, 0, 0.0, (state + 1) % 30, state == 29, False)
    assert agent.planner.head >= 0
    assert agent.planner.q[0, 0] > 0
    for _ in range(300):
        agent.update(29, 0, 0.0, 0, True, False)
    assert agent.planner.head < 0
    assert agent.planner.q[:30] == pytest.approx(0, abs=1e-6)


def test_values_fall_quickly_when_the_last_unknown_pair_goes():
    env = gym.make("GridWorld-v0", map=["S...", "....", "...T"])
    agent = eg.agents.make("r-max:m=1,gamma=0.99999", env, seed=0)
    agent.backups = 0  # So that the credit counts the work.
    agent.learn(200)
    assert agent.planner.q[0].max() == pytest.approx(0.99999**4, abs=1e-6)
    assert agent.planner.credit > SAVINGS - 10_000
