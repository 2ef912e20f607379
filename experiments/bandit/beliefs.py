"""Pictures of what a bandit agent believes about its arms."""

import dataclasses
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.animation import FuncAnimation, PillowWriter
from matplotlib.figure import Figure

from exploregym import stack
from exploregym.agents.bandit.index import IndexPolicy
from exploregym.agents.bandit.simple import BoltzmannGumbel, ExploreThenCommit, Greedy
from exploregym.agents.bandit.ucb import IMED
from exploregym.agents.contextual.linear import LinearPolicy
from exploregym.errors import InputError
from exploregym.experiments.tasks import MOST_STEPS
from exploregym.kernel import Floats
from exploregym.options import whole
from exploregym.storage import PathLike

MOST_ARMS, MOST_FRAMES = 30, 1000
BLUE, GREY, RED, GOLD = "#3b7dd8", "#9aa3b2", "#d1495b", "#e0a010"
# Their indices are not bounds on an arm's mean.
_UNBOUNDED = (Greedy, ExploreThenCommit, BoltzmannGumbel, IMED)


@dataclasses.dataclass(frozen=True)
class Moment:
    """All that one picture shows. Each array has an entry for each row of `table`."""

    title: str
    table: pd.DataFrame
    names: list[str] | None  # None on a continuum.
    truth: tuple[Floats, Floats] | None
    bounds: Floats | None = None
    densities: tuple[Floats, Floats] | None = None  # Rewards, and the density at each.


def plot_beliefs(agent: Any, obs: Any = None, *, level: float = 0.95) -> Figure:
    """Draw each arm's estimate and interval, above its chance of being chosen next.

    A Bayesian policy also shows its posterior densities, and an optimistic one its upper bounds.
    The true means are marked if the agent's environment knows them. `linucb` and `lin-thompson`
    need a context `obs`. Of more than 30 arms, the most pulled are shown.
    """
    moment = _moment(agent, obs, level)
    figure = _figure()
    _draw(figure, moment, _limits(agent, [moment]))
    return figure


