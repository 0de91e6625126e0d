"""One round of a sweep's first point in this very process, with no Ray and no store."""

import os
from bdb import BdbQuit
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from glob import glob

from orchestrator.driver.progress import Watcher
from orchestrator.errors import InputError, OrchestrateError
from orchestrator.records import PendingPoint, PointResult, Provenance, Round
from orchestrator.rows.measured import key_of, row_of
from orchestrator.rows.rates import rates
from orchestrator.sources.counts import with_counts
from orchestrator.sources.evaluator import Evaluator
from orchestrator.sources.peaks import Peaks
from orchestrator.sources.revisions import Revisions
from orchestrator.sources.rules import limits_for, step_job
from orchestrator.sources.single_steps import for_next_round
from orchestrator.spec.columns import DEFAULT_LABEL, Row, in_order
from orchestrator.spec.point import describe, on_device
from orchestrator.spec.products import Selectors
from orchestrator.spec.selector import any_selects, types_meant
from orchestrator.spec.sweep import Sweep
from workers.device_info import Device, DeviceSlot
from workers.devices import describe as describe_device
from workers.devices.nvml import all_gpus
from workers.devices.packages import packages_for
from workers.errors import JobError, Unavailable, Unsupported
from workers.frameworks import FRAMEWORKS
from workers.measure.in_process import measure_here
from workers.outcomes import Failure, Outcome, Timing, TransientFailure
from workers.protocol import RoundJob, StepJob
from workers.workload import Workload

_TRIES = 3  # of a round that other work disturbs
_TPU_FILES = "/dev/accel*", "/dev/vfio/[0-9]*"  # without a chip, JAX would ask a metadata service


def debug_first_point(sweep: Sweep, memory_limit_bytes: int | None, watcher: Watcher) -> Row:
    """Return the row of the first try that a launch would make. A model's exception passes."""
    point, selectors = next(sweep.grid.iter_points())
    if point.chips > 1:
        raise InputError("A point is debugged on one chip; leave `chips` out.")
    device = _device_for(point, selectors, watcher)
    limits = limits_for(sweep, device, memory_limit_bytes)
    code, peaks = sweep.grid.model_code(), Peaks(device.name, ())
    evaluator = Evaluator(device, limits, Revisions(code, ()), peaks)
    first = evaluator.evaluate(point, on_device(point, device).with_batch(0))
    if not isinstance(first, PendingPoint):
        raise OrchestrateError(f"{describe(point)}: {first.status}, {first.detail}")

    ran, points = first.needs, sweep.size()
    which = f"the first of {points:,} points, " if points > 1 else ""
    watcher.notice(f"Debugging {which}{describe(point)} on {device.name}.")
    if ran.batch != point.batch:
        watcher.notice(f"It runs at batch {ran.batch}, which a launch would try first.")
    steps = for_next_round(ran, (), replace(limits, rounds=1))
    job = step_job(RoundJob, ran, limits, code.get(point.model), single_steps=steps)
    timing = _timing(job, device, watcher)
    provenance = Provenance(device.host, datetime.now(UTC), wall_s=0)
    rounds = (Round(first.environment, ran, limits.time_s, 0, timing, provenance, cold=False),)
    result = PointResult(first.environment, point, ran, "ok", None, rounds, provenance)
    return _row(sweep, device, with_counts(result, peaks), peaks)


def _device_for(point: Workload, selectors: Selectors, watcher: Watcher) -> Device:
    for device_type in _device_types(point, selectors):
        accelerators, gpus = int(device_type != "cpu"), int(device_type == "gpu")
        try:
            device = describe_device(DeviceSlot("", device_type, 0, accelerators, gpus=gpus))
        except JobError as error:
            watcher.notice(f"Cannot use this machine's {device_type.upper()}: {error}")
            continue
        if any_selects(selectors, device.name, device.type) and device.has(point.framework):
            return device
    wanted = " or ".join(sorted(selectors))
    raise OrchestrateError(f"No device here matches '{wanted}' and has {point.framework}.")


def _device_types(point: Workload, selectors: Selectors) -> Iterator[str]:
    """Yield the types that this machine may have for the point, accelerators first."""
    absent = set()
    if not all_gpus() or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        absent.add("gpu")
    if "jaxlib" not in packages_for("tpu") or not any(map(glob, _TPU_FILES)):
        absent.add("tpu")
    wanted = types_meant(selectors) - absent
    yield from filter(wanted.__contains__, reversed(FRAMEWORKS[point.framework].device_types))


def _timing(job: StepJob, device: Device, watcher: Watcher) -> Timing:
    for tries_left in reversed(range(_TRIES)):
        outcome = _run_with_fallback(job, device, watcher)
        if not (isinstance(outcome, TransientFailure) and tries_left):
            break
        watcher.notice(f"Trying again, because {outcome.detail}.")
    if isinstance(outcome, Failure | TransientFailure):
        raise OrchestrateError(f"The model ran, but its round does not count: {outcome.detail}")
    assert isinstance(outcome, Timing)
    return outcome


def _run_with_fallback(job: StepJob, device: Device, watcher: Watcher) -> Outcome:
    """A launch gives a user's torch model a second try, so its error is that try's."""
    try:
        return _run(job, device)
    except (JobError, OrchestrateError):
        raise
    except Exception as error:
        if not (job.user_code and job.framework == "torch"):
            raise
        watcher.notice(f"It raised {type(error).__name__}. Trying it as written, as a launch does.")
    return _run(replace(job, as_written=True), device)


def _run(job: StepJob, device: Device) -> Outcome:
    try:
        return measure_here(job, device)
    except (Unsupported, Unavailable) as error:  # these are ours, and no fault to trace
        raise OrchestrateError(f"{describe(job.workload)}: {error.kind}, {error}") from None
    except BdbQuit:
        raise OrchestrateError("The debugger was quit.") from None
    except SystemExit as error:  # which would pass for success
        raise RuntimeError(f"the model called sys.exit({error.code!r})") from error


def _row(sweep: Sweep, device: Device, result: PointResult, peaks: Peaks) -> Row:
    """Return what `results` would. With no peak measured, only a datasheet gives a utilization."""
    row = key_of(sweep.name, DEFAULT_LABEL, result) | row_of(result)
    own = row.pop("model_axes")
    row |= rates(row, *peaks.for_row(result.ran), sweep.settings.price(device.name, device.type))
    row["peak_source"] = "datasheet" if "peak_flops_per_s" in row else None
    return {name: (own | row).get(name) for name in in_order(own)}
