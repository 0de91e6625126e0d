"""Decides one point from the evidence: its answer, or the workload to try next.

The batch cap lives here. It halves the request until a batch fits, where "fits" is a measurement
and the estimate only spares hopeless tries. So requests capped alike share one measurement, and
a changed limit repeats only what it puts in doubt.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from orchestrator.records import NO_BATCH_FITS, Environment, PendingPoint, PointResult
from orchestrator.schedule.limits import Limits
from orchestrator.sources.evidence import BatchResult
from orchestrator.sources.largest_batch import first_guess, next_guess
from orchestrator.sources.rules import why_unsupported
from orchestrator.units import format_duration, format_flops, format_size
from workers.device_info import Device
from workers.models import costs_of
from workers.models.memory import estimate_bytes, estimate_doubt, floor_bytes
from workers.workload import MAX, MAX_BATCH, Workload

PEAK_DOUBT = 2.0  # no step is assumed to beat the measured peak by this factor


@dataclass(frozen=True)
class BatchSearch:
    """The search for the batch at which one point runs, with all that is known of its family."""

    point: Workload
    request: Workload  # the point with its thread count
    device: Device
    environment: Environment
    limits: Limits
    batch_results: dict[int, BatchResult]
    peak_flops_per_s: float | None

    def decide(self) -> PointResult | PendingPoint:
        if why := why_unsupported(self.request, self.device):
            return self._refusal(BatchResult("unsupported", why))
        return self._largest() if self.request.batch == MAX else self._capped()

    def _capped(self) -> PointResult | PendingPoint:
        for batch in self._halvings(self.request.batch):
            result = self._batch_result(batch)
            if result is None:
                return self._pending(self._least if self._may_never_fit() else batch)
            if result.status == "error" and batch == self._least < self.request.batch:
                return self._refusal(self._only_least_fits(result))
            if result.status != "does_not_fit":
                if result.status == "ok" and batch < self.request.batch:
                    result = replace(result, detail=f"capped to fit {self._limit}")
                return self._conclude(batch, result)
        assert result is not None
        return self._refusal(result)

    def _largest(self) -> PointResult | PendingPoint:
        """For `batch: max`, find a power of two that ran where twice as many did not."""
        powers = list(self._halvings(MAX_BATCH * self._least))
        ran = [
            batch
            for batch in powers
            if batch in self.batch_results and self.batch_results[batch].rounds
        ]
        best = max(ran, default=0)
        failed = {
            batch: found
            for batch in powers
            if batch > best and (found := self._batch_result(batch))
        }
        # Batch normalization, for one, cannot train on a single example, and can on more.
        least_fails = self._least in failed and failed[self._least].status == "error"
        too_small = failed.pop(self._least) if least_fails else None
        smallest = 2 * self._least if too_small else self._least
        ceiling = min(failed, default=2 * powers[0])
        blocker = failed.get(ceiling, BatchResult("too_slow", "that is past the largest batch"))
        if blocker.status not in ("does_not_fit", "too_slow"):
            return self._conclude(ceiling, blocker)
        if ceiling > max(smallest, 2 * best):
            most = min(self._guess(ran), ceiling / max(2, blocker.excess))
            least = max(smallest, 2 * best)
            return self._pending(next(batch for batch in powers if batch <= max(least, most)))
        if not best and too_small and blocker.status == "does_not_fit":
            return self._refusal(self._only_least_fits(too_small))
        if not best:
            return self._refusal(blocker)
        why = f"at batch {ceiling}, {blocker.detail}"
        return self._conclude(best, replace(self.batch_results[best], detail=why))

    def _only_least_fits(self, error: BatchResult) -> BatchResult:
        detail = f"only that batch might fit, and the model fails on it: {error.detail}"
        return BatchResult("does_not_fit", detail, error.provenance)

    def _guess(self, ran: list[int]) -> float:
        if not ran:
            return first_guess(self.request, self.device.type, self.limits, self.peak_flops_per_s)
        return next_guess(
            self.request,
            {batch: self.batch_results[batch] for batch in ran},
            self.device.type,
            self.limits,
        )

    def _batch_result(self, batch: int) -> BatchResult | None:
        return self.batch_results.get(batch) or self._too_large(batch) or self._too_slow(batch)

    def _too_large(self, batch: int) -> BatchResult | None:
        workload, limit = self.request.with_batch(batch), self.limits.memory_bytes
        costs = costs_of(workload)
        if costs and (floor := floor_bytes(costs, workload)) > limit:
            held = f"its weights and {'cache' if costs.cache else 'state'}"
            detail = f"{held} alone take {format_size(floor)}, so it was not tried"
            return BatchResult("does_not_fit", detail)
        if smaller := self._smaller(batch, "does_not_fit"):
            return BatchResult("does_not_fit", f"not tried: batch {smaller} did not fit")
        need = (
            estimate_bytes(costs, workload, self.device.type)
            if costs and batch > self._least
            else 0
        )
        if need > limit * estimate_doubt(workload, self.environment.device_type):
            return BatchResult(
                "does_not_fit", f"not tried: it would need about {format_size(need)}"
            )
        return None

    def _too_slow(self, batch: int) -> BatchResult | None:
        if smaller := self._smaller(batch, "too_slow"):
            detail = self.batch_results[smaller].detail
            return BatchResult("too_slow", f"not tried: even at batch {smaller}, {detail}")
        costs, peak = costs_of(self.request), self.peak_flops_per_s
        if costs and peak:
            flops = costs.flops(self.request.with_batch(batch))
            if flops / peak > PEAK_DOUBT * self.limits.max_step_s:
                at_best = f"{format_flops(flops)} take {format_duration(flops / peak)}"
                rate = f"the peak of {format_flops(peak)}/s"
                return BatchResult("too_slow", f"not tried: {at_best} at {rate}")
        return None

    def _smaller(self, batch: int, status: str) -> int | None:
        found = (tried for tried, result in self.batch_results.items() if result.status == status)
        return min((tried for tried in found if tried < batch), default=None)

    def _may_never_fit(self) -> bool:
        """Whether to try batch 1 next, which can settle in one try what halving would in ten."""
        if any(found.status != "does_not_fit" for found in self.batch_results.values()):
            return False
        costs, smallest = costs_of(self.request), self.request.with_batch(self._least)
        doubtful = (
            costs and estimate_bytes(costs, smallest, self.device.type) > self.limits.memory_bytes
        )
        return bool(doubtful) or len(self.batch_results) >= 2

    @property
    def _least(self) -> int:
        """The smallest batch: one example for each chip."""
        return self.request.chips

    def _halvings(self, batch: int) -> Iterator[int]:
        per_chip = batch // self._least
        while per_chip:
            yield per_chip * self._least
            per_chip //= 2

    @property
    def _limit(self) -> str:
        return format_size(self.limits.memory_bytes)

    def _pending(self, batch: int) -> PendingPoint:
        return PendingPoint(self.environment, self.point, self.request.with_batch(batch))

    def _refusal(self, result: BatchResult) -> PointResult | PendingPoint:
        """Return the result of a point that can run at no batch."""
        if result.status == "does_not_fit":
            detail = f"over the limit of {self._limit} even at batch {self._least}: {result.detail}"
            result = replace(result, detail=detail, code=NO_BATCH_FITS)
        return self._conclude(self.request.batch or self._least, result)

    def _conclude(self, batch: int, result: BatchResult) -> PointResult | PendingPoint:
        if result.status == "partial":
            return self._pending(batch)
        return PointResult(
            self.environment,
            self.point,
            self.request.with_batch(batch),
            result.status,
            result.detail,
            result.rounds,
            result.provenance,
            result.breakdown,
            detail_code=result.code,
        )
