"""What measurement needs of a framework."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, final

from workers.backends.tensors import Array, RandomTensor, magnitude_on_host
from workers.devices.base import MemoryMeter
from workers.errors import Unsupported
from workers.models.graph import Graph
from workers.outcomes import Counts
from workers.protocol import LibraryModel, OnnxFile
from workers.workload import Workload

# Calls the user's function, and so allocates its weights and inputs.
UserModel = Callable[[], Any]


class Runnable(ABC):
    @abstractmethod
    def run(self) -> None:
        """Start the work once. It may still be going on when this returns."""

    @abstractmethod
    def wait(self) -> None:
        """Return when the device has done all that was started."""


@final
class Call(Runnable):
    def __init__(self, run: Callable[[], object], wait: Callable[[], None] = lambda: None) -> None:
        self._run, self._wait = run, wait

    def run(self) -> None:
        self._run()

    def wait(self) -> None:
        self._wait()


class Step(Runnable):
    """One step of a model. Making one compiles what it can, but allocates no tensor."""

    compiles_when_first_run = False
    draws_on_host = False  # set it where a user's model must get the same weights on any device
    imported_bytes = 0  # that a user's files took before the step was made

    def compile_helpers(self) -> None:
        """Compile what `load` and the checks will run, which is no part of the step."""

    @abstractmethod
    def load(self) -> None:
        """Draw the weights and one batch on the device."""

    def check_compiled(self) -> None:
        """After the first run, raise `Unsupported` if the compiler left all of it as it was."""

    @abstractmethod
    def feed(self) -> None:
        """With `infeed: host`, assemble the batch anew on the host and copy it to the device."""

    @abstractmethod
    def held_bytes(self) -> int:
        """Return the size of the tensors that it holds between steps."""

    @abstractmethod
    def result(self) -> Array:
        """Return the last step's loss, or in `forward` mode its output."""

    @abstractmethod
    def weights(self) -> Iterator[tuple[str, Array]]:
        """Yield the trainable weights, named and laid out as in the graph."""

    @abstractmethod
    def gradients(self) -> Iterator[tuple[str, Array]]:
        """Yield the weights' gradients, after a step in `forward_backward` mode."""

    def check_result(self) -> None:
        """After the timed steps, raise `JobError` if the outputs are known to be wrong."""

    def result_is_finite(self) -> bool:
        return math.isfinite(magnitude_on_host(self.result()))

    def weight_magnitudes(self) -> dict[str, float]:
        """Return a number for each trainable weight, which is zero or finite if all of it is."""
        return {name: magnitude_on_host(values) for name, values in self.weights()}

    def chip_memory(self, limit_bytes: int) -> MemoryMeter | None:
        """Return the framework's own account of an accelerator's memory."""
        return None

    def count(self) -> Counts:
        """Return what the framework's own tools say of the step, as far as they can be trusted."""
        return Counts()

    def profile(self, steps: int) -> dict[str, float]:
        """Run under the framework's profiler, and return the time in each of its operations."""
        raise Unsupported("its profiler does not time single operations")


class Backend(ABC):
    """A framework, started on one device. A process has at most one."""

    @abstractmethod
    def __init__(self, device_type: str, threads: int, cache: Path | None = None) -> None:
        """The compiler keeps its programs and autotuning results in the folder `cache`."""

    @abstractmethod
    def step(self, graph: Graph, workload: Workload) -> Step: ...

    def user_step(self, model: UserModel, workload: Workload, as_written: bool = False) -> Step:
        raise Unsupported("your own models run in torch, JAX and ONNX Runtime only")

    def library_step(self, model: UserModel, code: LibraryModel, workload: Workload) -> Step:
        """The model follows from `code` and the workload alone."""
        return self.user_step(model, workload)

    def file_step(self, file: OnnxFile, workload: Workload) -> Step:
        raise Unsupported("ONNX files run in ONNX Runtime only")

    def compile_ahead(self, graph: Graph, workload: Workload) -> None:  # noqa: B027
        """Put a step's program in the cache, if that takes no work on the device."""

    def reset(self) -> bool:
        """Drop what is left of the last step. Return whether the process is then as good as new."""
        return False

    def matrix_product(self, left: RandomTensor, right: RandomTensor, precision: str) -> Runnable:
        raise Unsupported("it has no test of peak rate")

    def stream(self, size: int) -> Runnable:
        """Return work that reads and writes each of so many float32 values once, in place."""
        raise Unsupported("it has no test of bandwidth")
