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
    ("jax", "backward"): Terms(2.36, 1.14, 0.48, 0.87, 0, 4.11, 4.63, 0.20, 0.51, 3.67),
    ("jax", "forward"): Terms(0.31, 0, 0.64, 0, 0, 1.01, 1.47, 0.91, 0, 0.24),
}


def estimate_doubt(workload: Workload, device_type: str) -> float:
    """Return the factor by which the estimate may be off: less where it has been checked."""
    eager_torch = workload.framework == "torch" and not workload.compile
    usual = device_type == "cpu" and workload.precision == "fp32" and workload.has_gradients
    return 1.5 if usual and (eager_torch or workload.framework == "jax") else 4.0


def held_bytes(costs: Costs, workload: Workload) -> int:
    """Return the bytes of the weights, the optimizer's state and the batch."""
    copies = 1 + (STATE_TENSORS[workload.optimizer] if workload.optimizer else 0)
    values = copies * costs.params + costs.frozen + _rows(workload) * costs.inputs
    return workload.stored_bytes * values


def floor_bytes(costs: Costs, workload: Workload) -> int:
    """Return what any framework must hold at once. A limit below this needs no try."""
    gradients = 4 * costs.params if workload.mode == "forward_backward" else 0
    return held_bytes(costs, workload) + gradients


def terms(costs: Costs, workload: Workload) -> Terms:
    example = _rows(workload) * workload.element_bytes
    gradients, saved = (4 * costs.params, example) if workload.has_gradients else (0, 0)
    cast_weights = 2 * costs.params if workload.element_bytes < workload.stored_bytes else 0
    return Terms(
        fixed=2**24,
        gradients=gradients + cast_weights,
        largest_parameter=4 * costs.largest_parameter,
        activations=saved * costs.activations,
        kept=saved * costs.kept,
        recurrent=example * costs.recurrent,
        scores=example * costs.scores,
        widest=example * costs.widest,
        patches=example * costs.patches,
        outputs=4 * _rows(workload) * costs.outputs,
    )


def estimate_bytes(costs: Costs, workload: Workload, device_type: str = "cpu") -> int:
    """Return the expected peak. A framework without figures of its own counts as torch."""
    direction = "backward" if workload.has_gradients else "forward"
    copies = _COPIES.get((workload.framework, direction), _COPIES["torch", direction])
    if device_type == "gpu" and workload.element_bytes == 2:
        copies = copies._replace(scores=0)  # cuDNN's attention keeps none
    # From Python 3.12 on, `sum` rounds floats otherwise than arrays of them.
    working = rounded_down(reduce(add, map(mul, copies, terms(costs, workload))))
    return larger(floor_bytes(costs, workload), held_bytes(costs, workload) + working)


def _rows(workload: Workload) -> int:
    return workload.batch // workload.chips
