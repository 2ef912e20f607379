"""Every natural way to put a bonus on an environment is right."""

import copy
import pickle
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode, SyncVectorEnv
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import EvalCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy
from stable_baselines3.common.monitor import Monitor, load_results
from stable_baselines3.common.vec_env import (
    DummyVecEnv,
    SubprocVecEnv,
    VecFrameStack,
    VecMonitor,
    VecNormalize,
)

import exploregym as eg
from exploregym.wrappers import BonusLogger, CountBonus, with_bonus

TINY = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "seed": 0}
# (obs, action, next_obs, terminated, truncated), for a copy that always takes action 0, and 1.
WALKING = [(0, 0, 1, False, False), (1, 0, 2, False, False), (2, 0, 3, False, True)]
STOPPING = [(0, 1, 1, True, False)]


def seen_by(spy, copy):
    return [row[1:] for row in spy.log if row[0] == copy]


def test_one_environment_shows_the_bonus_each_true_transition(toys):
    env = with_bonus(toys.Corridor(), toys.Spy, raw=True)
    env.reset()
    steps = [env.step(0) for _ in range(3)]
    env.reset()
    env.step(1)
    assert seen_by(env.bonus, 0) == WALKING + STOPPING
    assert [step[1] for step in steps] == [101, 102, 103]
    assert steps[1][4] == {"extrinsic_reward": 1, "intrinsic_reward": 101}


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_gymnasium_vector_shows_true_transitions_in_every_autoreset_mode(toys, mode):
    envs = SyncVectorEnv([toys.Corridor] * 2, copy=False, autoreset_mode=mode)
    envs = with_bonus(envs, toys.Spy, raw=True)
    envs.reset(seed=0)
    paid = []
    for _ in range(8):
        _, rewards, terminated, truncated, infos = envs.step(np.array([0, 1]))
        np.testing.assert_equal(rewards, infos["extrinsic_reward"] + infos["intrinsic_reward"])
        paid.append(rewards[1] > 0)
        if mode == AutoresetMode.DISABLED:
            envs.reset(options={"reset_mask": terminated | truncated})
    skips = mode == AutoresetMode.NEXT_STEP
    assert seen_by(envs.bonus, 0) == (WALKING * 3)[: 6 if skips else 8]
    assert seen_by(envs.bonus, 1) == STOPPING * (4 if skips else 8)
    assert paid == [True, not skips] * 4


def test_an_sb3_vector_shows_true_transitions(toys):
    venv = with_bonus(make_vec_env(toys.Corridor, 2), toys.Spy)
    venv.reset()
    for _ in range(6):
        venv.step(np.array([0, 1]))
    assert (seen_by(venv.bonus, 0), seen_by(venv.bonus, 1)) == (WALKING * 2, STOPPING * 6)


@pytest.mark.parametrize("name", ["count", "e3b", "ngu", "ride"])
def test_all_adapters_pay_the_same(name):
    def make():
        return gym.make("FrozenLake-v1", is_slippery=False, max_episode_steps=7)

    actions = np.random.default_rng(0).integers(4, size=40)
    single, expected = with_bonus(make(), name), []
    single.reset()
    for action in actions:
        _, reward, terminated, truncated, _ = single.step(action)
        expected.append(reward)
        if terminated or truncated:
            single.reset()
    vector = SyncVectorEnv([make], autoreset_mode=AutoresetMode.SAME_STEP)
    for venv in (with_bonus(vector, name), with_bonus(DummyVecEnv([make]), name)):
        venv.reset()
        paid = [venv.step(np.array([action]))[1][0] for action in actions]
        np.testing.assert_allclose(paid, expected, atol=1e-6)
    assert np.ptp(expected) > 0.01


WAYS = {
    "one": lambda make: with_bonus(make(), raw=True),
    "monitored outside": lambda make: Monitor(with_bonus(make(), raw=True)),
    "twice": lambda make: eg.wrappers.RNDBonus(CountBonus(make(), raw=True)),
    "each copy": lambda make: make_vec_env(lambda: CountBonus(make(), raw=True), 2),
    "vector": lambda make: CountBonus(make_vec_env(make, 2), raw=True),
    "vector twice": lambda make: CountBonus(CountBonus(make_vec_env(make, 2), raw=True)),
    "VecMonitor outside": lambda make: VecMonitor(with_bonus(DummyVecEnv([make]), raw=True)),
    "VecMonitor inside": lambda make: with_bonus(VecMonitor(DummyVecEnv([make])), raw=True),
    "VecNormalize": lambda make: with_bonus(VecNormalize(make_vec_env(make, 2)), raw=True),
    "VecFrameStack outside": lambda make: VecFrameStack(
        CountBonus(make_vec_env(make, 2), raw=True), 2
    ),
    "VecFrameStack inside": lambda make: CountBonus(
        VecFrameStack(make_vec_env(make, 2), 2), raw=True
    ),
}


