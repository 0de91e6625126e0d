"""A run of a session as the step, which a file and an exported model share."""

import math
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterator
from itertools import filterfalse
from pathlib import Path
from typing import Any

import numpy as np

from workers.backends.base import Step
from workers.backends.onnxruntime.flops import MULTIPLIES
from workers.backends.onnxruntime.memory import ArenaMemory
from workers.backends.onnxruntime.provider import Provider
from workers.backends.onnxruntime.session import Session, profiling
from workers.backends.tensors import Array
from workers.devices.base import MemoryMeter
from workers.errors import Unsupported
from workers.outcomes import Counts
from workers.workload import Workload

# A GPU's session runs these on the CPU by design, where they compute shapes.
_OF_SHAPES = re.compile(
    "Add|And|Cast|Concat|ConstantOfShape|Div|Equal|Expand|Floor|Gather|Greater|Identity|If|Less"
    "|Max|Min|Mod|Mul|Neg|Not|Range|ReduceProd|Reshape|Shape|Size|Slice|Split|Sqrt|Squeeze|Sub"
    "|Transpose|Unsqueeze|Where"
)


class SessionStep(Step):
    session: Session

    def __init__(
        self, model: Path, workload: Workload, provider: Provider, has_notes: bool = True
    ) -> None:
        """`has_notes` is whether its row takes the note of `count`."""
        self.model, self.workload, self.provider = model, workload, provider
        self.notes: list[str] = []
        self._has_notes = has_notes

    @abstractmethod
    def draw_inputs(self) -> dict[str, Array]: ...

    def options(self) -> Any:
        return self.provider.options()

    def compile_helpers(self) -> None:
        self.imported_bytes = 0  # the session has its own copy of what a user's files loaded

    def load(self) -> None:
        self._inputs = self.draw_inputs()
        self.session = self._open(self.options())
        if self.provider.on_gpu:
            self._check_placement()

    def reopen(self, options: Any) -> None:
        del self.session  # or the weights would be held twice
        self.session = self._open(options)

    def _open(self, options: Any) -> Session:
        session = Session(self.provider, self.model, self.workload.precision == "tf32", options)
        session.bind(self._inputs)
        return session

    def _check_placement(self) -> None:
        if not (
            strays := sorted(filterfalse(_OF_SHAPES.fullmatch, self.session.operators_on_cpu()))
        ):
            return
        problem = f"ONNX Runtime has no GPU kernel for {', '.join(strays)} in this model"
        if not self._has_notes or any(map(MULTIPLIES.search, strays)):
            raise Unsupported(problem)
        self.notes.append(f"{problem}, and ran that on the CPU")

    def feed(self) -> None:
        self.session.bind({name: array.copy() for name, array in self._inputs.items()})

    def run(self) -> None:
        self.session.run()

    def wait(self) -> None:
        self.session.wait()

    def held_bytes(self) -> int:
        return sum(array.nbytes for array in self._inputs.values())

    def result(self) -> Array:
        return self.session.outputs()[0].astype(np.float32)

    def result_is_finite(self) -> bool:
        return all(math.isfinite(array.sum(dtype=np.float64)) for array in self.session.outputs())

    def weights(self) -> Iterator[tuple[str, Array]]:
        return iter(())  # none is trainable

    def gradients(self) -> Iterator[tuple[str, Array]]:
        return iter(())

    def chip_memory(self, limit_bytes: int) -> MemoryMeter | None:
        return ArenaMemory(self.provider, limit_bytes) if self.provider.on_gpu else None

    def as_it_ran(self, counts: Counts) -> Counts:
        """Return a model's counts with this session's notes, and the precision of its kernels."""
        precision = str(counts.precision)
        if precision == "fp32" and self.workload.precision == "tf32":
            precision = "tf32"
        elif not self.provider.multiplies_in(precision):
            precision = "fp32"
        return counts._replace(precision=precision).with_notes(counts.note, *self.notes)

    def profile(self, steps: int) -> dict[str, float]:
        if self.provider.on_gpu:
            raise Unsupported("its profiler times only the launch of a GPU's kernels")
        self.reopen(profiling(self.options()))
        for _ in range(1 + steps):
            self.run()
        events, times = self.session.profiled_nodes(), Counter[str]()
        for event in events[len(events) // (1 + steps) :]:  # the first run allocates
            if (operator := event["args"]["op_name"]) not in ("If", "Loop", "Scan"):
                times[operator] += event["dur"]
        return dict(times)
