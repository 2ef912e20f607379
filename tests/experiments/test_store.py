import errno
import functools
import json
import os
import random
import resource
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import exploregym as eg
from exploregym.experiments import plans, runner, scheduling, store
from exploregym.experiments.fingerprints import describe
from exploregym.rng import run_seeds
from exploregym.storage import FORMAT

SAMPLE = Path(__file__).parent / "samples" / "results-1"
STUDY = """
steps = 20
seeds = 12
tuning_seeds = 4
environments = "Bandit-Bernoulli-v0:means=[0.2,0.8]"
agents = ["thompson", {agent = "mine.Coin:pause=0.002", grid = {bias = [0.1, 0.9]}}]
"""


def files(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_saved_results_load_as_they_were(compare, tmp_path):
    results = compare(["ucb1", "thompson"], metrics="pulls")
    results.save(tmp_path)
    loaded = eg.load_results(tmp_path)
    assert loaded.runs.equals(results.runs)
    assert loaded.curves.equals(results.curves)
    assert loaded.about["versions"]["numpy"] == np.__version__


def test_running_again_plays_only_what_is_missing(compare, played, tmp_path):
    compare("ucb1", seeds=3).save(tmp_path)
    played.clear()
    results = compare(["UCB1", "thompson"], seeds=5, out=tmp_path)
    assert sorted(played) == [("UCB1", 3), ("UCB1", 4), *(("thompson", i) for i in range(5))]
    assert results.curves.equals(compare(["UCB1", "thompson"], seeds=5).curves)


def test_asking_for_less_loses_nothing(compare, tmp_path):
    whole = compare(["ucb1", "thompson"], seeds=5, out=tmp_path)
    assert len(compare("thompson", seeds=2, out=tmp_path).runs) == 2
    assert eg.load_results(tmp_path).runs.equals(whole.runs)


def test_more_seeds_reuse_runs_that_have_finer_curves(compare, played, monkeypatch, tmp_path):
    monkeypatch.setattr(plans, "CURVE_NUMBERS", 200)
    compare(seeds=2, steps=100, out=tmp_path)
    grown = compare(seeds=10, steps=100, out=tmp_path)
    assert len(played) == 10
    assert grown.curves.equals(compare(seeds=10, steps=100).curves)
    assert eg.load_results(tmp_path).curves.equals(grown.curves)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"steps": 40}, "steps was 30 and is now 40"),
        ({"seed": 1}, "seed was 0 and is now 1"),
        ({"env_kwargs": {"n_arms": 4}}, "n_arms was 3 and is now 4"),
        ({"agents": {"a": "epsilon-greedy:epsilon=0.5"}}, "epsilon was 0.2 and is now 0.5"),
        ({"agents": {"b": "ucb1"}, "steps": 40}, "steps was 30"),
    ],
)
def test_a_changed_setting_is_neither_mixed_nor_overwritten(compare, tmp_path, change, message):
    first = {"env": "Bandit-Bernoulli-v0", "env_kwargs": {"n_arms": 3}}
    first["agents"] = {"a": "epsilon-greedy:epsilon=0.2"}
    compare(**first, out=tmp_path)
    before = files(tmp_path)
    with pytest.raises(eg.InputError, match=message):
        compare(**first | change, out=tmp_path)
    with pytest.raises(eg.InputError, match=message):
        compare(**first | change).save(tmp_path)
    assert files(tmp_path) == before
    compare(**first | change, out=tmp_path, overwrite=True)
    assert eg.load_results(tmp_path).curves.equals(compare(**first | change).curves)


def test_an_edit_to_a_users_agent_or_map_is_a_changed_setting(compare, launch, here):
    words = "compare", "Bandit-Bernoulli-v0", "mine.Coin", "--steps", 5, "--out", "out"
    compare("mine.Coin", "Bandit-Bernoulli-v0", steps=5, out="out")
    assert launch(*words).wait() == 0
    (here / "mine.py").write_text((here / "mine.py").read_text().replace("() < self", "() >= self"))
    assert "other settings: agent was" in launch(*words).communicate()[1]
    (here / "map.txt").write_text("S.T\n")
    compare("random", "GridWorld-v0:map=map.txt", out="maps")
    (here / "map.txt").write_text("S..T\n")
    with pytest.raises(eg.InputError, match="map was"):
        compare("random", "GridWorld-v0:map=map.txt", out="maps")


