"""Estimates with intervals, from SciPy. `scipy.stats` is slow to import, so it waits its turn."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from exploregym.errors import InputError, unknown

Sample = NDArray[np.float64]
RESAMPLES = 2000
# A larger sample is resampled at this size, and its interval narrowed by the root of the ratio.
LARGEST_RESAMPLE = 5000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


def _interquartile_mean(sample: Sample, axis: int = -1) -> Any:
    from scipy import stats

    return stats.trim_mean(sample, 0.25, axis=axis)


STATISTICS: dict[str, Callable[..., Any]] = {
    "mean": np.mean,
    "median": np.median,
    "iqm": _interquartile_mean,
}


def check(statistic: str, confidence: float) -> None:
    if statistic not in STATISTICS:
        raise unknown("statistic", statistic, STATISTICS)
    if not 0 < confidence < 1:
        raise InputError(f"confidence lies between 0 and 1, as 0.95 does; got {confidence!r}.")


def margin(sample: Sample, confidence: float) -> Any:
    """Half the width of Student's interval for the mean along the first axis."""
    from scipy.special import stdtrit

    if (n := len(sample)) < 2:
        return np.full(sample.shape[1:], np.nan)
    return stdtrit(n - 1, (1 + confidence) / 2) * sample.std(axis=0, ddof=1) / math.sqrt(n)


def estimate(
    sample: Sample, statistic: str = "mean", confidence: float = 0.95, bootstrap: bool = False
) -> Estimate:
    """A statistic and its interval: Student's for the mean, unless `bootstrap`; else resampled."""
    if not len(sample) or not np.isfinite(sample).all():
        return Estimate(math.nan, math.nan, math.nan)
    if statistic == "mean" and not bootstrap:
        mean, half = float(sample.mean()), float(margin(sample, confidence))
        return Estimate(mean, mean - half, mean + half)
    return resampled([sample], STATISTICS[statistic], confidence)


def resampled(samples: Sequence[Sample], statistic: Any, confidence: float) -> Estimate:
    """The percentile bootstrap of `statistic(*samples, axis)`, each sample resampled apart."""
    from scipy import stats

    value = float(statistic(*samples, axis=-1))
    if min(map(len, samples)) < 2:
        return Estimate(value, math.nan, math.nan)
    share = min(1.0, LARGEST_RESAMPLE / min(map(len, samples)))
    fewer = [sample[: round(share * len(sample))] for sample in samples]
    interval = stats.bootstrap(
        fewer,
        statistic,
        n_resamples=RESAMPLES,
        batch=max(1, 1_000_000 // sum(map(len, fewer))),
        confidence_level=confidence,
        method="percentile",
        rng=np.random.default_rng(0),
    ).confidence_interval
    centre = float(statistic(*fewer, axis=-1))
    low, high = (value + (float(end) - centre) * math.sqrt(share) for end in interval)
    return Estimate(value, low, high)


def paired_gap(ours: Sample, theirs: Sample, statistic: str, confidence: float) -> Estimate:
    """The difference between two agents' statistics, resampling the seeds that they share."""
    measure = STATISTICS[statistic]

    def gap(runs: Any, axis: int) -> Any:
        chosen = runs.astype(int)
        return measure(ours[chosen], axis=axis) - measure(theirs[chosen], axis=axis)

    return resampled([np.arange(len(ours), dtype=float)], gap, confidence)


def improvement(ours: Sample, theirs: Sample) -> float:
    """The chance that a run of ours is higher than one of theirs, ties counting half."""
    from scipy import stats

    wins = stats.mannwhitneyu(ours, theirs, method="asymptotic").statistic
    return float(wins) / (len(ours) * len(theirs))


def shared_confidence(confidence: float, agents: int) -> float:
    """Bonferroni's level for each pair, so that all pairs' intervals hold together."""
    return 1 - (1 - confidence) / max(1, math.comb(agents, 2))


def lower_is_better(metric: str) -> bool:
    return metric in ("regret", "pac_mistakes", "stopped_at", "first_reward", "unrewarded_steps")
