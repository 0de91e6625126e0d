"""A session whose inputs and outputs stay on its device."""

import ctypes
import json
import re
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, final

import numpy as np
import onnxruntime as ort
from onnx import helper
from onnxruntime.capi import _pybind_state as native

from workers.backends.base import Runnable
from workers.backends.onnxruntime.provider import CPU, Provider
from workers.backends.tensors import Array
from workers.errors import JobError, OverLimit, Unsupported

_ERRORS = (
    native.EPFail,
    native.Fail,
    native.InvalidArgument,
    native.InvalidGraph,
    native.InvalidProtobuf,
    native.NoSuchFile,
    native.NotImplemented,
    native.RuntimeException,
    RuntimeError,  # from a run with bound inputs
)
_NO_MEMORY = re.compile(
    r"Failed to allocate memory|is smaller than requested bytes|bad_alloc|out of memory"
    r"|ALLOC_FAILED|Cannot allocate memory"
)
_NO_KERNEL = re.compile(
    r"NOT_IMPLEMENTED|not a registered function/op|Unsupported model IR|Type Error: Type"
    r"|Opset \d+ is under development"
)
# What a message has beside its cause: a status, and places in ONNX Runtime's source.
_NOISE = re.compile(
    r"\[ONNXRuntimeError\] : \d+ : \w+ : |Error in execution: |/\S+\.(cc|h):\d+ .*?\) "
)


@final
class Session(Runnable):
    def __init__(
        self, provider: Provider, model: Path | bytes, tf32: bool = False, options: Any = None
    ) -> None:
        self._device = "cuda" if provider.on_gpu else "cpu"
        with _explained():
            self._session = provider.open(model, options or provider.options(), tf32)
        self._binding = self._session.io_binding()
        self._outputs = [output.name for output in self._session.get_outputs()]

    def bind(self, inputs: Mapping[str, Array]) -> None:
        """Put the inputs on the device. Binding copies each to where its operators run."""
        self._inputs = {
            name: _as_value(array) for name, array in inputs.items()
        }  # keeps them alive
        with _explained():
            for name, value in self._inputs.items():
                self._binding.bind_ortvalue_input(name, value)
            self._binding.synchronize_inputs()

    def run(self) -> None:
        self._run(self._device)

    def wait(self) -> None:
        """A run returns only once the device has done it."""

    def outputs(self) -> list[Array]:
        """Return the last run's tensors. On a GPU that takes a run which copies them."""
        if self._device != "cpu":
            self._run("cpu")
        return [_as_array(value) for value in self._binding.get_outputs() if value.is_tensor()]

    def operators_on_cpu(self) -> set[str]:
        """Return those that a GPU's session leaves to the CPU."""
        parts = self._session.get_provider_graph_assignment_info()
        return {node.op_type for part in parts if part.ep_name == CPU for node in part.get_nodes()}

    def profiled_nodes(self) -> list[dict[str, Any]]:
        """End the profile that `profiling` began, and return an event for each node that ran."""
        events = json.loads(Path(self._session.end_profiling()).read_text(errors="replace"))
        return [event for event in events if event["name"].endswith("_kernel_time")]

    def _run(self, output_device: str) -> None:
        # Outputs that stayed bound would be written in place, which fails if their shapes vary.
        self._binding.clear_binding_outputs()
        for name in self._outputs:
            self._binding.bind_output(name, output_device)
        try:
            self._session.run_with_iobinding(self._binding)
        except _ERRORS as error:
            raise _job_error(error) from error


def profiling(options: Any) -> Any:
    options.enable_profiling = True
    options.profile_file_prefix = str(Path(tempfile.mkdtemp(), "profile"))
    return options


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except _ERRORS as error:
        raise _job_error(error) from error


def _job_error(error: Exception) -> JobError:
    message = " ".join(str(error).split())
    if _NO_MEMORY.search(message):
        return OverLimit("an allocation was refused")
    kind = Unsupported if _NO_KERNEL.search(message) else JobError
    return kind(f"ONNX Runtime: {_NOISE.sub('', message)}")


def _as_value(array: Array) -> Any:
    """NumPy's own conversion would refuse bfloat16."""
    element_type = helper.np_dtype_to_tensor_dtype(array.dtype)
    return ort.OrtValue.ortvalue_from_numpy_with_onnx_type(array, element_type)


def _as_array(value: Any) -> Array:
    """Return a view of a tensor on the host, which holds until the next run."""
    dtype = helper.tensor_dtype_to_np_dtype(value.element_type())
    if not (size := value.tensor_size_in_bytes()):
        return np.empty(value.shape(), dtype)
    memory = (ctypes.c_char * size).from_address(value.data_ptr())
    return np.ndarray(value.shape(), dtype, memory)