def test_a_function_is_known_by_its_code_and_what_it_reads():
    def maker(epsilon, calls):
        def factory(env, seed):
            calls.append(seed)
            return eg.agents.make("epsilon-greedy", env, seed, epsilon=epsilon)

        return factory

    assert describe(maker(0.1, [])) == describe(maker(0.1, [1, 2]))
    assert describe(maker(0.1, [])) != describe(maker(0.2, []))
    assert describe(maker({"a": np.zeros(5000)}, [])) != describe(maker({"a": np.ones(5000)}, []))
    assert describe(lambda: 1) != describe(lambda: 2)
    assert describe(functools.partial(max, 1)) != describe(functools.partial(max, 2))


def test_a_failed_run_is_stored_and_tried_again(compare, played, here):
    fragile = f"mine.Fragile:victim={run_seeds(0, 2)[1, 1]}"
    with pytest.warns(runner.FailedRunsWarning):
        compare(fragile, out="out")
    assert eg.load_results("out").runs.error.notna().tolist() == [False, True, False, False]
    (here / "mended").touch()
    played.clear()
    compare(fragile, out="out")
    assert played == [(fragile, 1)]
    assert eg.load_results("out").curves.equals(compare(fragile).curves)


def test_a_study_that_is_killed_and_resumed_equals_an_unbroken_one(launch, wait_for, here):
    (here / "study.toml").write_text(STUDY)
    chance = random.Random(0)
    for _ in range(3):
        stored = len(list(here.glob("runs/study/parts/*.npz"))) + chance.randint(1, 3)
        process = launch("run", "study.toml", "--jobs", 2)
        wait_for(
            lambda n=stored, p=process: (
                len(list(here.glob("runs/study/parts/*.npz"))) >= n or p.poll() is not None
            )
        )
        process.kill()
        process.wait()
        eg.load_results("runs/study").summary()
    resumed, unbroken = (eg.run_study("study.toml", out=o, progress=False) for o in (None, "other"))
    assert resumed.curves.equals(unbroken.curves)
    assert resumed.tuning().equals(unbroken.tuning())
    assert eg.load_results("runs/study").curves.equals(unbroken.curves)


@pytest.mark.parametrize("writes", range(6))
def test_a_full_disk_at_any_write_can_be_resumed(compare, monkeypatch, tmp_path, writes):
    left = iter(range(writes))

    def fsync(descriptor):
        if next(left, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fsync)
        patch.setattr(scheduling, "BATCH_SECONDS", 0.0)
        patch.setattr(scheduling, "MOST_BATCH_NUMBERS", 1)
        with pytest.raises(OSError, match="resume"):
            compare(seeds=6, out=tmp_path)
    assert compare(seeds=6, out=tmp_path).curves.equals(compare(seeds=6).curves)
    assert not list(tmp_path.rglob("*.partial"))


def test_a_write_that_is_cut_short_gives_one_message(compare, launch, here):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))

    words = "compare", "mine.Lever", "mine.Coin", "--steps", 100, "--jobs", 1, "--out", "out"
    process = launch(*words, preexec_fn=small_files)
    errors = process.communicate()[1]
    assert process.returncode == 1
    assert "resume" in errors
    assert "Traceback" not in errors
    options = {"steps": 100, "seeds": 20}
    resumed = compare("mine.Coin", "mine.Lever", **options, out="out")
    assert resumed.curves.equals(compare("mine.Coin", "mine.Lever", **options).curves)


def test_a_second_process_is_turned_away_and_ctrl_c_frees_the_folder(
    compare, launch, wait_for, here
):
    env = "Bandit-Bernoulli-v0"
    process = launch("compare", env, "mine.Coin:pause=1000", "--steps", 30, "--out", "out")
    wait_for((here / "out" / "results.json").exists)
    with pytest.raises(eg.InputError, match="Another process is writing"):
        compare(env=env, out="out")
    process.send_signal(signal.SIGINT)
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert "Traceback" not in errors
    compare(env=env, out="out")
    assert "20 of 20 runs are not done yet" in repr(eg.load_results("out"))


