"""One matrix product as a session."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from workers.backends.onnxruntime.provider import Provider
from workers.backends.onnxruntime.session import Session
from workers.backends.tensors import RandomTensor, draw_on_host

_TYPES = {"fp16": TensorProto.FLOAT16, "bf16": TensorProto.BFLOAT16}
_OPSET, _IR_VERSION = 18, 10


def matrix_product(
    provider: Provider, left: RandomTensor, right: RandomTensor, precision: str
) -> Session:
    """The right matrix is a weight, which ONNX Runtime packs ahead of the runs."""
    first, second = draw_on_host(left), draw_on_host(right)
    if precision == "int8":  # of the types that dynamic quantization gives
        operator, output_type = "MatMulInteger", TensorProto.INT32
        first, second = (64 * abs(first)).astype(np.uint8), (64 * second).astype(np.int8)
    else:
        operator, output_type = "MatMul", _TYPES.get(precision, TensorProto.FLOAT)
        dtype = helper.tensor_dtype_to_np_dtype(output_type)
        first, second = first.astype(dtype), second.astype(dtype)
    input_type = helper.np_dtype_to_tensor_dtype(first.dtype)
    graph = helper.make_graph(
        [helper.make_node(operator, ["left", "right"], ["product"])],
        "product",
        [helper.make_tensor_value_info("left", input_type, left.shape)],
        [helper.make_tensor_value_info("product", output_type, None)],
        [numpy_helper.from_array(second, "right")],
    )
    opsets = [helper.make_opsetid("", _OPSET)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
    session = Session(provider, model.SerializeToString(), precision == "tf32")
    session.bind({"left": first})
    return session
