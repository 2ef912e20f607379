"""Each formula, against numbers that a person can work out or a plain second calculation."""

import copy
import math

import numpy as np
import pytest
import torch
from gymnasium import spaces
from scipy import integrate, stats

import exploregym as eg
from exploregym import wrappers as w
from exploregym.registry import BONUSES
from exploregym.wrappers.cts import ContextTrees
from exploregym.wrappers.densities import Empirical, Factored
from exploregym.wrappers.encoders import Exact
from exploregym.wrappers.features import Features, Moments

TWO, SIX = spaces.Discrete(2), spaces.Discrete(6)
PLANE = spaces.Box(-np.inf, np.inf, (2,))


def scores(bonus, batches):
    found = []
    for batch in batches:
        found.append(bonus.score(batch)[0])
        bonus.update(batch)
    return found


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, [1, 2**-0.5, 1, 3**-0.5]),
        ({"form": "inverse"}, [1 / 2, 1 / 3, 1 / 2, 1 / 4]),
        ({"form": "indicator", "m": 2}, [1, 1, 1, 0]),
        ({"of": "pairs"}, [1, 1, 2**-0.5, 3**-0.5]),
    ],
)
def test_counts(toys, options, expected):
    steps = [(0, 0, 4), (0, 1, 4), (0, 1, 5), (0, 1, 4)]
    batches = [toys.batch([after], [obs], [action]) for obs, action, after in steps]
    assert scores(w.Count(**options).attach(SIX, TWO), batches) == pytest.approx(expected)


def test_under_the_empirical_density_the_pseudo_count_is_the_count(toys):
    history = [3, 3, *np.random.default_rng(0).integers(5, size=60)]
    density = Empirical(SIX)
    for t, obs in enumerate(history):
        counts = density.pseudo_counts(density.read(np.arange(6)))
        np.testing.assert_allclose(counts, np.bincount(history[:t], minlength=6), atol=1e-9)
        density.update(density.read([obs]))
    bonus = w.PseudoCount(model="empirical").attach(SIX, TWO)
    paid = scores(bonus, [toys.batch([obs]) for obs in (1, 2, 1)])
    assert paid == pytest.approx([10, 10, 1.01**-0.5])


def test_information_gain_is_below_prediction_gain_which_is_below_one_over_the_pseudo_count(toys):
    batches = [toys.batch([obs]) for obs in np.random.default_rng(0).integers(6, size=100)]
    bonuses = w.InformationGain(of="states"), w.PredictionGain(model="dirichlet")
    information, prediction, pseudo = (
        np.array(scores(bonus.attach(SIX, TWO), batches))
        for bonus in (*bonuses, w.PseudoCount(model="dirichlet"))
    )
    assert prediction[0] == pytest.approx(math.log((7 / 6 / 2) / (1 / 6)))
    assert np.all((information > 0) & (information <= prediction))
    assert np.all(prediction <= 1 / (pseudo**-2 - 0.01))


def test_the_dirichlet_kl_is_exact_and_kept_for_each_pair(toys):
    bonus = w.InformationGain(prior=2).attach(TWO, TWO)
    bonus.update(toys.batch([1, 1, 0, 1], obs=[0, 0, 0, 1]))
    old, new = stats.beta(3, 2), stats.beta(4, 2)
    exact = integrate.quad(lambda p: new.pdf(p) * (new.logpdf(p) - old.logpdf(p)), 0, 1)[0]
    found = bonus.score(toys.batch([1, 1], obs=[0, 0], action=[0, 1]))
    assert found == pytest.approx([exact, math.log(2) - 0.5])


def test_the_factored_model_multiplies_its_factors():
    density = Factored(spaces.MultiDiscrete([2, 4]))
    density.update(density.read([[0, 3], [0, 3], [1, 3]]))
    now, then = np.exp(density.log_probs(density.read([[0, 1]])))
    assert [*now, *then] == pytest.approx([2.5 / 4 * 0.25 / 3, 3.5 / 5 * 1.25 / 4])


