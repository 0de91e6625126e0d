"""Derives each point's result on one model of device from the facts, and says on what basis."""

from dataclasses import astuple, replace
from functools import cache
from pathlib import Path

from orchestrator.records import Basis, Environment, PendingPoint, PointResult
from orchestrator.schedule.limits import Limits
from orchestrator.sources.batch_search import BatchSearch
from orchestrator.sources.counts import with_counts
from orchestrator.sources.evidence import Evidence
from orchestrator.sources.peaks import Peaks
from orchestrator.sources.revisions import Revisions
from orchestrator.spec.point import digest
from workers.device_info import Device
from workers.models.method import method_version
from workers.workload import MAX, Workload

# After a change to one of these files, the next launch derives its rows again.
_DERIVING_CODE = (
    *("orchestrator/sources/*.py", "orchestrator/records.py", "orchestrator/datasheets.py"),
    *("orchestrator/rows/aggregate.py", "orchestrator/rows/measured.py", "orchestrator/units.py"),
    *("orchestrator/spec/axes.py", "orchestrator/spec/columns.py", "orchestrator/spec/point.py"),
    *("orchestrator/store/answers.py", "orchestrator/store/facts.py", "workers/models/**/*.py"),
    *("workers/*.py", "orchestrator/rows/tokens.py"),
)


class Evaluator:
    def __init__(self, device: Device, limits: Limits, revisions: Revisions, peaks: Peaks) -> None:
        self.evidence = Evidence(limits)
        self._limits = limits
        self._revisions = revisions
        self._peaks = peaks
        self._bases: dict[tuple[object, ...], Basis] = {}
        self.reset(device)

    def reset(self, device: Device) -> None:
        """Work the environments out again, after a framework or a model's revision has changed."""
        self._device = device
        self._environments: dict[tuple[str, str, int], Environment] = {}

    def environment(self, workload: Workload) -> Environment:
        key = workload.framework, workload.model, method_version(workload, self._device.type)
        if key not in self._environments:
            self._environments[key] = self._revisions.environment(self._device, workload)
        return self._environments[key]

    def evaluate(self, point: Workload, family: Workload) -> PointResult | PendingPoint:
        """Return the result or the next try of a point, given its family on this device."""
        environment, request = self.environment(family), family.with_batch(point.batch)
        known = self.evidence.batch_results(family), self._peaks.of(family)
        result = BatchSearch(
            point, request, self._device, environment, self._limits, *known
        ).decide()
        if isinstance(result, PendingPoint):
            return result
        if result.rounds:
            result = with_counts(result, self._peaks)
        basis = self._basis(family, result.ran.precision if self._needs_peak(result) else None)
        loaded = self._revisions.loaded(environment, family.model) if result.provenance else None
        return replace(result, basis=basis, dependencies=loaded)

    def holds(self, basis: Basis) -> bool:
        return self._basis(basis.example, basis.peak_precision).id == basis.id

    def awaits_check(self, basis: Basis) -> bool:
        """Whether its user's model must still run to show what it loads, or lacks a peak."""
        example, precision = basis.example, basis.peak_precision
        if example.model not in self._revisions.code:
            return False
        lacks_peak = precision and not self._peaks.of(example._replace(precision=precision))
        return bool(lacks_peak) or self.lacks_dependencies(example)

    def lacks_dependencies(self, workload: Workload) -> bool:
        is_users = workload.model in self._revisions.code
        return is_users and not self._revisions.loaded(self.environment(workload), workload.model)

    def _needs_peak(self, result: PointResult) -> bool:
        """A peak only rises. So a step that is within the peak, or that failed, stays as it is."""
        if result.point.batch == MAX:
            return True
        if result.rounds:
            lacks_flops = result.counts is not None and result.counts.flops is None
            return lacks_flops or not self._peaks.of(result.ran)
        return result.status == "too_slow"

    def _basis(self, family: Workload, peak_precision: str | None) -> Basis:
        peak = peak_precision and self._peaks.of(family._replace(precision=peak_precision))
        environment, unchecked = self.environment(family), self.lacks_dependencies(family)
        key = family.model, family.settings, environment.id, unchecked, peak_precision, peak
        if key not in self._bases:
            limits = astuple(replace(self._limits, gap_s=0))  # a gap changes no result
            self._bases[key] = Basis(digest([_code_digest(), limits, key]), family, peak_precision)
        return self._bases[key]


@cache
def _code_digest() -> str:
    root = Path(__file__).parents[2]
    files = (file for pattern in _DERIVING_CODE for file in sorted(root.glob(pattern)))
    return digest([file.read_text("utf-8") for file in files])
