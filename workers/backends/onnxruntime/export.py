"""A folder that holds an exported model, with the inputs and outputs that it had in torch."""

import math
import pickle
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from workers.backends.tensors import Array
from workers.errors import JobError

BATCH = "batch"  # the name of the leading dimension, in an export for any batch
EXAMPLE_BATCH = 2  # of such an export; torch would take a 1 to be fixed

# The relative error that the order of additions and each type's rounding explain, in a deep model.
_TOLERANCES = {"fp32": 1e-3, "tf32": 3e-2, "fp16": 3e-2, "bf16": 1.5e-1}


class Export(NamedTuple):
    folder: Path
    any_batch: bool = False

    @property
    def model(self) -> Path:
        return self.folder / "model.onnx"

    def write(self, **parts: object) -> None:
        """The parts are `inputs`, `outputs` and `counts`, which are needed at different times."""
        for name, part in parts.items():
            with (self.folder / name).open("wb") as file:
                pickle.dump(part, file, pickle.HIGHEST_PROTOCOL)

    def read(self, name: str) -> Any:
        with (self.folder / name).open("rb") as file:
            return pickle.load(file)


def check_outputs(outputs: list[Array], expected: list[Array], precision: str) -> None:
    """Raise `JobError` unless the outputs are torch's, in the leading rows that both have."""
    tolerance = _TOLERANCES.get(precision, _TOLERANCES["fp32"])
    for number, (own, torchs) in enumerate(zip(outputs, expected, strict=False), 1):
        own, torchs = np.atleast_1d(own, torchs)
        if own.shape[1:] != torchs.shape[1:] or bool(own.size) != bool(torchs.size):
            shapes = f"{own.shape} in ONNX Runtime, and {torchs.shape} in torch"
            raise JobError(f"output {number} has the shape {shapes}")
        rows = min(len(own), len(torchs))
        error, allowed = _relative_error(own[:rows], torchs[:rows]), tolerance
        if torchs.dtype.kind in "iub":  # rounding may tip a near tie, as in an argmax
            allowed = min(0.5, 10 * tolerance)
        if not error <= allowed:
            raise JobError(
                f"output {number} differs from torch's by {100 * error:.3g}%, "
                f"where {precision} allows {100 * allowed:.3g}%"
            )


def _relative_error(own: Array, expected: Array) -> float:
    """Return the root mean square error over that of the values, or the share of other integers."""
    if expected.dtype.kind in "iub":
        return float(np.mean(own != expected)) if expected.size else 0
    own, expected = own.astype(np.float64), expected.astype(np.float64)
    finite = np.isfinite(expected)
    error, size = np.linalg.norm(own[finite] - expected[finite]), np.linalg.norm(expected[finite])
    return float(error / size) if size else math.inf if error else 0
