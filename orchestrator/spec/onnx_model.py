"""`model: FILE.onnx`. The store keeps what the driver read of the file, and never the file."""

import json
import os
import re
from functools import partial
from pathlib import Path
from typing import Any

from orchestrator.spec.attachments import Files
from orchestrator.spec.named_model import NamedModel, require_extra
from orchestrator.spec.onnx_dimensions import Input, read_dimensions
from workers.models.model import Size
from workers.onnx_file import Signature
from workers.protocol import OnnxFile

_UNNAMED = re.compile(r"|\?|-?\d+|None")  # what exporters write for a dimension of any size


def read_onnx_model(text: str, files: Files) -> NamedModel:
    """Read the file's inputs, or raise ValueError with a message for the user."""
    name = os.path.normpath(text.replace("\\", "/"))
    found = json.loads(files.fetch(f"onnx:{name}", partial(_summary, name, Path(files.folder))))
    signature = Signature(*found["signature"])
    code = OnnxFile(tuple(found["paths"]), files.folder, signature.as_files())
    axes = {
        axis: Size(default, minimum=0 if axis == signature.past else 1)
        for axis, default in sorted(found["defaults"].items())
    }
    settings = {"framework": "onnxruntime", "mode": "forward"} | found["settings"]
    return NamedModel(name, code, axes, signature.fixed_batch or 1, settings)


def _summary(name: str, folder: Path) -> bytes:
    require_extra("onnx", "onnx")
    from workers.onnx_file.outline import Outline

    path = Path(os.path.normpath(folder / Path(name).expanduser()))
    try:
        outline = Outline(path)
        inputs = [_input(*named) for named in outline.inputs.items()]
        external = [
            _checked(path.parent / data, size) for data, size in outline.external_data().items()
        ]
    except OSError as error:
        raise ValueError(f"{error.filename or path}: {error.strerror}") from None
    except ValueError as error:
        raise ValueError(f"{name} {error}") from None
    signature, defaults = read_dimensions(inputs)
    paths = [os.path.relpath(file, folder) for file in (path, *sorted(external))]
    weights = outline.weights_by_type()
    settings: dict[str, str] = {}
    match max(weights, key=weights.__getitem__, default=None):
        case "int8":
            settings = {"weights": "int8"}
        case "fp16" | "bf16" as precision:
            settings = {"precision": precision}
    summary = {"paths": paths, "signature": signature, "defaults": defaults, "settings": settings}
    return json.dumps(summary).encode()


def _input(name: str, value_type: Any) -> Input:
    import onnx

    tensor = value_type.tensor_type
    if tensor.elem_type in (onnx.TensorProto.UNDEFINED, onnx.TensorProto.STRING):
        raise ValueError(f"takes '{name}', which is not a tensor of numbers")
    if not tensor.HasField("shape"):
        raise ValueError(f"gives no shape for its input '{name}'")
    shape: list[int | str] = []
    for position, dimension in enumerate(tensor.shape.dim):
        if dimension.dim_value > 0:
            shape.append(dimension.dim_value)
        elif _UNNAMED.fullmatch(dimension.dim_param):
            shape.append(f"{name}_dim_{position}")
        else:
            shape.append(dimension.dim_param)
    return Input(name, shape, "INT" in onnx.TensorProto.DataType.Name(tensor.elem_type))


def _checked(data: Path, least_bytes: int) -> Path:
    """Return the path of a file of external data, if that file is whole."""
    if not data.is_file():
        raise ValueError(f"keeps its weights in {data}, and there is no such file")
    if (size := data.stat().st_size) < least_bytes:
        raise ValueError(f"needs {least_bytes:,} bytes of weights in {data}, which has {size:,}")
    return data
