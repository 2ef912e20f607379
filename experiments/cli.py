"""The `exploregym` command. Each command imports what it needs, so that all start quickly."""

import contextlib
import gc
import os
import shlex
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

import exploregym
from exploregym.errors import InputError

FAILED, BAD_INPUT, INTERRUPTED = 1, 2, 130

app = typer.Typer(
    help="Compare ways of exploring in reinforcement learning.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_ENV = "A Gymnasium id or an import path, with any options: Chain-v0:size=8."
Env = Annotated[str, Argument(help=_ENV)]
Steps = Annotated[str | None, Option(metavar="N", help="The length of a run: 10000 or 1e4.")]
Seed = Annotated[int, Option(help="The root of all random numbers.")]
Wrappers = Annotated[
    list[str] | None, Option(metavar="PATH", help="A wrapper's import path. May be repeated.")
]
Jobs = Annotated[int | None, Option(help="Cores to use.  [default: all]")]
Cluster = Annotated[str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler.")]
Progress = Annotated[bool, Option(help="Show a progress bar.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace what is in the way.")]
Statistic = Annotated[str, Option(help="What the table shows: mean, median or iqm.")]


def _show_version(asked: bool) -> None:
    if asked:
        print(f"exploregym {exploregym.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command("list")
def list_(
    name: Annotated[str | None, Argument(help="A kind, such as agents, or a name.")] = None,
) -> None:
    """List environments, agents, bonuses, encoders and metrics, or describe one."""
    from exploregym.experiments.listing import listing

    print(listing(name))


@app.command()
def compare(
    env: Env,
    agents: Annotated[list[str], Argument(help="Such as ucb1, r-max:m=16 or ppo+count.")],
    steps: Steps = None,
    episodes: Annotated[str | None, Option(metavar="N", help="In place of --steps.")] = None,
    seeds: Annotated[str, Option(metavar="N", help="Runs of each agent.")] = "20",
    seed: Seed = 0,
    fresh_instances: Annotated[
        bool, Option("--fresh-instances", help="Draw a new problem for each run.")
    ] = False,
    metric: Annotated[
        list[str] | None, Option(metavar="NAME", help="Record this too. May be repeated.")
    ] = None,
    wrapper: Wrappers = None,
    statistic: Statistic = "mean",
    plot: Annotated[Path | None, Option(help="Draw the curves to a .png, .svg or .pdf.")] = None,
    out: Annotated[Path | None, Option(help="Store the runs in this folder, and resume.")] = None,
    overwrite: Overwrite = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    progress: Progress = True,
) -> None:
    """Run agents on an environment, over many seeds, and rank them."""
    from exploregym.experiments import comparing, statistics

    statistics.check(statistic, 0.95)
    if plot is not None:
        from exploregym.experiments.plots import check_suffix

        check_suffix(plot)
        if plot.exists() and not overwrite:
            raise InputError(f"{plot} exists. Choose another name, or add --overwrite.")
    counts: dict[str, Any] = {"steps": steps, "episodes": episodes, "seeds": seeds}
    results = comparing.compare(
        env,
        agents,
        **counts,
        seed=seed,
        fresh_instances=fresh_instances,
        metrics=[m for text in metric or () for m in ([text] if ":" in text else text.split(","))],
        wrappers=wrapper or (),
        jobs=jobs,
        cluster=cluster,
        progress=progress,
        out=out,
        overwrite=overwrite,
    )
    print(results._as_text(statistic))
    if plot is not None:
        results.plot(path=plot)
    _finish(results)


@app.command()
def run(
    study: Annotated[Path, Argument(help="A TOML file.")],
    agent: Annotated[
        list[str] | None, Option(metavar="AGENT", help="Enter this agent too. May be repeated.")
    ] = None,
    seeds: Annotated[str | None, Option(metavar="N", help="In place of the study's.")] = None,
    out: Annotated[Path | None, Option(help="The folder.  [default: runs/NAME]")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Check it and show its size.")] = False,
    overwrite: Overwrite = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    progress: Progress = True,
) -> None:
    """Run a study, or resume it."""
    from exploregym.experiments import studies

    what: dict[str, Any] = {"agents": agent or (), "seeds": seeds, "out": out}
    if dry_run:
        print(studies.size_of(study, **what))
        return
    results = studies.run_study(
        study, **what, overwrite=overwrite, jobs=jobs, cluster=cluster, progress=progress
    )
    print(results)
    _finish(results)


@app.command()
def bench(
    agents: Annotated[
        list[str] | None, Argument(help="Only these; by default, all of ours.")
    ] = None,
    part: Annotated[
        list[str] | None,
        Option(help="bandit, tabular or deep. May be repeated.  [default: bandit and tabular]"),
    ] = None,
    tuned: Annotated[bool, Option("--tuned", help="Score tuned settings too.")] = False,
    seeds: Annotated[int | None, Option(help="In place of the suite's.")] = None,
    out: Annotated[Path | None, Option(help="Store the runs in this folder, and resume.")] = None,
    overwrite: Overwrite = False,
    jobs: Jobs = None,
    cluster: Cluster = None,
    progress: Progress = True,
) -> None:
    """Score agents on the standard suite, for each difficulty."""
    from exploregym.experiments import suites

    how: dict[str, Any] = {"tuned": tuned, "seeds": seeds, "out": out, "overwrite": overwrite}
    how |= {"jobs": jobs, "cluster": cluster, "progress": progress}
    scores = suites.bench(agents or (), part or suites.USUAL, **how)
    for name, rows in scores.groupby("part", sort=False):
        print(f"{name}: 0 is random and 1 is no regret (mean with 95% interval)")
        print(suites.board(rows))
    if scores.failed.any():
        raise typer.Exit(FAILED)


@app.command()
def report(
    folder: Annotated[Path, Argument(help="What `run` or `compare --out` wrote.")],
    out: Annotated[Path | None, Option(help="The page.  [default: FOLDER/report.html]")] = None,
    export: Annotated[
        Path | None, Option(help="Also write the figures and tables to this folder, for a paper.")
    ] = None,
    statistic: Statistic = "mean",
    overwrite: Overwrite = False,
) -> None:
    """Print stored results, and write them as one HTML page."""
    from exploregym.experiments.report import export_folder, is_report
    from exploregym.experiments.results import load_results

    results, page = load_results(folder), out or folder / "report.html"
    if not overwrite and page.is_file() and not is_report(page):
        raise InputError(f"{page} exists and is no report. Choose another name, or --overwrite.")
    if export is not None:
        export_folder(export, overwrite)
    print(results._as_text(statistic))
    print(f"\nWrote {results.report(page)}")
    if export is not None:
        print(f"Wrote {len(results.export(export, overwrite=True))} files to {export}")


@app.command()
def train(
    env: Annotated[str | None, Argument(help=_ENV)] = None,
    agent: Annotated[str | None, Argument(help="Such as q-learning or ppo+icm.")] = None,
    steps: Annotated[
        str | None, Option(metavar="N", help="Steps in all, resumed or not.  [default: 100000]")
    ] = None,
    out: Annotated[Path | None, Option(help="The folder.  [default: runs/ENV-AGENT]")] = None,
    seed: Annotated[int | None, Option(help="[default: 0]")] = None,
    wrapper: Wrappers = None,
    resume: Annotated[bool, Option("--resume", help="Go on from what --out holds.")] = False,
    overwrite: Overwrite = False,
    progress: Progress = True,
) -> None:
    """Train one agent and save it."""
    from exploregym.experiments import runner, training
    from exploregym.experiments.tables import slug

    if out is None and not (env and agent):
        raise InputError("Name an environment and an agent, or give --out FOLDER --resume.")
    folder = out or Path("runs", slug(f"{env} {agent}"))
    with runner.announcing_compiles() if progress else contextlib.nullcontext():
        wrappers = tuple(wrapper or ())
        print(
            training.train(env, agent, folder, steps, seed, wrappers, resume, overwrite, progress)
        )


@app.command()
def watch(
    folder: Annotated[Path, Argument(help="What `train` wrote.")],
    gif: Annotated[Path | None, Option(help="Write a GIF instead of opening a window.")] = None,
    episodes: Annotated[int, Option(help="Episodes to show.")] = 1,
    deterministic: Annotated[bool, Option(help="Exploit, rather than sample actions.")] = True,
    seed: Seed = 0,
    fps: Annotated[float | None, Option(help="Frames a second.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Watch a trained agent."""
    from exploregym.experiments.mdp import watching
    from exploregym.experiments.training import trained

    env, agent = trained(folder)
    how: dict[str, Any] = {"episodes": episodes, "deterministic": deterministic, "fps": fps}
    with env:
        returns = watching.watch(env, agent, gif, seed=seed, overwrite=overwrite, **how)
    print("Returns:", ", ".join(f"{total:g}" for total in returns))


@app.command()
def play(
    env: Env,
    window: Annotated[bool, Option("--window", help="In a window, not the terminal.")] = False,
    seed: Annotated[int | None, Option(help="Seed the environment.")] = None,
) -> None:
    """Play an environment by keyboard."""
    from exploregym.experiments.mdp import playing
    from exploregym.experiments.tasks import make_task

    task = make_task(env)
    if not isinstance(task.source, str):
        raise InputError("play takes a Gymnasium id. Give one with exploregym.register.")
    playing.play(task.source, task.options, window, seed)


@app.command()
def describe(
    env: Env,
    gamma: Annotated[float | None, Option(help="Take the gaps from discounted values.")] = None,
) -> None:
    """Show an environment's size, optimal values and hardness, from its exact model."""
    from exploregym.experiments.mdp import hardness
    from exploregym.experiments.tasks import make_task

    print(hardness.describe(make_task(env).build(), gamma))


def _finish(results: Any) -> None:
    if (folder := results.folder) is not None:
        print(f"\nThe runs are stored. For a report: exploregym report {shlex.quote(str(folder))}")
    if results.failed:
        raise typer.Exit(FAILED)


def execute(arguments: list[str] | None = None) -> int:
    """Carry out a command and return its exit status. Bad input gets one message."""
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", r"[\d,]+ of the runs failed")  # The table says so.
            app(arguments, prog_name="exploregym")
    except SystemExit as stop:
        return int(stop.code or 0)
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        return BAD_INPUT
    except OSError as error:
        print(f"Error: {error}.", *getattr(error, "__notes__", ()), file=sys.stderr)
        return FAILED
    return 0


def main() -> None:
    # Imports make most of the objects, and searching those for garbage takes a fifth of start-up.
    gc.set_threshold(100_000)
    sys.path.append(os.getcwd())  # Import paths may name the user's own files.
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="replace")
    try:
        status = execute()
    except KeyboardInterrupt:
        status = INTERRUPTED
    if status == INTERRUPTED:
        print(
            "\nStopped. What was stored is kept, and can be resumed.", file=sys.stderr, flush=True
        )
        os._exit(INTERRUPTED)  # Python would wait for a thread that is deep in a slow step.
    gc.freeze()
    sys.exit(status)
