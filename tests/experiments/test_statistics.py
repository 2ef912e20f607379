import numpy as np
import pytest
from scipy import stats

import exploregym as eg
from exploregym.experiments import statistics
from exploregym.experiments.records import Batch, Entry, Place, Series


def results_of(metric="reward", **envs):
    """Results with these totals, by environment and agent."""
    series, columns = [], list(dict.fromkeys(["reward", metric]))
    for env, agents in envs.items():
        for agent, totals in agents.items():
            series.append(Series(Entry(env, agent, "", {}, len(totals), "step", 1, 1, columns)))
            values = np.repeat(np.array(totals, float)[:, None, None], len(columns), axis=2)
            series[-1].add(Batch(0, values, {}))
    return eg.Results(series, {env: Place({}) for env in envs}, {})


def test_the_mean_has_students_interval():
    row = results_of(e={"a": [1, 2, 3]}).summary().loc[0]
    half = 4.302653 / np.sqrt(3)
    assert [row.reward_low, row.reward, row.reward_high] == pytest.approx([2 - half, 2, 2 + half])
    assert np.isnan(results_of(e={"a": [1]}).summary().reward_low[0])


def test_the_median_and_interquartile_mean_ignore_an_outlier():
    results = results_of(e={"a": [0, 1, 2, 3, 5, 10, 11, 1000]})
    assert results.summary(statistic="median").reward[0] == 4
    assert results.summary(statistic="iqm").reward[0] == 5
    assert results.summary(bootstrap=True).reward_low[0] > 0 > results.summary().reward_low[0]


@pytest.mark.parametrize("size", [400, 50_000])
def test_a_bootstrap_interval_has_the_width_that_theory_gives(monkeypatch, size):
    monkeypatch.setattr(statistics, "LARGEST_RESAMPLE", 1000)
    sample = np.random.default_rng(0).normal(size=size)
    mean, low, high = statistics.estimate(sample, bootstrap=True)
    assert mean == sample.mean()
    assert high - low == pytest.approx(2 * 1.96 / np.sqrt(size), rel=0.1)


def test_pairing_tells_apart_agents_whose_intervals_overlap():
    luck = np.array([0, 100, 200, 300])
    close, noisy = luck + np.array([1, 1.1, 0.9, 1]), luck[::-1]
    results = results_of(e={"base": luck, "close": close, "noisy": noisy})
    verdicts = ["worse", "best", "cannot be told apart from the best"]
    assert results.summary().verdict.tolist() == verdicts
    row = results.differences().loc[0]
    expected = stats.ttest_rel(close, luck).confidence_interval(1 - 0.05 / 3)
    assert (row.agent, row.other, row.verdict) == ("close", "base", "better")
    assert (row.difference_low, row.difference_high) == pytest.approx(tuple(expected))
    assert row.probability_of_improvement == 10 / 16


def test_less_regret_is_better():
    results = results_of("regret", e={"a": [5, 6, 7], "b": [1, 2, 5]})
    assert results.summary()["rank"].tolist() == [2, 1]
    assert results.summary("reward")["rank"].tolist() == [1, 2]
    assert results.differences().probability_of_improvement[0] == 8.5 / 9


def test_equal_agents_are_seldom_told_apart():
    rng = np.random.default_rng(0)
    envs = {f"e{i}": dict(zip("abcd", rng.normal(size=(4, 8)), strict=True)) for i in range(400)}
    summary = results_of(**envs).summary()
    assert summary[summary.verdict == "worse"].env.nunique() / 400 < 0.07


def test_scores_run_from_the_baseline_to_the_best_there_is():
    envs = {
        "small": {"random": [10, 10], "a": [4, 6], "b": [20, 20]},
        "large": {"random": [1000, 1000], "a": [100, 100], "b": [0, 0]},
    }
    scores = results_of("regret", **envs).scores().set_index("agent")
    assert scores.loc["a", ["score", "small", "large"]].tolist() == pytest.approx([0.7, 0.5, 0.9])
    assert scores.loc["a", ["score_low", "score_high"]].tolist() == pytest.approx([0.65, 0.75])
    assert scores.loc["b", ["small", "large"]].tolist() == [-1, 1]
    by_reward = results_of(**envs).scores(baseline="a").set_index("agent")
    assert by_reward.loc["random", ["small", "large"]].tolist() == pytest.approx([1 / 3, 1])


def test_an_agent_that_skipped_an_environment_has_no_overall_score():
    scores = results_of(one={"a": [1, 1], "b": [2, 2]}, two={"a": [3, 3]}).scores()
    assert scores.agent.tolist() == ["a", "b"]
    assert scores.score.isna().tolist() == [False, True]


@pytest.mark.parametrize(
    "options",
    [{"metric": "rewad"}, {"metric": "regret"}, {"statistic": "mode"}, {"confidence": 95}],
)
def test_a_bad_request_is_refused(options):
    with pytest.raises(eg.InputError):
        results_of(e={"a": [1, 2]}).summary(**options)
