import numpy as np
import pytest
from stable_baselines3 import A2C

from exploregym.experiments import checkpoints, deep, runner, workers

SMALL = "a2c:n_envs=2,n_steps=5"


def test_the_copies_of_an_sb3_run_add_up_to_one_curve(compare):
    results = compare(SMALL, steps=45, seeds=2, metrics="pulls")
    curves = results.curves
    assert (curves.pulls_0 + curves.pulls_1).tolist() == curves.step.tolist()
    assert curves.regret.tolist() == pytest.approx((0.6 * curves.pulls_0).tolist())
    assert results.runs.regret.nunique() == 2


def test_sb3_gives_the_same_results_in_a_process(compare, monkeypatch):
    alone = compare(SMALL, seeds=3, jobs=1)
    monkeypatch.setattr(workers, "PATIENCE", 0.0)
    assert compare(SMALL, seeds=3, jobs=2).curves.equals(alone.curves)


def test_reward_leaves_out_the_bonus(compare, here):
    runs = compare(f"{SMALL}+count", "mine.Lever", episodes=20, seeds=1, metrics="success").runs
    assert (runs.steps[0], runs.reward[0]) == (20, runs.successes[0])


def test_a_function_may_return_an_sb3_model(compare):
    runs = compare(
        lambda env, seed: A2C("MlpPolicy", env, seed=seed), seeds=1, metrics="pulls"
    ).runs
    assert runs.pulls_0[0] + runs.pulls_1[0] == 30


def test_a_model_that_ignores_its_environment_fails(compare):
    with pytest.warns(runner.FailedRunsWarning, match="the environment that it is given"):
        compare(lambda env, seed: A2C("MlpPolicy", "CartPole-v1"), seeds=1, steps=5)


def test_a_broken_run_goes_on_from_its_checkpoint(compare, monkeypatch, tmp_path):
    options = {"agents": f"{SMALL}+count", "steps": 50, "seeds": 1, "metrics": "pulls"}
    unbroken = compare(**options).curves
    counted, count = [], deep.Tally.count

    def counting(tally, *step):
        counted.append(tally.run.steps)
        if len(counted) == 35:
            raise MemoryError
        count(tally, *step)

    monkeypatch.setattr(checkpoints, "SECONDS_BETWEEN", 0.0)
    monkeypatch.setattr(deep.Tally, "count", counting)
    with pytest.warns(runner.FailedRunsWarning):
        compare(**options, out=tmp_path)
    assert len(list(tmp_path.glob("checkpoints/*/model-*"))) == 1
    curves = compare(**options, out=tmp_path).curves
    assert counted[35:] == list(range(30, 50))
    assert curves[:30].equals(unbroken[:30])
    assert np.array_equal(curves.pulls_0 + curves.pulls_1, curves.step)
    assert not list(tmp_path.glob("checkpoints/*"))
