import gymnasium as gym
import numpy as np
import pytest

import exploregym as eg
from exploregym.envs import grids, mdps

# The value of the start at γ = 0.95, the gain, and the best returns in some numbers of steps.
VALUES = [
    ("RiverSwim-v0", {}, 4.66930016, 0.42862243, {20: 3.39726396, 10000: 4280.86504121}),
    ("RiverSwimStrehl-v0", {}, 8027.1070457, 668.80733945, {5000: 3336493.80107394}),
    ("SixArms-v0", {}, 19159.66386555, 6000, {5000: 29400000}),
    ("Chain-v0", {}, 61.3794816, 3.6768, {1000: 3665.832448}),
    ("DoubleLoop-v0", {}, 7.20103992, 0.4, {1000: 400}),
    ("DeepChain-v0", {}, 13.26840863, 1, {18: 10, 19: 11}),
    ("DeepSea-v0", {}, 0.62222415, 0.099, {10: 0.99}),
    ("DeepSea-v0", {"stochastic": True}, 0.23871475, 0.038090727, {10: 0.38090727}),
    ("CombinationLock-v0", {}, 12.60498819, 1, {10: 1, 100: 91}),
    ("KulkarniChain-v0", {}, 0.11819194, None, {2000: 0.208}),
    ("Trap-v0", {}, 0.95**4 * 20, 1, {1000: 996}),
]


def model(env_id, **options):
    return gym.make(env_id, **options).unwrapped.model


@pytest.mark.compiled
@pytest.mark.parametrize(("env_id", "options", "discounted", "gain", "returns"), VALUES)
def test_optimal_values(env_id, options, discounted, gain, returns):
    env = gym.make(env_id, **options)
    near = {"rel": 2e-9, "abs": 1e-8}
    assert eg.solve(env, gamma=0.95).value == pytest.approx(discounted, **near)
    assert gain is None or eg.solve(env).value == pytest.approx(gain, **near)
    for horizon, best in returns.items():
        assert eg.solve(env, horizon=horizon).value == pytest.approx(best, **near)
    assert env.spec.max_episode_steps == gym.spec(env_id).max_episode_steps in returns


@pytest.mark.parametrize(
    ("env_id", "state", "action", "outcomes"),
    [
        ("RiverSwim-v0", 0, 0, [(1, 0, 0.005)]),
        ("RiverSwim-v0", 2, 1, [(0.05, 1, 0), (0.6, 2, 0), (0.35, 3, 0)]),
        ("RiverSwim-v0", 5, 1, [(0.4, 4, 1), (0.6, 5, 1)]),
        ("RiverSwimStrehl-v0", 0, 0, [(1, 0, 5)]),
        ("RiverSwimStrehl-v0", 5, 1, [(0.7, 4, 0), (0.3, 5, 10000)]),
        ("SixArms-v0", 0, 3, [(0.05, 4, 0), (0.95, 0, 0)]),
        ("SixArms-v0", 1, 4, [(1, 0, 0)]),
        ("SixArms-v0", 1, 5, [(1, 1, 50)]),
        ("SixArms-v0", 5, 4, [(1, 5, 1660)]),
        ("Chain-v0", 4, 1, [(0.2, 4, 10), (0.8, 0, 2)]),
        ("DoubleLoop-v0", 4, 1, [(1, 0, 1)]),
        ("DoubleLoop-v0", 6, 0, [(1, 0, 0)]),
        ("DeepChain-v0", 0, 0, [(1, 0, 0.001)]),
        ("DeepSea-v0", 19, 1, [(1, 29, 0.999)]),
        ("CombinationLock-v0", 9, 0, [(1, 9, 1)]),
        ("KulkarniChain-v0", 4, 1, [(0.5, 3, 0), (0.5, 11, 0)]),
        ("KulkarniChain-v0", 1, 0, [(1, 0, 0.01)]),
    ],
)
def test_outcomes_that_the_optimal_values_do_not_settle(env_id, state, action, outcomes):
    shuffled = "shuffle" in gym.make(env_id).unwrapped.options
    found = model(env_id, **{"shuffle": False} if shuffled else {}).outcomes(state, action)
    np.testing.assert_allclose([outcome[:3] for outcome in found], outcomes)


def test_deep_sea_steps_as_bsuite_does_with_mapping_seed_42():
    env = gym.make("DeepSea-v0", size=4, instance_seed=42)
    for actions, states, rewards in [
        ([0, 0, 0, 0], [5, 10, 15, 16], [-0.0025, -0.0025, -0.0025, 0.9975]),
        ([0, 0, 1, 0], [5, 10, 13, 16], [-0.0025, -0.0025, 0, -0.0025]),
        ([1, 1, 1, 1], [4, 8, 13, 16], [0, 0, -0.0025, 0]),
    ]:
        env.reset()
        steps = [env.step(action) for action in actions]
        assert [step[0] for step in steps] == states
        assert [step[1] for step in steps] == pytest.approx(rewards)
        assert [step[2] for step in steps] == [False, False, False, True]
        assert steps[-1][4]["is_success"] == (rewards[-1] > 0)


