"""Runs that are played side by side, in vector lanes, against the same runs played alone."""

import math

import pytest

import exploregym as eg
from exploregym.experiments import abreast, running
from exploregym.experiments.runner import FailedRunsWarning

pytestmark = pytest.mark.compiled
BERNOULLI = "Bandit-Bernoulli-v0:n_arms=4"


@pytest.fixture
def both_ways(compare, monkeypatch):
    """Two comparisons: in lanes on any processor, and interpreted. Also the groups of lanes."""

    def call(agent, env=BERNOULLI, seeds=11, **options):
        groups, play = [], abreast.Abreast.play
        monkeypatch.setattr(abreast, "best_width", lambda: 8)
        monkeypatch.setattr(
            abreast.Abreast, "play", lambda *a: groups.append(len(a[1])) or play(*a)
        )
        monkeypatch.setattr(abreast, "FEWEST_RUNS", 1)
        monkeypatch.setattr(abreast, "FEWEST_STEPS", 0)
        options = (
            {"seeds": seeds, "jobs": 1}
            | ({} if "episodes" in options else {"steps": 150})
            | options
        )
        together = compare([agent], env, **options)
        monkeypatch.setattr(abreast, "FEWEST_STEPS", math.inf)
        monkeypatch.setenv("EXPLOREGYM_JIT", "0")
        return together, compare([agent], env, **options), sorted(groups)

    return call


@pytest.mark.parametrize(
    ("agent", "env"),
    [
        *((name, BERNOULLI) for name in ("epsilon-greedy", "ucb1", "kl-ucb", "thompson", "exp3")),
        ("softmax", "Bandit-Gaussian-v0:n_arms=20"),
        ("thompson", "Bandit-Drifting-v0:n_arms=3,std=1"),
        ("moss", "Bandit-Switching-v0:n_arms=3,period=40,delay=[0,5]"),
        ("tsallis-inf", "Bandit-Adversarial-v0:n_arms=3,adversary=adaptive"),
        ("hedge", "Bandit-Beta-v0:n_arms=2,feedback=full"),
        ("linucb", "Bandit-Linear-v0:n_arms=3,n_features=2"),
        ("exp4", "Bandit-Experts-v0:n_arms=2,n_experts=3"),
    ],
)
def test_lanes_give_the_curves_of_the_interpreter(both_ways, agent, env):
    together, alone, groups = both_ways(agent, env, metrics=["best_arm", "pulls"])
    assert groups == [3, 8]
    assert together.curves.equals(alone.curves)


def test_so_do_episodes_on_several_threads(both_ways):
    limited = {"env_kwargs": {"max_episode_steps": 7}}
    together, alone, groups = both_ways("ucb1", seeds=30, episodes=5, jobs=2, **limited)
    assert groups == [6, 8, 8, 8]
    assert together.curves.equals(alone.curves)


class Touchy(eg.agents.IndexPolicy):
    """A user's formula, which fails on an unlucky run."""

    def index(self, arm, t):
        luck = math.nan if self.rng.random() < 5e-4 else 0.0
        return self.means[arm] + math.sqrt(math.log(t) / self.counts[arm]) ** 2 + luck


def test_a_run_that_fails_has_its_error_and_spoils_no_other(both_ways):
    with pytest.warns(FailedRunsWarning, match="index is NaN"):
        together, alone, groups = both_ways(Touchy, seeds=32)
    assert groups == [8] * 4
    assert 0 < together.runs.error.notna().sum() < 32
    assert together.runs.equals(alone.runs)


class Rooted(eg.agents.IndexPolicy):
    def index(self, arm, t):
        return self.means[arm] + self.counts[arm] ** -0.25


def test_a_formula_that_lanes_cannot_follow_is_played_alone(both_ways):
    together, alone, groups = both_ways(Rooted)
    assert groups == []
    assert together.runs.equals(alone.runs)


def test_a_small_comparison_prepares_no_lanes(compare, monkeypatch):
    monkeypatch.setattr(running, "Abreast", None)
    assert len(compare("ucb1", seeds=100).runs) == 100
