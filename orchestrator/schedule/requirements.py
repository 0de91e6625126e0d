"""What a workload's round needs of its host, and which of its kernels a GPU has yet to tune."""

from collections import defaultdict
from enum import IntEnum, auto
from functools import cache, lru_cache, partial
from operator import attrgetter
from typing import Any

from orchestrator.datasheets import datasheet_of
from orchestrator.schedule.limits import Limits
from workers.device_info import Device
from workers.frameworks import FRAMEWORKS
from workers.keeping import is_small
from workers.models import MODELS, costs_of, graph_of, without_depth
from workers.models.method import loops_over_time
from workers.models.serving import in_mode
from workers.workload import SETTINGS, ModelAxes, Workload

# A layer that computes for this long hides the launch of its kernels, even on a busy host.
_HIDES_LAUNCHES_S = 150e-6
_FASTEST_FLOPS_PER_S = {"fp32": 100e12, "tf32": 1200e12, "bf16": 2500e12, "fp16": 2500e12}
# Any other setting, and so any new one, is taken to give a layer other kernels.
_SAME_KERNELS = ("mode", "optimizer", "infeed")  # a mode counts by its layers and backward pass
_kernel_axes = attrgetter("batch", *(name for name in SETTINGS if name not in _SAME_KERNELS))

_Kernels = tuple[str, tuple[Any, bool, bool]]  # a layer, and the settings that shape it


class Requirement(IntEnum):
    """What a workload's first round needs."""

    QUIET_HOST = auto()  # it compiles on its turn, or its speed may be that of launching kernels
    DEVICE_ONLY = auto()  # CPU points may run beside it
    COMPILER = auto()  # it can be compiled while another is timed
    TUNING = auto()  # its compiler must try kernels out, which takes the device


class Requirements:
    """The requirements of workloads on one model of device, as its kernels get tuned."""

    def __init__(self, device: Device, limits: Limits) -> None:
        self.partly_tuned: list[Workload] = []  # some may since have been measured
        self._device = device
        self._cold = limits.cold
        self._peak_rates = _FASTEST_FLOPS_PER_S | dict(datasheet_of(device.name).flops_per_s)
        self._is_small = cache(partial(is_small, device=device, limit_bytes=limits.memory_bytes))
        self._tuned: set[_Kernels] = set()
        self._awaited_by: defaultdict[_Kernels, list[Workload]] = defaultdict(list)

    def of_first_round(self, workload: Workload, watch: bool = False) -> Requirement:
        """With `watch`, `learn` returns the workload once the last of its kernels is tuned."""
        if not self._shares_kernels(workload):
            device_bound = self.is_device_bound(workload)
            return Requirement.DEVICE_ONLY if device_bound else Requirement.QUIET_HOST
        if untuned := self.untuned(workload):
            for kernels in untuned if watch else ():
                self._awaited_by[kernels].append(workload)
            return Requirement.TUNING
        return Requirement.COMPILER if self._is_small(workload) else Requirement.QUIET_HOST

    def compiles_on_its_turn(self, workload: Workload, first: bool) -> bool:
        return workload.compile and (self._cold or (first and not self._compiles_ahead(workload)))

    def is_device_bound(self, workload: Workload) -> bool:
        """Return whether a round leaves the host's other cores idle, and is not slowed by them.

        A workload that is compiled ahead is judged as it is once that has been done.
        """
        costs = costs_of(workload) if self._device.type != "cpu" else None
        if costs is None or workload.infeed == "host" or loops_over_time(workload.model):
            return False
        if workload.compile and not self._shares_kernels(workload):
            return False
        least_s = costs.flops(workload) / workload.chips / self._peak_rates[workload.precision]
        return least_s >= _HIDES_LAUNCHES_S * costs.layers

    def untuned(self, workload: Workload) -> set[_Kernels]:
        """Return the layers of the workload's model whose kernels no round has tuned so far."""
        if not self._is_autotuned(workload):
            return set()
        # A larger step has another pool of memory, and so another cache.
        settings = _kernel_axes(workload), not workload.has_gradients, self._is_small(workload)
        axes = without_depth(workload.model, workload.model_axes)
        layers = _matmul_layers(workload.model, axes, workload.mode)
        return {(layer, settings) for layer in layers} - self._tuned

    def learn(self, workload: Workload) -> list[Workload]:
        """Take note of a round, and return the watched workloads that now need no tuning."""
        if not self._shares_kernels(workload):
            return []
        new = self.untuned(workload)
        self._tuned |= new
        waiting = (other for kernels in sorted(new) for other in self._awaited_by.pop(kernels, ()))
        tuned: list[Workload] = []
        for other in dict.fromkeys(waiting):
            (self.partly_tuned if self.untuned(other) else tuned).append(other)
        return tuned

    def served_by_tuning(self, workload: Workload) -> int:
        """Return how many watched workloads need no more tuning once this one has had a round."""
        untuned = self.untuned(workload)
        others = {other for kernels in untuned for other in self._awaited_by.get(kernels, ())}
        return sum(self.untuned(other) <= untuned for other in others)

    @property
    def awaited_layers(self) -> int:
        return len(self._awaited_by)

    def _compiles_ahead(self, workload: Workload) -> bool:
        if not (self._shares_kernels(workload) and self._device.compilers):
            return False
        return self.of_first_round(workload) is Requirement.COMPILER

    def _is_autotuned(self, workload: Workload) -> bool:
        on_gpu = self._device.type == "gpu"
        return on_gpu and FRAMEWORKS[workload.framework].compiles_ahead and workload.model in MODELS

    def _shares_kernels(self, workload: Workload) -> bool:
        return self._is_autotuned(workload) and not self._cold and workload.chips == 1


@lru_cache(maxsize=2**16)
def _matmul_layers(model: str, axes: ModelAxes, mode: str) -> frozenset[str]:
    """Return the distinct layers that multiply matrices, which are those that XLA tunes."""
    layers = (layer for layer in in_mode(graph_of(model, axes), mode).layers if layer.multiply_adds)
    return frozenset(repr((layer.op, layer.input_shapes)) for layer in layers)
