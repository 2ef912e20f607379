import pytest

import exploregym as eg
from exploregym.experiments import runner
from exploregym.rng import run_seeds

CLEAN = """\
steps = 100
seeds = 3
tuning_seeds = 2
environments = ["Bandit-Bernoulli-v0"]

[[agents]]
agent = "ucb1"

[[agents]]
agent = "epsilon-greedy"
grid = { epsilon = [0.1, 1.0] }
"""
ARMS = {"env": "Bandit-Bernoulli-v0", "options": {"means": [0.2, 0.8]}}
COIN = {"agent": "mine.Coin", "label": "coin", "grid": {"bias": [0.0, 1.0, 0.5]}}


def run(**study):
    defaults = {"steps": 20, "seeds": 3, "tuning_seeds": 2, "environments": [ARMS]}
    return eg.run_study(defaults | study, progress=False)


def run_text(text, folder, name="study"):
    (folder / f"{name}.toml").write_bytes(text.encode())
    return eg.run_study(folder / f"{name}.toml", progress=False)


def test_a_study_gives_what_compare_gives(compare):
    expected = compare(
        "thompson", "Bandit-Bernoulli-v0", env_kwargs=ARMS["options"], seeds=3, steps=20
    )
    assert run(agents="thompson").curves.equals(expected.curves)


def test_a_setting_is_chosen_on_seeds_that_are_not_reported(here):
    seen = {0.0: set(), 1.0: set()}

    def coin(env, seed, bias):
        seen[bias].add(seed)
        return eg.agents.make("mine.Coin", env, seed, bias=bias)

    results = run(agents={"agent": coin, "grid": {"bias": [0.0, 1.0]}})
    reported = set(run_seeds(0, 3)[:, 1].tolist())
    assert seen[1.0] - seen[0.0] == reported
    assert len(seen[0.0] - {0}) == 2  # Seed 0 builds the agent that is checked before any run.
    assert results.tuning()[["setting", "mean", "chosen"]].values.tolist() == [
        ["bias=0", pytest.approx(12), False],
        ["bias=1", 0, True],
    ]
    assert results.summary()[["setting", "runs", "regret"]].values.tolist() == [["bias=1", 3, 0]]


def test_one_setting_can_be_chosen_for_all_environments(here):
    flipped = {"env": "Bandit-Bernoulli-v0", "label": "flipped", "options": {"means": [0.9, 0.1]}}
    study = {"agents": [COIN], "environments": [ARMS, flipped, ARMS | {"label": "again"}]}
    assert run(**study).summary().setting.tolist() == ["bias=1", "bias=0", "bias=1"]
    assert run(**study, tune_per_environment=False).summary().setting.tolist() == ["bias=1"] * 3


def test_a_setting_that_fails_is_never_chosen(here):
    def coin(env, seed, bias):
        return eg.agents.make("mine.Coin", env, seed, bias=bias / (bias != 1))

    with pytest.warns(runner.FailedRunsWarning):
        results = run(agents={"agent": coin, "grid": {"bias": [1, 0]}})
    assert results.summary().setting.tolist() == ["bias=0"]
    assert results.failed == 2
    assert "(tuning bias=1): 2 of 2 runs failed" in repr(results)


def test_without_tuning_seeds_every_setting_is_reported(here):
    labels = run(agents=[COIN], tuning_seeds=0).summary().agent.tolist()
    assert labels == ["coin:bias=0.0", "coin:bias=1.0", "coin:bias=0.5"]


def test_a_grid_reaches_a_bonus(here, compare):
    text = """
        steps = 60
        seeds = 2
        tuning_seeds = 0
        environments = "Chain-v0"
        agents = [{agent = "q-learning+count", grid = {count.scale = [0.0, 50.0]}}]
    """
    spellings = ["q-learning+count:scale=0", "q-learning+count:scale=50"]
    expected = compare(spellings, "Chain-v0", steps=60, seeds=2).runs.reward.tolist()
    assert run_text(text, here).runs.reward.tolist() == expected
    assert expected[:2] != expected[2:]


def test_environments_have_their_own_budgets_grids_and_agents(here):
    lever = {"env": "mine.Lever", "episodes": 5, "seeds": 2, "grid": {"pay": [1, 3]}}
    study = {"steps": 20, "seeds": 1, "metrics": "pulls", "environments": [ARMS, lever]}
    study["agents"] = [{"agent": "ucb1", "environments": "bandit-bernoulli-v0"}]
    results = eg.run_study(study, agents={"right": "mine.Coin:bias=1"}, progress=False)
    summary = results.summary()
    assert summary[["env", "agent", "runs"]].values.tolist() == [
        ["Bandit-Bernoulli-v0", "ucb1", 1],
        ["Bandit-Bernoulli-v0", "right", 1],
        ["mine.Lever:pay=1", "right", 2],
        ["mine.Lever:pay=3", "right", 2],
    ]
    assert summary.reward.tolist()[2:] == [5, 15]
    assert results.runs.pulls_1.tolist()[1] == 20


