import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from gymnasium import spaces
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import exploregym as eg
from exploregym.agents.deep.observing import ScaledExtractor
from exploregym.wrappers.replay import FreshRewards

QUICK = {
    "ppo:n_steps=8,batch_size=16,n_epochs=1": "CartPole-v1",
    "a2c:n_steps=8": "CartPole-v1",
    "dqn:learning_starts=8,buffer_size=64": "CartPole-v1",
    "sac:train_freq=4,gradient_steps=2,learning_starts=24,buffer_size=64": "Pendulum-v1",
    "td3:learning_starts=24,buffer_size=64": "Pendulum-v1",
}


def weights(model):
    return torch.cat([weight.detach().ravel() for weight in model.policy.parameters()])


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("spelling", QUICK)
def test_it_repeats_under_a_seed_and_resumes_with_its_bonus(tmp_path, spelling):
    env = QUICK[spelling]
    model, twin = (eg.agents.make(f"{spelling}+rnd", env, 2**62, n_envs=2).learn(32) for _ in "ab")
    assert isinstance(model, getattr(sb3, spelling[:3].upper()))
    assert torch.equal(weights(model), weights(twin))
    model.save(tmp_path / "agent")
    loaded = eg.agents.load(tmp_path / "agent", env)
    assert torch.equal(weights(loaded), weights(model))
    for name in ("weights", "optimizer", "moments", "shaper", "kept"):
        np.testing.assert_equal(loaded.bonus.state_dict()[name], model.bonus.state_dict()[name])
    loaded.learn(16, reset_num_timesteps=False)
    assert loaded.num_timesteps == loaded.bonus.met == 48
    assert "bonus/size" in loaded.logger.name_to_value or not hasattr(loaded, "replay_buffer")
    if hasattr(loaded, "replay_buffer"):
        assert loaded.replay_buffer.rewards.stream.bonus is loaded.bonus


def test_a_model_loaded_alone_brings_its_bonus_to_a_later_environment(tmp_path):
    model = eg.agents.make("a2c+count", gym.make("Chain-v0"), seed=0).learn(16)
    model.save(tmp_path / "agent.zip")
    loaded = eg.agents.load(tmp_path / "agent.zip")
    loaded.set_env(gym.make("Chain-v0"))
    assert loaded.learn(16).bonus.tally.counts.sum() == 32
    wrapped = eg.wrappers.CountBonus(gym.make("Chain-v0"))
    assert eg.agents.load(tmp_path / "agent", wrapped).bonus is wrapped.bonus
    assert wrapped.bonus.tally.counts.sum() == 16
    with pytest.raises(eg.InputError, match="Observation spaces do not match"):
        eg.agents.load(tmp_path / "agent", "CartPole-v1")
    sb3.A2C("MlpPolicy", "CartPole-v1").save(tmp_path / "theirs")
    with pytest.raises(eg.InputError, match="SB3 itself"):
        eg.agents.load(tmp_path / "theirs")


def test_a_model_resumes_with_its_way_to_combine_rewards(tmp_path):
    def combine(intrinsic, extrinsic):
        return np.full_like(intrinsic, 7)

    env = eg.wrappers.CountBonus(gym.make("Chain-v0"), combine=combine)
    eg.agents.make("a2c", env).save(tmp_path / "agent")
    eg.agents.load(tmp_path / "agent").save(tmp_path / "again")
    loaded = eg.agents.load(tmp_path / "again", "Chain-v0").learn(1)
    assert (loaded.rollout_buffer.rewards == 7).all()


@pytest.mark.parametrize(("env", "gated"), [("Pendulum-v1", True), ("Chain-v0", False)])
def test_a_model_of_format_1_keeps_the_bonus_that_it_had(tmp_path, monkeypatch, env, gated):
    model = eg.agents.make("a2c:n_steps=2+count+icm", env, n_envs=1).learn(2)
    stored = model.bonus.describe()
    del stored["recipe"]["options"]["bonuses"][1]["recipe"]["options"]["beta"]
    monkeypatch.setattr(model.bonus, "describe", lambda: stored)
    model.save(tmp_path / "agent", exclude=["saved_format", "own_combine"])
    count, icm = eg.agents.load(tmp_path / "agent", env).bonus.terms
    assert (count.first_visit, icm.first_visit, icm.beta) == (gated, gated, None)
    wrapped = eg.wrappers.with_bonus(gym.make(env), "count+icm")
    assert eg.agents.load(tmp_path / "agent", wrapped).bonus.terms[1].met == 2


