"""What every registered id must do."""

import pickle
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from stable_baselines3.common import env_checker as sb3_checker
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv

import exploregym as eg

VARIANTS = [
    ("Bandit-Bernoulli-v0", {"delay": (1, 5)}),
    ("Bandit-Gaussian-v0", {"feedback": "full"}),
    ("DeepSea-v0", {"size": 4}),
    ("MiniMontezuma-v0", {"obs": "pixels"}),
    ("MiniMontezuma-v0", {"obs": "index", "noisy_tv": True}),
]
CASES = [(env_id, {}) for env_id in eg.envs.IDS] + VARIANTS
PROMPT = [
    case
    for case in CASES
    if gym.make(case[0], **case[1]).unwrapped.__dict__.get("feedback", "bandit") == "bandit"
]


def every(cases):
    return pytest.mark.parametrize(("env_id", "options"), cases, ids=map(str, cases))


def play(env, steps):
    env.action_space.seed(0)
    outcomes = []
    for _ in range(steps):
        outcomes.append(env.step(env.action_space.sample()))
        if any(outcomes[-1][2:4]):
            outcomes.append(env.reset())
    return outcomes


@every(CASES)
def test_it_passes_both_checkers_without_a_warning(env_id, options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        # Advice on the shape of a space, which does not fit every problem.
        warnings.filterwarnings(
            "ignore", ".*(symmetric and normalized|unconventional shape|infinity)"
        )
        check_env(gym.make(env_id, **options).unwrapped)
        sb3_checker.check_env(gym.make(env_id, **options))


@every(CASES)
def test_a_pickle_and_a_spec_carry_on_the_same(env_id, options):
    env = gym.make(env_id, **options)
    assert env.spec.max_episode_steps > 1
    remade = gym.make(gym.envs.registration.EnvSpec.from_json(env.spec.to_json()))
    for each in (env, remade):
        each.reset(seed=3)
    assert data_equivalence(play(env, 20), play(remade, 20), exact=True)
    twin = pickle.loads(pickle.dumps(env))
    assert data_equivalence(play(env, 40), play(twin, 40), exact=True)


@every(CASES)
def test_it_renders_and_refuses_a_bad_action(env_id, options):
    text, picture = (gym.make(env_id, render_mode=m, **options) for m in ("ansi", "rgb_array"))
    for env in (text, picture):
        env.reset(seed=0)
        play(env, 3)
    assert text.render().strip()
    image = picture.render()
    assert (image.dtype, image.shape[2]) == (np.uint8, 3)
    assert len(np.unique(image)) > 2
    for action in (-1, 10**6, np.nan, None):
        with pytest.raises(eg.InputError, match="action"):
            text.step(action)


@pytest.mark.compiled
@pytest.mark.parametrize("env_id", eg.envs.IDS)
def test_compiled_steps_equal_interpreted_ones(env_id, monkeypatch):
    def outcomes():
        env = gym.make(env_id)
        return [env.reset(seed=1), *play(env, 300)]

    compiled = outcomes()
    monkeypatch.setenv("EXPLOREGYM_JIT", "0")
    assert data_equivalence(compiled, outcomes(), exact=True)


@every(CASES)
def test_it_works_under_make_vec_with_wrappers(env_id, options):
    wrappers = [gym.wrappers.RecordEpisodeStatistics]
    envs = gym.make_vec(env_id, 2, wrappers=wrappers, **options)
    envs.reset(seed=0)
    assert envs.step(envs.action_space.sample())[0] in envs.observation_space


def test_every_id_works_in_a_subprocess():
    """Forked, one process an id costs little; one id also takes SB3's slow default way."""
    for env_id, start in [*((i, "fork") for i in eg.envs.IDS), ("MiniMontezuma-v0", None)]:
        how = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": start}}
        apart, here = (make_vec_env(f"exploregym:{env_id}", 1, 0, **x) for x in (how, {}))
        actions = np.array([here.action_space.sample()])
        assert np.array_equal(apart.reset(), here.reset())
        assert np.array_equal(apart.step(actions)[0], here.step(actions)[0])
        apart.close()


def assert_native_matches_gymnasium(env_id, options):
    options = options | {"max_episode_steps": 7}
    native, plain = eg.envs.make_vec(env_id, 3, **options), gym.make_vec(env_id, 3, **options)
    assert native.observation_space == plain.observation_space
    assert data_equivalence(native.reset(seed=5), plain.reset(seed=5), exact=True)
    plain.action_space.seed(0)
    for _ in range(40):
        actions = plain.action_space.sample()
        assert data_equivalence(native.step(actions), plain.step(actions), exact=True)
    mask = np.array([True, False, True])
    ours, theirs = (envs.reset(options={"reset_mask": mask})[0] for envs in (native, plain))
    assert np.array_equal(ours, theirs)


@every(PROMPT)
def test_the_native_vector_env_matches_gymnasiums(env_id, options):
    assert_native_matches_gymnasium(env_id, options)


@pytest.mark.compiled
@pytest.mark.parametrize("env_id", ["Bandit-Linear-v0", "MiniMontezuma-v0"])
def test_the_native_vector_env_matches_when_compiled(env_id):
    assert_native_matches_gymnasium(env_id, {})


@every(PROMPT)
def test_the_native_vec_env_matches_sb3s(env_id, options):
    options = options | {"max_episode_steps": 7}
    native = eg.envs.make_vec_env(env_id, 3, seed=5, **options)
    plain = make_vec_env(env_id, 3, seed=5, env_kwargs=options)
    assert np.array_equal(native.reset(), plain.reset())
    plain.action_space.seed(0)
    for _ in range(40):
        actions = np.array([plain.action_space.sample() for _ in range(3)])
        (*ours, our_infos), (*theirs, their_infos) = native.step(actions), plain.step(actions)
        assert data_equivalence(ours, theirs, exact=True)
        for our, their in zip(our_infos, their_infos, strict=True):
            assert our.keys() == their.keys()
            if episode := their.pop("episode", None):
                assert our["episode"]["r"] == pytest.approx(episode["r"], abs=1e-4)
            assert all(np.array_equal(our[key], their[key]) for key in their)


def test_a_native_vector_env_refuses_what_it_cannot_do_and_steps_nothing():
    for env_id, options in [("CartPole-v1", {}), VARIANTS[0]]:
        with pytest.raises(eg.InputError, match=r"gymnasium\.make_vec"):
            eg.envs.make_vec(env_id, 2, **options)
    envs = eg.envs.make_vec("Chain-v0", 2, render_mode="ansi")
    envs.reset(seed=0)
    for actions in ([0, 2], [0, 0.5], [0], 0):
        with pytest.raises(eg.InputError, match="action"):
            envs.step(actions)
    assert envs.copies.elapsed.tolist() == [0, 0]
    assert len(pickle.loads(pickle.dumps(envs)).render()) == 2
