"""Builds a model in torch on the host, and exports it. Only a process of its own does that."""

import hashlib
import sys
import traceback
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, final

import numpy as np
import onnxruntime.quantization  # noqa: F401 (or each fork would import these)
import torch
from onnx import TensorProto, helper
from onnxscript.function_libs.torch_lib import ops  # noqa: F401
from torch import Tensor, nn
from torch.onnx._internal.exporter._flags import set_onnx_exporting_flag
from torch.utils._pytree import tree_flatten, tree_unflatten

from workers.backends.base import UserModel
from workers.backends.onnxruntime.export import BATCH, Export
from workers.backends.tensors import Array
from workers.backends.torch import TorchBackend
from workers.backends.torch.step import TorchStep
from workers.backends.user_model import Inputs, arrays_in, call_with
from workers.errors import Unsupported
from workers.models.graph import Graph
from workers.onnx_file.outline import Outline
from workers.workload import Workload

_MOST_COMPARED = 2**22  # values of an output, unless its first row has more
_RANDOM = ("Random", "Bernoulli", "Multinomial")
_UNCHECKED = "it draws random numbers, so its outputs were not checked against torch's"


@final
class Exporter:
    def __init__(self, source: Graph | UserModel, workload: Workload, threads: int) -> None:
        in_torch = workload._replace(
            framework="torch",
            precision=workload.stored_precision,
            compile=False,
            infeed="resident",
            weights=None,
            memory_format="channels_first",
        )
        backend = TorchBackend("cpu", threads)
        if isinstance(source, Graph):
            step = backend.step(source, in_torch)
        else:
            step = backend.user_step(source, in_torch)
        assert isinstance(step, TorchStep)
        step.load()
        sys.settrace(None)  # the model has read its files, and following calls is slow
        # With gradients, attention that has a learned bias does not export.
        torch.set_grad_enabled(False)
        self._step = step
        self._module = _TensorsOnly(step.module, step.inputs).eval()
        self._inputs = self._module.tensors
        self._names = [f"input_{number}" for number in range(len(self._inputs))]

    def trace_digest(self) -> str:
        """Return a hash of all that the export is made from: operations, weights and inputs."""
        program, digest = self._program, hashlib.sha256()
        graphs = [getattr(part, "code", "") for part in program.graph_module.modules()]
        digest.update(repr((graphs, str(program.graph_signature))).encode())
        for tensor in arrays_in((program.state_dict, program.constants, self._inputs), Tensor):
            digest.update(repr((tensor.dtype, tensor.shape)).encode())
            digest.update(
                tensor.detach().to_dense().contiguous().view(-1).view(torch.uint8).numpy()
            )
        return digest.hexdigest()

    def write(self, folder: Path) -> None:
        self._write(self._convert(self._program), Export(folder))

    def write_for_any_batch(self, folder: Path) -> None:
        """Leave the folder empty unless every input and output can lead with any batch."""
        shapes = (tuple({0: torch.export.Dim(BATCH)} for _ in self._inputs),)
        try:
            converted = self._convert(self._module, args=self._inputs, dynamic_shapes=shapes)
        except Unsupported:
            return
        values = *converted.model.graph.inputs, *converted.model.graph.outputs
        if all(value.shape and str(value.shape[0]) == BATCH for value in values):
            self._write(converted, Export(folder))

    @cached_property
    def _program(self) -> torch.export.ExportedProgram:
        trace = set_onnx_exporting_flag(torch.export.export)
        try:
            return trace(self._module, self._inputs, strict=False)
        except Exception as error:
            with suppress(Exception):  # as torch's exporter does
                return trace(self._module, self._inputs, strict=True)
            self._run_in_torch()  # a model that fails there too has an error of its own
            raise _refusal(error) from None

    def _convert(self, model: Any, **arguments: Any) -> Any:
        try:
            return torch.onnx.export(model, input_names=self._names, verbose=False, **arguments)
        except Exception as error:
            raise _refusal(error) from None

    def _write(self, converted: Any, export: Export) -> None:
        converted.save(export.model, external_data=True)
        outline = Outline(export.model)
        inputs = dict(zip(self._names, map(_as_array, self._inputs), strict=True))
        is_random = any(node.op_type.startswith(_RANDOM) for node in outline.nodes)
        outputs = [] if is_random else list(map(_leading_rows, self._run_in_torch()))
        counts = self._step.count()
        if is_random:
            counts = counts.with_notes(counts.note, _UNCHECKED)
        export.write(inputs=inputs, outputs=outputs, counts=counts)

    def _run_in_torch(self) -> tuple[Tensor, ...]:
        return self._module.forward(*(tensor.clone() for tensor in self._inputs))


class _TensorsOnly(nn.Module):
    """Takes the tensors of a module's inputs, and returns those of its outputs."""

    def __init__(self, module: nn.Module, inputs: Inputs) -> None:
        super().__init__()
        self.module = module
        leaves, self._structure = tree_flatten(inputs)
        # One tensor that is given twice would become one input.
        self.tensors = tuple(leaf.detach().clone() for leaf in leaves if isinstance(leaf, Tensor))
        self._others = {at: leaf for at, leaf in enumerate(leaves) if not isinstance(leaf, Tensor)}
        # ONNX Runtime would take them for constants, and compute the result ahead of the step.
        if not self.tensors or arrays_in(self._others, Tensor):
            raise Unsupported("to export, its inputs must be tensors, in tuples, lists or mappings")

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        leaves: list[Any] = list(tensors)
        for position, other in self._others.items():
            leaves.insert(position, other)
        outputs = call_with(self.module, tree_unflatten(leaves, self._structure))
        return tuple(arrays_in(outputs, Tensor))


def _refusal(error: BaseException) -> BaseException:
    """Name the first cause, which torch wraps in advice on reporting it."""
    traceback.print_exception(error)
    while error.__cause__:
        error = error.__cause__
    if isinstance(error, MemoryError) or "allocate memory" in str(error):
        return error
    cause = str(error).strip().partition("\n")[0]
    return Unsupported(f"it does not export to ONNX ({type(error).__name__}: {cause})")


def _leading_rows(output: Tensor) -> Array:
    output = torch.atleast_1d(output)
    return _as_array(output[: max(1, _MOST_COMPARED * len(output) // max(1, output.numel()))])


def _as_array(tensor: Tensor) -> Array:
    tensor = tensor.detach().cpu().contiguous()
    if tensor.is_complex():  # ONNX has each as a pair
        tensor = torch.view_as_real(tensor)
    if tensor.dtype == torch.bfloat16:
        bfloat16 = helper.tensor_dtype_to_np_dtype(TensorProto.BFLOAT16)
        return np.asarray(tensor.view(torch.int16).numpy().view(bfloat16))
    return tensor.numpy()
