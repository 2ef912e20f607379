import itertools
import math

import gymnasium as gym
import numpy as np
import pytest

import exploregym as eg
from exploregym.experiments.mdp import meters, regret
from exploregym.loop import Session


class Scripted(eg.Agent):
    """Repeats some actions, and would exploit the latest."""

    actions: list[int] = (0,)

    def setup(self):
        self.script, self.latest = itertools.cycle(self.actions), 0

    def act(self, obs):
        self.latest = next(self.script)
        return self.latest

    def update(self, *transition):
        pass

    def best_action(self, obs):
        return self.latest


def measure(metric, env, agent, steps, **options):
    meter, columns = meters.METRICS[metric](env, **options)
    session = Session(
        env, Scripted(env, actions=agent) if isinstance(agent, list) else agent, 0, meter
    )
    session.play(steps)
    row = np.zeros(len(columns))
    assert meter.read(session.world, session.agent, row, 0) == row.size
    return row.tolist()


def chain(**options):
    return gym.make("DeepChain-v0", size=3, shuffle=False, **options)


def test_with_a_limit_gaps_come_from_the_steps_left():
    # The best three steps earn 2. Going left earns 0.002, and loses 1.998 in all.
    assert measure("regret", chain(max_episode_steps=3), [0], 1) == pytest.approx([1.998])
    assert measure("regret", chain(max_episode_steps=3), [0], 6) == pytest.approx([2 * 1.998])
    assert measure("regret", chain(max_episode_steps=3), [1], 6) == [0]


def test_on_an_unending_stream_gaps_come_from_the_bias():
    # A step left costs two steps of gain 1, and each push at the near end 1 − 0.001.
    assert measure("regret", chain(max_episode_steps=-1), [0], 4) == pytest.approx([2 + 3 * 0.999])
    loop = gym.make("DoubleLoop-v0", max_episode_steps=-1)
    assert measure("regret", loop, [0], 50) == pytest.approx([10])


def test_past_the_table_limit_regret_is_the_best_return_minus_the_reward(monkeypatch):
    monkeypatch.setattr(regret, "MOST_TABLE_BYTES", 0)
    env = chain(max_episode_steps=4)
    assert measure("regret", env, [0], 10) == pytest.approx([2 * (3 - 0.003) + 1 - 0.001])
    deadly = gym.make("GridWorld-v0", map="^S.T")
    assert measure("regret", deadly, [0], 5) == pytest.approx([5])


def test_a_trap_keeps_costing_after_the_episode_is_truncated():
    env = gym.make("Trap-v0", size=2, max_episode_steps=5)
    assert measure("regret", env, [1], 50) == pytest.approx([49])
    assert measure("regret", env, [1] + [0] * 99, 50) == pytest.approx([0])


@pytest.mark.compiled
def test_episodes_without_a_limit_are_held_to_the_best_whole_return():
    best = [0] + [1] * 11 + [2]
    assert measure("regret", gym.make("CliffWalking-v1"), best, 39) == pytest.approx([0])
    assert measure("regret", gym.make("CliffWalking-v1"), [3, *best], 42) == pytest.approx([3])


@pytest.mark.compiled
@pytest.mark.parametrize("env_id", ["RiverSwim-v0", "FrozenLake-v1", "SixArms-v0"])
def test_the_expected_sum_of_gaps_is_the_textbook_regret(env_id):
    env = gym.make(env_id, max_episode_steps=300)
    model, meter = eg.solve(env, horizon=1).model, meters.regret(env)[0]
    onward = model.transitions().toarray()
    ending = model.terminal
    np.subtract.at(
        onward, (model.pairs()[ending], model.next_states[ending]), model.probabilities[ending]
    )
    here, expected = model.start, 0
    for left in range(300, 0, -1):
        pairs = np.repeat(here, model.n_actions) / model.n_actions
        here, expected = (
            pairs @ onward,
            expected + pairs @ meter.gaps[min(left, len(meter.gaps)) - 1],
        )
    uniform = np.full(model.expected_rewards.shape, 1 / model.n_actions)
    textbook = eg.solve(env, horizon=300).value - eg.policy_value(env, uniform, horizon=300)
    assert expected == pytest.approx(textbook, rel=1e-9)


