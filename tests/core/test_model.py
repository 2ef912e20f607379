import pickle

import gymnasium as gym
import numpy as np
import pytest
from scipy import sparse

import exploregym as eg
from exploregym import InputError
from exploregym.model import Model, model_of, require_model
from exploregym.simulator import Simulator

P = np.array([[[0.25, 0.75, 0], [0, 0, 1]], [[1, 0, 0], [0, 0.5, 0.5]], [[0, 0, 1], [1, 0, 0]]])
R = np.array([[1.0, 2], [3, 4], [5, 6]])
R3 = np.repeat(R[..., None], 3, axis=2)


def changed(array, place, value):
    array = array.copy()
    array[place] = value
    return array


def test_outcomes_are_listed_by_pair():
    model = Model(P, R)
    assert model.outcomes(0, 0) == [(0.25, 0, 1, False), (0.75, 1, 1, False)]
    assert model.outcomes(2, 1) == [(1, 0, 6, False)]
    np.testing.assert_array_equal(model.transitions().toarray(), P.reshape(6, 3))
    np.testing.assert_array_equal(model.expected_rewards, R)
    assert model.reward_bounds == (1, 6)


@pytest.mark.parametrize(
    ("transitions", "rewards"),
    [
        (P.tolist(), R.tolist()),
        (P.astype(np.float32), R3),
        (sparse.csr_matrix(P.reshape(6, 3)), sparse.csr_array(R)),
        (sparse.coo_array(P), sparse.coo_array(R3)),
        (sparse.lil_array(P.reshape(6, 3)), sparse.csr_array(R3.reshape(6, 3))),
        ([sparse.csr_array(P[:, a]) for a in (0, 1)], [sparse.csr_array(R3[:, a]) for a in (0, 1)]),
    ],
)
def test_every_way_to_write_the_tables_gives_one_model(transitions, rewards):
    assert Model(transitions, rewards, start=[1, 0, 0]) == Model(P, R)


def test_a_model_does_not_follow_later_edits_and_survives_pickling():
    transitions, start = P.copy(), np.array([1.0, 0, 0])
    model = Model(transitions, R, start)
    transitions[:], start[:] = 0, 0
    assert pickle.loads(pickle.dumps(model)) == Model(P, R) != Model(P, R + 1)


@pytest.mark.parametrize("terminal", [[2], {2}, 2, np.array([False, False, True])])
def test_a_terminal_state_ends_the_episode_and_needs_no_rows(terminal):
    model = Model(changed(P, 2, 0), R, terminal=terminal)
    assert model.outcomes(0, 1) == [(1, 2, 2, True)]
    assert model.outcomes(2, 1) == [(1, 2, 0, True)]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"transitions": changed(P, (1, 1, 1), 0.4)}, "state 1, action 1 sum to 0.9,"),
        ({"transitions": changed(P, (2, 0), 0)}, "state 2, action 0 sum to 0,"),
        ({"transitions": changed(P, (0, 1), [-1, 1, 1])}, "state 0, action 1 is -1"),
        ({"transitions": changed(P, (1, 0, 2), np.nan)}, "state 1, action 0 is nan"),
        ({"transitions": P.swapaxes(0, 1)}, "swap the first two axes"),
        ({"transitions": P[:, 0]}, r"has shape \(3, 3\)"),
        ({"transitions": [[[1]], [[1, 0]]]}, "rectangular"),
        ({"transitions": np.zeros((0, 0, 0))}, "shape"),
        ({"transitions": "table.csv"}, "Give an array, or a .npy file"),
        ({"transitions": [["a"]]}, "array of numbers"),
        ({"rewards": changed(R, (2, 1), np.inf)}, r"rewards\[2, 1\] is inf"),
        ({"rewards": R.T}, r"must have shape \(3, 2\)"),
        ({"rewards": None}, "needs both"),
        ({"start": [0.5, 0.4, 0]}, "its sum is 0.9"),
        ({"start": [1.5, -0.5, 0]}, "least entry -0.5"),
        ({"start": [0, 1]}, "each of the 3 states"),
        ({"start": 3}, "no start state 3"),
        ({"start": 0.5}, "no start state 0.5"),
        ({"terminal": [-1]}, "no terminal state -1"),
    ],
)
def test_bad_tables_are_refused_with_the_place(given, message):
    with pytest.raises(eg.InputError, match=message):
        gym.make("TabularMDP-v0", **{"transitions": P, "rewards": R} | given)


def test_toy_text_tables_are_models():
    lake = model_of(gym.make("FrozenLake-v1", is_slippery=False))
    assert lake.outcomes(14, 2) == [(1, 15, 1, True)]
    assert lake.success.sum() == 1
    assert model_of(gym.make("Taxi-v4", fickle_passenger=True)) is None
    assert model_of(gym.make("CartPole-v1")) is None


def test_an_environment_may_declare_its_model():
    env = gym.make("CartPole-v1").unwrapped
    for declared, expected in [(Model(P, R), Model(P, R)), ((P, R, 1), Model(P, R, 1)), (3, None)]:
        env.model = declared
        assert model_of(env) == expected


@pytest.mark.parametrize("seed", range(4))
def test_the_guide_table_draws_what_a_plain_search_draws(seed):
    rng = np.random.default_rng(seed)
    size = [2, 7, 40, 90][seed]
    transitions = rng.dirichlet(np.full(size, 0.05), (size, 3))
    start = rng.dirichlet(np.ones(size))
    model = Model(transitions, np.zeros(size), start)
    fast, plain = Simulator(model), Simulator(model)
    fast.seed(seed), plain.seed(seed)
    for action in rng.integers(3, size=500).tolist():
        expected = np.searchsorted(transitions[fast.state, action].cumsum(), plain.rng.random())
        fast.step(action)
        assert fast.state == expected
        fast.reset()
        assert fast.state == np.searchsorted(start.cumsum(), plain.rng.random())


def test_a_mask_of_numbers_is_no_list_of_states():
    tables = np.ones((3, 2, 3)) / 3, np.ones((3, 2))
    for mask in ([0, 0, 1], np.array([0.0, 0.0, 1.0]), [False, False, True]):
        assert Model(*tables, terminal=mask) == Model(*tables, terminal=[2])
    assert Model(*tables, terminal=[0, 1]) == Model(*tables, terminal=[True, True, False])


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"next_state": [0, 1, 1]}, r"state \(2,\), next_state \(3,\)"),
        ({"next_state": ["a", "b"]}, "next_state must be"),
        ({"noise": [0, -1]}, "noise for state 1"),
        ({"noise": np.nan}, "noise for state 0"),
        ({"keys": [-1, 0]}, "from 0 up"),
        ({"n_states": 0}, "n_states must be"),
    ],
)
def test_bad_columns_are_refused(changes, message):
    given = {"n_states": 2, "n_actions": 1, "state": [0, 1], "action": 0, "next_state": [1, 0]}
    with pytest.raises(InputError, match=message):
        Model.from_outcomes(**given | changes)


def test_an_id_may_have_options_and_a_function_may_stand_for_it():
    for env in ("Chain-v0:size=8", lambda: gym.make("Chain-v0", size=8)):
        assert require_model(env).n_states == 8
        assert eg.agents.make("q-learning", env).observation_space.n == 8
    for bad in ("a:b:c", "Chain-v0:max_episode_steps=0", [0.1, 0.2]):
        with pytest.raises(InputError):
            require_model(bad)
