"""The rows of the tables that `Results` gives. They need no pandas, which is slow to import."""

import itertools
import math
import re
from typing import Any, NamedTuple

import numpy as np

from exploregym.errors import unknown
from exploregym.experiments import statistics, tables
from exploregym.experiments.records import Entry, Series
from exploregym.experiments.statistics import Estimate, Sample, estimate
from exploregym.experiments.tables import Row

TIED = "cannot be told apart"


class Group(NamedTuple):
    """The series of one environment, and the metric by which they are judged."""

    env: str
    metric: str
    series: list[Series]

    @property
    def sign(self) -> int:
        """The metric times this is better when higher."""
        return -1 if statistics.lower_is_better(self.metric) else 1

    def merit(self, one: Series) -> float:
        """The mean, higher being better, or NaN if a run failed or none is done."""
        totals = one.totals(self.metric)
        return self.sign * float(totals.mean()) if len(totals) else math.nan

    def sound(self) -> list[Series]:
        return [one for one in self.series if math.isfinite(self.merit(one))]

    def paired(self, one: Series, other: Series) -> tuple[Sample, Sample]:
        """The totals of the runs that both have done."""
        n = min(one.entry.seeds, other.entry.seeds)
        both = np.flatnonzero(one.finished[:n] & other.finished[:n])
        return one.curves(self.metric)[both, -1], other.curves(self.metric)[both, -1]


def grouped(series: list[Series], objective: str | None) -> list[Group]:
    by_env: dict[str, list[Series]] = {}
    for one in series:
        by_env.setdefault(one.entry.env, []).append(one)
    return [Group(env, _judged_by(some[0].entry, objective), some) for env, some in by_env.items()]


def _judged_by(entry: Entry, objective: str | None) -> str:
    # A replayed log has no regret, and its total reward depends on how many events matched.
    preferred = objective, None if entry.regret_misleads else "regret", "estimate", "reward"
    return next(metric for metric in preferred if metric and metric in entry.columns)


def headline(columns: list[str]) -> list[str]:
    """A figure for each arm would swamp a table, and a run's own interval is not averaged."""
    return [column for column in columns if not re.search(r"_(\d+|low|high)$", column)]


def summary(
    groups: list[Group], statistic: str = "mean", confidence: float = 0.95, bootstrap: bool = False
) -> list[Row]:
    statistics.check(statistic, confidence)
    rows, tuned = [], any(one.entry.setting for group in groups for one in group.series)
    for group in groups:
        shown = headline(group.series[0].entry.columns)
        columns = dict.fromkeys(["reward", "regret", *shown, group.metric])
        found = {
            one: {c: estimate(one.totals(c), statistic, confidence, bootstrap) for c in columns}
            for one in group.series
        }
        merits = {one: group.sign * found[one][group.metric].value for one in group.sound()}
        best = max(merits, key=merits.__getitem__, default=None)
        level = statistics.shared_confidence(confidence, len(merits))
        for one in group.series:
            row: Row = {"env": group.env, "agent": one.entry.agent}
            if tuned:
                row["setting"] = spelt(one.entry.setting)
            row |= {"runs": int(one.attempted.sum()), "failed": len(one.errors)}
            for column, figures in found[one].items():
                row |= _spread_out(column, figures)
            if best is None or one not in merits:
                rank, verdict = math.nan, "failed" if one.errors else "no result"
            else:
                rank = 1 + sum(merit > merits[one] for merit in merits.values())
                verdict = "best" if one is best else _verdict(group, one, best, statistic, level)
            rows.append(row | {"rank": rank, "verdict": verdict})
    return rows


def _verdict(group: Group, one: Series, best: Series, statistic: str, level: float) -> str:
    ours, theirs = group.paired(one, best)
    if statistic == "mean" or not len(ours):
        gap = estimate(ours - theirs, confidence=level)
    else:
        gap = statistics.paired_gap(ours, theirs, statistic, level)
    return "worse" if _excludes_zero(gap) else f"{TIED} from the best"


def _excludes_zero(gap: Estimate) -> bool:
    return gap.low > 0 or gap.high < 0


def differences(groups: list[Group], confidence: float = 0.95) -> list[Row]:
    statistics.check("mean", confidence)
    rows = []
    for group in groups:
        ranked = sorted(group.sound(), key=group.merit, reverse=True)
        level = statistics.shared_confidence(confidence, len(ranked))
        for one, other in itertools.combinations(ranked, 2):
            ours, theirs = group.paired(one, other)
            gap = estimate(ours - theirs, confidence=level)
            merits = (group.sign * each.totals(group.metric) for each in (one, other))
            better = "better" if group.sign * gap.value > 0 else "worse"
            rows.append(
                {"env": group.env, "agent": one.entry.agent, "other": other.entry.agent}
                | {"metric": group.metric, **_spread_out("difference", gap)}
                | {"probability_of_improvement": statistics.improvement(*merits)}
                | {"verdict": better if _excludes_zero(gap) else TIED}
            )
    return rows


