"""All the warm processes of one device, and which of them may have it open together."""

import os
from collections.abc import Collection, Mapping
from dataclasses import replace

from workers import keeping
from workers.device_info import Device
from workers.devices.base import Hardware
from workers.frameworks import FASTEST, FRAMEWORKS
from workers.libraries import Stack
from workers.measure.compilers import Compilers
from workers.measure.warm_process import WarmProcess
from workers.protocol import Job, PeakJob, StepJob

_SECRETS = ("ORCHESTRATE_DB", "PGPASSWORD")  # a model's errors are stored, and might quote them


class DeviceProcesses:
    def __init__(
        self, device: Device, variables: Mapping[str, str], stacks: Collection[Stack]
    ) -> None:
        """`variables` are added to their environment, and `stacks` are those of the launch."""
        self.environment = environment = {
            **{name: value for name, value in os.environ.items() if name not in _SECRETS},
            **variables,
            "CUDA_VISIBLE_DEVICES": device.handle if device.type == "gpu" else "",
            "PYTORCH_NVML_BASED_CUDA_CHECK": "1",  # or merely asking for CUDA would spoil forks
            "OMP_NUM_THREADS": str(len(device.cores)),  # Ray sets it for its own reasons
            "TORCHINDUCTOR_COMPILE_THREADS": str(min(32, len(device.cores + device.spare_cores))),
            "ORT_DISABLE_TELEMETRY": "1",  # a user's model may import ONNX Runtime in any framework
            "OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES",  # or macOS aborts forked processes
        }
        # By stack, and by whether it runs the second job of a pair of which this device has both.
        self._warm: dict[tuple[Stack, bool], WarmProcess] = {}
        self.compilers = Compilers(device, environment)
        self._device = device
        self._stacks = [stack for stack in stacks if device.has(stack.framework)]
        self._unimported = list(self._stacks) if device.spare_cores else []

    def measuring(self, job: Job, partner: bool = False) -> WarmProcess:
        """Return the job's warm process. A peak needs no library, and takes one of the launch's."""
        if isinstance(job, StepJob):
            return self._of(Stack.of(job.workload), partner)
        alike = (stack for stack in self._stacks if stack.framework == job.framework)
        return self._of(next(alike, Stack(job.framework)))

    def import_frameworks(self) -> None:
        """Begin to import all of the launch's frameworks, if there are spare cores for that."""
        while self._unimported:
            stack = self._unimported.pop()
            self._of(stack).start()
            self.compilers.start(stack.framework)

    def import_for_peaks(self, job: PeakJob) -> None:
        """Import side by side all that a CPU's peaks are asked of, before any of them is timed."""
        names = filter(self._device.has, (*FASTEST, job.framework))
        processes = {self.measuring(replace(job, framework=name)) for name in names}
        for process in processes:
            process.start()
        for process in processes:
            process.wait_for_import()

    def holding_device(self) -> int:
        return sum(process.holds_device for process in self._all())

    def make_room(self, job: StepJob, hardware: Hardware) -> None:
        """End the kept processes that hinder the job, or a look at who else has the device."""
        ours = self.holding_device()
        locked_out = self._device.exclusive and not self.measuring(job).holds_device
        if not ours or locked_out or hardware.contention(ours):
            self.vacate(hardware)
        elif not keeping.is_small(job.workload, self._device, job.memory_limit_bytes):
            for (stack, _), process in self._warm.items():
                if FRAMEWORKS[stack.framework].reserves_memory:
                    process.release()

    def vacate(self, hardware: Hardware) -> None:
        """Release the device, and raise `Busy` if others are using it."""
        self.release()
        hardware.require_idle()

    def release(self) -> None:
        """End every measuring process that has the device open."""
        for process in self._all():
            process.release()

    def close(self) -> None:
        for process in self._all():
            process.close()

    def _of(self, stack: Stack, partner: bool = False) -> WarmProcess:
        if (stack, partner) not in self._warm:
            self._warm[stack, partner] = WarmProcess(stack, self._device, self.environment)
        return self._warm[stack, partner]

    def _all(self) -> list[WarmProcess]:
        return [*self._warm.values(), *self.compilers.processes()]
