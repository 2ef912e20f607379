import io
import math

import gymnasium as gym
import numpy as np
import PIL.Image
import pytest
from matplotlib import pyplot

import exploregym as eg
from exploregym.experiments.mdp import hardness


class Rightwards(eg.Agent):
    def act(self, obs):
        return 1


@pytest.fixture(autouse=True)
def _close_figures():
    yield
    pyplot.close("all")


def test_the_value_of_a_table_of_actions_or_chances():
    env = gym.make("DeepChain-v0", size=3, shuffle=False)
    assert eg.policy_value(env, [1, 1, 1], gamma=0.5) == pytest.approx(1)
    assert eg.policy_value(env, [0, 0, 1]) == pytest.approx(0.001)
    assert eg.policy_value(env, np.full((3, 2), 0.5), horizon=2) == pytest.approx(1.001 / 4)
    for policy in ([0, 1], [0, 1, 2], np.full((3, 2), 0.6), object()):
        with pytest.raises(eg.InputError):
            eg.policy_value(env, policy, gamma=0.5)


@pytest.mark.parametrize("name", ["q-learning", "q-learning+count", "ucbvi"])
@pytest.mark.parametrize("steps", [0, 60])
def test_an_agents_value_is_what_its_predictions_earn(name, steps):
    for seed in range(4):
        env = gym.make("DeepChain-v0", size=4, max_episode_steps=6, instance_seed=seed)
        agent = eg.agents.make(name, env, seed=seed).learn(steps)
        (obs, _), memory, earned = env.reset(), None, 0
        for _ in range(6):
            action, memory = agent.predict(obs, memory, deterministic=True)
            obs, reward, *_ = env.step(action)
            earned += reward
        assert eg.policy_value(env, agent, horizon=6) == pytest.approx(earned)


def test_the_random_agent_has_the_value_of_the_uniform_policy():
    agent, uniform = eg.agents.make("random", "Chain-v0"), np.full((5, 2), 0.5)
    for criterion in ({"gamma": 0.5}, {"horizon": 9}):
        expected = eg.policy_value("Chain-v0", uniform, **criterion)
        assert eg.policy_value("Chain-v0", agent, **criterion) == pytest.approx(expected)


def test_the_agent_is_shown_states_as_its_wrappers_show_them():
    class ByPosition(eg.Agent):
        def act(self, obs):
            return int(obs[0] == 0)

    env = gym.wrappers.FlattenObservation(gym.make("DeepChain-v0", size=3, shuffle=False))
    assert eg.policy_value(env, ByPosition(env), horizon=3) == 2
    stacked = gym.wrappers.FrameStackObservation(env, 2)
    with pytest.raises(eg.InputError, match="more than the state"):
        eg.policy_value(stacked, ByPosition(stacked), horizon=3)


def test_an_agent_with_a_memory_has_no_table_to_value():
    env = gym.make("KulkarniChain-v0")
    with pytest.raises(eg.InputError, match="has a memory"):
        eg.policy_value(env, eg.agents.make("h-dqn", env, seed=0), gamma=0.9)


@pytest.mark.compiled
def test_a_description_that_can_be_worked_by_hand():
    lock = eg.describe(gym.make("CombinationLock-v0", size=3, n_actions=2, max_episode_steps=3))
    assert (lock.states, lock.actions, lock.optimal_return, lock.diameter) == (3, 2, 1, 2)
    assert lock.random_success == lock.random_return == 1 / 8
    figures = lock.value, lock.value_span, lock.smallest_gap, lock.largest_gap, lock.reciprocal_gaps
    assert figures == pytest.approx((1, 2, 1, 3, 1 + 1 / 2 + 1 / 3))
    assert "Diameter" in str(lock)
    assert eg.describe("Trap-v0", gamma=0.5).diameter == math.inf
    assert eg.describe("DeepSea-v0").random_success == 2.0**-10


@pytest.mark.compiled
def test_diameters_of_stochastic_models(monkeypatch):
    # From room 1 back to the hub, and then a hundred tries on average for the last room.
    assert eg.describe("SixArms-v0").diameter == pytest.approx(101)
    times = [1 / 0.6]
    for _ in range(4):
        times.append((1 + 0.05 * times[-1]) / 0.35)
    assert eg.describe("RiverSwim-v0").diameter == pytest.approx(sum(times))
    whole = eg.describe("RandomMDP-v0")
    monkeypatch.setattr(hardness, "_DIAMETER_WORK", 0)
    sampled = eg.describe("RandomMDP-v0")
    assert (whole.diameter_is_exact, sampled.diameter_is_exact) == (True, False)
    assert sampled.diameter <= whole.diameter
    assert "at least" in str(sampled)


