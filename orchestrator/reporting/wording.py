"""The names and phrases that several sections use."""

from typing import Any

from orchestrator.analysis.pairing import Speedup, median_ratio
from orchestrator.analysis.setup import Setup
from orchestrator.analysis.study import Series, Study
from orchestrator.rows.grouping import grouped
from orchestrator.spec.columns import DEFAULT_LABEL
from orchestrator.units import counted, format_number

COLUMN_TITLES = {
    "flops_utilization": "FLOPS utilization",
    "flops_per_s": "FLOP/s",
    "bandwidth_utilization": "bandwidth utilization",
    "tokens_per_s": "tokens a second",
    "throughput": "examples a second",
    "step_ms": "step time",
}
_PREDICATES = {  # for one workload, and for several
    "does_not_fit": ("does not fit", "do not fit"),
    "too_slow": ("is too slow", "are too slow"),
    "unsupported": ("is unsupported", "are unsupported"),
    "timeout": ("times out", "time out"),
}


class Rivals:
    """Words for a speedup, with each of its setups named by what sets it apart."""

    def __init__(self, study: Study, speedup: Speedup) -> None:
        self.speedup = speedup
        unequal = speedup.base.unequal(speedup.other)
        apart = unequal - {"version"} if "framework" in unequal else unequal
        self.base = speedup.base.name(apart, in_full=True)
        self.other = speedup.other.name(apart, in_full=True)
        shared = speedup.base.name(study.varying - unequal - {"version"})
        self.base_and_shared = f"{self.base} ({shared})" if shared else self.base

    def claim(self, verb: str, relation: str, column: str = "throughput") -> str:
        """Return a sentence such as `B is 2× as fast as A, on one workload.`"""
        ratios = self.speedup.ratios(column)
        least, middle, most = map(format_number, (min(ratios), median_ratio(ratios), max(ratios)))
        if self.other.endswith("weights") and "," not in self.other:
            verb = {"is": "are", "does": "do"}.get(verb, verb)
        claim = f"{self.other} {verb} {middle}× {relation} {self.base_and_shared}"
        if len(ratios) == 1:
            return f"{claim}, on one workload."
        return f"{claim}: the median of {len(ratios):,} workloads, from {least}× to {most}×."

    def with_caveats(self, claim: str) -> str:
        """Add where the batches differ, and what the median leaves out."""
        speedup, sentences = self.speedup, [claim]

        def in_some(count: int) -> str:
            return "" if count == len(speedup.pairs) else f" in {count:,} of them"

        if count := speedup.unequal_batches:
            sentences.append(f"The batches differ{in_some(count)}.")
        if count := speedup.better_batches:
            reason = "because only one side has measured it"
            sentences.append(f"A better batch is left out{in_some(count)}, {reason}.")
        if count := speedup.unmatched:
            workloads = counted(count, "workload")
            sentences.append(f"Not counted: {workloads} that they ran only at different batches.")
        preposition = "on" if "device" in speedup.differences else "with"
        alike = grouped(speedup.failures, lambda group: (group.setup, group.first_refusal[1]))
        for (setup, status), (first, *rest) in alike.items():
            subject = f"{first.shape} batch={min(first.refused)}"
            subject += f" and {counted(len(rest), 'other workload')}" if rest else ""
            place = f"{preposition} {self.base if setup == speedup.base else self.other}"
            sentences.append(f"Not counted: {subject} {predicate(status, bool(rest))} {place}.")
        return " ".join(sentences)


def series_name(study: Study, series: Series) -> str:
    preposition = "on" if "device" in study.varying else "in"
    return f"{series.variant} {preposition} {study.name(series.setup)}"


def run_name(sweep: str, label: str, device: str) -> str:
    labelled = sweep if label == DEFAULT_LABEL else f"{sweep} (label {label})"
    return f"{labelled} on {device}"


def predicate(status: str, plural: bool = False) -> str:
    """Return a status as words such as `does not fit`."""
    return _PREDICATES.get(status, ("fails", "fail"))[plural]


def setup_fields(setup: Setup) -> dict[str, Any]:
    return dict(setup._asdict(), version=setup.version or None)


def speedup_fields(speedup: Speedup, column: str = "throughput") -> dict[str, Any]:
    ratios = speedup.ratios(column)
    return {
        "base": setup_fields(speedup.base),
        "other": setup_fields(speedup.other),
        "workloads": len(ratios),
        "median": median_ratio(ratios),
        "least": min(ratios),
        "most": max(ratios),
        "unequal_batches": speedup.unequal_batches,
        "failures": [
            {"side": "base" if group.setup == speedup.base else "other"}
            | {"model": group.shape.model, "axes": dict(group.shape.axes)}
            | dict(zip(("batch", "status"), group.first_refusal, strict=True))
            for group in speedup.failures
        ],
    }
