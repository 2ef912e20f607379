import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import exploregym as eg

SHOP = pd.DataFrame(
    {
        "age": [20, 35, 50, 65],
        "city": ["Oslo", "Lima", "Oslo", "Lima"],
        "bought": ["tea", "None", "coffee", "tea"],
    }
)
ROWS = [[20, 0, 1], [35, 1, 0], [50, 0, 1], [65, 1, 0]]


def dataset(**options):
    return gym.make("Bandit-Dataset-v0", **options).unwrapped


def replay(**options):
    env = gym.make("Bandit-Replay-v0", **options).unwrapped
    env.reset(seed=0)
    return env


def test_the_right_label_pays_by_name_or_number():
    env = dataset(data=SHOP, labels="bought")
    assert env.action_names == ["None", "coffee", "tea"]
    assert env.feature_names == ["age", "city=Lima", "city=Oslo"]
    obs, _ = env.reset(seed=0)
    for guess in ["tea", "None", "coffee", 0, 1, 2] * 5:
        assert obs in env.observation_space
        label = SHOP.bought[ROWS.index(obs.tolist())]
        obs, reward, _, _, info = env.step(guess)
        assert (reward, info) == (guess in (label, env.action_names.index(label)), {})
    with pytest.raises(eg.InputError, match="Did you mean 'coffee'"):
        env.step("cofee")


@pytest.mark.parametrize(
    "options",
    [
        {"data": SHOP, "labels": "Bought", "features": ["age", "city"]},
        {"data": SHOP, "labels": SHOP.bought},
        {"features": SHOP, "labels": SHOP.bought},
        {"features": np.array(ROWS), "labels": [7, -1, 3, 7]},
        {"features": np.array(ROWS).reshape(4, 3, 1), "labels": SHOP.bought.to_numpy()},
        {"data": SHOP.astype({"city": "category"}).set_axis([9, 3, 3, 1]), "labels": "bought"},
    ],
)
def test_each_way_of_giving_a_table_gives_the_same_problem(options):
    world = dataset(**options).world
    assert (world.features.tolist(), world.labels.tolist()) == (ROWS, [2, 0, 1, 2])


@pytest.mark.parametrize(
    "save",
    [
        lambda: SHOP.to_csv(index=False),
        lambda: SHOP.to_csv(),
        lambda: "\ufeff" + SHOP.to_csv(index=False, lineterminator="\r\n") + ",,\r\n\r\n",
        lambda: SHOP.to_csv(index=False).replace(",", " , ").replace("bought", "BOUGHT"),
    ],
)
def test_a_file_as_people_save_it(tmp_path, save):
    (tmp_path / "shop.csv").write_bytes(save().encode())
    env = dataset(data=tmp_path / "shop.csv", labels="bought")
    assert (env.world.features.tolist(), env.action_names) == (ROWS, ["None", "coffee", "tea"])


def test_parquet(tmp_path):
    SHOP.to_parquet(tmp_path / "shop.parquet")
    env = dataset(data=str(tmp_path / "shop.parquet"), labels="bought")
    assert env.world.features.tolist() == ROWS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("age;bought\n1;tea\n", "needs commas"),
        ("age,bought\n1,tea\n2,Tea\n", "both 'Tea' and 'tea'"),
        ("age,bought\n1,tea\n2,tea.\n", r"both 'tea' and 'tea\.'"),
        ("age,bought\n1,tea\n2,NA\n", "'bought' is missing 1"),
        ("age,bought\n1,5,tea\n2,5,tea\n", "Expected 2 fields in line 2"),
        ("age,bought\n1,cafe\u0301\n2,caf\u00e9\n", "Spell them alike"),
        ('age,bought\n"1,200.5",tea\n$3,tea\n', "'age' has '1,200.5' in row 0"),
        ("", "Cannot read"),
    ],
)
def test_an_ambiguous_file_is_refused(tmp_path, text, message):
    (tmp_path / "shop.csv").write_bytes(text.encode())
    with pytest.raises(eg.InputError, match=message):
        dataset(data=tmp_path / "shop.csv", labels="bought")