@pytest.mark.parametrize("way", WAYS)
def test_sb3_logs_and_evaluates_the_true_return(way):
    env = WAYS[way](lambda: gym.make("CartPole-v1", max_episode_steps=5))
    model = PPO("MlpPolicy", env, **TINY).learn(16)
    assert {episode["r"] for episode in model.ep_info_buffer} == {5}
    paid = model.rollout_buffer.rewards[:4]  # The fifth also has the value after truncation.
    assert np.ptp(paid) > 0 or paid.min() > 1
    assert evaluate_policy(model, model.get_env(), 2) == (5, 0)


FILED = {
    "Monitor": lambda env, file: Monitor(CountBonus(env, raw=True), file),
    "twice": lambda env, file: Monitor(CountBonus(CountBonus(env, raw=True), raw=True), file),
    "further out": lambda env, file: Monitor(gym.Wrapper(CountBonus(env, raw=True)), file),
    "VecMonitor": lambda env, file: VecMonitor(
        CountBonus(DummyVecEnv([lambda: env]), raw=True), file
    ),
}


@pytest.mark.parametrize("way", FILED)
def test_a_monitor_outside_the_bonus_files_the_true_return(toys, tmp_path, way):
    env = FILED[way](toys.Corridor(), str(tmp_path))
    venv = env if way == "VecMonitor" else DummyVecEnv([lambda: env])
    venv.reset()
    assert min(venv.step(np.array([action]))[1][0] for action in (0, 0, 0, 1)) > 1
    venv.close()
    assert load_results(tmp_path).sort_values("l")[["r", "l"]].values.tolist() == [[1, 1], [3, 3]]


def test_a_monitor_that_is_copied_within_an_episode_keeps_the_true_return(toys):
    env = Monitor(CountBonus(toys.Corridor(), raw=True))
    env.reset()
    env.step(0)
    twin = copy.deepcopy(env)
    twin.step(1)
    assert (twin.get_episode_rewards(), env.rewards) == ([2], [1])


def test_the_bonus_reaches_the_advantages_of_earlier_steps(toys):
    env = with_bonus(toys.Noise(gym.spaces.Discrete(2)), toys.Spy, raw=True)
    model = PPO("MlpPolicy", env, gae_lambda=1.0, gamma=1.0, **TINY).learn(16)
    assert model.rollout_buffer.returns[0, 0] == pytest.approx(100 + 101 + 102 + 103 + 104, abs=2)


def test_subprocess_copies_share_one_bonus():
    fork = {"vec_env_cls": SubprocVecEnv, "vec_env_kwargs": {"start_method": "fork"}}
    venv = with_bonus(make_vec_env("exploregym:Chain-v0", 2, **fork), "count")
    PPO("MlpPolicy", venv, **TINY).learn(32)
    venv.close()
    assert venv.bonus.tally.counts.sum() == 32


@pytest.mark.parametrize("bonus_first", [True, False])
def test_under_vecnormalize_replay_gets_the_bonus_and_evaluation_needs_none(toys, bonus_first):
    def plain():
        return make_vec_env("CartPole-v1", env_kwargs={"max_episode_steps": 5})

    if bonus_first:
        venv = VecNormalize(with_bonus(plain(), toys.Spy, raw=True))
    else:
        venv = with_bonus(VecNormalize(plain()), toys.Spy, raw=True)
    evaluation = EvalCallback(VecNormalize(plain(), training=False), eval_freq=4, verbose=0)
    model = DQN("MlpPolicy", venv, buffer_size=20).learn(8, callback=evaluation)
    assert model.replay_buffer.rewards[:8, 0].tolist() == list(range(101, 109))
    assert (evaluation.last_mean_reward, len(venv.bonus.log)) == (5, 8)