def test_the_gap_table_is_shared_between_runs():
    one, other = (meters.regret(gym.make("FrozenLake-v1", max_episode_steps=3))[0] for _ in "ab")
    assert one is not other
    assert one.gaps is other.gaps


def test_a_declared_model_gives_regret():
    class Coin(gym.Env):
        observation_space, action_space = gym.spaces.Discrete(1), gym.spaces.Discrete(2)
        model = eg.Model([[[1], [1]]], [[0.25, 1]])

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            return 0, [0.25, 1][action], False, False, {}

    assert measure("regret", Coin(), [0, 1], 8) == pytest.approx([3])
    assert meters.regret(gym.make("CartPole-v1")) is None


def test_first_reward_and_coverage():
    assert measure("first_reward", chain(), [1], 9) == [2, 1]
    step, waited = measure("first_reward", chain(), [1, 0], 9)
    assert math.isnan(step)
    assert waited == 9
    assert measure("coverage", chain(), [1], 9) == [2 / 3]
    assert measure("coverage", gym.make("DeepSea-v0", size=3), [0], 3) == [4 / 7]


def test_policy_value_and_pac_mistakes_follow_the_greedy_policy():
    assert measure("policy_value", chain(), [0, 1], 2) == [10]
    assert measure("policy_value", chain(), [1, 0], 2) == pytest.approx([0.01])
    assert measure("policy_value", chain(), [1], 1, gamma=0.5) == pytest.approx([1])
    assert measure("pac", chain(), [1, 0, 1], 9, gamma=0.5) == [3]
    assert measure("pac", chain(), [1, 0, 1], 9, gamma=0.5, epsilon=2.1) == [0]


@pytest.mark.parametrize("metric", ["pac", "policy_value"])
@pytest.mark.parametrize("name", ["q-learning", "q-learning+count", "psrl"])
def test_reading_the_policy_changes_no_run_and_is_the_same_on_both_paths(metric, name):
    def run(metric, wrap):
        env = wrap(gym.make("RiverSwim-v0", size=3, max_episode_steps=6))
        agent = eg.agents.make(name, env, seed=1)
        options = {"gamma": 0.6} if metric == "pac" else {}
        return measure(metric, env, agent, 60, **options), [agent.act(0) for _ in range(30)]

    fused = run(metric, lambda env: env)
    assert fused == run(metric, gym.Wrapper)
    assert fused[1] == run("coverage", lambda env: env)[1]


@pytest.mark.compiled
def test_compiled_meters_read_what_interpreted_ones_read(monkeypatch):
    def runs():
        env = "KulkarniChain-v0:size=3,max_episode_steps=6"
        metrics = ["pac:gamma=0.6", "policy_value", "first_reward", "coverage"]
        options = {"steps": 80, "seeds": 2, "jobs": 1, "progress": False}
        return eg.compare(env, ["q-learning"], metrics=metrics, **options).runs

    compiled = runs()
    monkeypatch.setenv("EXPLOREGYM_JIT", "0")
    assert compiled.equals(runs())
    assert compiled[["pac_mistakes", "policy_value", "regret"]].to_numpy().min() > 0


@pytest.mark.parametrize(
    ("env", "value"),
    [
        ("Bandit-Bernoulli-v0:means=[0.2,0.8]", 4 * 0.5),
        ("SysAdmin-v0:size=1", None),
    ],
)
def test_a_policy_is_valued_in_any_world_that_has_a_model(env, value):
    env += ",max_episode_steps=4"
    runs = eg.compare(env, "random", 3, 1, metrics=["policy_value", "pac"], progress=False).runs
    exact = eg.policy_value(env, eg.agents.make("random", env), horizon=4)
    assert runs.policy_value[0] == pytest.approx(value or exact)