@pytest.mark.parametrize(
    ("column", "values", "message"),
    [
        ("age", [1, np.nan, 3, np.nan], "'age' is missing 2 of its values, the first in row 1"),
        ("age", pd.array([1, 2, None, 4], "Int64"), "'age' is missing"),
        ("age", [1, 2, np.inf, 4], "'age' has 'inf' in row 2"),
        ("age", ["1", "2", "?", "4"], r"'age' has '\?' in row 2"),
        ("age", pd.to_datetime(["2020-01-01", None, "2020-01-03", "2021-01-01"]), "'age' is miss"),
        ("city", ["Oslo", None, "Lima", "Lima"], "'city' is missing"),
        ("bought", ["tea", " ", "tea", "tea"], "'bought' is missing"),
    ],
)
def test_unusable_values_are_refused_by_column(column, values, message):
    with pytest.raises(eg.InputError, match=message):
        dataset(data=SHOP.assign(**{column: values}), labels="bought")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": SHOP}, "Give labels"),
        ({"data": SHOP, "labels": "bougth"}, "Did you mean 'bought'"),
        ({"data": SHOP, "labels": "bought", "features": ["age", "bought"]}, "is an outcome"),
        ({"data": "absent.csv", "labels": "bought"}, "Cannot read absent.csv"),
        ({"features": ROWS, "labels": "bought"}, "give the table as data"),
        ({"features": ROWS, "labels": [0, 1]}, "4 rows, but the rest has 2"),
        ({"labels": [0, 1]}, "no features"),
        ({"features": np.ones(50), "labels": np.linspace(0, 1, 50)}, "Group them"),
        ({"features": {"id": [f"u{i}" for i in range(50)]}, "labels": [0] * 50}, "'id' has 50"),
    ],
)
def test_a_table_that_poses_no_problem_is_refused(options, message):
    with pytest.raises(eg.InputError, match=message):
        dataset(**options)


def test_replay_counts_matches_and_says_when_the_log_runs_out():
    log = {"x": [1, 2, 3], "shown": ["b", "a", "b"], "click": [1, 1, 0]}
    env = replay(data=log, actions="shown", rewards="click")
    steps = [env.step("b") for _ in range(3)]
    assert [step[1:4] for step in steps] == [(1, False, False), (0, False, False), (0, False, True)]
    assert [step[4]["exhausted"] for step in steps] == [False, False, True]
    assert [step[4]["feedback"] for step in steps] == [
        [{"step": 0, "observation": [1], "action": 1, "reward": 1}],
        [],
        [{"step": 2, "observation": [3], "action": 1, "reward": 0}],
    ]
    assert (env.estimate().value, *env.estimate()[3:]) == (0.5, 2, 3)
    env.reset()
    with pytest.raises(eg.InputError, match="log has run out"):
        env.step(0)
    env.reset(seed=0)
    assert env.estimate()[1:] == (0, 1, 0, 0)
    assert env.step("b")[1] == 1


def test_the_interval_for_clicks_is_agresti_and_coulls():
    env = replay(actions=[0] * 20, rewards=[1] * 5 + [0] * 15)
    for _ in range(20):
        env.step(0)
    # p = (5 + 1.9207)/23.8415 = 0.29028, and 1.96·√(p(1 − p)/23.8415) = 0.18219.
    assert env.estimate()[:3] == pytest.approx((0.25, 0.10809, 0.47247), abs=1e-4)


@pytest.mark.parametrize("uniform", [True, False])
def test_the_interval_covers_a_policys_true_value(uniform):
    """Choosing arm x in context x is worth (0.9 + 0.1)/2, however the log favours context 0."""
    rng, covered = np.random.default_rng(0), 0
    for _ in range(60):
        x = rng.integers(2, size=300)
        chance_of_0 = 0.5 if uniform else 0.85
        actions = (rng.random(300) > chance_of_0).astype(int)
        paid = (actions == x) * (rng.random(300) < np.where(x, 0.1, 0.9)) * rng.uniform(0, 2, 300)
        chances = None if uniform else np.where(actions, 0.15, 0.85)
        env = replay(features=x, actions=actions, rewards=paid, probabilities=chances)
        for context in x:
            env.step(context)
        covered += env.estimate().low <= 0.5 <= env.estimate().high
        assert env.estimate().high - env.estimate().low < (0.3 if uniform else 0.55)
    assert covered >= 53


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"actions": [0] * 90 + [1] * 10, "rewards": [0] * 100}, "not from uniformly random"),
        ({"actions": [0, 1], "rewards": [0, 1], "probabilities": [0.5, 0]}, "row 1 has 0"),
        ({"actions": [0, 1], "rewards": [0, None]}, "'rewards' is missing"),
        ({"actions": [0, 1], "rewards": ["yes", "no"]}, "'rewards' has 'yes'"),
        ({"actions": [0, 1]}, "Give rewards"),
    ],
)
def test_an_unusable_log_is_refused(options, message):
    with pytest.raises(eg.InputError, match=message):
        replay(**options)
