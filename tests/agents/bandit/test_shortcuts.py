"""Each speed trick against the plain algorithm."""

import numpy as np
import pytest
from scipy import stats

import exploregym as eg
from exploregym.agents.bandit.beta_sampling import CoinBeta, FastBeta, SparseBeta
from exploregym.agents.bandit.formulas import kl_upper
from exploregym.agents.bandit.race import Race, Scan
from exploregym.agents.bandit.tournament import Tournament
from exploregym.agents.bandit.weights import CoolingWeights, FreshWeights, SlottedWeights, Weights
from exploregym.jit import fused
from exploregym.rng import Random

RACERS = [
    *("greedy", "epsilon-greedy", "ucb-tuned", "moss", "kl-ucb"),
    *("kl-ucb:horizon=500", "interval-estimation", "gaussian-ucb", "bayes-ucb"),
    *("bayes-ucb:std=0.5", "gittins:gamma=0.5"),
]


def pulls(agent, steps, seed):
    """Choose and learn, with some feedback about other arms; yield before each choice is used."""
    rng = np.random.default_rng(seed)
    means = rng.choice([0, 0.4, 0.5, 0.55, 0.9], agent.n_actions)
    for _ in range(steps):
        arm = agent.act()
        yield arm
        others = rng.integers(agent.n_actions, size=rng.choice(3, p=[0.9, 0.05, 0.05]))
        for each in [arm, *others]:
            agent.update(None, each, float(rng.random() < means[each]))


@pytest.mark.parametrize("arms", [1, 4, 40])
@pytest.mark.parametrize("name", RACERS)
def test_a_race_pulls_the_same_arms_as_a_scan(name, arms):
    fast, plain = (eg.agents.make(name, arms, seed=1) for _ in range(2))
    assert type(fast.contest) is Race
    plain.contest = Scan(arms)
    assert list(pulls(fast, 300, 0)) == list(pulls(plain, 300, 0))


@pytest.mark.parametrize("arms", [1, 2, 7, 40])
@pytest.mark.parametrize("name", ["ucb1", "ucb1:c=0", "sliding-window-ucb:window=60"])
def test_a_tournament_picks_evenly_among_the_highest_indices(name, arms):
    agent = eg.agents.make(name, arms, seed=1)
    assert type(agent.contest) is Tournament
    ranks = []
    for arm in pulls(agent, 600, 0):
        indices = agent.indices()
        best = np.flatnonzero(indices == indices.max()).tolist()
        assert arm in best
        assert {agent.act() for _ in range(25 * len(best) * (len(best) < 4))} in (set(), set(best))
        ranks.append((best.index(arm) + agent.rng.random()) / len(best))
    assert stats.kstest(ranks, "uniform").pvalue > 1e-4


@pytest.mark.parametrize("arms", [1, 2, 7])
@pytest.mark.parametrize("name", ["explore-then-commit:m=40", "successive-elimination:delta=0.9"])
def test_a_rota_picks_evenly_among_the_least_pulled_arms(name, arms):
    agent = eg.agents.make(name, arms, seed=1)
    for _ in pulls(agent, 600, 0):
        due = np.flatnonzero(agent.probabilities())
        assert {agent.act() for _ in range(20 * due.size)} == set(due)


@pytest.mark.parametrize("arms", [1, 2, 9])
@pytest.mark.parametrize(
    "name",
    [
        *("greedy:learning_rate=0.3", "epsilon-greedy", "interval-estimation", "gaussian-ucb"),
        *("ucb1", "ucb1:c=0", "kl-ucb", "kl-ucb:horizon=1", "kl-ucb:horizon=500"),
    ],
)
def test_the_shortcuts_for_lanes_and_for_one_run_pull_the_same_arms_as_a_scan(name, arms):
    alone, in_lanes, plain = (eg.agents.make(name, arms, seed=1) for _ in range(3))
    assert in_lanes.prepare_lanes()
    plain.contest = Scan(arms)
    assert len({type(agent.contest) for agent in (alone, in_lanes, plain)}) == 3
    assert list(pulls(in_lanes, 300, 0)) == list(pulls(plain, 300, 0)) == list(pulls(alone, 300, 0))


def test_a_tangent_lies_above_the_kl_index_by_no_more_than_its_slack():
    rng, agent, reach = np.random.default_rng(0), eg.agents.KLUCB(1), 1 / 24
    for _ in range(2000):
        n = agent.counts[0] = int(10 ** rng.uniform(0, 6))
        mean = agent.means[0] = rng.choice([0, 1 / n, 1 - 1 / n, rng.random()])
        agent.t = n + int(10 ** rng.uniform(0, 7))
        base, slope, slack = agent.tangent(0, reach)
        for level in np.log(agent.t) + np.array([0, reach]):
            assert -1e-10 < base + slope * level - kl_upper(mean, level / n) < slack


def test_a_new_formula_does_not_inherit_the_promise_to_be_monotone():
    class Falling(eg.agents.MOSS):
        def index(self, arm, t):
            return self.means[arm] - t / self.counts[arm]

    agent = Falling(3)
    assert type(agent.contest) is Scan

    class Sinking(eg.agents.Greedy):
        index = Falling.index

    assert (agent := Sinking(3)).prepare_lanes()
    assert type(agent.contest) is Scan