def test_a_users_density_is_used_and_saved(toys, tmp_path):
    class Steady(w.Density):
        def setup(self):
            self.chance = 0.25

        def log_probs(self, obs):
            return np.log([self.chance] * len(obs)), np.log([0.5] * len(obs))

        def update(self, obs):
            self.chance = 0.4

    bonus = w.PseudoCount(model=Steady).attach(SIX, TWO)
    assert scores(bonus, [toys.batch([0])]) == pytest.approx([0.51**-0.5])
    bonus.save(tmp_path / "bonus")
    assert w.Bonus.load(tmp_path / "bonus").score(toys.batch([0])) == pytest.approx([2.01**-0.5])


def test_cts_is_a_distribution_and_foretells_its_own_update():
    rng, trees = np.random.default_rng(0), ContextTrees(2)
    assert trees.see(np.array([[0, 5]]), False)[0] == pytest.approx(2 * math.log(1 / 8))
    for picture in rng.integers(3, size=(20, 1, 2)):
        foretold = trees.see(picture, False)
        assert trees.see(picture, True) == foretold
        assert trees.see(picture, False)[0] == pytest.approx(foretold[1])
    every = (trees.see(np.array([pixels]), False)[0] for pixels in np.ndindex(8, 8))
    assert sum(map(math.exp, every)) == pytest.approx(1)


def test_cts_learns_that_a_pixel_follows_its_neighbour():
    trees = ContextTrees(4)
    for level in np.random.default_rng(0).integers(8, size=150):
        trees.see(np.full((2, 2), level), True)
    assert math.exp(trees.see(np.full((2, 2), 3), False)[0]) > 1 / 20  # Unrelated: 1/4096.


@pytest.mark.parametrize("angle", [0.2, 1.0, math.pi / 2, 2.5])
def test_simhash_collisions_follow_the_angle(angle):
    encoder = w.SimHash(bits=4096, standardize=False).attach(PLANE, TWO)
    one, other = encoder.codes([[3, 0], [math.cos(angle), math.sin(angle)]])
    assert np.mean(one == other) == pytest.approx(1 - angle / math.pi, abs=0.025)


@pytest.mark.parametrize("name", ["SimHash", "PCA", "Autoencoder"])
def test_encoders_need_no_help_with_units(name):
    points = np.random.default_rng(0).normal(size=(2048, 2))
    cells = []
    for rows in (points, points * [1e-3, 1e3] + [5, -4e4]):
        encoder = getattr(w, name)().attach(PLANE, TWO)
        encoder.update(rows)
        cells.append(len(set(encoder.keys(rows).tolist())))
    assert 30 < cells[0] < 1000
    assert cells[1] == pytest.approx(cells[0], rel=0.1)


def test_pca_follows_the_direction_of_most_variance():
    line = np.outer(np.linspace(-1, 1, 500), np.ones(12)) + 7
    encoder = w.PCA(components=2).attach(spaces.Box(-np.inf, np.inf, (12,)), TWO)
    encoder.update(line)
    assert np.ptp(encoder.codes(line), axis=0).tolist() == [6, 0]  # ±1.73 σ in cells of σ/2.


def test_grid_cells():
    box = spaces.Box(np.float32([0, -np.inf]), np.float32([10, np.inf]))
    grid = w.Grid(bins=6).attach(box, TWO)
    assert grid.codes([[0, 0], [4.9, 1.2], [10, -1e30]]).tolist() == [[0, 12], [2, 13], [5, 0]]
    assert w.Grid(bins=4, low=0, high=[2, 8]).attach(PLANE, TWO).codes([[1, 3]]).tolist() == [
        [2, 1]
    ]
    with pytest.raises(eg.InputError, match="NaN"):
        grid.codes([[np.nan, 0]])


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32, np.float64])
@pytest.mark.parametrize("size", [9, 12])
def test_exact_keys_tell_apart_any_change_of_one_number(dtype, size):
    rows = np.vstack([np.zeros(size), -np.zeros(size), np.eye(size), 128 * np.eye(size)])
    keys = Exact().attach(spaces.Box(0, 255, (size,), dtype), TWO).keys(rows.astype(dtype))
    assert keys[0] == keys[1]
    assert len(set(keys.tolist())) == 1 + 2 * size


