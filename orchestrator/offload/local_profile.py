"""Profiling a model's layers on this machine's own device, with no Ray."""

import logging
import math
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from orchestrator.driver.progress import Watcher
from orchestrator.driver.turns import Turns
from orchestrator.errors import InputError, OrchestrateError
from orchestrator.files import replacing
from orchestrator.offload.layer_profile import LayerProfile, read_profile
from orchestrator.sources.rules import limits_for, step_job, why_unsupported
from orchestrator.spec.sweep import Sweep, sweep_of_mapping
from workers.actor import Worker
from workers.device_info import DeviceSlot
from workers.devices import describe
from workers.errors import JobError
from workers.offload.protocol import LayerProfileJob, LayerTimes
from workers.outcomes import Failure, TransientFailure

_TRIES = 5
_log = logging.getLogger(__name__)


def profile_into(
    path: Path,
    side: str,
    axes: Mapping[str, object],
    device_type: str,
    threads: int | None,
    watts: float | None,
    watcher: Watcher | None,
) -> LayerProfile:
    """Time the model that `axes` describe, and write it as this side of the file."""
    sweep = _sweep_of(axes)
    earlier = read_profile(path) if path.is_file() and path.stat().st_size else None
    times = _measure(sweep, device_type, threads, watcher or Watcher())
    try:
        profile = earlier or LayerProfile.outline(times)
        profile = profile.with_side(side, times, watts=times.watts or watts)
    except ValueError as error:
        raise InputError(f"{path} was not changed: {error}") from None
    with replacing(path) as partial:
        partial.write_text(profile.to_text(as_json=path.suffix.lower() == ".json"))
    return profile


def _sweep_of(axes: Mapping[str, object]) -> Sweep:
    grid = {"network": "4g", **axes}
    sides: dict[str, object] = {"mobile": {}, "cloud": {}}
    sweep = sweep_of_mapping({"grid": grid, "offload": sides, "measure": {"time": "2s"}})
    if len(sweep.kind_points) > 1:
        raise InputError("A profile is of one model: give each axis one value.")
    return sweep


def _measure(sweep: Sweep, device_type: str, threads: int | None, watcher: Watcher) -> LayerTimes:
    accelerators, gpus = int(device_type != "cpu"), int(device_type == "gpu")
    try:
        device = describe(DeviceSlot(type=device_type, accelerators=accelerators, gpus=gpus))
    except JobError as error:
        raise OrchestrateError(
            f"Cannot use this machine's {device_type.upper()}: {error}"
        ) from None
    workload = sweep.kind_points[0].workload._replace(threads=threads)
    if why := why_unsupported(workload, device):
        raise InputError(f"{workload.model} cannot be profiled on this machine: {why}")
    code = sweep.grid.model_code().get(workload.model)
    job = step_job(LayerProfileJob, workload, limits_for(sweep, device, None), code)
    turn = Turns("a profile", [device_type], math.inf).take(watcher.notice)
    with turn, closing(Worker(device)) as worker:
        for number in range(1, _TRIES + 1):
            _log.info("Profiling %s on %s, try %d", workload.model, device.name, number)
            if not isinstance(outcome := worker.run(job), TransientFailure):
                break
            _log.info("Try %d was cut short: %s", number, outcome.detail)
    if isinstance(outcome, Failure | TransientFailure):
        raise OrchestrateError(f"{workload.model} could not be profiled: {outcome.detail}")
    assert isinstance(outcome, LayerTimes)
    return outcome
