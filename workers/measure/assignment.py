"""What a worker asks of a measuring process, and what it hears back."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, Self

from workers import keeping
from workers.device_info import Device
from workers.devices import HARDWARE
from workers.devices.base import COMPILER_BYTES, Hardware, Variables
from workers.frameworks import FRAMEWORKS
from workers.measure.cache import CompileCache
from workers.measure.progress import Stage
from workers.outcomes import Outcome
from workers.protocol import Job, StepJob, Timeouts
from workers.workload import Workload


class CompileJob(NamedTuple):
    """Compile a workload into the cache. Without a workload, only start the framework."""

    framework: str
    workload: Workload | None
    timeouts: Timeouts


@dataclass(frozen=True)
class Assignment:
    job: Job | CompileJob
    device: Device  # with the cores of all of the job's chips
    handles: tuple[str, ...]
    variables: Variables  # only a process that has not yet started its framework heeds them
    cache: Path | None  # None starts every compiler cold
    keep: bool  # whether the process may stay for another job

    def hardware(self) -> Hardware:
        return HARDWARE[self.device.type](self.device, self.handles)

    def may_follow(self, earlier: "Assignment") -> bool:
        """Steps differ between processes, so each round of a workload must have another."""
        new, old = self.job, earlier.job
        if isinstance(new, StepJob) and isinstance(old, StepJob) and new.workload == old.workload:
            return False
        return (self.variables, self.cache) == (earlier.variables, earlier.cache)

    def compilation(self, workload: Workload | None) -> Self:
        """Return the assignment to compile as this one would, with a pool that is never taken."""
        job = CompileJob(self.job.framework, workload, self.job.timeouts)
        unused = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "NVIDIA_TF32_OVERRIDE": None}
        return replace(self, job=job, variables={**self.variables, **unused})


class Reply(NamedTuple):
    outcome: Outcome | None  # None for a `CompileJob` that did not fail
    kept: bool = False
    stages: Mapping[Stage, float] = {}  # the seconds of each


def assign(job: Job, hardware: Hardware, cache: CompileCache, keep: bool) -> Assignment:
    device, handles = hardware.device, tuple(hardware.handles)
    if not isinstance(job, StepJob):
        variables = hardware.variables(job.precision, device.memory_bytes)
        return Assignment(job, device, handles, variables, None, keep)
    pool_bytes = job.memory_limit_bytes + COMPILER_BYTES
    if keep:
        pool_bytes = min(pool_bytes, int(keeping.POOL * device.memory_bytes))
    # A CPU's compiler divides the work among threads, and a GPU's fits it to JAX's pool.
    has_pool = device.type == "gpu" and FRAMEWORKS[job.framework].reserves_memory
    threads = job.workload.threads if FRAMEWORKS[job.framework].plans_for_threads else None
    room = pool_bytes if has_pool else threads
    variables = hardware.variables(job.workload.precision, pool_bytes)
    folder = None if job.cold else cache.folder(room)
    return Assignment(job, device, handles, variables, folder, keep)
