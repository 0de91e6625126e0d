"""The step of an ONNX file."""

import json
from collections import Counter
from functools import partial
from pathlib import Path
from typing import final

import onnxruntime as ort

from workers.backends.onnxruntime.flops import count_flops
from workers.backends.onnxruntime.forked import in_own_process
from workers.backends.onnxruntime.inputs import inputs_for
from workers.backends.onnxruntime.provider import Provider
from workers.backends.onnxruntime.quantize import quantize
from workers.backends.onnxruntime.session import profiling
from workers.backends.onnxruntime.step import SessionStep
from workers.backends.products import MatmulFlops
from workers.backends.tensors import Array
from workers.errors import JobError, Unsupported
from workers.measure.cache import onnx_entry
from workers.onnx_file import Signature, locate
from workers.onnx_file.outline import Outline
from workers.outcomes import Counts
from workers.protocol import OnnxFile
from workers.workload import Workload

_DTYPES = {"fp16": "float16", "bf16": "bfloat16", "fp64": "float64"}


@final
class FileStep(SessionStep):
    def __init__(self, file: OnnxFile, workload: Workload, provider: Provider, cache: Path) -> None:
        super().__init__(locate(file), workload, provider)
        self._cache = cache
        self._signature = Signature.of(file)
        if (fixed := self._signature.fixed_batch) not in (None, workload.batch):
            raise Unsupported(f"the file's batch is fixed at {fixed}")
        try:
            self._outline = Outline(self.model)
        except ValueError as error:
            raise JobError(f"{workload.model} {error}") from None
        if self._outline.inputs.keys() != self._signature.shapes.keys():
            raise JobError(f"{workload.model} has other inputs than when the sweep was read")
        self._weights = self._outline.weights_by_type()
        self._weight_type = max(self._weights, key=self._weights.__getitem__, default=None)
        files = self.model, *(self.model.parent / path for path in self._outline.external_data())
        self._key: object = list(map(_identity, files))
        if workload.weights == "int8" and self._weight_type == "fp32":
            self._quantize()

    def _quantize(self) -> None:
        self.provider.require_settings(self.workload)
        self._key, self._weight_type = (self._key, "int8"), "int8"

        def make(folder: Path) -> None:
            in_own_process(partial(quantize, self.model, folder / "model.onnx"))

        self.model = onnx_entry(self._cache, self._key, make) / "model.onnx"

    def draw_inputs(self) -> dict[str, Array]:
        return inputs_for(self._outline, self._signature, self.workload)

    def count(self) -> Counts:
        dtypes = Counter({_DTYPES.get(self._weight_type or "", "float32"): 1})
        counts = self._products().counts(dtypes, self._weights.total(), "fp32")
        layout = "channels_first" if self._outline.has_images() else None
        return self.as_it_ran(counts._replace(weights=self._weight_type, memory_format=layout))

    def _products(self) -> MatmulFlops:
        def make(folder: Path) -> None:
            (folder / "flops.json").write_text(json.dumps(self._count_products()))

        key = self._key, self.workload.model_axes, self.workload.batch
        try:
            kept = onnx_entry(self._cache, key, make) / "flops.json"
        except JobError:  # such as for memory; the timing stands without
            return MatmulFlops(Counter(), "a graph that fails without optimization")
        flops, uncounted = json.loads(kept.read_text())
        return MatmulFlops(Counter(flops), uncounted)

    def _count_products(self) -> MatmulFlops:
        """Run the graph as it is written, since shapes may depend on values."""
        options = profiling(self.options())
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("session.disable_prepacking", "1")  # it hides shapes
        self.reopen(options)
        self.run()
        return count_flops(self.session.profiled_nodes(), self._outline.nodes)


def _identity(path: Path) -> tuple[object, ...]:
    """Return what changes with any write to a file."""
    status = path.stat()
    return str(path), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
