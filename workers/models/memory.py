"""How much memory a step needs on each of its chips, before it runs."""

from functools import reduce
from operator import add, mul
from typing import NamedTuple

from workers.models.costs import Costs
from workers.models.elementwise import larger, rounded_down
from workers.optimizers import STATE_TENSORS
from workers.workload import Workload


class Terms(NamedTuple):
    """The bytes that a step holds for a while, beside those that it holds throughout."""

    fixed: float
    gradients: float
    largest_parameter: float
    activations: float
    kept: float
    recurrent: float
    scores: float
    widest: float
    patches: float
    outputs: float


# How many of each term a framework holds at its peak on a CPU, malloc's slack included.
# benchmarks/memory_estimate.py fits and checks them.
_COPIES = {
    ("torch", "backward"): Terms(2.00, 0.92, 1.26, 0, 1.07, 2.43, 0, 0.16, 0.40, 3.02),
    ("torch", "forward"): Terms(1.16, 0, 0.04, 0, 0, 1.37, 0.04, 1.02, 0.04, 0),
    ("jax", "backward"): Terms(1.24, 0.15, 0.98, 0.88, 0, 4.34, 4.35, 0.84, 0.29, 3.01),
    ("jax", "forward"): Terms(0.31, 0, 0.64, 0, 0, 1.01, 1.47, 0.91, 0, 0.24),
}


def estimate_doubt(workload: Workload, device_type: str) -> float:
    """Return the factor by which the estimate may be off: less where it has been checked."""
    eager_torch = workload.framework == "torch" and not workload.compile
    usual = device_type == "cpu" and workload.precision == "fp32" and workload.has_gradients
    return 1.5 if usual and (eager_torch or workload.framework == "jax") else 4.0


def held_bytes(costs: Costs, workload: Workload) -> int:
    """Return the bytes of the weights, the optimizer's state, the batch and the cache."""
    return _held_bytes(costs, workload, quantized=costs.matrices)


def floor_bytes(costs: Costs, workload: Workload) -> int:
    """Return what any framework must hold at once. A limit below this needs no try."""
    gradients = workload.stored_bytes * costs.params if workload.mode == "forward_backward" else 0
    # ONNX Runtime also quantizes tables of embeddings.
    return _held_bytes(costs, workload, quantized=costs.params + costs.frozen) + gradients


def _held_bytes(costs: Costs, workload: Workload, quantized: int) -> int:
    """`quantized` is the number of weights that take one byte with `weights: int8`."""
    copies = 1 + (STATE_TENSORS[workload.optimizer] if workload.optimizer else 0)
    values = copies * costs.params + costs.frozen + _rows(workload) * costs.inputs
    saved = (workload.stored_bytes - 1) * quantized if workload.weights == "int8" else 0
    cache = workload.element_bytes * _rows(workload) * costs.cache
    return workload.stored_bytes * values - saved + cache


def terms(costs: Costs, workload: Workload) -> Terms:
    example = _rows(workload) * workload.element_bytes
    gradients = workload.stored_bytes * costs.params if workload.has_gradients else 0
    cast_weights = 2 * costs.params if workload.element_bytes < workload.stored_bytes else 0
    activations, kept, recurrent, scores = _kept(costs, workload)
    return Terms(
        fixed=2**24,
        gradients=gradients + cast_weights,
        largest_parameter=4 * costs.largest_parameter,
        activations=example * activations,
        kept=example * kept,
        recurrent=example * recurrent,
        scores=example * scores,
        widest=example * costs.widest,
        patches=example * costs.patches,
        outputs=4 * _rows(workload) * costs.outputs,
    )


def _kept(costs: Costs, workload: Workload) -> tuple[int, int, int, int]:
    """Return the activations, kept values, gates and scores that one example holds at once."""
    if not workload.has_gradients:
        return 0, 0, costs.recurrent, costs.scores + costs.block_scores
    scores = costs.scores + costs.blocks * costs.block_scores
    if not workload.checkpointing:
        return costs.activations, costs.kept, costs.recurrent, scores
    blocks = larger(1, costs.blocks)

    def with_one_block(total: int, in_blocks: int) -> int:
        return total - in_blocks + in_blocks // blocks + costs.block_outputs

    return (
        with_one_block(costs.activations, costs.block_activations),
        with_one_block(costs.kept, costs.block_kept),
        costs.recurrent // blocks,
        scores // blocks,
    )


def estimate_bytes(costs: Costs, workload: Workload, device_type: str = "cpu") -> int:
    """Return the expected peak. A framework without figures of its own counts as torch."""
    direction = "backward" if workload.has_gradients else "forward"
    copies = _COPIES.get((workload.framework, direction), _COPIES["torch", direction])
    updates_on_cpu = device_type == "cpu" and workload.optimizer
    if workload.framework == "jax" and workload.has_gradients and not updates_on_cpu:
        copies = copies._replace(gradients=1)  # only those updates were seen to free each at once
    if device_type == "gpu" and workload.element_bytes == 2:
        copies = copies._replace(scores=0)  # cuDNN's attention keeps none
    # From Python 3.12 on, `sum` rounds floats otherwise than arrays of them.
    working = rounded_down(reduce(add, map(mul, copies, terms(costs, workload))))
    return larger(floor_bytes(costs, workload), held_bytes(costs, workload) + working)


def _rows(workload: Workload) -> int:
    return workload.batch // workload.chips
