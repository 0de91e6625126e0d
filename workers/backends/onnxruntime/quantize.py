"""`weights: int8`: ONNX Runtime's dynamic quantization."""

from pathlib import Path

import onnx

from workers.errors import Unsupported
from workers.onnx_file.outline import Outline


def quantize(source: Path, target: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic

    model = onnx.load(source)  # given a path, the quantizer would write beside it
    del model.graph.value_info[:]  # it transposes weights, and leaves their noted shapes
    quantize_dynamic(
        model, target, use_external_data_format=True, extra_options={"EnableSubgraph": True}
    )
    weights = Outline(target).weights_by_type()
    if 2 * weights["int8"] <= weights.total():
        raise Unsupported(
            "ONNX Runtime's dynamic quantization leaves most of its weights as floats"
        )
