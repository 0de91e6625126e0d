"""The matrix products and convolutions that a framework finds in a step."""

from collections import Counter
from typing import NamedTuple

from workers.outcomes import Counts

_PRECISIONS = {"float64": "fp64", "float32": "fp32", "bfloat16": "bf16", "float16": "fp16"}


class MatmulFlops(NamedTuple):
    flops_by_dtype: Counter[str]
    uncounted: str | None  # an operation that multiplies matrices, and is missing from the count

    @property
    def flops(self) -> int | None:
        return None if self.uncounted else self.flops_by_dtype.total() or None

    def counts(self, weights_by_dtype: Counter[str], params: int, requested: str) -> Counts:
        """Return the counts, with the precision of most FLOPs or else of most weights."""
        weights = _commonest(weights_by_dtype)
        precision = _commonest(self.flops_by_dtype) or weights or "fp32"
        # Autocast leaves the weights in float32, and TF32 is a way of multiplying them.
        if precision == "fp32" and (requested == "tf32" or not self.flops_by_dtype.total()):
            precision = requested
        note = None
        if self.uncounted:
            note = f"no FLOPs: the step has {self.uncounted}, which cannot be counted"
        elif not self.flops:
            note = "no FLOPs: they count matrix products and convolutions, and none was seen"
        return Counts(params, self.flops, precision=precision, note=note, weights=weights)


def _commonest(by_dtype: Counter[str]) -> str | None:
    dtype = max(+by_dtype, key=by_dtype.__getitem__, default=None)
    return dtype and _PRECISIONS.get(dtype, dtype)
