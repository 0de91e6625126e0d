"""What a grid and a search share: a `DeviceSweep` for each model of device that they select."""

from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence

from orchestrator.records import Provenance, Record
from orchestrator.schedule.tasks import Notice, Offer, Shortage, Task
from orchestrator.sources.base import SweepSource
from orchestrator.sources.device_sweep import DeviceSweep
from orchestrator.sources.environments import EnvironmentChooser, difference
from orchestrator.sources.history import History
from orchestrator.sources.revisions import Revisions
from orchestrator.sources.rules import limits_for
from orchestrator.spec.axes import DEVICE_TYPES, EVERY_DEVICE
from orchestrator.spec.prices import price_problems
from orchestrator.spec.selector import any_selects, selects, types_meant
from orchestrator.spec.sweep import Sweep
from orchestrator.units import format_size
from workers.device_info import Device
from workers.frameworks import FRAMEWORKS
from workers.outcomes import Result


class PerDeviceSource(SweepSource):
    def __init__(self, sweep: Sweep, history: History, memory_limit_bytes: int | None) -> None:
        self.device_sweeps: dict[str, DeviceSweep] = {}
        self.revisions = Revisions(sweep.grid.model_code(), history.shared_facts)
        self._sweep = sweep
        self._history = history
        self._memory_limit_bytes = memory_limit_bytes
        self._chooser = EnvironmentChooser(history.shared_facts)
        self._expected: Collection[str] = ()
        self._frameworks = sweep.grid.frameworks()
        self._asked: Counter[str] = Counter()  # points, by value of `device`
        for selectors, count in sweep.grid.counts().items():
            self._asked.update(dict.fromkeys(sorted(selectors), count))

    @abstractmethod
    def _begin(self, device_sweep: DeviceSweep) -> list[Record]:
        """Start on a model of device, whose frameworks are now known."""

    @abstractmethod
    def _points(self, device: str) -> int:
        """Return how many points this model of device has, settled or not."""

    def meet(self, devices: Sequence[Device]) -> list[Record | Notice]:
        self.revisions.meet(devices)
        by_name: defaultdict[str, list[Device]] = defaultdict(list)
        for device in devices:
            if any_selects(self._asked, device.name, device.type):
                by_name[device.name].append(device)
        records: list[Record | Notice] = []
        if by_name.keys() - self.device_sweeps.keys():
            types = {
                name: device_sweep.device.type for name, device_sweep in self.device_sweeps.items()
            }
            types |= {name: alike[0].type for name, alike in by_name.items()}
            records += map(Notice, price_problems(self._sweep.settings.prices, types))
        for name, alike in by_name.items():
            is_new = name not in self.device_sweeps or not self.device_sweeps[name].device.packages
            if is_new:
                records += self._open(self._chooser.hardware(alike, self._frameworks))
            device_sweep = self.device_sweeps[name]
            records += device_sweep.adopt(self._chooser.extend(device_sweep.device, alike))
            if is_new:
                records += self._begin(device_sweep)
            records += _left_out(device_sweep, alike, self._frameworks)
        return records

    def _open(self, device: Device) -> Iterator[Notice]:
        limits = limits_for(self._sweep, device, self._memory_limit_bytes)
        self.device_sweeps[device.name] = DeviceSweep(device, self.revisions, limits, self._history)
        if limits.memory_bytes < (self._memory_limit_bytes or 0):
            most = format_size(limits.memory_bytes)
            yield Notice(f"The memory limit on {device.name} is {most}, all it can spare.")

    def frameworks(self, device: Device) -> frozenset[str]:
        if device_sweep := self.device_sweeps.get(device.name):
            return frozenset(
                name for name in FRAMEWORKS if not difference(device, device_sweep.device, name)
            )
        return frozenset()

    def device_types(self) -> set[str]:
        return types_meant(self._asked)

    def totals(self) -> dict[str, int]:
        return {name: self._points(name) for name in self.device_sweeps} | self._unmatched()

    def statuses(self) -> Counter[str]:
        return sum((part.statuses for part in self.device_sweeps.values()), Counter())

    def expect(self, device_types: Collection[str]) -> None:
        self._expected = device_types

    def _unmatched(self) -> dict[str, int]:
        """Count the points that ask for each value of `device` that no device has matched."""
        devices = [device_sweep.device for device_sweep in self.device_sweeps.values()]
        asked = self._asked | Counter(dict.fromkeys(self._expected, self._asked[EVERY_DEVICE]))
        if self._expected:
            del asked[EVERY_DEVICE]
        return {
            selector: self._sweep.limited(count)
            for selector, count in asked.items()
            if not any(selects(selector, device.name, device.type) for device in devices)
        }

    def shortages(self, offers: Collection[Offer]) -> Iterator[Shortage]:
        for selector, count in self._unmatched().items():
            kind = "cpu" if selector == EVERY_DEVICE else selector
            reason = f"no worker has a device that matches '{selector}'"
            yield Shortage(selector, kind if kind in DEVICE_TYPES else None, 1, count, reason, True)
        for name, device_sweep in self.device_sweeps.items():
            own = [offer for offer in offers if offer.device == name]
            for (framework, chips), count in (+device_sweep.pending).items():
                if any(offer.allows(framework, chips) for offer in own):
                    continue
                installed = device_sweep.device.has(framework)
                if not installed:
                    reason = (
                        f"{name} has no {framework}; {_install(framework, device_sweep.device)}"
                    )
                elif chips > 1:
                    reason = f"no node has {chips} of {name} for {framework}"
                else:
                    reason = f"no worker of {name} is left for {framework}"
                yield Shortage(name, device_sweep.device.type, chips, count, reason, installed)

    def seconds_needed(self, workers: Counter[str]) -> float:
        device_sweeps = self.device_sweeps.items()
        return max((part.seconds_needed(workers[name]) for name, part in device_sweeps), default=0)

    def next_task(self, offer: Offer, now: float, seconds_left: float) -> Task | None:
        device_sweep = self.device_sweeps.get(offer.device)
        return device_sweep.next_task(offer, now, seconds_left) if device_sweep else None

    def task_to_compile(self, offer: Offer, now: float, seconds_left: float) -> Task | None:
        device_sweep = self.device_sweeps.get(offer.device)
        return device_sweep.task_to_compile(offer, seconds_left) if device_sweep else None

    def waits(self, offer: Offer, now: float, seconds_left: float) -> bool:
        device_sweep = self.device_sweeps.get(offer.device)
        return bool(device_sweep and device_sweep.waits(offer, now, seconds_left))

    def needs(self, offer: Offer) -> bool:
        return offer.device in self.device_sweeps and self.device_sweeps[offer.device].needs(offer)

    def complete(
        self, task: Task, outcome: Result, provenance: Provenance, now: float
    ) -> list[Record | Notice]:
        return self.device_sweeps[task.claims[0].device].complete(task, outcome, provenance, now)

    def give_back(self, task: Task, now: float) -> None:
        self.device_sweeps[task.claims[0].device].give_back(task, now)


def _left_out(
    device_sweep: DeviceSweep, devices: Sequence[Device], frameworks: Collection[str]
) -> Iterator[Notice]:
    hosts: defaultdict[tuple[str, str], dict[str, None]] = defaultdict(dict)
    for framework in filter(device_sweep.device.has, sorted(frameworks)):
        for device in devices:
            if why := difference(device, device_sweep.device, framework):
                hosts[framework, why][device.host] = None
    for (framework, why), names in hosts.items():
        where = f"{device_sweep.device.name} on {', '.join(names)}"
        yield Notice(f"Leaving out {where} for {framework}: {why}.")


def _install(framework: str, device: Device) -> str:
    if device.type == "gpu" and framework == "onnxruntime":
        return (
            "uninstall onnxruntime there, and in the project's folder run pip install '.[onnx-gpu]'"
        )
    if device.type == "gpu":
        return "in the project's folder there, `make install` chooses the CUDA builds that it needs"
    if framework == "torch":
        return "install it there"
    extra = "tpu" if device.type == "tpu" else FRAMEWORKS[framework].extra or framework
    target = "." if extra == "jax" else f".[{extra}]"
    return f"in the project's folder there, run pip install '{target}'"
