import math

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import pytest
from PIL import Image

import exploregym as eg


class InTurn(eg.Agent):
    def setup(self):
        self.t = 0

    def act(self, obs):
        self.t += 1
        return (self.t - 1) % self.action_space.n

    def update(self, *transition):
        pass


def compare(name, agents, steps, metrics=(), seeds=1, **options):
    return eg.compare(
        f"Bandit-{name}-v0", agents, steps, seeds, metrics=metrics, env_kwargs=options,
        jobs=1, progress=False,
    )  # fmt: skip


@pytest.fixture(autouse=True)
def _few_draws_and_no_figures_left(monkeypatch):
    monkeypatch.setattr("exploregym.agents.bandit.base._DRAWS", 50)
    yield
    plt.close("all")


def test_the_bound_by_hand():
    env = gym.make("Bandit-Bernoulli-v0", means=[0.5, 0.75, 0.75, 0])
    constant = 0.25 / (0.5 * math.log(4 / 3)) + 0.75 / math.log(4)
    assert eg.lower_bound(env) == pytest.approx(constant)
    assert eg.lower_bound(env, [0, 1, 100]) == pytest.approx([0, 0, constant * math.log(100)])
    env = gym.make("Bandit-Gaussian-v0", means=[1, 0.5, -1], std=[9, 1, 2])
    assert eg.lower_bound(env, math.e) == pytest.approx(2 / 0.5 + 8 / 2)


@pytest.mark.parametrize("means", [[0.4], [0.4, 0.4], [0, 1], [1, 0.99]])
def test_the_bound_is_zero_where_nothing_need_be_lost(means):
    assert eg.lower_bound(gym.make("Bandit-Bernoulli-v0", means=means)) == 0


@pytest.mark.parametrize(
    "make",
    [
        lambda: "Bandit-Switching-v0",
        lambda: gym.make("Bandit-Bernoulli-v0", feedback="full"),
        lambda: gym.wrappers.ClipReward(gym.make("Bandit-Gaussian-v0"), 0, 1),
    ],
)
def test_the_bound_is_refused_where_it_does_not_hold(make):
    with pytest.raises(eg.InputError, match=r"bound|wrapper"):
        eg.lower_bound(make())


def test_regret_share_and_pulls_by_hand():
    results = compare("Bernoulli", [InTurn], 10, ["best_arm", "pulls"], means=[0.5, 1, 0.25])
    columns = ["regret", "best_arm_share", "pulls_0", "pulls_1", "pulls_2"]
    assert results.runs.loc[0, columns].tolist() == [4.25, 0.3, 4, 3, 3]


def test_the_best_arm_is_each_steps_or_else_the_best_in_hindsight():
    table = [[1, 0], [0, 1], [1, 0], [0.5, 1], [1, 0]]
    changing = compare("Switching", [InTurn], 5, ["best_arm"], means=table, period=1)
    hostile = compare("Adversarial", [InTurn], 5, ["best_arm"], rewards=table)
    assert (changing.runs.best_arm_share[0], hostile.runs.best_arm_share[0]) == (1, 0.6)


def test_replay_reports_an_estimate_and_no_regret():
    log = {"actions": [0, 1] * 10 + [1, 0] * 5, "rewards": [1] * 5 + [0] * 15 + [1] * 10}
    run = compare("Replay", [InTurn], 30, **log).runs.loc[0]
    assert math.isnan(run.regret)
    figures = run[["estimate", "estimate_low", "estimate_high", "matched"]].tolist()
    assert figures == pytest.approx([0.25, 0.10809, 0.47247, 20], abs=1e-4)
    with pytest.raises(eg.InputError, match="30,000"):
        compare("Replay", ["random"], 30_001)


@pytest.mark.compiled
def test_every_meter_compiles_and_says_when_a_policy_stopped():
    metrics = ["best_arm", "pulls", "stopped"]
    runs = compare(
        "Bernoulli", ["successive-elimination", "random"], 500, metrics, means=[0, 1]
    ).runs
    assert runs.pulls_0[0] == runs.regret[0] == pytest.approx(runs.stopped_at[0] / 2, abs=1)
    assert runs.best_arm_share[0] == runs.pulls_1[0] / 500
    assert math.isnan(runs.stopped_at[1])


def drawn(figure, label):
    return [artist for artist in figure.axes[0].get_children() if artist.get_label() == label]


def test_a_picture_shows_the_agents_own_bounds_and_leaves_it_alone():
    agent = eg.agents.make("ucb1", 2, 0, reward_bounds=[0, 10])
    agent.update_batch([0, 0, 1], [10, 0, 10])
    state = agent.rng.state
    figure = eg.plot_beliefs(agent)
    bounds = [5 + 10 * math.sqrt(math.log(3)), 10 + 10 * math.sqrt(2 * math.log(3))]
    assert drawn(figure, "upper bound")[0].get_ydata() == pytest.approx(bounds)
    assert drawn(figure, "estimate")[0].get_ydata().tolist() == [5, 10]
    assert not drawn(figure, "true mean")
    assert agent.rng.state == state


def test_a_posterior_is_widest_at_its_mode():
    agent = eg.agents.make("thompson", 1, 0)
    agent.update_batch([0] * 4, [1, 1, 1, 0])
    outline = drawn(eg.plot_beliefs(agent), "posterior")[0].get_paths()[0].vertices
    assert outline[outline[:, 0].argmax(), 1] == pytest.approx(0.75, abs=0.01)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("name", "env", "obs"),
    [
        ("thompson:variance=unknown", "Gaussian", None),
        ("bayes-ucb", "Gaussian", None),
        ("epsilon-greedy", "Gaussian", None),
        ("exp3", "Adversarial", None),
        ("ucb1", "Replay", None),
        ("linucb", "Linear", [0.5] * 5),
        ("zooming", "Lipschitz", None),
    ],
)
def test_an_agent_can_be_drawn_before_it_has_tried_every_arm(name, env, obs):
    agent = eg.agents.make(name, f"Bandit-{env}-v0", 0)
    for steps in (0, 1):
        figure = eg.plot_beliefs(agent.learn(steps), obs)
        assert np.isfinite(figure.axes[0].get_ylim()).all()
        assert bool(drawn(figure, "true mean")) == (env != "Replay")


def test_an_animation_is_the_run_that_learn_would_make(tmp_path):
    watched, plain = (eg.agents.make("thompson", "Bandit-Bernoulli-v0", 0) for _ in range(2))
    eg.animate_beliefs(watched, 100, tmp_path / "thompson.gif", frames=4)
    assert np.array_equal(watched.counts, plain.learn(100).counts)
    with Image.open(tmp_path / "thompson.gif") as gif:
        assert gif.n_frames == 4


def test_an_agent_without_beliefs_is_refused():
    with pytest.raises(eg.InputError, match="no beliefs"):
        eg.plot_beliefs(InTurn(3))
