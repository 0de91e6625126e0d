"""The execution provider of one device: what it can compute in, and its sessions' options."""

import tempfile
from pathlib import Path
from typing import Any, final

import onnx
import onnxruntime as ort
from onnxruntime.capi import _pybind_state as native

from workers.errors import Unavailable, Unsupported
from workers.workload import Workload

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
_TYPES = {"fp16": "float16", "bf16": "bfloat16"}


@final
class Provider:
    """It does not start CUDA, which a process that is forked to export could then not use."""

    def __init__(self, device_type: str, threads: int) -> None:
        self.on_gpu = device_type == "gpu"
        self.threads = threads
        self.most_gpu_bytes: int | None = None  # that a session may allocate
        if self.on_gpu and CUDA not in ort.get_available_providers():
            raise Unavailable(
                "this build of ONNX Runtime has no CUDA provider; "
                "uninstall onnxruntime and onnxruntime-gpu, and install the extra `onnx-gpu`"
            )
        if self.on_gpu:
            ort.preload_dlls()  # CUDA's and cuDNN's wheels are not on the loader's path

    def multiplies_in(self, precision: str) -> bool:
        """Whether it has kernels for the type. Without them it casts to float32 and back."""
        return self.on_gpu or precision not in _TYPES or _cpu_multiplies(_TYPES[precision])

    def require(self, precision: str) -> None:
        if not self.multiplies_in(precision):
            raise Unsupported(f"ONNX Runtime has no {precision} matrix product on this CPU")
        if precision == "int8" and self.on_gpu:
            raise Unsupported("ONNX Runtime's dynamic quantization has no kernels for a GPU")

    def require_settings(self, workload: Workload) -> None:
        """Raise `Unsupported` unless a float model can be converted as the workload says."""
        self.require(workload.precision)
        if workload.weights == "int8":
            self.require("int8")
            if workload.element_bytes == 2:
                raise Unsupported("ONNX Runtime's dynamic quantization needs `precision: fp32`")
        elif workload.stored_bytes != workload.element_bytes:
            raise Unsupported("ONNX Runtime computes in the type of the weights")

    def options(self) -> Any:
        options = ort.SessionOptions()
        options.intra_op_num_threads = self.threads
        if self.on_gpu:
            options.add_session_config_entry("session.record_ep_graph_assignment_info", "1")
        return options

    def open(self, model: Path | bytes, options: Any, tf32: bool) -> Any:
        providers: list[Any] = [CPU]
        if self.on_gpu:
            # By default it takes TF32 for float32, and doubles its arena whenever that is full.
            cuda = {"use_tf32": int(tf32), "arena_extend_strategy": "kSameAsRequested"}
            limit = {"gpu_mem_limit": self.most_gpu_bytes} if self.most_gpu_bytes else {}
            providers.insert(0, (CUDA, cuda | limit))
        session = ort.InferenceSession(model, options, providers, enable_fallback=False)
        if self.on_gpu and CUDA not in session.get_providers():  # it only logs a missing library
            raise Unavailable(
                f"ONNX Runtime {ort.__version__} cannot start CUDA; "
                f"it needs the libraries of CUDA {ort.cuda_version} and of cuDNN"
            )
        return session


def _cpu_multiplies(element_type: str) -> bool:
    """Whether a session runs a product of this type as it is, and adds no casts."""
    matrix = f"{element_type}[8, 8]"
    model = onnx.parser.parse_model(
        f'<ir_version: 10, opset_import: ["" : 18]> product ({matrix} x) => ({matrix} y) '
        "{ y = MatMul(x, x) }"
    )
    with tempfile.TemporaryDirectory() as folder:
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.optimized_model_filepath = f"{folder}/as_it_runs.onnx"
        try:
            ort.InferenceSession(model.SerializeToString(), options, [CPU], enable_fallback=False)
        except native.NotImplemented:
            return False
        return len(onnx.load(options.optimized_model_filepath).graph.node) == 1