def normalised(group: Group, baseline: str | None) -> dict[Series, Sample]:
    """Each sound series' runs on a scale from the baseline's mean, 0, to the best there is, 1."""
    merits = {one: group.merit(one) for one in group.sound()}
    named = {one.entry.agent: merit for one, merit in merits.items()}
    if not merits or (baseline is not None and baseline not in named):
        return {}
    zero = named.get(baseline or "random", min(merits.values()))
    top = 0.0 if group.metric == "regret" and zero < 0 else max(merits.values())
    if top == zero:  # Nothing beats the baseline, so the only scale is how far others fall short.
        top = zero + (zero - min(merits.values()) or 1.0)
    return {one: (group.sign * one.totals(group.metric) - zero) / (top - zero) for one in merits}


def scores(
    groups: list[Group],
    baseline: str | None = None,
    statistic: str = "mean",
    confidence: float = 0.95,
) -> list[Row]:
    statistics.check(statistic, confidence)
    by_agent: dict[str, dict[str, Sample]] = {
        one.entry.agent: {} for group in groups for one in group.series
    }
    if baseline is not None and baseline not in by_agent:
        raise unknown("baseline agent", baseline, by_agent)
    for group in groups:
        for one, sample in normalised(group, baseline).items():
            by_agent[one.entry.agent][group.env] = sample

    def overall(*samples: Sample, axis: int) -> Any:
        each = [statistics.STATISTICS[statistic](sample, axis=axis) for sample in samples]
        return np.mean(each, axis=0)

    rows = []
    for agent, samples in by_agent.items():
        score = Estimate(math.nan, math.nan, math.nan)
        if len(samples) == len(groups):
            score = statistics.resampled(list(samples.values()), overall, confidence)
        row: Row = {"agent": agent, **_spread_out("score", score)}
        for env in (group.env for group in groups):
            value = float(overall(samples[env], axis=-1)) if env in samples else math.nan
            row[f"{env} (env)" if env in row else env] = value
        rows.append(row)
    return sorted(rows, key=lambda row: math.inf if math.isnan(row["score"]) else -row["score"])


def tuning(groups: list[Group], reported: list[Series], confidence: float = 0.95) -> list[Row]:
    chosen = {(one.entry.env, one.entry.agent): one.entry.setting for one in reported}
    return [
        {"env": group.env, "agent": one.entry.agent, "setting": spelt(one.entry.setting)}
        | {"runs": int(one.attempted.sum()), "failed": len(one.errors), "metric": group.metric}
        | _spread_out("mean", estimate(one.totals(group.metric), confidence=confidence))
        | {"chosen": chosen.get((group.env, one.entry.agent)) == one.entry.setting}
        for group in groups
        for one in group.series
    ]


def troubles(series: list[Series]) -> list[str]:
    """A line for each series with runs that failed or are not done."""
    lines = []
    for one in series:
        entry = one.entry
        name = f"{entry.agent} on {entry.env}"
        name += f" (tuning {spelt(entry.setting)})" if entry.tuning else ""
        if one.errors:
            run, error = min(one.errors.items())
            count = f"{len(one.errors):,} of {entry.seeds:,} runs failed"
            lines.append(f"{name}: {count}. Run {run}: {error}")
        if missing := entry.seeds - int(one.attempted.sum()):
            lines.append(f"{name}: {missing:,} of {entry.seeds:,} runs are not done yet.")
    return lines


def heading(group: Group) -> str:
    entry = group.series[0].entry
    return f"{entry.budget:,} {entry.unit}s, ranked by {group.metric}"


def ranking(group: Group, statistic: str = "mean") -> list[Row]:
    """One environment's summary for reading: best first, and without columns that say nothing."""
    rows = summary([group], statistic)
    rows.sort(key=lambda row: math.inf if math.isnan(row["rank"]) else row["rank"])
    idle = {"env", "rank"} | (set() if any(row["failed"] for row in rows) else {"failed"})
    if "regret" not in group.series[0].entry.columns:
        idle |= {"regret", "regret_low", "regret_high"}
    return [{name: value for name, value in row.items() if name not in idle} for row in rows]


def as_text(groups: list[Group], trials: list[Series], statistic: str = "mean") -> str:
    blocks = [
        f"{group.env}: {heading(group)} ({statistic} with 95% interval)\n"
        + tables.write(ranking(group, statistic), "text")
        for group in groups
    ]
    if len(groups) > 1:
        overall = [
            {"agent": r["agent"]} | _pick(r, "score") for r in scores(groups, None, statistic)
        ]
        blocks.append("Normalised scores across environments\n" + tables.write(overall, "text"))
    if lines := troubles([*(one for group in groups for one in group.series), *trials]):
        blocks.append("\n".join(lines) + "\n")
    return tables.printable("\n".join(blocks).rstrip())


def spelt(setting: dict[str, Any]) -> str:
    return ", ".join(f"{name}={value}" for name, value in setting.items())


def _pick(row: Row, name: str) -> Row:
    return {key: row[key] for key in (name, f"{name}_low", f"{name}_high")}


def _spread_out(name: str, figures: Estimate) -> Row:
    return {name: figures.value, f"{name}_low": figures.low, f"{name}_high": figures.high}
