"""The limits under which a device's points are judged."""

import math
from dataclasses import dataclass

_GIB = 2**30
_OVERHEAD_BYTES = 1.5 * _GIB  # Ray, the driver and the idle frameworks


@dataclass(frozen=True)
class Limits:
    memory_bytes: int
    max_step_s: float
    max_compile_s: float
    rounds: int
    time_s: float
    gap_s: float
    breakdown: bool
    cold: bool
    steps: int = 0  # that a point without gradients times one by one, over all of its rounds
    steps_unless_over_s: float = math.inf  # a point with a longer step needs none of those


def memory_limit(device_type: str, total: int, requested_bytes: int | None) -> int:
    """Return a point's limit. It ignores free memory, so that all launches judge alike."""
    if device_type != "cpu":  # the rest is for the driver's own context and kernels
        return int(min(requested_bytes or total, total * 0.9))
    ceiling = max(total - _OVERHEAD_BYTES, total / 4)
    return int(min(requested_bytes or total * 3 / 4, ceiling))