def test_pictures_are_the_same_in_either_channel_order_and_labels_are_one_hot():
    picture = np.random.default_rng(0).integers(256, size=(1, 84, 84, 3), dtype=np.uint8)
    expected = picture.reshape(42, 2, 42, 2, 3).mean(axis=(1, 3, 4)).ravel() / 255
    for batch in (picture, picture.transpose(0, 3, 1, 2)):
        found = Features(spaces.Box(0, 255, batch.shape[1:], np.uint8))(batch)
        np.testing.assert_allclose(found[0], expected, atol=1e-6)
    labels = spaces.MultiDiscrete([2, 3], start=[0, -1])
    assert Features(labels)([[1, -1]]).tolist() == [[0, 1, 1, 0, 0]]
    assert Features(spaces.Discrete(10**6))([64 + 2]).nonzero()[1].tolist() == [2, 65, 128, 192]


def test_moments_match_numpy():
    rows, moments = np.random.default_rng(0).normal(50, 3, (100, 2)).astype(np.float32), Moments(2)
    for part in np.split(rows, [1, 30]):
        moments.add(part)
    np.testing.assert_allclose([moments.mean, moments.variance], [rows.mean(0), rows.var(0)], 1e-4)


def embedded(bonus, obs):
    return bonus.nets["embedding"](bonus.standard(bonus.features(obs)))


def test_e3b_is_the_elliptical_form(toys):
    bonus = w.E3B(size=4).attach(SIX, TWO)
    memory, points = bonus.episodic(1), embedded(bonus, [0, 1, 2, 1])
    memory.begin(np.array([0]), [5])
    memory.begin(np.array([0]), [0])
    for t, obs in enumerate([1, 2, 1], 1):
        expected = points[t] @ np.linalg.solve(
            0.1 * np.eye(4) + points[:t].T @ points[:t], points[t]
        )
        assert memory.factor(toys.batch([obs])) == pytest.approx([expected], rel=1e-3)


def test_ngu_counts_exact_revisits(toys):
    memory = w.NGU().attach(SIX, TWO).episodic(1)
    memory.begin(np.array([0]), [0])
    factors = [memory.factor(toys.batch([1]))[0] for _ in range(5)]
    assert factors[0] > 50
    assert factors[1:] == pytest.approx([1, 2**-0.5, 3**-0.5, 0.5], rel=0.01)


def test_ride_divides_the_impact_by_the_root_of_the_visits(toys):
    env = w.with_bonus(toys.Noise(TWO), "ride", raw=True)
    impact = np.linalg.norm(np.subtract(*embedded(env.bonus, [0, 1])))
    path = [env.reset(seed=0)[0]]
    with env.bonus.frozen():
        for _ in range(12):
            obs, reward, *_ = env.step(0)
            path.append(obs)
            assert reward == pytest.approx(impact * (obs != path[-2]) / path.count(obs) ** 0.5)


def test_re3_is_the_distance_to_the_kth_neighbour(toys):
    bonus = w.RE3(k=2).attach(SIX, TWO)
    points = embedded(bonus, [0, 1, 2, 3])
    bonus.update(toys.batch([0, 1, 2]))
    distances = np.linalg.norm(points[:3] - embedded(bonus, [3]), axis=1)
    assert bonus.score(toys.batch([3])) == pytest.approx([np.log1p(sorted(distances)[1])], 1e-4)


def test_noveld_is_the_rise_in_rnds_novelty(toys):
    novelty = np.sqrt(w.RND().attach(SIX, TWO).score(toys.batch(range(6))))
    found = w.NovelD(alpha=0.9).attach(SIX, TWO).score(toys.batch(range(6), [5, 4, 3, 2, 1, 0]))
    np.testing.assert_allclose(found, np.maximum(novelty - 0.9 * novelty[::-1], 0), atol=1e-5)


@pytest.mark.parametrize("name", [name for name in BONUSES if "neural" in BONUSES.targets[name]])
def test_numpy_scores_as_torch_does_after_training_and_copying(toys, name):
    bonus, rng = BONUSES[name]().attach(SIX, TWO), np.random.default_rng(0)
    for _ in range(4):
        bonus = copy.deepcopy(bonus)
        steps = *rng.integers(6, size=(2, 128)), rng.integers(2, size=128)
        bonus.score(toys.batch(*steps))
        bonus.update(toys.batch(*steps))
    quick, bonus.quick = bonus.score(toys.batch(*steps)), False
    np.testing.assert_allclose(quick, bonus.score(toys.batch(*steps)), rtol=1e-3, atol=5e-3)