def animate_beliefs(
    agent: Any, steps: int, path: PathLike | None = None, *, obs: Any = None, frames: int = 60
) -> FuncAnimation:
    """Let the agent learn for `steps` steps, and animate `plot_beliefs` as it does.

    Early steps get more of the `frames`, since beliefs change most then. The animation is written
    to `path`, a GIF, if one is given; in a notebook, show its `to_jshtml()`.
    """
    steps, frames = whole(steps, "steps", 1, MOST_STEPS), whole(frames, "frames", 2, MOST_FRAMES)
    if path is not None and Path(path).suffix.lower() != ".gif":
        raise InputError(f"{path} must end in .gif. For another format use the result's save().")
    moments = [_moment(agent, obs, 0.95)]
    stops = np.unique(np.geomspace(10, steps + 10, frames).round().astype(int) - 10)
    for stride in np.diff(stops).tolist():
        agent.learn(stride, reset_num_timesteps=False)
        moments.append(_moment(agent, obs, 0.95))
    figure, limits = _figure(), _limits(agent, moments[len(moments) // 2 :])
    plt.close(figure)  # Or a notebook would show a still beside the animation.
    animation = FuncAnimation(figure, lambda m: _draw(figure, m, limits), moments, interval=125)
    if path is not None:
        file = Path(path).expanduser()
        file.parent.mkdir(parents=True, exist_ok=True)
        animation.save(file, PillowWriter(fps=8), dpi=80)
    return animation


def _moment(agent: Any, obs: Any, level: float) -> Moment:
    if not hasattr(agent, "beliefs"):
        raise InputError(
            f"{type(agent).__name__} keeps no beliefs about arms. Give a bandit policy such as "
            "thompson, ucb1, linucb or zooming."
        )
    known = agent.env is not None and stack.keeps_meaning(agent.env)
    env = agent.env.unwrapped if known else None
    title = f"{type(agent).__name__} after {agent.t:,} rewards"
    if not agent.n_actions:
        means = getattr(getattr(env, "world", None), "means", None)
        curve = None if means is None else (np.linspace(0, 1, means.size), means)
        return Moment(title, agent.beliefs(), None, curve)

    linear = isinstance(agent, LinearPolicy)
    table = agent.beliefs(obs, level) if linear else agent.beliefs(level)
    arms = np.sort(np.argsort(-table["pulls"].to_numpy(), kind="stable")[:MOST_ARMS])
    if arms.size < len(table):
        title += f": the {arms.size} most pulled of {len(table):,} arms"
    names = getattr(env, "action_names", None) or table.index
    means = env.true_means(obs) if hasattr(env, "true_means") else None  # type: ignore[union-attr]
    bounds = densities = None
    if isinstance(agent, IndexPolicy) and not isinstance(agent, _UNBOUNDED):
        bounds = agent.unscaled(agent.indices())[arms]
    if not linear and (posterior := agent.posterior()) is not None:
        ends = [posterior.ppf(tail) for tail in (0.0005, 0.9995)]
        rewards = np.linspace(ends[0], ends[1], 100)
        densities = rewards[:, arms].T, posterior.pdf(rewards)[:, arms].T
    truth = None if means is None else (np.arange(arms.size, dtype=float), means[arms])
    shown = [str(names[arm])[:14].replace("$", r"\$") for arm in arms]
    return Moment(title, table.iloc[arms], shown, truth, bounds, densities)


def _figure() -> Figure:
    figure, _ = plt.subplots(2, sharex=True, figsize=(7.2, 4.6), height_ratios=(4, 1))
    figure.subplots_adjust(left=0.12, right=0.97, top=0.86, bottom=0.15, hspace=0.12)
    return figure


def _limits(agent: Any, moments: list[Moment]) -> tuple[float, float]:
    """A range of rewards that holds all that matters in these moments."""
    parts = [np.array(agent.problem.reward_bounds or ())]
    for moment in moments:
        if not parts[0].size:
            parts.append(moment.table[["estimate", "low", "high"]].to_numpy().ravel())
        parts += [] if moment.bounds is None else [moment.bounds]
        parts += [] if moment.truth is None else [moment.truth[1]]
    values = np.concatenate(parts)
    values = values[np.isfinite(values)]
    low, high = (values.min(), values.max()) if values.size else (0.0, 1.0)
    margin = 0.05 * (high - low) or 0.5
    return low - margin, high + margin


def _draw(figure: Figure, moment: Moment, limits: tuple[float, float]) -> list[Any]:
    top, bottom = figure.axes
    for axes in figure.axes:
        axes.clear()
        axes.spines[["top", "right"]].set_visible(False)
    table = moment.table
    x = table.index.to_numpy() if moment.names is None else np.arange(len(table))
    if moment.densities is not None:
        for arm, (rewards, density) in enumerate(zip(*moment.densities, strict=True)):
            if np.isfinite(density).all():
                half, label = 0.4 * density / density.max(), "posterior"
                top.fill_betweenx(rewards, arm - half, arm + half, fc=BLUE, alpha=0.3, label=label)
    top.vlines(x, table["low"], table["high"], BLUE, lw=2, label="interval")
    top.plot(x, table["estimate"], "o", color=BLUE, mec="white", ms=8, label="estimate")
    if moment.bounds is not None:
        bounds = np.minimum(moment.bounds, limits[1])
        top.vlines(x, table["estimate"], bounds, RED, ":", lw=1, zorder=1)
        top.plot(x, bounds, "v", color=RED, clip_on=False, label="upper bound")
    if moment.truth is not None and moment.names is None:
        top.plot(*moment.truth, color=GOLD, lw=2, zorder=1, label="true mean")
    elif moment.truth is not None:
        top.hlines(moment.truth[1], x - 0.42, x + 0.42, GOLD, lw=2, zorder=1.5, label="true mean")
    top.set(ylim=limits, ylabel="mean reward")
    top.tick_params(labelbottom=False)
    top.set_title(moment.title, loc="left", pad=26)
    keys = dict(zip(*reversed(top.get_legend_handles_labels()), strict=True))
    top.legend(keys.values(), keys, loc=(0, 1.01), ncols=5, frameon=False, fontsize=9)

    if moment.names is None:
        bottom.vlines(x, 0, table["pulls"], GREY, lw=4)
        bottom.set(xlabel="arm", ylabel="pulls", ylim=(0, max(1, table["pulls"].max())))
        return []
    bottom.bar(x, table["probability"], 0.6, color=GREY)
    labels = [f"{name}\n({n:,.0f})" for name, n in zip(moment.names, table["pulls"], strict=True)]
    roomy = len(x) <= 12
    bottom.set_xticks(x, labels if roomy else moment.names, fontsize=9, rotation=0 if roomy else 90)
    bottom.set(ylabel="chance\nof next", ylim=(0, 1), xlim=(-0.6, len(x) - 0.4))
    bottom.set_xlabel("arm (pulls)" if roomy else "arm")
    return []
