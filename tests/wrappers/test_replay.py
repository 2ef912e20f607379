import numpy as np
import pytest
from gymnasium import spaces
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack

import exploregym as eg
from exploregym.wrappers import recompute_in_replay, with_bonus

IDLE = {"buffer_size": 40, "learning_starts": 1000, "train_freq": 1, "seed": 0}


def test_replay_pays_todays_novelty_with_the_gate_of_then(toys):
    venv = DummyVecEnv([lambda: toys.Noise(spaces.Discrete(4))] * 2)
    venv = with_bonus(venv, "count", raw=True, first_visit=True)
    buffer = recompute_in_replay(DQN("MlpPolicy", venv, **IDLE)).learn(40).replay_buffer
    counts = np.bincount(buffer.next_observations.ravel())
    was_paid = buffer.rewards.stored > 0
    assert 0 < was_paid.mean() < 1
    expected = was_paid / np.sqrt(counts[buffer.next_observations[:, :, 0]] + 1)
    np.testing.assert_allclose(buffer.rewards[np.arange(20)[:, None], np.arange(2)], expected, 1e-6)
    assert buffer.sample(50).rewards.max() <= expected.max() + 1e-6 < buffer.rewards.stored.max()
    assert venv.bonus.tally.counts.sum() == 40


def test_n_step_returns_are_recomputed_too(toys):
    env = with_bonus(toys.Noise(spaces.Discrete(4)), toys.Spy, raw=True)
    model = recompute_in_replay(DQN("MlpPolicy", env, n_steps=2, gamma=0.5, **IDLE)).learn(10)
    assert set(model.replay_buffer.sample(99).rewards.ravel().tolist()) == {110, 165}


PICTURE = spaces.Box(0, 255, (36, 36, 3), np.uint8)


@pytest.mark.parametrize(
    ("space", "frames", "copied"),
    [(PICTURE, 0, False), (PICTURE, 2, True), (spaces.Dict(view=PICTURE), 0, False)],
)
def test_the_bonus_is_asked_about_what_it_saw_whatever_the_buffer_holds(
    toys, space, frames, copied
):
    class Checksum(eg.wrappers.Bonus):
        def score(self, batch):
            obs, after = (self.parts[0].pick(x) for x in (batch.obs, batch.next_obs))
            return obs[:, 5, 9, 1] + 256.0 * after[:, 9, 5, 2] + batch.action[:, 0]

    venv = DummyVecEnv([lambda: toys.Noise(space, spaces.Box(0, 50, (1,)))])
    venv = with_bonus(venv, Checksum, raw=True)
    venv = VecFrameStack(venv, frames) if frames else venv
    policy = "MultiInputPolicy" if isinstance(space, spaces.Dict) else "CnnPolicy"
    model = SAC(policy, venv, policy_kwargs={"net_arch": [2]}, **IDLE)
    rewards = recompute_in_replay(model).learn(7).replay_buffer.rewards
    np.testing.assert_allclose(rewards[np.arange(7), 0], rewards.stored[:7, 0])
    assert any(name[0] == "obs" for name in rewards.columns) == copied


def test_a_loaded_buffer_never_uses_a_detached_bonus(toys, tmp_path):
    env = with_bonus(toys.Corridor(), toys.Spy, raw=True)
    model = recompute_in_replay(DQN("MlpPolicy", env, **IDLE)).learn(4)
    model.save_replay_buffer(tmp_path / "buffer")
    model.learn(4).load_replay_buffer(tmp_path / "buffer")
    with pytest.raises(eg.InputError, match="again"):
        model.replay_buffer.sample(1)
    assert recompute_in_replay(model).replay_buffer.sample(1).rewards.item() == 109


def test_recomputing_is_refused_where_it_cannot_work(toys):
    with pytest.raises(eg.InputError, match="no replay buffer"):
        recompute_in_replay(PPO("MlpPolicy", with_bonus(toys.Corridor())))
    separate = DummyVecEnv([lambda: with_bonus(toys.Corridor())] * 2)
    for env in (toys.Corridor(), separate):
        with pytest.raises(eg.InputError, match="one bonus on the whole"):
            recompute_in_replay(DQN("MlpPolicy", env, **IDLE))
