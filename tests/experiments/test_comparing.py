import pickle
import threading

import gymnasium as gym
import numpy as np
import pytest

import exploregym as eg
from exploregym.experiments import plans, runner, scheduling
from exploregym.experiments.cells import Cell
from exploregym.experiments.tasks import make_task
from exploregym.rng import run_seeds


def by_hand(env_id, spelling, run, steps, root=0, fresh=False):
    """A run's cumulative rewards in a plain Gymnasium loop."""
    env_seed, agent_seed, instance_seed = run_seeds(root, run + 1)[run].tolist()
    env = gym.make(env_id, **({"instance_seed": instance_seed} if fresh else {}))
    agent = eg.agents.make(spelling, env, seed=agent_seed)
    obs, _ = env.reset(seed=env_seed)
    rewards = []
    for _ in range(steps):
        action = agent.act(obs)
        after, reward, terminated, truncated, _ = env.step(action)
        agent.update(obs, action, reward, after, terminated, truncated)
        obs = env.reset()[0] if terminated or truncated else after
        rewards.append(reward)
    return np.cumsum(rewards)


@pytest.mark.parametrize(
    ("env", "agent", "fresh"),
    [
        ("Bandit-Bernoulli-v0", "thompson", False),
        ("Bandit-Bernoulli-v0", "ucb1", True),
        ("RiverSwim-v0", "q-learning", False),
        ("FourRooms-v0", "q-learning:epsilon=1", False),
        ("FrozenLake-v1", "q-learning", False),
    ],
)
def test_a_run_is_the_plain_gymnasium_loop(compare, env, agent, fresh):
    curves = compare(agent, env, steps=200, seeds=3, seed=7, fresh_instances=fresh).curves
    for run, curve in curves.groupby("seed"):
        assert curve.step.tolist() == list(range(2, 201, 2))
        assert curve.reward.tolist() == by_hand(env, agent, run, 200, 7, fresh)[1::2].tolist()


@pytest.mark.compiled
@pytest.mark.parametrize(
    ("env", "agent", "budget"),
    [
        ("Bandit-Bernoulli-v0", "epsilon-greedy", {"steps": 1200}),
        ("FourRooms-v0", "q-learning:epsilon=1", {"episodes": 3}),  # Its tables grow.
    ],
)
def test_results_are_the_same_on_every_path_and_with_any_jobs(
    compare, monkeypatch, env, agent, budget
):
    def factory(env, seed):
        return eg.agents.make(agent, env, seed)

    def curves(source, **options):
        return compare({"a": source}, env, seeds=5, **budget, **options).curves

    fused = curves(agent, jobs=1)
    assert curves(factory).equals(fused)
    monkeypatch.setattr(scheduling, "BATCH_SECONDS", 0.0)
    assert curves(agent, jobs=3).equals(fused)
    monkeypatch.setenv("EXPLOREGYM_JIT", "0")
    assert curves(agent, wrappers=[gym.Wrapper]).equals(fused)


@pytest.mark.parametrize("agent", ["q-learning+count", "r-max:gamma=0.8", "psrl"])
def test_one_pair_serves_all_seeds_as_new_ones_would(compare, agent):
    task = make_task("RiverSwim-v0")
    (cell := Cell(task, agent, agent)).check(task.build())
    assert cell.path == "sweep"
    options = {"steps": 10, "seeds": 3, "metrics": ["policy_value", "coverage"]}
    stepped = compare(agent, "RiverSwim-v0", wrappers=[gym.Wrapper], **options)
    assert compare(agent, "RiverSwim-v0", **options).curves.equals(stepped.curves)


def test_a_run_depends_on_the_root_seed_and_its_number_only(compare):
    few, many = compare("thompson").runs, compare(["ucb1", "thompson"], seeds=9).runs
    assert many[many.agent == "thompson"].regret.tolist()[:4] == few.regret.tolist()
    assert compare("thompson", seed=1).runs.regret.tolist() != few.regret.tolist()


def test_a_kernel_agent_that_keeps_its_seed_is_built_for_each_run(compare):
    class Stubborn(eg.agents.IndexPolicy):
        favourite: int

        def setup(self):
            self.favourite = self.rng.integers(2)

        def index(self, arm, t):
            return float(arm == self.favourite)

    assert compare(Stubborn, seeds=12).runs.regret.round().nunique() == 2


def test_a_plain_agent_needs_only_act_and_update(compare):
    class Left:
        def __init__(self, env, seed=None):
            pass

        def act(self, obs):
            return 0

        def update(self, obs, action, reward, next_obs, terminated, truncated):
            pass

    runs = compare([Left], metrics=["pulls"]).runs
    assert list(runs)[:5] == ["env", "agent", "seed", "reward", "regret"]
    assert set(runs.agent) == {"Left"}
    assert runs.regret.tolist() == pytest.approx([30 * 0.6] * 4)
    assert runs.pulls_0.tolist() == [30] * 4
    assert runs.error.isna().all()