def test_stochastic_deep_sea_has_noise_only_at_the_ends_of_the_last_row():
    env = gym.make("DeepSea-v0", size=3, stochastic=True, shuffle=False)
    env.reset(seed=0)
    rewards = []
    for _ in range(400):
        rewards.append([env.step(0)[1] for _ in range(3)])
        env.reset()
    np.testing.assert_allclose(np.std(rewards, axis=0), [0, 0, 1], rtol=0.15)
    assert env.unwrapped.reward_bounds is None
    sea = env.unwrapped.model
    assert set((sea.pairs() // 2)[sea.noise > 0]) == {6, 8}


@pytest.mark.parametrize(
    "env_id", ["DeepChain-v0", "DeepSea-v0", "CombinationLock-v0", "RandomMDP-v0"]
)
def test_the_instance_seed_alone_draws_the_problem(env_id):
    assert model(env_id) == model(env_id, instance_seed=0) != model(env_id, instance_seed=2**62 + 1)


@pytest.mark.parametrize(("size", "branching"), [(30, 3), (6, 6), (1, 1)])
def test_a_garnet_has_distinct_successors(size, branching):
    garnet = model("RandomMDP-v0", size=size, branching=branching, rewarded=0.25)
    assert set(np.diff(garnet.transitions().indptr)) == {branching}
    assert np.count_nonzero(garnet.expected_rewards) == size


def test_kulkarnis_agent_sees_only_its_position():
    env = gym.make("KulkarniChain-v0")
    env.reset(seed=0)
    env.unwrapped.world.state = 8
    assert env.observation_space.n == 6
    assert env.step(0) == (1, 0, False, False, {"is_success": False})
    assert env.step(0) == (0, 1, True, False, {"is_success": True})


def test_only_a_seeded_reset_leaves_the_trap():
    env = gym.make("Trap-v0", size=2)
    env.reset(seed=0)
    assert [env.step(action)[:2] for action in (1, 0, 1, 0)] == [(1, 0), (1, 1), (2, 0), (2, 0)]
    assert env.reset()[0] == 2
    assert env.reset(seed=0)[0] == 0


def test_the_default_episode_limit_follows_the_size():
    def limit(**options):
        return gym.make("DeepChain-v0", size=50, **options).spec.max_episode_steps

    assert [limit(), limit(max_episode_steps=18), limit(max_episode_steps=-1)] == [58, 18, None]
    assert gym.spec("DeepChain-v0").max_episode_steps == 18
    for given, steps in [(None, 58), (18, 18)]:
        spec = gym.make("DeepChain-v0", size=50, max_episode_steps=given).spec
        assert type(spec.max_episode_steps) is int
        assert gym.make(type(spec).from_json(spec.to_json())).spec.max_episode_steps == steps
    copies = gym.make_vec("DeepSea-v0", 2, size=30)
    copies.reset(seed=0)
    ends = [copies.step(np.zeros(2, int))[2:4] for _ in range(30)]
    assert np.any(ends, axis=(1, 2)).tolist() == [False] * 29 + [True]


@pytest.mark.parametrize(
    ("env_id", "options", "message"),
    [
        ("RiverSwim-v0", {"size": 1}, "size"),
        ("DeepSea-v0", {"size": 10**6}, "size"),
        ("Chain-v0", {"slip": 1.5}, "slip"),
        ("RandomMDP-v0", {"size": 2}, "at most size"),
        ("RandomMDP-v0", {"size": 10**6, "n_actions": 10**4}, "the limit is"),
        ("MiniMontezuma-v0", {"level": "huge"}, "one-room"),
    ],
)
def test_bad_options_are_refused(env_id, options, message):
    with pytest.raises(eg.InputError, match=message):
        gym.make(env_id, **options)


@pytest.mark.parametrize("action", [2, -1, 0.5, 1.0, None])
def test_a_bad_action_is_refused(action):
    env = gym.make("Chain-v0")
    env.reset()
    with pytest.raises(eg.InputError, match="one int from 0 to 1"):
        env.step(action)


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        *((env_id, {}) for env_id in (*mdps.IDS, *grids.IDS)),
        ("Chain-v0", {"size": 2}),
        ("Chain-v0", {"size": 5000}),
        ("KulkarniChain-v0", {"size": 30}),
        ("RandomMDP-v0", {"size": 100, "n_actions": 9}),
        ("DeepSea-v0", {"size": 60}),
        ("GridWorld-v0", {"map": ["S" + "." * 99, "." * 99 + "T"]}),
    ],
)
def test_renderings_keep_their_size_and_show_the_state(env_id, options):
    env = gym.make(env_id, **options).unwrapped
    pictures, texts = [], []
    for state in (0, env.model.n_states // 2, env.model.n_states - 1):
        env.world.state = state
        pictures.append(env.picture())
        texts.append(env.text())
    assert {(picture.shape, picture.dtype.name) for picture in pictures} == {
        ((*pictures[0].shape[:2], 3), "uint8")
    }
    assert (pictures[0] != pictures[-1]).any()
    assert texts[0] != texts[-1]


def test_the_text_lists_what_each_action_may_do():
    env = gym.make("RiverSwim-v0", render_mode="ansi")
    env.reset()
    assert env.render().splitlines() == [
        "[0]$ 1 2 3 4 5$",
        "  left -> 0 pays 0.005",
        "  right -> 0 (p 0.4), 1 (p 0.6)",
    ]
