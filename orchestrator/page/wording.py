"""The names and phrases that several sections use."""

from collections.abc import Sequence
from statistics import median
from typing import Any, NamedTuple

from orchestrator.analysis.speedups import Speedup
from orchestrator.analysis.study import Series, Setup, Study
from orchestrator.spec.columns import DEFAULT_LABEL
from orchestrator.units import counted, format_number

RATES = {
    "flops_utilization": "FLOPS utilization",
    "flops_per_s": "FLOP/s",
    "throughput": "examples a second",
    "step_ms": "step time",
}


class Rivals(NamedTuple):
    """The two setups of a speedup, each named by what sets it apart."""

    other: str
    base: str
    shared: str  # in brackets, after a space; or empty

    @classmethod
    def of(cls, study: Study, speedup: Speedup) -> "Rivals":
        base, other = speedup.base, speedup.other
        unequal = {name for name in Setup._fields if getattr(base, name) != getattr(other, name)}
        apart = unequal - {"version"} if "framework" in unequal else unequal
        shared = base.name(study.varying - unequal - {"version"})
        return cls(
            other.name(apart, in_full=True),
            base.name(apart, in_full=True),
            shared and f" ({shared})",
        )


def series_name(study: Study, series: Series) -> str:
    preposition = "on" if "device" in study.varying else "in"
    return f"{series.family} {preposition} {study.name(series.setup)}"


def run_name(sweep: str, label: str, device: str) -> str:
    labelled = sweep if label == DEFAULT_LABEL else f"{sweep} (label {label})"
    return f"{labelled} on {device}"


def times(ratios: Sequence[float], what: str) -> str:
    """As in `2× as fast as A, on one workload`."""
    least, middle, most = (f"{format_number(each(ratios))}×" for each in (min, median, max))
    if len(ratios) == 1:
        return f"{middle} {what}, on one workload"
    workloads = counted(len(ratios), "workload")
    return f"{middle} {what}: the median of {workloads}, from {least} to {most}"


def batch_caveat(speedup: Speedup) -> str:
    """A further sentence, or nothing."""
    if not speedup.short_of_largest:
        return ""
    return (
        f" For {speedup.short_of_largest:,} of them a side's largest batch is not known, "
        "so both are at the largest that they share."
    )


def setup_fields(setup: Setup) -> dict[str, Any]:
    return setup._asdict() | {"version": setup.version or None}


def speedup_fields(speedup: Speedup) -> dict[str, Any]:
    ratios = speedup.ratios()
    return {
        "base": setup_fields(speedup.base),
        "other": setup_fields(speedup.other),
        "workloads": len(ratios),
        "median": median(ratios),
        "least": min(ratios),
        "most": max(ratios),
    }
