"""The worker that holds one device, and tells the device's faults from a point's."""

import signal
import time
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from workers import keeping, onnx_file
from workers.clock import awake_s
from workers.dependencies.tracker import DependencyTracker
from workers.dependencies.variables import steering_variables
from workers.device_info import Device
from workers.devices import HARDWARE
from workers.devices.base import Hardware
from workers.errors import JobError
from workers.frameworks import FRAMEWORKS
from workers.libraries import Stack
from workers.measure.assignment import Assignment, assign
from workers.measure.cache import CompileCache
from workers.measure.processes import DeviceProcesses
from workers.measure.progress import use_of
from workers.outcomes import Failure, JobReport, Outcome, TransientFailure, Use
from workers.protocol import Job, OnnxFile, PairedJob, PeakJob, RoundJob, StepJob, Timeouts
from workers.workload import Workload

_CONTROL_AXES = (("layers", 1), ("nodes", 8), ("input", 8), ("output", 8))
_CONTROL_TIMEOUTS = Timeouts(setup_s=120, step_s=20)
_HARMLESS = ("starved", "out_of_memory", "unsupported")  # as outcomes of the control


class Worker:
    def __init__(
        self, device: Device, variables: Mapping[str, str] = {}, stacks: Collection[Stack] = ()
    ) -> None:
        """`variables` and `stacks` are those of `DeviceProcesses`."""
        self.processes = DeviceProcesses(device, variables, stacks)
        self._device = device
        self._tracker = DependencyTracker(self.processes.environment)
        self._cache = CompileCache(device, self.processes.environment)
        self._hardware: dict[tuple[str, ...], Hardware] = {}  # by the handles of its chips
        # These are for the next report.
        self._spent: Counter[Use] = Counter()
        self._importing_s = 0.0
        self._dependencies: Mapping[str, str] = {}

    def with_software(self, dependencies: Collection[str]) -> Device:
        """Return the device with its node's variables, and its values of these dependencies."""
        variables = {
            name: steering_variables(self.processes.environment, name, self._device.type)
            for name in filter(self._device.has, FRAMEWORKS)
        }
        values = self._tracker.present_values(dependencies)
        return replace(self._device, variables=variables, dependencies=values)

    def run(self, job: Job, chips: Sequence[Device] = (), ahead: Sequence[StepJob] = ()) -> Outcome:
        """Run the job on `chips`, or on this device alone, and compile `ahead` meanwhile."""
        hardware = self._hardware_of(chips or [self._device])
        self.processes.import_frameworks()
        if isinstance(job, PeakJob) and self._device.type == "cpu":
            started = awake_s()
            self.processes.import_for_peaks(job)
            self._importing_s += awake_s() - started
        try:
            outcome = self._run_until_certain(job, hardware, ahead)
            # A hung accelerator looks, from its host, like one that is still computing.
            may_have_hung = self._device.type != "cpu" and _is(outcome, "too_slow")
            suspect = may_have_hung or _is(outcome, "error", "timeout", "crashed")
            if suspect and (problem := self._control(job.framework)):
                return Failure("unavailable", f"it fails even a tiny model ({problem})")
        except JobError as error:
            return error.outcome()
        held_bytes = hardware.held_by_others_bytes()
        if isinstance(outcome, Failure) and outcome.kind == "out_of_memory" and held_bytes:
            held = f"others held {held_bytes / 2**30:.1f} GiB"
            return replace(outcome, detail=f"{outcome.detail}; {held}")
        return outcome

    def run_pair(self, own: StepJob, partners: StepJob) -> tuple[Outcome, Outcome]:
        """Run both jobs of a `PairedJob` at once on this device."""
        hardware = self._hardware_of([self._device])
        partner = self.processes.measuring(partners, partner=True)
        try:
            self.processes.vacate(hardware)
            partner.begin(self._assignment(hardware, False, partners))
            own_outcome = self._attempt(own, hardware, keep=False)
        except JobError as error:
            return error.outcome(), error.outcome()
        partners_outcome = partner.reply().outcome
        assert partners_outcome
        return own_outcome, partners_outcome

    def report(self, outcome: Outcome) -> JobReport:
        """Return the outcome with the time spent since the last report, and what is compiled."""
        self.processes.compilers.collect()
        self._spent.update({"starting": self._importing_s})
        compiled = frozenset(self.processes.compilers.done)
        report = JobReport(
            outcome, dict(self._spent), self._importing_s, compiled, self._dependencies
        )
        self._spent, self._importing_s, self._dependencies = Counter(), 0, {}
        return report

    def release(self) -> None:
        self.processes.release()

    def close(self) -> None:
        self.processes.close()

    def _run_until_certain(self, job: Job, hardware: Hardware, ahead: Sequence[StepJob]) -> Outcome:
        """A failure counts only if it happens in a new process that is alone on the device."""
        keeps = hardware.keeps_processes
        if keeps and isinstance(job, StepJob) and keeping.may_keep(job, self._device):
            self.processes.make_room(job, hardware)
            self._compile_ahead(job, hardware, ahead)
            had_company = self.processes.holding_device() > 0
            outcome = self._attempt(job, hardware, keep=True)
            doubtful = had_company and _is(outcome, "error", "crashed", "unavailable")
            if not (doubtful or keeping.may_have_lacked_room(job, self._device, outcome)):
                return outcome
        self.processes.vacate(hardware)
        outcome = self._attempt(job, hardware, keep=False)
        for fallback in self._fallbacks(job):
            if _fallback_may_help(outcome):
                outcome = self._attempt(fallback, hardware, keep=False)
        return outcome

    def _fallbacks(self, job: Job) -> Iterator[StepJob]:
        """Yield the job without one more of our measures that could have made it fail."""
        if not isinstance(job, StepJob) or isinstance(job, PairedJob):
            return
        if self._device.type == "cpu":  # some kernels do not say that an allocation was refused
            job = replace(job, refuse_allocations=False)
            yield job
        if job.user_code and job.framework == "torch":
            yield replace(job, as_written=True)

    def _compile_ahead(self, job: StepJob, hardware: Hardware, ahead: Sequence[StepJob]) -> None:
        started, compilers = awake_s(), self.processes.compilers
        compilers.begin([self._compilation(hardware, later) for later in ahead])
        compilers.collect(awaited=job.workload)
        compilers.done &= {later.workload for later in ahead}
        self._spent.update({"building": awake_s() - started})

    def _attempt(self, job: Job, hardware: Hardware, keep: bool) -> Outcome:
        """Try again if a file changes under a user's model. If it does so twice, it is output."""
        if not isinstance(job, StepJob):
            return self._run_once(job, hardware, keep)
        libraries = self._tracker.libraries(Stack.of(job.workload), self._device.type)
        if isinstance(job.code, OnnxFile):
            libraries = libraries | onnx_file.dependencies(job.code)
        self._dependencies = libraries
        for _ in range(1 if isinstance(job, PairedJob) else 2):
            started = time.time()
            outcome = self._run_once(job, hardware, keep)
            scratch = self.processes.measuring(job).scratch
            if not (job.user_code and scratch):
                break
            loaded, changed = self._tracker.collect(scratch, job.framework, started)
            self._dependencies = loaded | libraries
            if not changed:
                break
        return outcome

    def _run_once(self, job: Job, hardware: Hardware, keep: bool) -> Outcome:
        warm = self.processes.measuring(job)
        assignment = self._assignment(hardware, keep, job)
        started, had_imported = awake_s(), warm.has_imported
        reply = warm.run(assignment)
        if not had_imported:
            self._importing_s += awake_s() - started - sum(reply.stages.values())
        assert reply.outcome
        outcome = hardware.contention(self.processes.holding_device()) or reply.outcome
        for stage, seconds in reply.stages.items():
            self._spent.update({use_of(stage, job, outcome): seconds * len(hardware.handles)})
        return outcome

    def _assignment(self, hardware: Hardware, keep: bool, job: Job) -> Assignment:
        return assign(job, hardware, self._cache, keep)

    def _compilation(self, hardware: Hardware, job: StepJob) -> Assignment:
        return self._assignment(hardware, True, job).compilation(job.workload)

    def _hardware_of(self, chips: Sequence[Device]) -> Hardware:
        handles = tuple(chip.handle for chip in chips)
        if handles not in self._hardware:
            cores = tuple(sorted({core for chip in chips for core in chip.cores}))
            spare = tuple(core for chip in chips for core in chip.spare_cores)
            joined = replace(chips[0], cores=cores, spare_cores=spare)
            self._hardware[handles] = HARDWARE[joined.type](joined, handles)
        return self._hardware[handles]

    def _control(self, framework: str) -> str | None:
        """Return what goes wrong, twice, with a step that is known to be sound."""
        workload = Workload("fc", _CONTROL_AXES, 8, framework, "forward", None, threads=1)
        job = RoundJob(workload, 0.01, 2**30, _CONTROL_TIMEOUTS, cold=True)
        assignment = self._assignment(self._hardware_of([self._device]), False, job)
        for _ in range(2):
            outcome = self.processes.measuring(job).run(assignment).outcome
            if not isinstance(outcome, Failure | TransientFailure) or outcome.kind in _HARMLESS:
                return None
            problem = outcome.detail
        return problem


def _is(outcome: Outcome, *kinds: str) -> bool:
    return isinstance(outcome, Failure | TransientFailure) and outcome.kind in kinds


def _fallback_may_help(outcome: Outcome) -> bool:
    if isinstance(outcome, TransientFailure):
        return outcome.signal in (signal.SIGSEGV, signal.SIGABRT)
    return _is(outcome, "error")
