"""Processes that compile an accelerator's next steps on spare cores while another is timed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from workers.device_info import Device
from workers.frameworks import FRAMEWORKS
from workers.libraries import Stack
from workers.measure.assignment import Assignment, CompileJob
from workers.measure.warm_process import WarmProcess
from workers.workload import Workload


class Compilers:
    """A compilation that fails counts as done: its round will compile it, or say why not."""

    def __init__(self, device: Device, environment: Mapping[str, str]) -> None:
        self.done: set[Workload] = set()  # and not yet measured
        # Their supervisors must keep off the cores that launch the timed steps.
        self._device = replace(device, cores=device.spare_cores)
        self._environment = environment
        self._processes: dict[str, list[WarmProcess]] = {}  # by framework

    def processes(self) -> list[WarmProcess]:
        return [process for alike in self._processes.values() for process in alike]

    def start(self, framework: str) -> None:
        """Have the framework imported, if it can compile ahead."""
        for process in self._of(framework) if FRAMEWORKS[framework].compiles_ahead else ():
            process.start()

    def begin(self, assignments: Sequence[Assignment]) -> None:
        """Give each job that is neither done nor in hand to an idle process, if there is one."""
        self.collect()
        known = self.done.union(map(_workload_of, self.processes()))
        for assignment in assignments:
            job = assignment.job
            assert isinstance(job, CompileJob) and job.workload
            if job.workload in known:
                continue
            idle = [process for process in self._of(job.framework) if not process.pending]
            # Opening the device could stall a timed step, so that happens now, between two rounds.
            closed = [process for process in idle if not process.holds_device]
            for process in closed:
                process.begin(assignment.compilation(None))
            for process in closed:
                process.reply()
            if ready := [process for process in idle if process.holds_device]:
                ready[0].begin(assignment)
            elif idle:
                self.done.add(job.workload)

    def collect(self, awaited: Workload | None = None) -> None:
        """Note the compilations that have ended, and wait for that of `awaited` if it has begun."""
        for process in self.processes():
            workload = _workload_of(process)
            if workload and (workload == awaited or process.has_replied()):
                process.reply()
                self.done.add(workload)

    def _of(self, framework: str) -> list[WarmProcess]:
        if framework not in self._processes:
            self._processes[framework] = [
                WarmProcess(Stack(framework), self._device, self._environment)
                for _ in range(self._device.compilers)
            ]
        return self._processes[framework]


def _workload_of(process: WarmProcess) -> Workload | None:
    job = process.pending and process.pending.job
    return job.workload if isinstance(job, CompileJob) else None
