import collections

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import exploregym as eg
from exploregym.wrappers import Count, with_bonus
from exploregym.wrappers.shaping import LONGEST, Coverage, Shaper, Visits


def test_shaping_on_numbers_worked_by_hand():
    shaper = Shaper(scale=0.5, normalize=True, center=True, window=100)
    assert shaper.shape(2, True, True) == 0  # x = 1, and so is its mean.
    assert shaper.shape(6, True, True) == 0.5 * (1.5 - 1.25)  # The usual score is now 4.
    assert shaper.shape(9, False, True) == pytest.approx(0.5 * -2.5 / 3)
    assert shaper.shape(4000, True, False) == pytest.approx(0.5 * (10 - 2.5 / 3))
    assert (shaper.usual, shaper.steps) == (4, 3)


def test_the_unit_of_a_score_does_not_matter_and_the_mean_is_taken_off():
    scores = np.random.default_rng(0).exponential(size=3000)
    paid = []
    for unit in (1e-9, 1e9):
        shaper = Shaper(scale=1, normalize=True, center=True, window=100)
        paid.append([shaper.shape(unit * score, True, True) for score in scores])
    np.testing.assert_allclose(*paid, atol=1e-9)
    assert abs(np.mean(paid[0])) < 0.02 < np.std(paid[0])


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(0, 2**32), st.integers(2, 200))
def test_visits_match_a_counter_for_each_copy(seed, kinds):
    rng, visits = np.random.default_rng(seed), Visits(2)
    keys = rng.integers(-(2**63), 2**63, kinds).tolist()
    expected = [collections.Counter(), collections.Counter()]
    for copy, kind in rng.integers([2, kinds], size=(300, 2)).tolist():
        if rng.random() < 0.01:
            visits.forget(copy)
            expected[copy].clear()
        expected[copy][kind] += 1
        assert visits.visit(copy, keys[kind]) == expected[copy][kind]


def test_an_unending_episode_is_forgotten_now_and_then():
    visits = Visits(1)
    visits.visit(0, 7)
    visits.lengths[0] = LONGEST
    assert visits.visit(0, 7) == 1


@pytest.mark.parametrize("distinct", [0, 10, 30_000])
def test_coverage_is_within_a_few_per_cent(distinct):
    coverage = Coverage()
    for key in [*range(distinct), *range(min(distinct, 10))]:
        coverage.add(key)
    assert coverage.estimate() == pytest.approx(distinct, rel=0.05)


def lake_bonuses(bonus, actions, **options):
    env = with_bonus(gym.make("FrozenLake-v1", is_slippery=False), bonus, **options)
    env.reset()
    return [env.reset() and None if a is None else env.step(a)[1] for a in actions]


def test_the_gate_pays_once_an_episode_and_never_for_the_start():
    right, left = 2, 0
    paid = lake_bonuses("count", [right, left, right, None, right], raw=True, first_visit=True)
    assert paid == [1, 0, 0, None, pytest.approx(3**-0.5)]


def test_sums_and_products():
    stay = [0] * 3
    total = lake_bonuses(Count(raw=True, scale=2) + Count(raw=True, form="inverse"), stay)
    assert total == pytest.approx([2 + 1 / 2, 2**0.5 + 1 / 3, 2 / 3**0.5 + 1 / 4])
    assert lake_bonuses("count:scale=2+count:form=inverse", stay, raw=True) == total
    product = lake_bonuses(Count(raw=True, scale=6) * Count(), stay)
    assert product == pytest.approx([6, 3, 2])
    assert lake_bonuses(Count(scale=6), stay[:1], raw=True) == [6]


def test_combine_and_dropping_the_reward(toys):
    env = with_bonus(toys.Corridor(), toys.Spy, raw=True, extrinsic=0.5, combine=np.multiply)
    env.reset()
    assert env.step(0)[1:] == (50, False, False, {"extrinsic_reward": 1, "intrinsic_reward": 100})
    env = with_bonus(toys.Corridor(), combine=lambda intrinsic, extrinsic: np.nan * intrinsic)
    env.reset()
    with pytest.raises(eg.InputError, match="finite"):
        env.step(0)


@pytest.mark.parametrize(
    ("observations", "continuous", "gated"),
    [
        (gym.spaces.Discrete(4), False, False),
        (gym.spaces.Box(0, 1, (8,)), False, True),
        (gym.spaces.Box(0, 1, (8,)), True, False),
        (gym.spaces.Box(0, 1, (9,)), True, True),
        (gym.spaces.Box(0, 9, (2,), np.uint8), True, True),
    ],
)
def test_the_gate_is_off_for_labels_and_for_smooth_control(observations, continuous, gated):
    actions = gym.spaces.Box(-1, 1) if continuous else gym.spaces.Discrete(2)
    assert Count().attach(observations, actions).first_visit == gated


def test_simhash_keys_are_the_fingerprints_of_its_codes():
    coder = eg.wrappers.SimHash().attach(space := gym.spaces.Box(-1, 1, (9,)), space)
    obs = np.random.default_rng(0).uniform(-1, 1, (20, 9))
    assert coder.keys(obs).tolist() == coder.fingerprint(coder.codes(obs)).tolist()
    assert len(set(coder.keys(obs))) == 20
