import gymnasium as gym
import numpy as np
import pytest
import stable_baselines3 as sb3
import torch
from stable_baselines3.common.type_aliases import ReplayBufferSamples

import exploregym as eg


def make(env="DeepSea-v0", spelling="bootstrapped-dqn", **options):
    return eg.agents.make(spelling, env, seed=0, **{"buffer_size": 20_000} | options)


def test_the_batched_product_equals_a_loop_over_members():
    net = make(members=3, policy_kwargs={"net_arch": [5, 4]}).q_net
    for parameter in net.parameters():
        torch.nn.init.normal_(parameter)
    obs = torch.tensor([7, 0, 7, 55])
    for k in range(3):
        own = slice(5 * k, 5 * k + 5)
        x = torch.eye(101)[obs] @ net.first[:, own] + net.first_bias[own]
        for weight, bias in zip(net.weights, net.biases, strict=True):
            x = x.relu() @ weight[k].T + bias[k, :, 0]
        torch.testing.assert_close(net(obs)[k].T, x)


def test_each_member_has_its_own_target_and_mask():
    model = make(members=2, gamma=0.5, prior_scale=2)
    with torch.no_grad():
        for net, values in (
            (model.q_net, [[1, 2], [3, 4]]),
            (model.q_net_target, [[6, 0], [0, 8]]),
            (model.policy.prior, [[0, 1], [1, 0]]),
        ):
            net.weights[0].zero_()
            net.biases[0][..., 0] = torch.tensor(values)
    obs, one = torch.zeros(2, 1), torch.ones(2, 1)
    batch = ReplayBufferSamples(obs, one, obs, torch.tensor([[0.0], [1]]), one)
    # Both value action 1 at 4. The targets are 1 + 3 and 1 + 4, or 1 where the episode ended.
    assert model.loss(batch, torch.ones(2, 2)).item() == (0 + 9 + 1 + 9) / 4
    assert model.loss(batch, torch.tensor([[1, 0], [1, 0]])).item() == 1 / 4


def test_masks_have_the_chance_asked_for():
    assert make(mask_probability=0.3).masks.float().mean() == pytest.approx(0.3, abs=0.01)


def test_one_member_acts_for_a_whole_episode():
    model, acting = make(learning_starts=10**6), []
    model.learn(8 * 30, callback=lambda *_: acting.append(model.acting.copy()) or True)
    by_episode = np.reshape(acting, (3, 10, 8))
    assert (by_episode == by_episode[:, :1]).all()
    assert len(np.unique(by_episode)) > 8
    buffer = model.replay_buffer
    q = model.policy.q_values(torch.tensor(buffer.observations[5])).detach().numpy()
    assert buffer.actions[5, :, 0].tolist() == q[acting[5], :, range(8)].argmax(1).tolist()


def test_it_finds_the_treasure_and_keeps_its_priors(tmp_path):
    def sea():
        return gym.make("DeepSea-v0", size=6)

    model = make(sea)
    prior = model.policy.prior.first.clone()
    model.learn(3000).save(tmp_path / "agent")
    loaded = eg.agents.load(tmp_path / "agent", sea)
    assert isinstance(loaded, sb3.DQN)
    assert torch.equal(loaded.policy.prior.first, prior)
    env = sea()
    obs, _ = env.reset(seed=0)
    for _ in range(6):
        obs, *_, info = env.step(loaded.predict(obs, deterministic=True)[0])
    assert info["is_success"]
    assert loaded.learn(80, reset_num_timesteps=False).num_timesteps == 3080


@pytest.mark.parametrize(
    ("env", "spelling"),
    [
        ("CartPole-v1", "bootstrapped-dqn:n_steps=3,max_grad_norm=1,exploration_final_eps=0.5"),
        ("Playroom-v0", "bootstrapped-dqn+count"),
        (lambda: gym.make("MiniMontezuma-v0", obs="pixels"), "bootstrapped-dqn:batch_size=4"),
        (
            lambda: gym.wrappers.TimeAwareObservation(gym.make("Chain-v0"), flatten=False),
            "bootstrapped-dqn",
        ),
    ],
)
def test_it_trains_on_every_kind_of_observation(env, spelling):
    model = make(env, spelling, n_envs=2, members=3, learning_starts=8, buffer_size=100)
    before = model.q_net.first.clone()
    model.learn(24)
    assert not torch.equal(before, model.q_net.first)
    assert model.predict(model.env.reset())[0].shape == (2,)