def test_a_longer_grid_plays_only_its_new_values(here, played):
    shorter = COIN | {"grid": {"bias": [0.0, 0.5]}}
    run(agents=[shorter, "ucb1"], out="out")
    played.clear()
    results = run(agents=[COIN, "ucb1"], out="out")
    assert len(played) == 2 + 3
    loaded = eg.load_results("out")
    assert loaded.summary().equals(results.summary())
    assert loaded.summary().setting.tolist() == ["bias=1", ""]


@pytest.mark.parametrize(
    "typed",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.replace("100", "1e2"),
        CLEAN.replace("100", "1_00"),
        CLEAN.replace("100", '"1e2"'),
        CLEAN.replace("ucb1", " UCB1 ").replace("epsilon-greedy", "Epsilon_Greedy"),
        CLEAN.replace('["Bandit-Bernoulli-v0"]', '"bandit-bernoulli-v0"'),
        CLEAN.replace("tuning_seeds", "Tuning-Seeds").replace("1.0", "1"),
        CLEAN.replace("grid = { epsilon = [0.1, 1.0] }", "[agents.grid]\nepsilon = [0.1, 1.0,]"),
    ],
)
def test_a_study_as_people_type_it_gives_the_same_result(here, typed):
    assert run_text(typed, here).summary().equals(run_text(CLEAN, here, "clean").summary())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("steps", "# stepz = 1\nstepz"), "line 2, top level: .*Did you mean 'steps'"),
        (CLEAN.replace("grid", "gird"), "line 11, item 2 of agents: .*Did you mean 'grid'"),
        (CLEAN + "seed = 3\n", "line 12, .*goes above the first"),
        (CLEAN + "gamma = 0.9\n", "options go in"),
        (CLEAN.replace("epsilon =", "epsilom ="), "Did you mean 'epsilon'"),
        (CLEAN.replace("1.0", "7"), "less than or equal to 1"),
        (CLEAN.replace("1.0", "0.1"), "each value once"),
        (CLEAN.replace("0.1, 1.0", ""), "at least one value"),
        (CLEAN.replace('"ucb1"', "ucb1"), "not valid TOML.*line 7"),
        (CLEAN.replace('"ucb1"', '"epsilon-greedy"'), "listed twice"),
        (CLEAN.replace('agent = "ucb1"', 'label = "x"'), "item 1 of agents: add the key agent"),
        (CLEAN.replace("100", "1.5"), "steps must be a whole number"),
        (CLEAN + 'environments = "Chain-v0"\n', "Unknown environment of this study"),
        ('objective = "regrt"\n' + CLEAN, "Did you mean 'regret'"),
        ("", "has no environments"),
        (CLEAN.replace("seeds = 3", "seeds = 2e7"), "at most"),
        (
            CLEAN.replace("}", "".join(f", o{i} = {list(range(100))}" for i in range(9)) + "}"),
            "the limit is 20,000",
        ),
    ],
)
def test_a_fault_in_a_study_is_refused_with_its_place(here, played, text, message):
    with pytest.raises(eg.InputError, match=message):
        run_text(text, here)
    assert not played
    assert not (here / "runs").exists()


def test_a_dry_run_shows_the_size_and_writes_nothing(command, here):
    (here / "study.toml").write_text(CLEAN)
    status, output, _ = command("run", "study.toml", "--dry-run", "--agent", "thompson")
    assert (status, output.splitlines()[-1]) == (0, "13 runs, 1,300 steps.")
    assert not (here / "runs").exists()
    command("run", "study.toml")
    assert "7 of the runs are stored" in command("run", "study.toml", "--dry-run")[1]


def test_an_environments_grid_is_checked_like_its_options():
    env = {"env": "DeepSea-v0:max_episode_steps=3", "grid": {"max_episode_steps": [1e0, 2e0]}}
    study = {"environments": env, "agents": "random", "episodes": 1, "seeds": 1}
    assert eg.run_study(study, progress=False).runs.steps.tolist() == [1, 2]
    env["grid"] = {"instance_seed": [1, 2]}
    with pytest.raises(eg.InputError, match="fresh_instances chooses"):
        eg.run_study(study | {"fresh_instances": True})
