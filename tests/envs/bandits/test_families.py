import gymnasium as gym
import numpy as np
import pytest

import exploregym as eg
from exploregym.envs.bandits import IDS
from exploregym.envs.bandits.changing import reflect


def started(name, seed=0, **options):
    env = gym.make(f"Bandit-{name}-v0", **options).unwrapped
    env.reset(seed=seed)
    return env


def rewards(env, actions):
    return np.array([env.step(action)[1] for action in actions])


def means_over_time(env, steps, action=0):
    history = []
    for _ in range(steps):
        history.append(env.world.means.copy())
        env.step(action)
    return np.array(history)


@pytest.mark.parametrize(
    ("name", "options", "variance"),
    [
        ("Bernoulli", {}, 0.21),
        ("Gaussian", {"std": [9, 0.5]}, 0.25),
        ("Beta", {"concentration": 6}, 0.03),
    ],
)
def test_rewards_have_the_stated_mean_and_variance(name, options, variance):
    paid = rewards(started(name, means=[0.8, 0.3], **options), [1] * 4000)
    assert paid.mean() == pytest.approx(0.3, abs=4 * (variance / 4000) ** 0.5)
    assert paid.var() == pytest.approx(variance, rel=0.1)


@pytest.mark.parametrize("name", ["Bernoulli", "Beta"])
def test_means_of_0_and_1_are_certain(name):
    assert rewards(started(name, means=[0, 1]), [0, 1] * 50).tolist() == [0, 1] * 50


def test_regret_is_the_sum_of_gaps_and_only_a_seeded_reset_clears_it():
    env = started("Bernoulli", means=[0.25, 0.5, 1.0])
    rewards(env, [0, 0, 1, 2])
    env.reset()
    assert (env.world.regret, env.world.pulls.tolist()) == (2.0, [2, 1, 1])
    env.reset(seed=1)
    assert (env.world.regret, env.world.pulls.tolist()) == (0.0, [0, 0, 0])


@pytest.mark.parametrize(
    "name", ["Bernoulli", "Gaussian", "Beta", "Switching", "Drifting", "Lipschitz"]
)
def test_means_follow_the_instance_seed_alone(name):
    one = means_over_time(started(name, seed=1), 20)
    assert np.array_equal(one, means_over_time(started(name, seed=2), 20))
    assert not np.array_equal(one, means_over_time(started(name, seed=1, instance_seed=1), 20))


@pytest.mark.parametrize("env_id", IDS)
def test_an_unseeded_reset_changes_nothing_and_a_seeded_one_repeats(env_id):
    env = gym.make(env_id).unwrapped
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(40)]
    env.reset(seed=3)
    straight = [env.step(action)[:2] for action in actions]
    env.reset(seed=3)
    for action, (obs, reward) in zip(actions, straight, strict=True):
        assert env.step(action)[1] == reward
        assert np.array_equal(env.reset()[0], obs)


@pytest.mark.parametrize("name", ["Bernoulli", "Gaussian", "Beta", "Switching", "Drifting"])
@pytest.mark.parametrize("delay", [0, 2])
def test_observations_and_info_do_not_depend_on_the_other_arms(name, delay):
    worst, best = (started(name, means=[0.5, other], delay=delay) for other in (0.1, 0.9))
    assert [worst.step(0) for _ in range(20)] == [best.step(0) for _ in range(20)]


def test_what_each_family_declares():
    def declared(name, **options):
        env = started(name, **options)
        return env.reward_bounds, env.reward_family, env.reward_std

    assert declared("Bernoulli") == ((0, 1), "bernoulli", None)
    assert declared("Beta") == ((0, 1), None, None)
    assert declared("Gaussian", std=2) == (None, "gaussian", 2)
    assert declared("Gaussian", means=[0, 1], std=[1, 2]) == (None, "gaussian", None)
    assert declared("Switching", std=0.5) == (None, "gaussian", 0.5)
    assert declared("Adversarial", rewards=[[-2, 0], [1, 5]]) == ((-2, 5), None, None)