def test_the_stored_sample_of_format_1_still_loads():
    results = eg.load_results(SAMPLE)
    runs = results.runs
    assert runs.agent.tolist() == ["left"] * 2 + ["coin"] * 2 + ["fragile"] * 2
    assert runs.regret.tolist()[:4] == pytest.approx([3, 3, 0, 0])
    assert runs.error[5].startswith("RuntimeError: unlucky")
    assert results.curves.regret.tolist()[:5] == pytest.approx([0.6, 1.2, 1.8, 2.4, 3])
    assert results.tuning().chosen.tolist() == [False, True]


def edit_index(change):
    def damage(folder):
        stored = json.loads((folder / store.INDEX).read_text())
        change(stored)
        (folder / store.INDEX).write_text(json.dumps(stored))

    return damage


def edit_part(change):
    def damage(folder):
        path = min(folder.glob("parts/*"))
        path.write_bytes(change(path.read_bytes()))

    return damage


def plant_pickle(folder):
    class Trap:
        def __reduce__(self):
            return open, (str(folder / "ran"), "w")

    np.savez(min(folder.glob("parts/*")), header=np.array([Trap()], object))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: (folder / store.INDEX).unlink(), "no results in"),
        (lambda folder: (folder / store.INDEX).write_text('{"format": 1, "ab'), "damaged"),
        (lambda folder: (folder / store.INDEX).write_text("[]"), "damaged"),
        (edit_index(lambda stored: stored.update(format=FORMAT + 1)), "Upgrade exploregym"),
        (edit_index(lambda stored: stored["entries"][0].update(seeds=10**12)), "damaged"),
        (edit_index(lambda stored: stored["entries"][0].pop("key")), "damaged"),
        (edit_part(lambda data: data[: len(data) // 2]), "damaged.*delete it"),
        (edit_part(lambda data: data[:200] + b"\xff" + data[201:]), "damaged"),
        (edit_part(lambda data: b""), "damaged"),
        (plant_pickle, "damaged"),
    ],
)
def test_a_damaged_or_newer_folder_gets_a_clear_message(tmp_path, damage, message):
    folder = shutil.copytree(SAMPLE, tmp_path / "copy")
    damage(folder)
    with pytest.raises(eg.InputError, match=message):
        eg.load_results(folder)
    assert not (folder / "ran").exists()


def test_asking_for_fewer_seeds_hides_no_run_of_a_tuned_agent(tmp_path):
    agent = {"agent": "epsilon-greedy", "grid": {"epsilon": [0.1, 1]}}
    study = {
        "environments": "Bandit-Bernoulli-v0",
        "agents": [agent],
        "steps": 9,
        "tuning_seeds": 2,
    }
    first = eg.run_study(study, seeds=4, out=tmp_path, progress=False)
    assert len(eg.run_study(study, seeds=2, out=tmp_path, progress=False).runs) == 2
    assert eg.load_results(tmp_path).runs.equals(first.runs)


def test_a_table_is_known_by_its_contents_and_not_its_history():
    model, matrix = eg.Model(np.ones((1, 1, 1)), [1]), sparse.csr_array([[0, 1], [2, 0]])
    before = describe([model, matrix])
    eg.solve(model, gamma=0.5), matrix.sum_duplicates()
    assert describe([model, matrix]) == before
    assert describe(eg.Model(np.ones((1, 1, 1)), [2])) != before[0]
    assert describe(matrix.T) != before[1]


def test_a_file_in_the_home_folder_is_watched_too(compare, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "map.txt").write_text("S.T")
    compare("random", "GridWorld-v0:map=~/map.txt", out="~/out")
    (tmp_path / "map.txt").write_text("S..T")
    with pytest.raises(eg.InputError, match="map was"):
        compare("random", "GridWorld-v0:map=~/map.txt", out="~/out")


def test_runs_stored_without_early_points_are_not_played_again(
    compare, played, monkeypatch, tmp_path
):
    with monkeypatch.context() as patch:
        patch.setattr(store.Entry, "early", [])
        first = compare(steps=300, seeds=1, out=tmp_path).curves
    assert compare(steps=300, seeds=1, out=tmp_path).curves.equals(first)
    assert len(played) == 1
