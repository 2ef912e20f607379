"""Bandits as text and as pictures. Both show the true means, which no agent sees."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from exploregym.envs.drawing import Canvas

if TYPE_CHECKING:
    from exploregym.envs.bandits.base import BanditFace
    from exploregym.envs.bandits.lipschitz import ContinuousArms
    from exploregym.envs.bandits.replay import ReplayBandit

WIDTH, HEIGHT = 640, 368
LEFT, RIGHT, TOP, FLOOR, PULLS_TOP, PULLS_FLOOR = 64, 616, 92, 252, 286, 346
NIGHT, PANEL, DIM, BRIGHT = "#141826", "#20263b", "#8d96b3", "#eef1fa"
TEAL, GOLD, VIOLET, CORAL = "#3fb8af", "#f5c044", "#7d84e8", "#f2766b"
MOST_LINES, MOST_BARS, MOST_LABELS = 24, 128, 16


def arms_text(env: "BanditFace") -> str:
    world = env.world
    low, high = _span(env)
    shown = np.argsort(-world.pulls, kind="stable")[: MOST_LINES - 1].tolist()
    arms = sorted({*shown, int(world.means.argmax())})
    names = {arm: _name(env, arm, 16) for arm in arms}
    width = max(3, *map(len, names.values()))
    lines = [_headline(env), f"  {'arm':<{width}}    mean {'':20}   pulls"]
    for arm in arms:
        mean, chosen = world.means[arm], world.clock and arm == world.last_arm
        bar = "█" * round(20 * (mean - low) / (high - low))
        lines.append(
            f"{'>' if chosen else ' '} {names[arm]:<{width}} {mean:7.3f} {bar:·<20} "
            f"{world.pulls[arm]:7,}{' *' if mean == world.means.max() else ''}"
        )
    if hidden := world.n_actions - len(arms):
        lines.append(f"  and {hidden:,} more arms")
    return "\n".join(lines) + "\n"


def continuum_text(world: "ContinuousArms") -> str:
    def sparks(heights: Any) -> str:
        return "".join(" ▁▂▃▄▅▆▇█"[math.ceil(8 * height)] for height in heights)

    bins = world.pulls.size
    means = np.clip([world.mean_at((i + 0.5) / bins) for i in range(bins)], 0, 1)
    pulls = sparks(world.pulls / max(1, world.pulls.max()))
    return f"{_continuum_headline(world)}\nmean  0|{sparks(means)}|1\npulls 0|{pulls}|1\n"


def replay_text(env: "ReplayBandit") -> str:
    return f"{_replay_headline(env)}\n{_estimate_line(env)}\n"


def arms_picture(env: "BanditFace") -> NDArray[np.uint8]:
    world, canvas = env.world, _Panel(_headline(env))
    low, high = _span(env)
    if env.observation_space.shape:
        canvas.context(env)
    # Past `MOST_BARS` arms, a bar stands for several: their best mean and all their pulls.
    starts = np.arange(0, world.n_actions, math.ceil(world.n_actions / MOST_BARS))
    means = np.maximum.reduceat(world.means, starts).tolist()
    chosen = np.searchsorted(starts, world.last_arm, "right") - 1 if world.clock else -1
    zero = FLOOR - (FLOOR - TOP) * -low / (high - low)
    for bar, (x, half) in enumerate(_columns(len(means))):
        y = FLOOR - (FLOOR - TOP) * (means[bar] - low) / (high - low)
        canvas.bar(x - half, TOP, x + half, FLOOR, PANEL)
        canvas.bar(x - half, y, x + half, zero, GOLD if means[bar] == max(means) else TEAL)
        if len(means) <= MOST_LABELS:
            canvas.write(x, TOP - 10, f"{means[bar]:.3g}" if high > 10 else f"{means[bar]:.2f}")
        if bar == chosen:
            canvas.pointer(x)
    canvas.write(LEFT - 8, (TOP + FLOOR) / 2, "mean", anchor="rm")
    canvas.pulls(np.add.reduceat(world.pulls, starts), env)
    return canvas.finish()


def continuum_picture(world: "ContinuousArms") -> NDArray[np.uint8]:
    canvas = _Panel(_continuum_headline(world))

    def at(x: float) -> tuple[float, float]:
        return LEFT + x * (RIGHT - LEFT), FLOOR - world.mean_at(x) * (FLOOR - TOP)

    canvas.bar(LEFT, TOP, RIGHT, FLOOR, PANEL)
    outline = [(LEFT, FLOOR), *map(at, np.linspace(0, 1, 513).tolist()), (RIGHT, FLOOR)]
    canvas.polygon([complex(x, y) for x, y in outline], TEAL)
    canvas.dot(*at(int(world.means.argmax()) / (world.means.size - 1)), GOLD)
    if world.clock:
        canvas.pointer(at(world.last_point)[0])
    for x in (0, 0.25, 0.5, 0.75, 1):
        canvas.write(at(x)[0], PULLS_TOP - 12, f"{x:g}", BRIGHT)
    canvas.write(LEFT - 8, (TOP + FLOOR) / 2, "mean", anchor="rm")
    canvas.pulls(world.pulls)
    return canvas.finish()


def replay_picture(env: "ReplayBandit") -> NDArray[np.uint8]:
    canvas, estimate = _Panel(_replay_headline(env)), env.estimate()
    low, high = env.world.channel.lowest, env.world.channel.highest

    def at(value: float) -> float:
        return LEFT + (RIGHT - LEFT) * (value - low) / (high - low or 1)

    canvas.write(LEFT - 8, 100, "log", anchor="rm")
    canvas.bar(LEFT, 92, RIGHT, 108, PANEL)
    canvas.bar(LEFT, 92, LEFT + (RIGHT - LEFT) * estimate.events / env.most_steps, 108, VIOLET)
    canvas.write(LEFT, 150, _estimate_line(env), BRIGHT, 15, "lm")
    canvas.write(LEFT - 8, 188, "value", anchor="rm")
    canvas.bar(LEFT, 172, RIGHT, 204, PANEL)
    canvas.bar(at(estimate.low), 172, at(estimate.high), 204, TEAL)
    if estimate.matched:
        canvas.dot(at(estimate.value), 188, GOLD)
    for value in (low, (low + high) / 2, high):
        canvas.write(at(value), 218, f"{value:.3g}")
    canvas.pulls(env.world.pulls[:MOST_BARS], env)
    return canvas.finish()


class _Panel(Canvas):
    """The shapes of a bandit's picture, placed by x and y."""

    ZOOM = 2

    def __init__(self, headline: str) -> None:
        super().__init__(WIDTH, HEIGHT, NIGHT)
        self.write(LEFT, 26, headline, BRIGHT, 17, "lm")

    def bar(self, x0: float, y0: float, x1: float, y1: float, colour: str) -> None:
        x0, y0, x1, y1 = (round(self.ZOOM * v) / self.ZOOM for v in (x0, y0, x1, y1))
        radius = min(4, x1 - x0, abs(y1 - y0)) / self.ZOOM
        self.box(complex(x0, min(y0, y1)), complex(x1, max(y0, y1)), colour, radius)

    def dot(self, x: float, y: float, colour: str) -> None:
        self.disc(complex(x, y), 5, colour)

    def pointer(self, x: float) -> None:
        self.polygon([complex(x, FLOOR) + corner for corner in (3j, -7 + 13j, 7 + 13j)], CORAL)

    def write(
        self, x: float, y: float, text: str, colour: str = DIM, size: int = 12, anchor: str = "mm"
    ) -> None:
        self.text(complex(x, y), text, size, colour, anchor=anchor)

    def context(self, env: "BanditFace") -> None:
        space: Any = env.observation_space
        shades = ((env.world.observe() - space.low) / (space.high - space.low))[:MOST_BARS]
        self.write(LEFT - 8, 56, "context", anchor="rm")
        for shade, (x, half) in zip(shades.tolist(), _columns(len(shades)), strict=True):
            rgb = bytes(round(a + shade * (b - a)) for a, b in ((32, 200), (38, 205), (59, 255)))
            self.bar(x - half, 49, x + half, 63, f"#{rgb.hex()}")

    def pulls(self, pulls: NDArray[np.int64], named: "BanditFace | None" = None) -> None:
        self.write(LEFT - 8, (PULLS_TOP + PULLS_FLOOR) / 2, "pulls", anchor="rm")
        heights = ((PULLS_FLOOR - PULLS_TOP) * pulls / max(1, pulls.max())).tolist()
        for bar, (x, half) in enumerate(_columns(pulls.size)):
            self.bar(x - half, PULLS_TOP, x + half, PULLS_FLOOR, PANEL)
            if pulls[bar]:
                self.bar(x - half, PULLS_FLOOR - heights[bar], x + half, PULLS_FLOOR, VIOLET)
            if named is not None and pulls.size <= MOST_LABELS:
                self.write(x, PULLS_TOP - 11, _name(named, bar, 75 // pulls.size), BRIGHT)
                self.write(x, PULLS_FLOOR + 10, f"{pulls[bar]:,}")


def _columns(count: int) -> list[tuple[float, float]]:
    """The middle and the half-width of each of `count` bars."""
    pitch = (RIGHT - LEFT) / count
    return [(LEFT + (i + 0.5) * pitch, min(0.42 * pitch, 56)) for i in range(count)]


def _span(env: "BanditFace") -> tuple[float, float]:
    """The range of the bars, which holds 0 and, where it can, stays the same from step to step."""
    reach = math.ceil(abs(env.world.means).max()) or 1
    low, high = env.reward_bounds or (-reach, reach)
    return min(low, 0), max(high, 0) or (0 if low < 0 else 1)


def _name(env: "BanditFace", arm: int, width: int) -> str:
    name = str(arm if env.action_names is None else env.action_names[arm])
    return "".join(c if c.isprintable() else " " for c in name[:width])


def _score(world: Any, chosen: str) -> str:
    last = f"    {chosen} chosen, paid {world.last_reward:.3g}" if world.clock else ""
    return f"step {world.clock:,}    regret {world.regret:,.1f}{last}"


def _headline(env: "BanditFace") -> str:
    arm = env.world.last_arm
    return _score(env.world, f"arm {arm}" if env.action_names is None else _name(env, arm, 16))


def _continuum_headline(world: "ContinuousArms") -> str:
    return _score(world, f"{world.last_point:.3f}")


def _replay_headline(env: "ReplayBandit") -> str:
    ended = "    the log has run out" if env.world.truncated else ""
    return f"event {env.world.clock:,} of {env.most_steps:,}{ended}"


def _estimate_line(env: "ReplayBandit") -> str:
    value, low, high, matched, _ = env.estimate()
    if not matched:
        return "no matches yet"
    return f"{value:.3g} a decision, 95% in [{low:.3g}, {high:.3g}], from {matched:,} matches"