def test_vime_matches_the_gradient_that_autograd_finds(toys):
    bonus, batch = w.VIME().attach(SIX, TWO), toys.batch([2], [1])
    after, before, action = map(torch.tensor, bonus.inputs(bonus.rows(batch)))
    misfit = bonus.error(*bonus.embedded(before, after), action).sum() / (2 * bonus.noise**2)
    slopes = torch.autograd.grad(misfit, list(bonus.nets["model"].parameters()))
    expected = sum((0.05 * slope).square().sum() for slope in slopes) / 2
    assert bonus.score(batch) == pytest.approx([expected.item()], rel=1e-4)


@pytest.mark.parametrize(
    "name", ["RND", "ICM", "PredictionError", "Disagreement", "VIME", "RE3", "PseudoCount", "Hash"]
)
def test_what_was_met_scores_less_than_what_was_not(toys, name):
    bonus, rng = getattr(w, name)().attach(SIX, TWO), np.random.default_rng(0)
    for _ in range(160):
        obs, action = rng.integers(3, size=256), rng.integers(2, size=256)
        bonus.update(toys.batch((obs + action) % 3, obs, action))
    familiar, new = bonus.score(toys.batch([1, 5], [0, 4], [1, 1]))
    assert new > 5 * familiar


@pytest.mark.parametrize(
    ("name", "fooled"),
    [("PredictionError", True), ("LearningProgress", False), ("Disagreement", False)],
)
def test_a_noisy_tv_fools_error_but_not_progress_or_disagreement(toys, name, fooled):
    bonus, rng = getattr(w, name)().attach(SIX, TWO), np.random.default_rng(0)
    means = []
    for _ in range(150):
        batch = toys.batch(rng.integers(6, size=256), [0] * 256)
        means.append(np.mean(bonus.score(batch)))
        bonus.update(batch)
    assert (np.mean(means[-20:]) > 0.2 * np.mean(means[:20])) == fooled


def test_a_pattern_counts_once_and_anywhere_in_an_array_of_symbols(toys):
    def row(*symbols):
        return [[*symbols, *[0] * (9 - len(symbols))]]

    bonus = w.Patterns(length=1).attach(spaces.Box(0, 255, (9,), np.uint8), TWO)
    batches = [toys.batch(rows) for rows in (row(7, 7), row(), row(0, 0, 7), row(8))]
    odds = [2 * 2, 3 / 2, 4 / 3 * 4 / 2, 5 / 4 * 5]  # (t + 2)/(n + 1) for 0, times the other's.
    assert scores(bonus, batches) == pytest.approx(np.log(odds))

    bonus = w.Patterns(length=2).attach(spaces.Box(0, 255, (9,), np.uint8), TWO)
    bonus.update(toys.batch(row(0, 1, 2)))
    moved, reversed_ = bonus.score(toys.batch(row(0, 0, 1, 2) + row(0, 2, 1)))
    assert (moved, reversed_) == pytest.approx([5 * math.log(1.5), math.log(1.5**2 * 3**3)])


def test_a_pattern_of_labels_keeps_its_place(toys):
    bonus = w.Patterns(length=1).attach(spaces.MultiDiscrete([2, 2]), TWO)
    batches = [toys.batch([labels]) for labels in ([0, 1], [1, 0], [0, 0])]
    assert scores(bonus, batches) == pytest.approx(np.log([2 * 2, 3 * 3, 2 * 2]))


@pytest.mark.parametrize("beta", [0.8, None])
def test_icms_forward_loss_trains_the_features_unless_beta_is_none(toys, beta):
    bonus, batch = w.ICM(beta=beta).attach(SIX, TWO), toys.batch([2], [1])
    after, before, action = map(torch.tensor, bonus.inputs(bonus.rows(batch)))
    inverse = bonus.inverse_loss(*bonus.embedded(before, after), action)
    loss, forward = bonus.loss(after, before, action), bonus.score(batch)[0]
    shares = (0.2, 0.8) if beta else (1, 2)
    assert loss.item() == pytest.approx(np.dot(shares, [inverse.item(), forward]), rel=1e-4)
    (slope,) = torch.autograd.grad(loss - shares[0] * inverse, bonus.nets["embedding"].weight0)
    assert (slope.abs().max() > 1e-3) == bool(beta)
