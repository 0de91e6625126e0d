"""The rules for limits, jobs and failures that every kind of sweep shares."""

import math
from collections.abc import Collection
from datetime import datetime
from typing import Any, TypeVar

from orchestrator.records import AttemptLimits, Fact, TaskRun
from orchestrator.schedule.limits import Limits, memory_limit
from orchestrator.schedule.tasks import Claim
from orchestrator.spec.sweep import Sweep
from orchestrator.units import counted
from workers.device_info import Device
from workers.frameworks import FRAMEWORKS
from workers.libraries import library_of
from workers.outcomes import Failure
from workers.protocol import ModelCode, StepJob, Timeouts
from workers.workload import CACHE_MODES, Workload

_Job = TypeVar("_Job", bound=StepJob)


def limits_for(sweep: Sweep, device: Device, memory_limit_bytes: int | None) -> Limits:
    settings, measure, search = sweep.settings, sweep.settings.measure, sweep.search
    # A search would otherwise find whatever the compile cache happens to hold.
    seeks_first_step = bool(search and search.uses("first_step_ms"))
    steps = max(measure.steps, search.single_steps if search else 0)
    # A step that takes longer than a search allows cannot win it, whatever its percentiles.
    within_s = search.longest_step_s if search and not measure.steps else math.inf
    return Limits(
        memory_bytes=memory_limit(device.type, device.memory_bytes, memory_limit_bytes),
        max_step_s=settings.max_step,
        max_compile_s=settings.max_compile,
        rounds=measure.rounds,
        time_s=measure.time,
        gap_s=measure.gap,
        breakdown=measure.breakdown,
        cold=measure.cold or seeks_first_step,
        steps=steps,
        steps_unless_over_s=min(within_s, settings.max_step),
    )


def step_job(
    job_type: type[_Job], workload: Workload, limits: Limits, code: ModelCode | None, **own: Any
) -> _Job:
    """Return a job under these limits. `own` has the fields that its type adds."""
    timeouts = Timeouts.for_limits(limits.max_compile_s, limits.max_step_s)
    return job_type(
        workload, limits.time_s, limits.memory_bytes, timeouts, code, limits.cold, **own
    )


def claim_for(device: Device, framework: str, limits: Limits) -> Claim:
    # An accelerator's share of its host is set aside for good.
    return Claim(device.name, framework, limits.memory_bytes if device.type == "cpu" else 0)


def attempt_limits(limits: Limits) -> AttemptLimits:
    return AttemptLimits(limits.memory_bytes, limits.max_step_s, limits.max_compile_s)


def still_stands(failure: Failure, then: AttemptLimits, now: Limits) -> bool:
    """A failure stands until the limit that it met is raised."""
    match failure.kind:
        case "out_of_memory":
            return now.memory_bytes <= then.memory_bytes
        case "too_slow":
            return now.max_step_s <= then.max_step_s
        case "timeout":
            return now.max_step_s <= then.max_step_s and now.max_compile_s <= then.max_compile_s
    return True


def status_of(failure: Failure) -> str:
    return "does_not_fit" if failure.kind == "out_of_memory" else failure.kind


def is_retried(fact: Fact, statuses: Collection[str], before: datetime) -> bool:
    """Whether `--retry` has a launch try this failure again. Its own failures come too late."""
    outcome = fact.outcome if isinstance(fact, TaskRun) else getattr(fact, "failure", None)
    failed = isinstance(outcome, Failure) and status_of(outcome) in statuses
    return failed and fact.provenance.at < before


def why_unsupported(workload: Workload, device: Device) -> str | None:
    """Return what rules the workload out on this device without a try, if anything does."""
    framework, chips = FRAMEWORKS[workload.framework], workload.chips
    if device.type not in framework.device_types:
        return f"{workload.framework} is not measured on a {device.type.upper()}"
    if (workload.threads or 0) > len(device.cores):
        return f"only {counted(len(device.cores), 'core')}"
    if why := device.lacks(workload.precision) or _why_never(workload):
        return why
    if chips > 1 and (device.type == "cpu" or not framework.several_chips):
        return "`chips` needs JAX on GPUs or TPUs"
    if device.type == "tpu" and chips not in (1, 2, 4, 8):
        return "TPU chips come 1, 2, 4 or 8 at a time"
    if workload.batch % chips:
        return f"{chips} chips cannot share the batch"
    return None


def _why_never(workload: Workload) -> str | None:
    """Return what rules the workload's settings out on every device."""
    for axis, values in FRAMEWORKS[workload.framework].lacks.items():
        if (value := getattr(workload, axis)) in values:
            return f"{workload.framework} has no `{axis}: {str(value).lower()}`"
    if workload.weights == "int8" and workload.has_gradients:
        return "int8 weights cannot be trained"
    if workload.stored_bytes == 2 and workload.stored_precision != workload.precision:
        return f"{workload.weights} weights need `precision: {workload.weights}`"
    if workload.mode in CACHE_MODES and not _may_have_cache(workload.model):
        return f"only `decoder` and `hf:` language models have `{workload.mode}`"
    if library_of(workload.model) and workload.framework not in ("torch", "onnxruntime"):
        return "`hf:` and `timm:` models run in torch and ONNX Runtime"
    return None


def _may_have_cache(model: str) -> bool:
    return model == "decoder" or library_of(model) == "transformers"
