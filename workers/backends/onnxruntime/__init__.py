"""ONNX Runtime: inference of ONNX files, and of torch's models once they are exported."""

import os

# It reads this as it starts. Without it, it sends events to Microsoft.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

import tempfile
from pathlib import Path
from typing import final

from workers.backends.base import Backend, Runnable, Step, UserModel
from workers.backends.onnxruntime.export import Export
from workers.backends.onnxruntime.exported_step import ExportedStep
from workers.backends.onnxruntime.exports import Exports
from workers.backends.onnxruntime.file_step import FileStep
from workers.backends.onnxruntime.product import matrix_product
from workers.backends.onnxruntime.provider import Provider
from workers.backends.onnxruntime.quantize import quantized
from workers.backends.tensors import RandomTensor
from workers.models.graph import Graph
from workers.protocol import LibraryModel, OnnxFile
from workers.workload import Workload


@final
class OnnxRuntimeBackend(Backend):
    def __init__(self, device_type: str, threads: int, cache: Path | None = None) -> None:
        self._provider = Provider(device_type, threads)
        self._cache = cache or Path(tempfile.mkdtemp())

    def step(self, graph: Graph, workload: Workload) -> Step:
        return self._step(self._exports(workload).of_graph(graph), workload, has_notes=False)

    def user_step(self, model: UserModel, workload: Workload, as_written: bool = False) -> Step:
        return self._step(self._exports(workload).of_function(model), workload)

    def library_step(self, model: UserModel, code: LibraryModel, workload: Workload) -> Step:
        return self._step(self._exports(workload).of_library(model, code), workload)

    def file_step(self, file: OnnxFile, workload: Workload) -> Step:
        return FileStep(file, workload, self._provider, self._cache)

    def matrix_product(self, left: RandomTensor, right: RandomTensor, precision: str) -> Runnable:
        self._provider.require(precision)
        return matrix_product(self._provider, left, right, precision)

    def _exports(self, workload: Workload) -> Exports:
        self._provider.require_settings(workload)
        return Exports(workload, self._cache, self._provider.threads)

    def _step(self, export: Export, workload: Workload, has_notes: bool = True) -> Step:
        if workload.weights == "int8":
            export = quantized(export, self._provider, self._cache)
        return ExportedStep(export, workload, self._provider, has_notes)


BACKEND = OnnxRuntimeBackend