def test_replay_is_recomputed_unless_asked_not_to():
    for recompute in (True, False):
        model = eg.agents.make("dqn:buffer_size=64+rnd", "Chain-v0", recompute=recompute)
        assert isinstance(model.replay_buffer.rewards, FreshRewards) == recompute


def test_nearby_seeds_share_no_environment_seed():
    starts = [eg.agents.make("a2c", "CartPole-v1", seed).env.reset() for seed in (0, 1)]
    assert len(np.unique(np.concatenate(starts), axis=0)) == 16


def test_any_form_of_environment_gives_rollouts_of_one_size():
    forms = (
        "Chain-v0",
        lambda: gym.make("Chain-v0"),
        gym.make("Chain-v0"),
        make_vec_env("Chain-v0", 4),
    )
    models = [eg.agents.make("ppo", env) for env in forms]
    assert [(m.n_envs, m.n_steps) for m in models] == [(8, 128), (8, 128), (1, 1024), (4, 256)]


PICTURE = spaces.Box(0, 255, (36, 36, 3), np.uint8)


@pytest.mark.parametrize(
    ("space", "extractor"),
    [
        (spaces.Discrete(3, start=5), "Flatten"),
        (spaces.Tuple([spaces.Discrete(3), spaces.Box(0, 1, (2,))]), "Scaled"),
        (spaces.Box(0, 255, (7, 7, 3), np.uint8), "Flatten"),
        (PICTURE, "NatureCNN"),
        (spaces.Dict(view=PICTURE, place=spaces.Discrete(3)), "Combined"),
        (spaces.Dict(view=PICTURE, mission=spaces.Text(4), more=spaces.Discrete(2)), "Combined"),
    ],
)
def test_the_policy_suits_the_observation_and_predicts_from_it_raw(space, extractor):
    env = gym.wrappers.TransformObservation(gym.make("Chain-v0"), lambda _: space.sample(), space)
    model = eg.agents.make("a2c:n_steps=2+count", env, seed=0).learn(2)
    assert type(model.policy.features_extractor).__name__.startswith(extractor)
    assert model.predict(space.sample())[0].shape == ()
    assert model.predict(gym.vector.utils.batch_space(space, 2).sample())[0].shape == (2,)


def test_minigrid_works_by_its_id():
    name = "minigrid:MiniGrid-Empty-5x5-v0"
    model = eg.agents.make("a2c:n_envs=1+count", name, seed=0).learn(16)
    assert model.observation_space.shape == (4 + 147,)
    assert model.predict(gym.make(name).reset()[0])[0] in range(7)
    assert 0 <= evaluate_policy(model, model.get_env(), 1)[0] <= 1


def test_bounded_numbers_are_scaled():
    box = spaces.Box(np.float32([0, -np.inf, -1e38]), np.float32([0.5, np.inf, 1e38]))
    assert ScaledExtractor(box)(torch.tensor([[0.125, 7, 7]])).tolist() == [[-0.5, 7, 7]]


@pytest.mark.parametrize(
    ("spelling", "env", "message"),
    [
        ("ppo:gama=0.9", "Chain-v0", "Did you mean 'gamma'"),
        ("ppo:gamma=2", "Chain-v0", "less than or equal to 1"),
        ("ppo+grid", "CartPole-v1", "grid\\+count"),
        ("sac", "Chain-v0", "Use ppo"),
        ("td3", "Chain-v0", "Use ppo"),
        ("dqn", "Pendulum-v1", "Use ppo"),
        ("ppo", 3, "takes an id"),
        ("ppo:n_envs=4", gym.make("CartPole-v1"), "needs an id or a function"),
        ("ppo", lambda: gym.make("Bandit-Bernoulli-v0", delay=3), "late"),
    ],
)
def test_bad_input_names_the_remedy(spelling, env, message):
    with pytest.raises(eg.InputError, match=message):
        eg.agents.make(spelling, env)


@pytest.mark.compiled
def test_pseudo_counts_run_on_the_real_montezumas_revenge():
    pytest.importorskip("ale_py")
    spelling = "ppo:n_envs=1,n_steps=8,batch_size=8,n_epochs=1+pseudo-count"
    model = eg.agents.make(spelling, "ale_py:ALE/MontezumaRevenge-v5", seed=0).learn(8)
    assert model.bonus.density.trees.pictures == 8
    assert np.isfinite(model.rollout_buffer.rewards).all()
