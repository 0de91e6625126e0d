"""Guesses at the largest batch within the limits. Every try costs a round."""

from collections.abc import Mapping

from orchestrator.schedule.cost import STEPS_IN_A_SLOW_ROUND
from orchestrator.schedule.limits import Limits
from orchestrator.sources.evidence import BatchResult
from workers.models import costs_of
from workers.models.memory import estimate_bytes
from workers.optimizers import STATE_TENSORS
from workers.workload import Workload

_USUAL_SHARE_OF_PEAK = 0.4
_WITHOUT_A_GRAPH = 16
_MOST_FIXED = 0.95  # of a measured time or memory, which is taken not to grow with the batch


def first_guess(
    request: Workload, device_type: str, limits: Limits, peak_flops_per_s: float | None
) -> float:
    costs = costs_of(request)
    if costs is None:
        return _WITHOUT_A_GRAPH * request.chips
    fixed, one = (
        estimate_bytes(costs, request.with_batch(examples * request.chips), device_type)
        for examples in (0, 1)
    )
    by_memory = request.chips * (limits.memory_bytes - fixed) / max(1, one - fixed)
    if peak_flops_per_s is None:
        return min(by_memory, _WITHOUT_A_GRAPH * request.chips)
    flops = _USUAL_SHARE_OF_PEAK * peak_flops_per_s * limits.max_step_s
    return min(by_memory, flops / costs.flops(request.with_batch(1)))


def next_guess(
    request: Workload, ran: Mapping[int, BatchResult], device_type: str, limits: Limits
) -> float:
    """Time and memory are each a fixed part and a part that grows in step with the batch."""
    best = max(ran)
    found, fixed_s = ran[best], 0.0
    if smaller := max((batch for batch in ran if batch < best), default=None):
        fixed_bytes = _at_zero(smaller, ran[smaller].peak_bytes, best, found.peak_bytes)
        fixed_s = _at_zero(smaller, ran[smaller].step_s, best, found.step_s)
    else:
        fixed_bytes = _expected_fixed_bytes(request.with_batch(best), device_type, found)
    memory_room = _room(found.peak_bytes, fixed_bytes, limits.memory_bytes)
    return best * min(memory_room, _room(found.step_s, fixed_s, limits.max_step_s))


def _at_zero(first: int, at_first: float, second: int, at_second: float) -> float:
    return at_first - first * (at_second - at_first) / (second - first)


def _room(used: float, fixed: float, limit: float) -> float:
    """Return the factor by which the batch can grow within the limit."""
    fixed = min(max(0, fixed), _MOST_FIXED * used)
    return (limit - fixed) / (used - fixed) if used else 2


def _expected_fixed_bytes(workload: Workload, device_type: str, found: BatchResult) -> float:
    if costs := costs_of(workload):
        fixed, whole = (
            estimate_bytes(costs, step, device_type) for step in (workload.with_batch(0), workload)
        )
        return fixed / whole * found.peak_bytes
    counts = found.rounds[0].timing.counts
    copies = 1 + workload.has_gradients + STATE_TENSORS[workload.optimizer or "sgd"]
    return workload.stored_bytes * copies * (counts.params or 0) if counts else 0


def least_round_seconds(
    batch: int, batch_results: Mapping[int, BatchResult], limits: Limits
) -> float:
    """`batch: max` leaps far past what the weights were fitted on, so scale a measured step."""
    ran = max(
        (tried for tried in batch_results if tried <= batch and batch_results[tried].rounds),
        default=0,
    )
    step_s = batch_results[ran].step_s * batch / ran if ran else 0
    return step_s if step_s > limits.max_step_s else STEPS_IN_A_SLOW_ROUND * step_s