def test_a_muted_bonus_pays_nothing_and_a_frozen_one_learns_nothing(toys):
    env = with_bonus(toys.Corridor(), "count+rnd", raw=True, extrinsic=0)
    env.reset()
    before = pickle.dumps(env.bonus.state_dict()["held"][0]["tally"])
    with env.bonus.muted():
        assert env.step(0)[1] == 1
    with env.bonus.frozen():
        assert env.step(0)[4]["intrinsic_reward"] > 1
    assert pickle.dumps(env.bonus.state_dict()["held"][0]["tally"]) == before
    assert (env.bonus.coverage, env.bonus.terms[1].met) == (0, 0)
    env.step(0)
    assert (env.bonus.coverage, env.bonus.terms[1].met) == (1, 1)


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_a_wrapped_environment_is_rebuilt_copied_and_checked():
    env = CountBonus(gym.make("Chain-v0"), raw=True, form="inverse")
    assert gym.make(env.spec).bonus.options == env.bonus.options
    with env.bonus.frozen():
        check_env(env, skip_render_check=True)
    env.reset(seed=0)
    env.step(0)
    twins = copy.deepcopy(env), pickle.loads(pickle.dumps(env))
    expected = [env.step(1) for _ in range(5)]
    for twin in twins:
        assert [twin.step(1) for _ in range(5)] == expected


def test_memory_outlives_seeded_resets_until_it_is_cleared(toys):
    env, paid = with_bonus(toys.Corridor(), raw=True, extrinsic=0), []
    for episode in range(5):
        if episode == 4:
            env.bonus.clear()
        env.reset(seed=0)
        paid.append(env.step(0)[1])
    assert paid == pytest.approx([1, 2**-0.5, 3**-0.5, 0.5, 1])


def test_the_logger_gets_the_return_the_size_and_the_coverage(tmp_path):
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    venv = with_bonus(make_vec_env("CartPole-v1", env_kwargs={"max_episode_steps": 5}), raw=True)
    PPO("MlpPolicy", venv, tensorboard_log=tmp_path, **TINY).learn(16, callback=BonusLogger())
    events = EventAccumulator(str(tmp_path / "PPO_1")).Reload()
    assert events.Scalars("bonus/extrinsic_return")[0].value == 5
    assert 0.25 < events.Scalars("bonus/size")[0].value <= 1
    assert events.Scalars("bonus/coverage")[0].value == venv.bonus.tally.numbering.size


@pytest.mark.parametrize(
    ("score", "message"), [([np.nan], "NaN"), ([np.inf], "infinite"), ([1, 2], "one number")]
)
def test_a_bad_score_raises_at_once(toys, score, message):
    class Broken(eg.wrappers.Bonus):
        def score(self, batch):
            return score

    env = with_bonus(toys.Corridor(), Broken())
    env.reset()
    with pytest.raises(eg.InputError, match=message):
        env.step(0)


@pytest.mark.parametrize(
    ("bonus", "options", "message"),
    [
        ("cuont", {}, "Did you mean 'count'"),
        ("count", {"scael": 1}, "Did you mean 'scale'"),
        ("count", {"scale": np.nan}, "finite"),
        ("grid", {}, "grid\\+count"),
        ("count+grid+pca", {}, "one encoder"),
        ("count", {"encoder": "gird"}, "Did you mean 'grid'"),
        ("pseudo-count:model=cts", {}, "Use factored"),
        ("rnd", {"device": "abacus"}, "device"),
        (3, {}, "Give a bonus"),
    ],
)
def test_bad_input_names_the_remedy(toys, bonus, options, message):
    with pytest.raises(eg.InputError, match=message):
        with_bonus(toys.Corridor(), bonus, **options)


def test_a_bonus_refuses_another_space_and_count_refuses_what_never_repeats(toys):
    used = with_bonus(toys.Corridor()).bonus
    with pytest.raises(eg.InputError, match="was made for"):
        with_bonus(gym.make("Chain-v0"), used)
    with pytest.raises(eg.InputError, match="Use hash"):
        with_bonus(toys.Noise(gym.spaces.Box(-np.inf, np.inf, (17,))))


def test_count_needs_no_torch():
    code = (
        "import sys, gymnasium, exploregym as eg\n"
        "env = eg.wrappers.CountBonus(gymnasium.make('Chain-v0')); env.reset(); env.step(0)\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
