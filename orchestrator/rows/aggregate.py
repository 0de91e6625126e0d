"""A result's figures, from its rounds."""

import math
from collections.abc import Sequence
from functools import cache
from itertools import chain
from statistics import fmean, median, stdev
from typing import Any

from orchestrator.spec.columns import METRICS, PERCENTILES, Row
from workers.outcomes import Timing

FEWEST_ROUNDS = 3  # for an interval
MEDIAN_INEFFICIENCY = math.sqrt(math.pi / 2)  # a median scatters this much more than a mean


def aggregate(rounds: Sequence[Timing]) -> dict[str, float | str | None]:
    """Return a row's figures. Each round counts once, as processes differ more than samples do."""
    medians_ms = [1000 * median(timing.samples_s) for timing in rounds]
    step_ms = median(medians_ms)
    spread = stdev(map(math.log, medians_ms)) if len(rounds) >= FEWEST_ROUNDS else None
    factor = None if spread is None else math.exp(spread * _half_width(len(rounds)))
    return {
        "step_ms": step_ms,
        "step_ms_low": factor and step_ms / factor,
        "step_ms_high": factor and step_ms * factor,
        "step_ms_spread": spread,
        "step_ms_mean": 1000 * fmean(fmean(timing.samples_s) for timing in rounds),
        "samples": sum(len(timing.samples_s) for timing in rounds),
        "rounds": len(rounds),
        "peak_memory_bytes": max(timing.peak_memory_bytes for timing in rounds),
        **{name: _metric(name, rounds) for name in METRICS},
    }


def single_steps(timing: Timing) -> Sequence[float]:
    """Return the seconds of each of a round's steps that was timed alone."""
    return timing.single_steps_s or (timing.samples_s if timing.steps_per_sample == 1 else ())


def percentiles(rounds: Sequence[Timing]) -> dict[str, float]:
    """Return those that the rounds have enough single steps for, pooled, by the nearest rank."""
    steps = sorted(chain.from_iterable(map(single_steps, rounds)))
    return {
        name: 1000 * steps[math.ceil(rank * len(steps) / 100) - 1]
        for name, (rank, fewest_steps) in PERCENTILES.items()
        if len(steps) >= fewest_steps
    }


def spread_of_interval(row: Row) -> float | None:
    """Return the `step_ms_spread` of a row whose file gives only its interval."""
    rounds, low, high = map(row.get, ("rounds", "step_ms_low", "step_ms_high"))
    if not (rounds and low and high) or rounds < FEWEST_ROUNDS:
        return None
    return math.log(high / low) / 2 / _half_width(rounds)


def _metric(name: str, rounds: Sequence[Timing]) -> Any:
    values = [value for timing in rounds if (value := timing.metrics.get(name)) is not None]
    return METRICS[name](values) if values else None


@cache
def _half_width(rounds: int) -> float:
    """Return half of a median's 95% interval in spreads, by Student's t. Ranks need six rounds."""
    from scipy.special import stdtrit  # slow to import, and few commands need it

    return float(stdtrit(rounds - 1, 0.975)) * MEDIAN_INEFFICIENCY / math.sqrt(rounds)
