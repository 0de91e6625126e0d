"""`weights: int8`: ONNX Runtime's dynamic quantization."""

from functools import partial
from pathlib import Path

import onnx

from workers.backends.onnxruntime.export import Export, check_outputs
from workers.backends.onnxruntime.forked import in_own_process
from workers.backends.onnxruntime.provider import Provider
from workers.backends.onnxruntime.session import Session
from workers.errors import Unsupported
from workers.measure.cache import onnx_entry
from workers.onnx_file.outline import Outline


def quantized(export: Export, provider: Provider, cache: Path) -> Export:
    """Check the float model's outputs, since those of its int8 form may be far from torch's."""

    def write(folder: Path) -> None:
        inputs, counts = export.read("inputs"), export.read("counts")
        session = Session(provider, export.model)
        session.bind(inputs)
        session.run()
        check_outputs(session.outputs(), export.read("outputs"), counts.precision)
        del session
        result = Export(folder)
        quantize(export.model, result.model)
        result.write(inputs=inputs, outputs=[], counts=counts._replace(weights="int8"))

    key = export.folder.name, "int8"
    entry = onnx_entry(cache, key, lambda folder: in_own_process(partial(write, folder)))
    return export._replace(folder=entry)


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