@fused
def count_winners(belief, rng, counts):
    for _ in range(200_000):
        counts[belief.best_of_sample(rng)] += 1


@pytest.mark.compiled
@pytest.mark.parametrize(("cls", "arms"), [(FastBeta, 6), (SparseBeta, 70)])
@pytest.mark.parametrize("most", [0, 3, 60])
def test_a_fast_sampler_picks_each_arm_as_often_as_it_is_best(cls, arms, most):
    rng, belief = np.random.default_rng(most), cls(arms, (1, 1))
    for arm in range(arms):
        for _ in range(rng.integers(most + 1)):
            belief.learn(None, arm, float(rng.random() < 0.7 + 0.25 * (arm % 3 == 0)))
    assert_wins_as_often_as_best(belief)


@pytest.mark.compiled
@pytest.mark.parametrize("setbacks", [0, 25])
def test_outsiders_win_their_share_even_under_a_stale_threshold(setbacks):
    belief, records = FastBeta(6, (1, 1)), [(0, 7), (3, 6), (1, 3), (18, 22), (40, 40), (210, 90)]
    for arm, (wins, losses) in enumerate(records):
        for reward in [1.0] * wins + [0.0] * losses:
            belief.due = 0
            belief.learn(None, arm, reward)
    for arm, reward in [(1, 0.0), (3, 1.0), *[(5, 0.0)] * setbacks]:
        belief.learn(None, arm, reward)
    assert 0 < np.count_nonzero(belief.hazards) < 6
    assert belief.threshold == pytest.approx(0.620, abs=1e-3)  # 211/302, less three deviations.
    assert_wins_as_often_as_best(belief)


def assert_wins_as_often_as_best(belief):
    x = (np.arange(50_000)[:, None] + 0.5) / 50_000
    law = stats.beta(*belief.shapes.T)
    below = law.logcdf(x).clip(-700)
    chances = (law.pdf(x) * np.exp(below.sum(1, keepdims=True) - below)).mean(0)
    counts = np.zeros(chances.size)
    count_winners(belief, Random(), counts)
    rare = chances < 1e-4
    seen = np.append(counts[~rare], counts[rare].sum() + 5)
    expected = np.append(chances[~rare], chances[rare].sum() + 5 / 200_000)
    assert stats.chisquare(seen, expected / expected.sum() * seen.sum()).pvalue > 1e-3


@pytest.mark.compiled
def test_the_fast_gamma_draw_has_the_right_law_at_the_smallest_shape():
    @fused
    def fill(belief, rng, draws):
        for i in range(draws.size):
            belief.best_of_sample(rng)
            draws[i] = 2 / 3 * (1 + belief.offsets[i % 2, i // 2 % 2]) ** 3

    draws = np.zeros(300_000)
    fill(FastBeta(2, (1, 1)), Random(), draws)
    assert stats.kstest(draws, "expon").pvalue > 1e-3


def test_a_prior_below_one_gets_the_plain_sampler():
    assert type(eg.agents.Thompson(100, alpha=0.5).belief) is CoinBeta


def wander(cls, arms, steps):
    """Weights after each of many new scores, a few of them far off."""
    rng, weights = np.random.default_rng(0), cls(arms, 1.0)
    for t in range(2, steps):
        arm = rng.integers(arms)
        jump = rng.choice([-0.3, 0.2, 1e4, -1e4], p=[0.7, 0.298, 0.001, 0.001])
        weights.set_score(
            arm, weights.scores[arm] + (-abs(jump) if cls is CoolingWeights else jump)
        )
        weights.cool(t**-0.5)
        yield weights


@pytest.mark.parametrize("cls", [Weights, FreshWeights, SlottedWeights, CoolingWeights])
def test_cached_weights_equal_fresh_ones_and_fit_their_slots(cls):
    for weights in wander(cls, 5, 5000):
        assert [weights.chance(arm) for arm in range(5)] == pytest.approx(weights.all(), abs=1e-12)
        if isinstance(weights, SlottedWeights):
            spare = np.diff(weights.starts) - [weights.weight(arm) for arm in range(5)]
            assert spare.min() >= -1e-15 * weights.total


@pytest.mark.parametrize("arms", [1, 3, 41])
@pytest.mark.parametrize("cls", [Weights, FreshWeights, SlottedWeights, CoolingWeights])
def test_weights_draw_each_arm_with_its_chance(cls, arms):
    rng, *_, weights = Random(), *wander(cls, arms, 30)
    weights.set_score(0, weights.scores[0] - 0.15 / weights.rate)  # Now its slot is too long.
    weights.cool(weights.rate)
    counts = np.bincount([weights.draw(rng) for _ in range(20_000)], minlength=arms)
    assert counts.size == arms
    assert arms == 1 or stats.chisquare(counts, weights.all() * 20_000).pvalue > 1e-3


@pytest.mark.parametrize("arms", [2, 20])
@pytest.mark.parametrize("name", ["exp3", "exp3:mix=0.1", "exp3:horizon=9"])
def test_a_vanishing_probability_leaves_the_weights_usable(name, arms):
    agent = eg.agents.make(name, arms, seed=0)
    for arm, reward in [(0, 0.0), (1, 0.0), (0, 1.0)]:
        agent.update(None, arm, reward, probability=5e-324)
    assert agent.act() in range(arms)
    assert 0 < agent.probability <= 1
