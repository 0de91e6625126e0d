"""An `ok` answer's counts and precision, as its rounds show them and its device's peak allows."""

from dataclasses import replace
from statistics import median

from orchestrator.records import PointResult
from orchestrator.rows.measured import as_it_ran, other_precision_note
from orchestrator.sources.peaks import Peaks
from orchestrator.units import format_flops, format_share
from workers.models import counts_of

_ROUNDING = 1e-9  # a step may itself have set the peak


def with_counts(result: PointResult, peaks: Peaks) -> PointResult:
    counts, ran = result.rounds[0].timing.counts, result.ran
    notes = [counts.note] if counts else []
    if counts and counts.precision not in (None, ran.precision):
        notes.append(other_precision_note(str(counts.precision), ran.precision))
        ran = ran._replace(precision=str(counts.precision))
    if counts and ran.weights and counts.weights not in (None, ran.weights):
        notes.append(f"most of its weights stay in {counts.weights}")
    if counts and counts.flops == 0:  # release 0.1.0 stored that for work that it did not count
        counts = counts._replace(flops=None)
        notes.append("no FLOPs: none were counted")
    if peak := peaks.of(as_it_ran(replace(result, ran=ran, counts=counts))):
        known = counts or counts_of(ran, result.environment.device_type)
        step_s = median(median(round_.timing.samples_s) for round_ in result.rounds)
        if known.flops and (share := known.flops / step_s / peak) > 1 + _ROUNDING:
            counts = known._replace(flops=None)
            notes.append(
                f"no FLOPs: {format_flops(known.flops)} a step would be {format_share(share)} of "
                "the peak, so the kernels do less than was counted"
            )
    if counts is None:
        return result
    detail = "; ".join(filter(None, [result.detail, *notes])) or None
    return replace(result, ran=ran, counts=counts, detail=detail)
