import pytest

import exploregym as eg
from exploregym.experiments import suites
from exploregym.experiments.cli import execute
from exploregym.experiments.study_file import read_study
from exploregym.registry import AGENTS

QUIET = {"progress": False, "jobs": 1, "seeds": 3}


@pytest.fixture
def short(monkeypatch):
    """The suite's own problems, cut to 60 steps."""

    def shortened(part, whole=suites._suite):
        study = whole(part)
        for env in study["environments"]:
            env |= {"steps": 60, "tuning_seeds": 2}
        return study

    monkeypatch.setattr(suites, "_suite", shortened)


class Always(eg.Agent):
    arm: int = 0

    def setup(self):
        if self.action_space.n != 10:
            raise eg.InputError("It needs ten arms.")

    def act(self, obs):
        return self.arm

    def update(self, *transition):
        pass


def test_each_difficulty_has_a_problem_and_each_grid_has_the_default_among_five():
    studies = [read_study(suites._suite(part)) for part in suites.USUAL]
    assert sum(len(study.arenas) for study in studies) == 11
    for one in (one for study in studies for one in study.contenders):
        for name, values in one.grid.items():
            assert len(values) == 5
            if one.source in AGENTS and (
                default := AGENTS[one.source].declared_options[name].default
            ):
                assert default in values


@pytest.mark.usefixtures("short")
def test_a_users_agent_is_scored_where_it_can_play_and_tuned_on_its_own_grid():
    entry = {"agent": Always, "grid": {"arm": [0, 3]}}
    scores = eg.bench([entry], "bandit", tuned=True, **QUIET).set_index(["agent", "difficulty"])
    assert "many arms" not in scores.index.get_level_values("difficulty")
    # The best arm is 3. Any other loses 0.1 a step, and random play about 0.09.
    assert scores.loc["Always (tuned)", "noise"][["score", "setting"]].tolist() == [1, "arm=3"]
    assert scores.loc["Always", "noise"].score == pytest.approx(1 - 0.1 / 0.09, abs=0.1)


@pytest.mark.usefixtures("short")
def test_the_command_prints_a_table_for_each_part_that_is_played(capsys, tmp_path):
    assert execute(f"bench ucb1 --seeds 2 --jobs 1 --part Bandit --out {tmp_path}".split()) == 0
    assert "many arms" in capsys.readouterr().out
    assert set(eg.load_results(tmp_path / "bandit").runs.agent) == {"random", "ucb1"}


@pytest.mark.usefixtures("short")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"agents": "ucb"}, "Did you mean 'ucb1'"),
        ({"agents": "zooming"}, "plays no problem"),
        ({"parts": "bandits"}, "Did you mean 'bandit'"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(eg.InputError, match=message):
        eg.bench(**arguments, **QUIET)


@pytest.mark.parametrize("part", suites.PARTS)
def test_every_entry_of_the_suite_can_play(part):
    from exploregym.experiments.studies import size_of

    assert "runs" in size_of(suites._suite(part))
