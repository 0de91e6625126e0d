"""Which rounds may run in an accelerator's kept processes, and how those share its memory.

The kept processes have the device open together. torch gives its memory back after each round. JAX
holds a pool for good, and its compiler recomputes activations rather than outgrow that pool.
"""

from workers.device_info import Device
from workers.frameworks import FRAMEWORKS
from workers.models import counts_of
from workers.outcomes import Failure, Outcome, Timing
from workers.protocol import StepJob
from workers.workload import Workload

# Shares of the accelerator's memory.
POOL = 0.4
_SMALL_STEP = 0.3  # fits well within that pool, and beside it
_LARGE_STEP = 0.7  # fits beside processes that hold no pool


def is_small(workload: Workload, device: Device, limit_bytes: int) -> bool:
    return _share_needed(workload, device, limit_bytes) <= _SMALL_STEP


def may_keep(job: StepJob, device: Device) -> bool:
    """A user's model may leave anything behind in its process."""
    if not job.may_be_kept or job.user_code or job.cold or job.workload.chips > 1:
        return False
    most = _SMALL_STEP if FRAMEWORKS[job.framework].reserves_memory else _LARGE_STEP
    return _share_needed(job.workload, device, job.memory_limit_bytes) <= most


def may_have_lacked_room(job: StepJob, device: Device, outcome: Outcome) -> bool:
    """Whether a kept process may have given another outcome than one with the whole device."""
    small_bytes = _SMALL_STEP * device.memory_bytes
    if job.memory_limit_bytes <= small_bytes:
        return False
    if isinstance(outcome, Timing) and FRAMEWORKS[job.framework].reserves_memory:
        return outcome.peak_memory_bytes > small_bytes
    return isinstance(outcome, Failure) and outcome.kind == "out_of_memory"


def _share_needed(workload: Workload, device: Device, limit_bytes: int) -> float:
    estimate_bytes = counts_of(workload, device.type).memory_estimate_bytes or 0
    return min(estimate_bytes, limit_bytes) / device.memory_bytes
