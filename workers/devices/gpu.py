"""NVIDIA GPUs, through NVML, which unlike CUDA can be used in a process that will fork."""

import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from typing import Any, final

import pynvml as nvml

from workers.devices.base import COMPILER_BYTES, Draw, Hardware
from workers.devices.packages import packages_for
from workers.errors import Busy, Unavailable, Unsupported
from workers.protocol import Device, Mishap

_IDLE_BYTES = 2**30  # more than a desktop holds
# Inherited, these would undo the memory limit or the precision.
_OVERRIDES = (
    "XLA_PYTHON_CLIENT_MEM_FRACTION",
    "XLA_PYTHON_CLIENT_ALLOCATOR",
    "NVIDIA_TF32_OVERRIDE",
)
_UNANSWERED = (
    nvml.NVMLError_NotSupported,
    nvml.NVMLError_NoPermission,
    nvml.NVMLError_FunctionNotFound,
)
_POLL_S = 0.005
_METERED_S = 0.5
_GIVE_UP_S = 3.0
_THROTTLES = {
    "power": nvml.nvmlClocksEventReasonSwPowerCap | nvml.nvmlClocksEventReasonHwPowerBrakeSlowdown,
    "heat": nvml.nvmlClocksEventReasonSwThermalSlowdown
    | nvml.nvmlClocksEventReasonHwThermalSlowdown,
    "slowdown": nvml.nvmlClocksEventReasonHwSlowdown,
}


@final
class Gpu(Hardware):
    def __init__(self, device: Device, handles: Sequence[str], processes: int = 1) -> None:
        super().__init__(device, handles, processes)
        nvml.nvmlInit()
        self._gpus = [nvml.nvmlDeviceGetHandleByUUID(handle) for handle in handles]

    @staticmethod
    def describe(cpu: Device, ray_id: str) -> Device:
        try:
            nvml.nvmlInit()
            gpu = (
                nvml.nvmlDeviceGetHandleByIndex(int(ray_id))
                if ray_id.isdigit()
                else nvml.nvmlDeviceGetHandleByUUID(ray_id)
            )
            if ray_id.startswith("MIG") or _asked(nvml.nvmlDeviceGetMigMode, gpu, [0])[0]:
                raise Unavailable("it is divided by MIG, and a slice is not the GPU that it names")
            _check_idle(gpu)
            limit_w = _asked(nvml.nvmlDeviceGetEnforcedPowerLimit, gpu, 0) / 1000
            return replace(
                cpu,
                name=nvml.nvmlDeviceGetName(gpu),
                type="gpu",
                memory_bytes=_memory(gpu).total,
                packages=packages_for("gpu"),
                driver_version=nvml.nvmlSystemGetDriverVersion(),
                # NVML and CUDA may number GPUs differently, but agree on this.
                handle=nvml.nvmlDeviceGetUUID(gpu),
                index=nvml.nvmlDeviceGetIndex(gpu),
                surroundings=f"{cpu.name}, limited to {limit_w:g} W" if limit_w else cpu.name,
            )
        except nvml.NVMLError as error:
            raise Unavailable(f"NVIDIA's driver does not answer for it: {error}") from None

    def claim(self, precision: str, limit_bytes: int) -> None:
        if precision == "tf32" and nvml.nvmlDeviceGetCudaComputeCapability(self._gpus[0])[0] < 8:
            raise Unsupported("this GPU has no TF32")
        if self.processes == 1:
            for gpu in self._gpus:
                _check_idle(gpu)
        pool = min(0.95, (limit_bytes + COMPILER_BYTES) / self.device.memory_bytes)
        for name in _OVERRIDES:
            os.environ.pop(name, None)
        os.environ["CUDA_VISIBLE_DEVICES"] = ",".join(self.handles)
        os.environ["XLA_CLIENT_MEM_FRACTION"] = f"{pool:.4f}"
        if precision != "tf32":
            os.environ["NVIDIA_TF32_OVERRIDE"] = "0"  # whatever a user's model asks of torch

    def intrusion(self) -> Mishap | None:
        # Counted, because in a container NVML's process ids are not ours.
        if any(len(_processes(gpu)) > self.processes for gpu in self._gpus):
            return Mishap("starved", "another process came to use the GPU")
        return None

    def draw(self, keep_busy: Callable[[], object]) -> Draw:
        with ThreadPoolExecutor(1) as pool:
            keep_busy()
            reading = pool.submit(self._watch)
            while not reading.done():
                keep_busy()
        return reading.result()

    def _watch(self) -> Draw:
        """The energy counter moves only every 20 to 100 ms, so it is read from move to move."""
        started, reasons = time.monotonic(), 0
        last = self._energy_mj()
        moves: list[tuple[float, int]] = []
        while not moves or moves[-1][0] - moves[0][0] < _METERED_S:
            time.sleep(_POLL_S)
            energy_mj, now = self._energy_mj(), time.monotonic()
            for gpu in self._gpus:
                reasons |= _asked(nvml.nvmlDeviceGetCurrentClocksEventReasons, gpu, 0)
            if energy_mj != last:
                moves.append((now, energy_mj))
                last = energy_mj
            if now - started > (_GIVE_UP_S if last else _METERED_S):
                moves = []
                break
        watts = (moves[-1][1] - moves[0][1]) / (moves[-1][0] - moves[0][0]) / 1e3 if moves else None
        throttled = [name for name, mask in _THROTTLES.items() if reasons & mask]
        return Draw(watts, ", ".join(throttled) or None)

    def _energy_mj(self) -> int:
        return sum(_asked(nvml.nvmlDeviceGetTotalEnergyConsumption, gpu, 0) for gpu in self._gpus)


def _check_idle(gpu: Any) -> None:
    if others := _processes(gpu):
        raise Busy(f"process {others[0].pid} is using the GPU")
    if (used := _memory(gpu).used) > _IDLE_BYTES:  # a container may hide the process
        raise Busy(f"another process holds {used / 2**30:.1f} GiB of the GPU's memory")


def _processes(gpu: Any) -> Any:
    return _asked(nvml.nvmlDeviceGetComputeRunningProcesses, gpu, [])


def _memory(gpu: Any) -> Any:
    """In this version, `used` leaves out what the driver reserves."""
    return nvml.nvmlDeviceGetMemoryInfo(gpu, version=nvml.nvmlMemory_v2)


def _asked(question: Callable[[Any], Any], gpu: Any, if_unsupported: Any) -> Any:
    with suppress(*_UNANSWERED):
        return question(gpu)
    return if_unsupported