def test_an_unknown_wrapper_is_never_skipped(compare):
    def doubled(env):
        return gym.wrappers.TransformReward(env, lambda reward: 2 * reward)

    plain, wrapped = compare("random").runs, compare("random", wrappers=[doubled]).runs
    assert wrapped.reward.tolist() == (2 * plain.reward).tolist()
    assert wrapped.regret.isna().all()


def test_a_wrapper_that_a_factory_adds_is_played_through(compare):
    def factory(env, seed):
        left = gym.wrappers.TransformAction(env, lambda action: 0, env.action_space)
        return eg.agents.make("random", left, seed)

    assert compare(factory).runs.regret.tolist() == pytest.approx([18] * 4)


def test_an_environment_may_be_an_id_a_function_a_path_or_an_instance(compare, here):
    def make(**options):
        return gym.make("Bandit-Bernoulli-v0", **options)

    means = {"means": [0.2, 0.8]}
    expected = compare().runs.regret.tolist()
    assert compare(env="bandit-bernoulli-v0", env_kwargs=means).runs.regret.tolist() == expected
    assert compare(env=make, env_kwargs=means).runs.regret.tolist() == expected
    assert compare(env=make(**means)).runs.regret.tolist() == expected
    runs = compare("mine.Coin:bias=1", "mine.Lever:pay=2", metrics=["success", "episodes"]).runs
    totals = runs.loc[0, ["reward", "success", "successes", "episodes"]]
    assert totals.tolist() == [60, 1, 30, 30]


def test_success_is_the_share_of_the_last_hundred_episodes(compare, here):
    class Late(eg.Agent):
        played: int = 0

        def act(self, obs):
            return int(self.played >= 120)

        def update(self, *transition):
            self.played += 1

    runs = compare(Late, "mine.Lever", episodes=150, seeds=1, metrics="success").runs
    assert runs.loc[0, ["steps", "success", "successes"]].tolist() == [150, 0.3, 30]


def test_a_metric_takes_options(compare):
    def mistakes(epsilon):
        metric = f"PAC:gamma=0.5,epsilon={epsilon}"
        return compare("q-learning", "Chain-v0", seeds=2, metrics=metric).runs.pac_mistakes.sum()

    assert mistakes(1000) == 0 < mistakes(0.001)


def test_a_failing_run_is_recorded_and_not_averaged_over(compare, here):
    fragile = f"mine.Fragile:victim={run_seeds(0, 3)[2, 1]}"
    with pytest.warns(runner.FailedRunsWarning, match="unlucky"):
        results = compare({"fragile": fragile, "sound": "mine.Coin"})
    runs = results.runs
    assert runs.error.notna().tolist() == [False, False, True] + [False] * 5
    assert runs.error[2].startswith("RuntimeError: unlucky (mine.py, line")
    assert runs.reward.isna().tolist() == runs.error.notna().tolist()
    broken, sound = results.summary().to_dict("records")
    assert (broken["failed"], broken["verdict"], sound["verdict"]) == (1, "failed", "best")
    assert np.isnan([broken["reward"], broken["regret"], broken["rank"]]).all()
    assert "1 of 4 runs failed. Run 2: RuntimeError: unlucky" in repr(results)


def test_a_failure_in_a_sweep_leaves_the_later_runs_as_they_would_be(compare):
    class Picky(eg.agents.IndexPolicy):
        fussy: bool = False

        def index(self, arm, t):
            if self.fussy and t == 2 and self.means[0] == 1:
                raise ValueError("too good")
            return self.means[arm]

    eg.register("picky", Picky)
    try:
        with pytest.warns(runner.FailedRunsWarning):
            fussy = compare("picky:fussy=true", seeds=20, jobs=1).runs
        calm = compare("picky", seeds=20).runs
    finally:
        del eg.registry.AGENTS.targets["picky"]
    good = fussy.error.isna()
    assert 0 < good.sum() < 20
    assert fussy.regret[good].equals(calm.regret[good])


def test_curves_lose_points_as_runs_grow_in_number(compare, monkeypatch):
    fine = compare(steps=200).curves
    monkeypatch.setattr(plans, "CURVE_NUMBERS", 4 * 10 * 2)
    coarse = compare(steps=200).curves
    assert coarse.equals(fine[fine.step % 20 == 0].reset_index(drop=True))


def test_halting_stops_an_endless_run(compare, monkeypatch):
    def interrupt(self, running, seconds):
        raise KeyboardInterrupt

    monkeypatch.setattr(runner.Workers, "wait", interrupt)
    for wrappers in ([], [gym.Wrapper]):
        with pytest.raises(KeyboardInterrupt):
            compare(steps=1e12, wrappers=wrappers)
    for thread in threading.enumerate():
        if thread.name.startswith("exploregym"):
            thread.join(60)
            assert not thread.is_alive()


