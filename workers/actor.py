"""The worker that holds one device, and tells the device's faults from a point's."""

import os
import signal
from collections.abc import Mapping, Sequence
from dataclasses import replace

from workers.measure.progress import Stage
from workers.measure.warm_process import WarmProcess
from workers.protocol import (
    FRAMEWORKS,
    Device,
    Failure,
    Job,
    Mishap,
    Outcome,
    Patience,
    RoundJob,
    Spent,
    Use,
    Workload,
    together,
)

_CONTROL_AXES = (("layers", 1), ("nodes", 8), ("input", 8), ("output", 8))
_CONTROL_PATIENCE = Patience(setup_s=120, step_s=20)
_HARMLESS = ("starved", "out_of_memory", "unsupported")
_SECRETS = ("ORCHESTRATE_DB", "PGPASSWORD")  # a model's errors are stored, and might quote them


class Worker:
    def __init__(self, device: Device, variables: Mapping[str, str] = {}) -> None:
        """`variables` are added to the environment of the measuring processes."""
        self._device = device
        self._spent: Spent = {}
        environment = {
            **{name: value for name, value in os.environ.items() if name not in _SECRETS},
            **variables,
            "CUDA_VISIBLE_DEVICES": device.handle if device.type == "gpu" else "",
            "PYTORCH_NVML_BASED_CUDA_CHECK": "1",  # or merely asking for CUDA would spoil forks
            "OMP_NUM_THREADS": str(len(device.cores)),  # Ray sets it for its own reasons
            "PYTENSOR_FLAGS": "numba__cache=False",  # so that every first step starts cold
            "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",  # or macOS aborts forked processes
        }
        self._warm = {name: WarmProcess(name, device, environment) for name in FRAMEWORKS}
        self.cloud = WarmProcess("torch", device, environment)  # when it is both sides of a split

    def run(self, job: Job, chips: Sequence[Device] = ()) -> Outcome:
        """`chips` are all the devices of a job that has several."""
        warm, chips = self._warm[job.framework], chips or [self._device]
        outcome = self._run(warm, job, chips)
        on_host = self._device.type == "cpu"
        if on_host and isinstance(job, RoundJob) and not job.split and _may_be_refusal(outcome):
            outcome = self._run(warm, replace(job, refuse_allocations=False), chips)
        # A hung accelerator looks, from its host, like one that is still computing.
        overran = not on_host and isinstance(outcome, Failure) and outcome.kind == "too_slow"
        if (overran or _is_fault(outcome)) and (problem := self._control(job.framework)):
            return Failure("unavailable", f"it fails even a tiny model ({problem})")
        return outcome

    def take_spent(self) -> Spent:
        """Since this was last asked."""
        spent, self._spent = self._spent, {}
        return spent

    def close(self) -> None:
        for process in [*self._warm.values(), self.cloud]:
            process.close()

    def _run(self, warm: WarmProcess, job: Job, chips: Sequence[Device]) -> Outcome:
        outcome = warm.run(job, chips)
        for stage, seconds in warm.stages.items():
            self._spent = together(self._spent, {_use(job, outcome, stage): seconds * len(chips)})
        return outcome

    def _control(self, framework: str) -> str | None:
        """What goes wrong, twice, with a step that is known to be sound."""
        workload = Workload("fc", _CONTROL_AXES, 8, framework, "forward", None, threads=1)
        job = RoundJob(workload, 0.01, 2**30, _CONTROL_PATIENCE)
        for _ in range(2):
            outcome = self._warm[framework].run(job, [self._device])
            if not isinstance(outcome, Failure | Mishap) or outcome.kind in _HARMLESS:
                return None
            problem = outcome.detail
        return problem


def _use(job: Job, outcome: Outcome, stage: Stage) -> Use:
    if isinstance(outcome, Mishap):
        return "discarded"
    if not isinstance(job, RoundJob):
        return "peak_rates"
    if stage in (Stage.COMPILING, Stage.LOADING):
        return "building"
    only_checks = stage is Stage.CHECKING and not (job.profile or job.layers or job.split)
    return "checking" if only_checks else "stepping"


def _is_fault(outcome: Outcome) -> bool:
    return isinstance(outcome, Failure | Mishap) and outcome.kind in ("error", "timeout", "crashed")


def _may_be_refusal(outcome: Outcome) -> bool:
    """Some kernels answer a refused allocation with an error that does not say so, or crash."""
    if isinstance(outcome, Mishap):
        return outcome.signal in (signal.SIGSEGV, signal.SIGABRT)
    return isinstance(outcome, Failure) and outcome.kind == "error"
