"""What a worker needs of each type of device."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from workers.protocol import Device, Mishap

COMPILER_BYTES = 2**31  # allowed beyond the limit while a compiler runs and tries kernels out


class Draw(NamedTuple):
    watts: float | None
    throttled: str | None  # why the device lowered its clocks, if it did


class MemoryMeter(ABC):
    @abstractmethod
    def guard(self, extra_bytes: int = 0) -> int | None:
        """Refuse allocations well past the limit plus `extra_bytes`.

        Returns the resident size at which the supervisor should stop this process, if there is one.
        """

    def rebase(self, held_bytes: int) -> None:  # noqa: B027 (only a host needs it)
        """Count all that is in use now, but for these tensors, as idle: a compiler left it."""

    @abstractmethod
    def reset_peak(self) -> None: ...

    @abstractmethod
    def peak_bytes(self) -> int:
        """The most that one chip held since the last reset, beyond the idle framework."""


class Hardware(ABC):
    """The chips of one job, as its measuring process sees them. They are of one model."""

    def __init__(self, device: Device, handles: Sequence[str], processes: int = 1) -> None:
        """`processes` of ours are to use them at once."""
        self.device = device
        self.processes = processes
        self.handles = handles

    @staticmethod
    @abstractmethod
    def describe(cpu: Device, ray_id: str) -> Device:
        """The device that Ray granted, given the share of the host that goes with it."""

    def claim(self, precision: str, limit_bytes: int) -> None:  # noqa: B027 (a CPU needs nothing)
        """Make these chips, and no others, visible to a framework that has not yet started."""

    def intrusion(self) -> Mishap | None:
        """Whether another process has come to use them."""
        return None

    def draw(self, keep_busy: Callable[[], object]) -> Draw | None:
        """Watch the meter, if there is one, while `keep_busy` is called again and again."""
        return None
