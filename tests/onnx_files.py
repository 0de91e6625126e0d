"""Tiny ONNX files. Import this only once `onnx` is known to be installed."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

FLOAT, INT32, INT64, BOOL = (
    getattr(TensorProto, name) for name in ("FLOAT", "INT32", "INT64", "BOOL")
)


def node(operator, inputs, output="y", **attributes):
    return helper.make_node(operator, inputs.split(","), output.split(","), **attributes)


def weight(*shape, dtype=np.float32):
    return (np.random.default_rng(0).normal(size=shape) / 8).astype(dtype)


def save(path, nodes, inputs, weights=None, external=False, opset=23):
    """`inputs` has a shape, or a type and a shape, by name."""
    typed = {name: of if isinstance(of, tuple) else (FLOAT, of) for name, of in inputs.items()}
    graph = helper.make_graph(
        nodes,
        "graph",
        [helper.make_tensor_value_info(name, *of) for name, of in typed.items()],
        [helper.make_empty_tensor_value_info(name) for name in nodes[-1].output],
        [numpy_helper.from_array(array, name) for name, array in (weights or {}).items()],
    )
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    onnx.save(model, path, save_as_external_data=external, location=f"{path.name}.data")
    return path


def dense(path, batch="N", width=64, dtype=np.float32, **options):
    element_type = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    inputs, weights = {"x": (element_type, [batch, 32])}, {"w": weight(32, width, dtype=dtype)}
    return save(path, [node("MatMul", "x,w")], inputs, weights, **options)
