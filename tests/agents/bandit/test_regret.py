"""Published figures and known contrasts. benchmarks/bandit_figures.py prints them all."""

import math

import gymnasium as gym
import pytest

import exploregym as eg
from exploregym.agents.bandit import NAMES

pytestmark = pytest.mark.compiled
BERNOULLI = "Bandit-Bernoulli-v0"
SMALL_MEANS = [0.1, 0.05, 0.05, 0.05, 0.02, 0.02, 0.02, 0.01, 0.01, 0.01]


def regrets(agent, steps, seeds, env=BERNOULLI, **options):
    results = eg.compare(env, [agent], steps=steps, seeds=seeds, env_kwargs=options, progress=False)
    assert results.runs.error.isna().all()
    return results.runs.regret


@pytest.mark.parametrize(
    ("agent", "mean", "error"),
    [
        ("ucb1", 119.21, 0.23),
        ("kl-ucb", 66.04, 1.01),
        ("thompson", 54.03, 0.98),
        ("moss", 75.10, 0.98),
        ("moss:horizon=2000", 82.85, 0.97),
        ("bayes-ucb", 59.90, 0.83),
        ("exp3:mix=0.1", 115.02, 0.41),
    ],
)
def test_regret_matches_smpybandits(agent, mean, error):
    ours = regrets(agent, 2000, 1000, means=SMALL_MEANS)
    assert abs(ours.mean() - mean) < 3 * math.hypot(error, ours.sem())


@pytest.mark.parametrize(
    ("agent", "least", "most"),
    [
        ("greedy", 8, 11),
        ("epsilon-greedy", 8, 11),
        ("epsilon-greedy:schedule=auer,c=1,d=0.3", 1, 2),
        ("ucb1", 1, 2),
        ("kl-ucb", 1, 2),
        ("thompson", 1, 2),
    ],
)
def test_ten_times_the_steps_tell_linear_regret_from_logarithmic(agent, least, most):
    short, long = (regrets(agent, n, 100, means=[0.2, 0.5, 0.8]).mean() for n in (10**4, 10**5))
    assert least < long / short < most


def test_an_oblivious_adversary_beats_ucb1_but_not_exp3():
    env = "Bandit-Adversarial-v0"
    arms = gym.make(env).action_space.n
    short, long = (regrets("ucb1", steps, 20, env).mean() for steps in (10**4, 10**5))
    bound = math.sqrt(2 * 10**5 * arms * math.log(arms))
    assert long > 5 * short
    assert regrets("exp3:horizon=100000", 10**5, 50, env).mean() < bound < long / 5


def test_delay_costs_thompson_less_than_ucb1():
    def cost(agent):
        late, prompt = (regrets(agent, 10_000, 100, **x).mean() for x in ({"delay": 100}, {}))
        return late - prompt

    assert 0 < cost("thompson") < cost("ucb1") / 2


@pytest.mark.parametrize("agent", ["sliding-window-ucb", "discounted-ucb"])
def test_forgetting_pays_after_a_change(agent):
    def after_change(name):
        options = {"means": [[0.7, 0.5, 0.2], [0.2, 0.5, 0.6]], "change_points": [50_000]}
        before, after = (
            regrets(name, steps, 50, "Bandit-Switching-v0", **options).mean()
            for steps in (50_000, 55_000)
        )
        return after - before

    assert after_change(agent) < after_change("ucb1")


def test_successive_elimination_errs_in_at_most_delta_of_runs():
    env, wrong = gym.make(BERNOULLI, means=[0.45, 0.5, 0.6]), 0
    for seed in range(200):
        agent = eg.agents.SuccessiveElimination(env, seed, epsilon=0.05, delta=0.1).learn(20_000)
        assert 0 < agent.stopped_at < 20_000
        assert agent.counts.max() > 20_000 - agent.stopped_at
        wrong += agent.act() != 2
    assert wrong <= 20


@pytest.mark.parametrize("name", NAMES)
def test_awkward_problems_cause_no_overflow_or_nan(name):
    slow = name in ("ids", "gittins")
    feedback = "full" if name == "hedge" else "bandit"
    for means in ([0.5], [0.5] * 3, [0, 0], [1, 1]):
        assert regrets(name, 500 if slow else 10**5, 1, means=means, feedback=feedback)[0] == 0
    for means, steps in [([0.1, 0.9, 0.1], 10**7), ([0, 1, 0], 10**5)]:
        steps = 20_000 if slow else steps
        regret = regrets(name, steps, 1, means=means, feedback=feedback)[0]
        # A NaN would pin the choice to the first arm or the last.
        assert regret < steps * {"random": 0.7, "greedy": 1}.get(name, 0.1)