def test_a_preset_is_the_papers_problem():
    means = started("Bernoulli", preset="Auer_12").means.tolist()
    assert means == [0.9, 0.8, 0.8, 0.8, 0.7, 0.7, 0.7, 0.6, 0.6, 0.6]


@pytest.mark.parametrize("name", ["Bernoulli", "Gaussian", "Beta"])
def test_solve_finds_the_best_arm(name):
    env = gym.make(f"Bandit-{name}-v0", means=[0.0, 0.75, 0.5])
    assert eg.solve(env).value == pytest.approx(0.75)
    assert eg.solve(env, horizon=8).value == pytest.approx(6)
    assert eg.solve(env, gamma=0.5).q[0] == pytest.approx([0.75, 1.5, 1.25], abs=1e-5)


def test_means_switch_at_the_change_points():
    env = started("Switching", means=[[1, 0], [0, 0.5]], change_points=[2, 3])
    assert means_over_time(env, 5).tolist() == [[1, 0], [1, 0], [0, 0.5], [1, 0], [1, 0]]
    assert env.world.regret == 0.5


def test_one_list_of_means_rotates():
    history = means_over_time(started("Switching", means=[1, 0, 0], period=2), 8)
    assert history.argmax(axis=1).tolist() == [0, 0, 1, 1, 2, 2, 0, 0]


def test_means_drift_by_the_stated_amount_and_regret_follows_the_best():
    env = started("Drifting", means=[0, 0], std=1, drift=0.1)
    history = means_over_time(env, 1000)
    assert np.diff(history, axis=0).std() == pytest.approx(0.1, rel=0.07)
    assert env.world.regret == pytest.approx((history.max(axis=1) - history[:, 0]).sum())


def test_bernoulli_means_are_reflected():
    assert [reflect(x) for x in (0.25, -0.25, 1.25, 2.25, 1.0)] == [0.25, 0.25, 0.75, 0.25, 1.0]
    history = means_over_time(started("Drifting", drift=3), 50)
    assert 0 < history.min() < history.max() < 1


def test_a_table_repeats_and_regret_is_against_the_best_arm_in_hindsight():
    env = started("Adversarial", rewards=[[1, 0], [0, 0.5], [0, 1]])
    assert rewards(env, [0, 1, 1]).tolist() == [1, 0.5, 1]
    assert env.world.regret == 1.5 - 2.5
    assert rewards(env, [1]).tolist() == [0]
    assert env.world.regret == 2 - 2.5


@pytest.mark.parametrize("adversary", ["ucb-trap", "alternating", "random"])
def test_an_oblivious_adversary_ignores_choices_and_noise(adversary):
    one, other = (started("Adversarial", seed, adversary=adversary) for seed in (0, 1))
    assert np.array_equal(means_over_time(one, 200, 0), means_over_time(other, 200, 1))


@pytest.mark.parametrize("n_arms", [2, 5])
def test_alternating_rewards_defeat_following_the_leader(n_arms):
    env = started("Adversarial", adversary="alternating", n_arms=n_arms)
    env.step(0)
    assert not any(env.step(int(env.world.totals.argmax()))[1] for _ in range(50))


def test_the_adaptive_adversary_learns_a_pattern_but_cannot_see_the_next_choice():
    env = started("Adversarial", adversary="adaptive", n_arms=3)
    assert rewards(env, [0, 2, 1] * 10)[5:].sum() == 0
    chance = rewards(env, np.random.default_rng(0).integers(3, size=1500)).mean()
    assert chance == pytest.approx(2 / 3, abs=0.05)


def test_linear_rewards_come_from_the_context_shown_before_the_choice():
    weights = np.array([[1.0, 2.0], [0.0, -1.0]])
    env, regret = started("Linear", weights=weights, std=0), 0
    obs, _ = env.reset(seed=0)
    for arm in [0, 1] * 10:
        expected = weights @ obs
        obs, reward, *_ = env.step(arm)
        assert reward == pytest.approx(expected[arm])
        regret += expected.max() - expected[arm]
    assert env.world.regret == pytest.approx(regret)


