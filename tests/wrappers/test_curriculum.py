import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

import exploregym as eg
from exploregym.wrappers.curriculum import Curriculum, slope


class Scripted(gym.Env):
    """One step an episode, whose reward is a function of the episodes so far."""

    observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(1)

    def __init__(self, pay):
        self.pay, self.played = pay, 0

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        self.played += 1
        return 0, self.pay(self.played), True, False, {}


def play(env, episodes, seed=None):
    tasks = []
    for episode in range(episodes):
        env.reset(seed=None if episode else seed)
        tasks.append(env.step(0)[-1]["task"])
    return tasks


def scripted():
    mastered, rising, forgotten = (lambda n: 0.1), (lambda n: 3 * n), (lambda n: -n)
    return Curriculum(Scripted(lambda n: 0), list(map(Scripted, (mastered, rising, forgotten))))


def starts(**options):
    final = gym.make("FactoredMDP-v0", max_episode_steps=5)
    return Curriculum(final, [{"start": [1, 1, 1]}, {"max_episode_steps": 1}], **options)


@pytest.mark.parametrize("seed", range(3))
def test_the_slope_is_least_squares(seed):
    values = np.random.default_rng(seed).normal(size=2 + 3 * seed)
    assert slope(values) == pytest.approx(np.polyfit(range(values.size), values, 1)[0])


def test_tasks_are_drawn_by_the_size_of_their_progress():
    env = scripted()
    assert env.probabilities() == pytest.approx([0.25] * 4)
    tasks = play(env, 1500, seed=0)
    chances = [0.05, 0.05 + 0.8 * 0.75, 0.05 + 0.8 * 0.25, 0.05]
    assert env.probabilities() == pytest.approx(chances)
    assert np.bincount(tasks) / 1500 == pytest.approx(chances, abs=0.04)


def test_a_task_given_as_options_keeps_the_others():
    env = starts()
    assert [task.reset()[0].tolist() for task in env.tasks] == [[1, 1, 1], [0, 0, 0], [0, 0, 0]]
    assert [task.spec.max_episode_steps for task in env.tasks] == [5, 1, 5]


@pytest.mark.filterwarnings("ignore:.*different from the unwrapped")
def test_it_is_a_proper_environment():
    env = Curriculum(gym.make("FactoredMDP-v0"), [{"start": [1, 1, 1]}])
    check_env(env, skip_render_check=True)
    for _ in range(4):  # The spec is that of the whole, whichever task is running.
        env.reset()
        assert gym.make(env.spec).tasks[-1].reset()[0].tolist() == [0, 0, 0]
    assert play(pickle.loads(pickle.dumps(env)), 20) == play(env, 20)


def test_it_goes_on_from_a_file(tmp_path):
    env, fresh = scripted(), scripted()
    play(env, 50, seed=0)
    env.save(tmp_path / "curriculum")
    fresh.load(tmp_path / "curriculum")
    assert fresh.probabilities().tolist() == env.probabilities().tolist()
    assert fresh.episodes.sum() == 50
    with pytest.raises(eg.InputError, match="has 4 tasks"):
        starts().load(tmp_path / "curriculum")


def test_it_runs_by_name():
    env = "exploregym.wrappers.Curriculum:env=FactoredMDP-v0,tasks=[{start=[1,1,1]}]"
    runs = eg.compare(env, ["q-learning"], steps=100, seeds=2, jobs=1, progress=False).runs
    assert (runs.reward > 0).all()
    assert runs.regret.isna().all()


@pytest.mark.parametrize(
    ("tasks", "words"),
    [
        ([], "needs tasks"),
        ([{"size": 3}], "Task 0 has the observation_space"),
        ([{"sise": 3}], "Did you mean 'size'"),
        ([3], "A task is one Gymnasium environment"),
    ],
)
def test_unsuitable_tasks_are_refused(tasks, words):
    with pytest.raises(eg.InputError, match=words):
        Curriculum("Chain-v0", tasks)
