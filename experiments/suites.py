"""The standard suite: problems that each pose one difficulty, and a score on each."""

import tomllib
from collections.abc import Iterable
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

from exploregym import storage
from exploregym.errors import InputError, unknown
from exploregym.experiments import statistics, tables
from exploregym.experiments.cells import Cell
from exploregym.experiments.studies import run_study
from exploregym.experiments.study_file import Contender, read_study
from exploregym.experiments.tables import Row
from exploregym.experiments.tasks import listed

if TYPE_CHECKING:
    import pandas as pd

PARTS = "bandit", "tabular", "deep"
USUAL = PARTS[:2]
BASELINE = "random"
_TUNED = " (tuned)"


def bench(
    agents: Any = (),
    parts: str | Iterable[str] = USUAL,
    *,
    tuned: bool = False,
    seeds: int | None = None,
    out: storage.PathLike | None = None,
    **running: Any,
) -> "pd.DataFrame":
    """Score agents on the standard suite, from 0 (random) to 1 (no regret) for each difficulty.

    It gives a row for each agent and difficulty, with a 95% interval.

    Args:
        agents: Spellings, classes or a study's agent tables; by default all of ours. Each plays
            the problems that it accepts.
        parts: Any of "bandit", "tabular" and "deep".
        tuned: Also score each agent that has a grid with its best setting for each problem, which
            is chosen on other seeds.
        seeds: The number of runs, in place of the suite's.
        out: A folder in which each part's runs are stored, and from which they resume.
        running: `jobs`, `cluster`, `progress` and `overwrite`, as for `run_study`.
    """
    import pandas as pd

    studies = {part: _suite(part) for part in map(str.lower, listed(parts))}
    if listed(agents):
        _enter(agents, list(studies.values()))
    rows = []
    for part, study in studies.items():
        entries = study["agents"]
        study["agents"] = [{k: v for k, v in entry.items() if k != "grid"} for entry in entries]
        for entry in entries if tuned else ():
            if entry.get("grid"):
                label = entry.get("label", entry["agent"]) + _TUNED
                study["agents"].append(entry | {"label": label})
        if study["environments"]:
            folder = None if out is None else Path(out, part)
            results = run_study(study, seeds=seeds, out=folder, **running)
            rows += [{"part": part} | row for row in _scores(results.runs, results.summary())]
    return pd.DataFrame(rows)


def board(scores: "pd.DataFrame", format: str = "text") -> str:
    """One part's scores as a table: a row an agent, best first, and a column a difficulty."""
    rows: dict[str, Row] = {}
    for score in scores.to_dict("records"):
        name, row = score["difficulty"], rows.setdefault(score["agent"], {"agent": score["agent"]})
        half = (score["high"] - score["low"]) / 2
        row[name] = "failed" if score["failed"] else f"{score['score']:z.2f} ± {half:.2f}"
    totals = scores.groupby("agent").score.sum()
    return tables.write(sorted(rows.values(), key=lambda row: -totals[row["agent"]]), format)


def _suite(part: str) -> dict[str, Any]:
    if part not in PARTS:
        raise unknown("part of the suite", part, PARTS)
    return tomllib.loads(
        (resources.files(__package__) / "suite" / f"{part}.toml").read_text("utf-8")
    )


def _enter(agents: Any, studies: list[dict[str, Any]]) -> None:
    """Replace our agents by these and the baseline, and keep the problems that they play."""
    refusals: dict[str, InputError] = {}
    playing = {BASELINE}
    for study in studies:
        grids = {entry["agent"]: entry.get("grid", {}) for entry in study["agents"]}
        parsed = read_study(study | {"agents": agents})
        study["agents"], played = [{"agent": BASELINE}], set()
        for one in parsed.contenders:
            names = [a.family for a in parsed.arenas if _accepts(one, a.task, refusals)]
            played.update(names)
            if names and one.label != BASELINE:
                playing.add(one.label)
                entry = {"agent": one.source, "label": one.label, "options": one.options}
                grid = one.grid or grids.get(one.label, {})
                study["agents"].append(entry | {"grid": grid, "environments": names})
        study["environments"] = [env for env in study["environments"] if env["label"] in played]
    for label, refusal in refusals.items():
        if label not in playing:
            raise InputError(f"{label} plays no problem in these parts of the suite. {refusal}")


def _accepts(one: Contender, task: Any, refusals: dict[str, InputError]) -> bool:
    try:
        Cell(task, one.label, one.source, one.options).check(task.build())
    except InputError as refusal:
        refusals.setdefault(one.label, refusal)
        return False
    return True


def _scores(runs: "pd.DataFrame", summary: "pd.DataFrame") -> list[Row]:
    regrets = runs.groupby(["env", "agent"]).regret
    rows = []
    for row in summary.to_dict("records"):
        if row["agent"] != BASELINE or summary.agent.nunique() == 1:
            own, random = (regrets.get_group((row["env"], a)) for a in (row["agent"], BASELINE))
            score, low, high = statistics.estimate(1 - own.to_numpy() / random.mean())
            rows.append(
                {"agent": row["agent"], "difficulty": row["env"], "score": score}
                | {"low": low, "high": high, "runs": row["runs"], "failed": row["failed"]}
                | {"setting": row.get("setting", "")}
            )
    return rows
