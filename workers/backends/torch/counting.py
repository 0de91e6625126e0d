"""The counts of a step, from running it once more under watch."""

from collections import Counter
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any

from torch import Tensor, nn

from workers.backends.torch.flops import FlopCounter
from workers.backends.torch.fused import FusedLayers
from workers.backends.torch.reads import ReadMeter
from workers.backends.torch.tensors import dtype_name, tensors_in
from workers.errors import Unsupported
from workers.libraries import library_of
from workers.outcomes import Counts
from workers.workload import Workload

Pass = Callable[[], None]


def count_step(
    forward: Pass, backward: Pass, module: nn.Module, inputs: Any, workload: Workload
) -> Counts:
    """Return all that the step shows of itself, which leaves out `params`."""
    reads = ReadMeter(tensors_in(inputs)) if workload.mode == "decode" else None
    # A user's model may branch on its values, and in `decode` they choose the experts to read.
    skips_forward = bool(library_of(workload.model)) and not reads
    with reads or nullcontext():
        counter, has_ended = _watch(forward, backward, skips_forward)
    if skips_forward and not has_ended:
        counter, has_ended = _watch(forward, backward, skips_forward=False)
    if workload.checkpointing and has_ended and not counter.has_recomputed:
        raise Unsupported("the backward pass computed no block again, so nothing was checkpointed")

    weights: Counter[str] = Counter()
    for weight in filter(Tensor.is_floating_point, module.parameters()):
        weights[dtype_name(weight.dtype)] += weight.numel()
    formats = counter.by_memory_format
    return counter.products.counts(weights, 0, workload.precision)._replace(
        bytes_moved=reads.bytes_read if reads and has_ended else None,
        memory_format=max(formats, key=formats.__getitem__, default=None),
    )


def _watch(forward: Pass, backward: Pass, skips_forward: bool) -> tuple[FlopCounter, bool]:
    """Return the counter, and whether the step ran to its end."""
    counter = FlopCounter(skips_forward)
    try:
        with counter, FusedLayers(counter):
            forward()
            counter.in_backward = True
            backward()
    except Exception as error:  # such as for `torch.cond`; the timing stands without
        counter.uncounted = f"an operation that raised {type(error).__name__} under the counter"
        return counter, False
    return counter, True