def test_results_pickle_whatever_made_them(compare):
    results = compare(env=lambda: gym.make("Bandit-Bernoulli-v0"))
    assert pickle.loads(pickle.dumps(results)).runs.equals(results.runs)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"env": "Bandit-Bernouli-v0"}, "Did you mean 'Bandit-Bernoulli-v0'"),
        ({"env": "Bandit-Bernoulli-v0:mean=[0.5]"}, "Did you mean 'means'"),
        ({"env": "Bandit-Bernoulli-v0:means=[0.5,1.5]"}, "1.5"),
        ({"env": "Bandit-Bernoulli-v0:means=[0.5,nan]"}, "(?i)nan|finite"),
        ({"env": "FrozenLake-v1:map_name=9x9"}, "Cannot make"),
        ({"env": "nowhere.Env"}, "Cannot import"),
        ({"env": 3}, "environment's id"),
        ({"env": lambda: 3}, "must return one Gymnasium environment"),
        ({"agents": ["ucb1", "thomson"]}, "Did you mean 'thompson'"),
        ({"agents": ["ucb1", "epsilon-greedy:epsilom=0.1"]}, "Did you mean 'epsilon'"),
        ({"agents": ["ucb1", "epsilon-greedy:epsilon=2"]}, "less than or equal to 1"),
        ({"agents": ["ucb1:seed=3"]}, "Each run gives the agent its seed"),
        ({"agents": ["ucb1", "ucb1"]}, "listed twice"),
        ({"agents": []}, "at least one agent"),
        ({"agents": [lambda env: None]}, r"must take \(env, seed\)"),
        ({"agents": [lambda env, seed: None]}, "no agent"),
        ({"agents": [object()]}, "each run needs a new agent"),
        ({"agents": ["q-learning"], "env": "Pendulum-v1"}, "q-learning on Pendulum-v1"),
        ({"steps": 0}, "steps must be a whole number"),
        ({"steps": 2.5}, "steps must be a whole number"),
        ({"steps": float("nan")}, "steps must be a whole number"),
        ({"steps": 5, "episodes": 5}, "not both"),
        ({"seeds": [1, 2]}, "seeds must be a whole number"),
        ({"seeds": 10**9}, "seeds must be a whole number"),
        ({"seed": -1}, "seed must be"),
        ({"jobs": 0}, "jobs must be"),
        ({"metrics": "sucess"}, "Did you mean 'success'"),
        ({"metrics": "pac:gama=0.9"}, "Did you mean 'gamma'"),
        ({"metrics": "pac:gamma=2", "env": "Chain-v0"}, "gamma"),
        ({"metrics": "pulls", "env": "FrozenLake-v1"}, "does not apply"),
        ({"fresh_instances": True, "env": "FrozenLake-v1"}, "Drop fresh_instances"),
        ({"wrappers": [3]}, "Each wrapper"),
        ({"episodes": 2, "env": "Bandit-Bernoulli-v0:max_episode_steps=-1"}, "never end"),
        ({"episodes": 2, "env": "RiverSwim-v0:max_episode_steps=-1"}, "never end"),
        ({"steps": 1e9, "env": "Bandit-Replay-v0"}, "runs out after"),
    ],
)
def test_bad_input_is_refused_before_any_run(compare, played, tmp_path, options, message):
    with pytest.raises(eg.InputError, match=message):
        compare(**options, out=tmp_path / "out")
    assert not played
    assert not (tmp_path / "out").exists()


class Stubborn(eg.Agent):
    action: int = 0

    def act(self, obs):
        return self.action

    def update(self, *transition):
        pass


def test_an_agent_that_idles_does_not_outrank_one_that_sometimes_wins(compare, tmp_path):
    env = "GridWorld-v0:map=^ST,max_episode_steps=30"
    agents = {"idle": lambda env, seed: Stubborn(env, action=2), "random": "random"}
    compare(agents, env, out=tmp_path)
    idle, random = eg.load_results(tmp_path).summary().itertuples()
    assert idle.regret == 1 < random.regret
    assert (idle.rank, random.rank) == (2, 1)
    assert "ranked by regret" in repr(compare("random", env, episodes=3))
    for fair in ("DeepSea-v0", "GridWorld-v0:map=S.T", "CliffWalking-v1"):
        assert "ranked by regret" in repr(compare("random", fair))


def test_a_toy_text_success_is_an_ending_that_pays(compare):
    lake = {"desc": ["HSG"], "is_slippery": False}
    runs = compare("random", "FrozenLake-v1", env_kwargs=lake, metrics=["success", "episodes"]).runs
    assert runs.successes.tolist() == runs.reward.tolist()
    assert 0 < runs.successes.sum() < runs.episodes.sum()


def test_more_episodes_than_a_log_holds_are_refused_at_once(compare):
    with pytest.raises(eg.InputError, match="runs out after 30 episodes"):
        compare("random", "Bandit-Replay-v0", episodes=31)