@pytest.mark.parametrize(("expert", "value"), [(0, 0.25), (1, 0.625), (2, 0.85)])
def test_following_an_expert_earns_what_its_skill_implies(expert, value):
    env = started("Experts", n_arms=4, skills=[0, 0.5, 0.8], high=1, low=0)
    (obs, _), total = env.reset(seed=0), 0
    for _ in range(1000):
        obs, reward, *_ = env.step(int(obs.reshape(3, 4)[expert].argmax()))
        total += reward
    assert total / 1000 == pytest.approx(value, abs=0.06)
    assert (env.world.regret == 0) == (expert == 2)


def test_lipschitz_means_join_the_knots():
    env = started("Lipschitz", means=[0, 1, 0.5])
    rewards(env, [0.25, [1.0], np.array([0.5], np.float32)])
    assert (env.world.regret, env.lipschitz) == (0.5 + 0.5, 2)
    assert started("Lipschitz").lipschitz == pytest.approx(1)
    for action in (1.5, float("nan"), [0.1, 0.2]):
        with pytest.raises(eg.InputError, match="from 0 to 1"):
            env.step(action)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("Bernoulli", {"means": [0.5, 1.2]}, r"means\[1\] is 1.2.*\[0, 1\]"),
        ("Bernoulli", {"means": []}, "list of numbers"),
        ("Bernoulli", {"means": "high"}, "list of numbers"),
        ("Bernoulli", {"means": [0.1], "n_arms": 2}, "Drop n_arms"),
        ("Bernoulli", {"preset": "auer1"}, "Did you mean 'auer-1'"),
        ("Bernoulli", {"preset": "auer-1", "means": [0.5]}, "not both"),
        ("Bernoulli", {"n_arms": 10**9}, "n_arms"),
        ("Bernoulli", {"delay": -1}, "from 0 up"),
        ("Bernoulli", {"delay": [5, 2]}, "shortest, longest"),
        ("Bernoulli", {"delay": 10**12}, "Shorten"),
        ("Gaussian", {"means": [0, np.nan]}, r"means\[1\] is nan"),
        ("Gaussian", {"std": -1}, "at least 0"),
        ("Gaussian", {"std": [1, 2]}, "one for each of 10"),
        ("Switching", {"change_points": [5, 5]}, "increasing"),
        ("Switching", {"change_points": [5], "period": 3}, "not both"),
        ("Switching", {"means": [[0], [1], [0]], "change_points": [5]}, "needs 2"),
        ("Adversarial", {"rewards": [[0, 1], [1]]}, "table of numbers"),
        ("Adversarial", {"rewards": [[0, 1]], "adversary": "random"}, "not both"),
        ("Linear", {"weights": [[1, 2]], "n_features": 3}, "drop n_features"),
        ("Experts", {"low": 0.95}, "above high"),
        ("Lipschitz", {"means": [0.5]}, "at least two"),
        ("Lipschitz", {"feedback": "full"}, "feedback"),
    ],
)
def test_bad_options_are_refused(name, options, message):
    with pytest.raises(eg.InputError, match=message):
        started(name, **options)


@pytest.mark.parametrize(
    ("env_id", "options"),
    [
        *((env_id, {}) for env_id in IDS),
        ("Bandit-Bernoulli-v0", {"n_arms": 1000}),
        ("Bandit-Gaussian-v0", {"means": [0]}),
        ("Bandit-Adversarial-v0", {"rewards": [[-3, -3]]}),
    ],
)
def test_both_renderings_follow_the_play(env_id, options):
    env = gym.make(env_id, render_mode="rgb_array", **options).unwrapped
    env.reset(seed=0)
    picture, text = env.render(), env.text()
    env.step(env.action_space.sample())
    assert (picture.shape, picture.dtype) == (env.render().shape, np.uint8)
    assert (picture != env.render()).any()
    assert text != env.text()
    assert len(env.text().splitlines()) < 30
