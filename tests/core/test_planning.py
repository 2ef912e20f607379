import itertools

import gymnasium as gym
import numpy as np
import pytest
from scipy import sparse

import exploregym as eg
from exploregym import average
from exploregym.model import Model


def sparse_tables(seed, size=5):
    """So few successors that many of these models are periodic or multichain."""
    rng = np.random.default_rng(seed)
    transitions = np.zeros((size, 2, size))
    for state, action in np.ndindex(size, 2):
        after = rng.integers(state * (seed % 2), size, rng.choice([1, 1, 2]))
        np.add.at(transitions[state, action], after, rng.dirichlet(np.full(after.size, 3)))
    return transitions, rng.normal(size=(size, 2)).round(1)


def chains(transitions, rewards):
    states = np.arange(len(rewards))
    for policy in itertools.product((0, 1), repeat=states.size):
        yield transitions[states, policy], rewards[states, policy]


def gain_of(chain, rewards):
    lazy = (chain + np.eye(len(chain))) / 2
    for _ in range(30):
        lazy = lazy @ lazy
        lazy /= lazy.sum(axis=1, keepdims=True)
    return lazy @ rewards


@pytest.mark.compiled
@pytest.mark.parametrize("gamma", [0, 0.5, 0.99, 0.999999])
def test_discounted_values_are_the_best_of_all_policies(gamma):
    for seed in range(40):
        transitions, rewards = sparse_tables(seed)
        ends = [4] * (seed % 3 == 0)
        solution = eg.solve(Model(transitions, rewards, terminal=ends), gamma=gamma)
        transitions[:, :, ends], transitions[ends], rewards[ends] = 0, 0, 0
        each = [np.linalg.solve(np.eye(5) - gamma * p, r) for p, r in chains(transitions, rewards)]
        best = np.max(each, axis=0)
        assert abs(solution.values - best).max() <= 2e-9 * abs(best).max() + 1e-15
        assert abs(solution.value - best[0]) <= solution.error + 1e-9 * abs(best).max()


@pytest.mark.compiled
def test_gains_are_the_best_of_all_policies_and_the_policy_earns_them():
    multichain = 0
    for seed in range(100):
        transitions, rewards = sparse_tables(seed)
        solution = eg.solve(Model(transitions, rewards))
        best = np.max([gain_of(*chain) for chain in chains(transitions, rewards)], axis=0)
        taken = np.arange(5), solution.policy
        np.testing.assert_allclose(solution.gains, best, atol=1e-8)
        np.testing.assert_allclose(gain_of(transitions[taken], rewards[taken]), best, atol=1e-8)
        multichain += np.ptp(best) > 1e-3
    assert multichain > 20


@pytest.mark.compiled
@pytest.mark.parametrize(("gamma", "horizon"), [(None, 1), (None, 7), (1, 400), (0.9, 300)])
def test_finite_horizons_match_plain_backward_induction(gamma, horizon):
    for seed in range(20):
        transitions, rewards = sparse_tables(seed)
        model, values = Model(transitions, rewards), np.zeros(5)
        for _ in range(horizon):
            q = rewards + (gamma or 1) * transitions @ values
            values = q.max(axis=1)
        solution = eg.solve(model, gamma, horizon)
        np.testing.assert_allclose(solution.q, q, atol=1e-9)
        assert eg.policy_value(model, solution, gamma, horizon) == pytest.approx(values[0])


def test_a_long_cycle_earns_its_mean_reward():
    size = 300
    turn = sparse.eye_array(size, format="csr")[np.roll(np.arange(size), -1)]
    assert eg.solve(Model(turn, np.arange(size) == 7)).value == pytest.approx(1 / size, rel=1e-12)


@pytest.mark.parametrize("leak", [1e-3, 1e-7])
def test_a_rare_way_to_a_better_class_sets_the_gain(leak):
    transitions = [[[1, 0], [1 - leak, leak]], [[0, 1], [0, 1]]]
    solution = eg.solve(Model(transitions, [[0.99, 0], [1, 1]]))
    assert solution.value == pytest.approx(1, abs=1e-9)
    assert solution.policy[0] == 1


@pytest.mark.compiled
def test_what_rounding_hides_is_refused():
    with pytest.raises(eg.InputError, match="too close to 1"):
        eg.solve("DoubleLoop-v0", gamma=1 - 1e-13)
    with pytest.raises(eg.InputError, match="did not converge"):
        eg.solve(Model([[[1 - 1e-14, 1e-14]], [[0, 1]]], [0, 1]))
    with pytest.raises(eg.InputError, match="overflow"):
        eg.solve(Model([[[1]]], [1e308]), gamma=0.9)


def test_a_termination_restarts_the_stream():
    assert eg.solve(gym.make("DeepSea-v0", size=4)).value == pytest.approx(0.99 / 4)
    model = Model([[[0, 0, 1]]] * 3, [1, 3, 0], start=[0.5, 0.5, 0], terminal=[2])
    assert average.restarting(model).outcomes(0, 0) == [(0.5, 0, 1, False), (0.5, 1, 1, False)]
    assert eg.solve(model).value == pytest.approx(2)


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("env_id", "value"),
    [("FrozenLake8x8-v1", 0.4146), ("Taxi-v4", 6.327), ("CliffWalking-v1", -12.248)],
)
def test_toy_text_values(env_id, value):
    assert eg.solve(env_id, gamma=0.99).value == pytest.approx(value, rel=2e-4)


@pytest.mark.compiled
@pytest.mark.parametrize("gamma", [0.95, 0.9999, None])
@pytest.mark.parametrize("env_id", ["RiverSwim-v0", "RandomMDP-v0", "CombinationLock-v0"])
def test_large_solutions_satisfy_the_optimality_equation(env_id, gamma):
    model = gym.make(env_id, size=3000).unwrapped.model
    solution = eg.solve(model, gamma)
    future = (model.transitions() @ solution.values).reshape(3000, -1)
    q = model.expected_rewards + (gamma * future if gamma else future - solution.value)
    allowed = 2e-9 * (1 - gamma) * solution.values.max() if gamma else 1e-8
    assert abs(q.max(axis=1) - solution.values).max() <= allowed


@pytest.mark.compiled
def test_a_million_states():
    solution = eg.solve(gym.make("DeepChain-v0", size=10**6), gamma=0.999999)
    assert solution.value == pytest.approx(0.999999 ** (10**6 - 2) * 1e6, rel=1e-8)


@pytest.mark.compiled
def test_interpreted_and_compiled_solutions_are_the_same(monkeypatch):
    compiled = eg.solve("KulkarniChain-v0", gamma=0.9).q
    monkeypatch.setenv("EXPLOREGYM_JIT", "0")
    np.testing.assert_array_equal(eg.solve("KulkarniChain-v0", gamma=0.9).q, compiled)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"gamma": 1.5}, "gamma"),
        ({"gamma": float("nan")}, "gamma"),
        ({"gamma": 1}, "Give a horizon"),
        ({"horizon": 0}, "horizon"),
        ({"horizon": 2.5}, "horizon"),
        ({"tolerance": 0}, "tolerance"),
    ],
)
def test_bad_criteria_are_refused(options, message):
    with pytest.raises(eg.InputError, match=message):
        eg.solve("Chain-v0", **options)


def test_an_environment_that_its_model_does_not_describe_is_refused():
    with pytest.raises(eg.InputError, match="no tabular model"):
        eg.solve("CartPole-v1")
    with pytest.raises(eg.InputError, match="wrapper"):
        eg.solve(gym.wrappers.TransformReward(gym.make("Chain-v0"), abs))