def drawn(figure):
    return {axes.get_title(): axes.images[-1].get_array().filled(np.nan) for axes in figure.axes}


def test_heat_maps_put_each_number_on_its_tile():
    env = gym.make("GridWorld-v0", map=["S#T", "..."], obs="compact")
    solved = eg.heat_map(env, eg.solve(env, gamma=0.5))
    np.testing.assert_allclose(drawn(solved)["Values"], [[1 / 8, np.nan, 0], [1 / 4, 1 / 2, 1]])
    assert [text.get_text() for text in solved.axes[1].texts][2:] == ["→", "→", "↑"]
    counted = drawn(eg.heat_map(env, {(0, 1, 1, 0): 7}))
    np.testing.assert_array_equal(counted["Visits"], [[np.nan] * 3, [np.nan, 7, np.nan]])


@pytest.mark.parametrize("env_id", ["KulkarniChain-v0", "DeepSea-v0", "Taxi-v4", "FrozenLake-v1"])
def test_an_agents_heat_map_counts_every_step_once(env_id):
    agent = eg.agents.make("q-learning", env_id, seed=0).learn(100)
    panels = drawn(eg.heat_map(env_id, agent))
    assert list(panels) == ["Visits", "Values", "Policy"]
    assert np.nansum(panels["Visits"]) == 100


def test_a_heat_map_that_cannot_be_drawn_is_refused():
    agent = Rightwards("Chain-v0")
    with pytest.raises(eg.InputError, match="no visits to draw"):
        eg.heat_map("Chain-v0", agent, "visits")
    with pytest.raises(eg.InputError, match="Did you mean 'values'"):
        eg.heat_map("Chain-v0", agent, "value")
    with pytest.raises(eg.InputError, match="each of the 5 states"):
        eg.heat_map("Chain-v0", [1, 2])


def test_watching_writes_a_gif_and_overwrites_none_unasked(tmp_path):
    env, path = gym.make("GridWorld-v0", map="S..T", render_mode="rgb_array"), tmp_path / "a.gif"
    assert eg.watch(env, Rightwards(env), path, episodes=2) == [1, 1]
    with PIL.Image.open(path) as gif:
        assert gif.n_frames == 8
    with pytest.raises(eg.InputError, match="already exists"):
        eg.watch(env, Rightwards(env), path)
    assert eg.watch(env, Rightwards(env), path, steps=1, overwrite=True) == [0]
    assert eg.watch(env, Rightwards(env), fps=50) == [1]


def test_playing_in_the_terminal(monkeypatch, capsys):
    monkeypatch.setattr("sys.stdin", io.StringIO("a?D1d\nra"))
    assert eg.play("GridWorld-v0", {"map": "KS.T"}) == [1.1]
    shown = capsys.readouterr().out
    assert "...@\nkeys 1" in shown
    assert "step 4, reward 1, return 1.1. Success." in shown


def test_playing_in_a_window(monkeypatch):
    import pygame

    keys = [pygame.K_RIGHT, pygame.K_d, pygame.K_ESCAPE]
    events = ([pygame.event.Event(pygame.KEYDOWN, key=key)] for key in keys)
    monkeypatch.setattr(pygame.event, "get", events.__next__)
    assert eg.play("GridWorld-v0", {"map": "S.T"}, window=True) == [1]
    with pytest.raises(eg.InputError, match="discrete actions"):
        eg.play("Pendulum-v1", window=True)


def test_a_heat_map_takes_a_bare_model_and_a_table_without_counts():
    class Uncounted(eg.agents.QLearning):
        tries = eg.agents.TabularAgent.tries

    assert list(drawn(eg.heat_map("Chain-v0", Uncounted("Chain-v0")))) == ["Policy"]
    model = gym.make("Chain-v0").unwrapped.model
    assert drawn(eg.heat_map(model, [1, 2, 3, 4, 5]))["Values"].tolist() == [[1, 2, 3, 4, 5]]
