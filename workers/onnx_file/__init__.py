"""An ONNX file on a node, and what the driver has read of it. This module needs no extra."""

import ast
import json
import operator
import os
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, Self

from workers.dependencies import Dependency, digest_of, fingerprint
from workers.errors import JobError
from workers.protocol import OnnxFile

_OPERATORS: dict[type, Any] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}


class Signature(NamedTuple):
    """A file's inputs, in terms of its axes."""

    shapes: dict[str, list[str]]  # by input; a dimension is such as `3`, `batch` or `past + 1`
    fixed_batch: int | None  # if no dimension is `batch`
    past: str | None  # the axis that counts the positions in a cache of keys and values

    def as_files(self) -> tuple[tuple[str, bytes], ...]:
        return (("signature", json.dumps(self).encode()),)

    @classmethod
    def of(cls, file: OnnxFile) -> Self:
        return cls(*json.loads(file.files[0][1]))

    def sized(self, axes: Mapping[str, Any]) -> dict[str, tuple[int, ...]]:
        return {
            name: tuple(size_of(dimension, axes) for dimension in shape)
            for name, shape in self.shapes.items()
        }


def size_of(dimension: str, axes: Mapping[str, int]) -> int:
    """Work out a dimension. Raise ValueError or SyntaxError unless it is arithmetic on the axes."""

    def value(node: ast.expr) -> int:
        match node:
            case ast.Constant(value=int(number)):
                return number
            case ast.Name(id=name) if name in axes:
                return axes[name]
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return int(_OPERATORS[type(op)](value(left), value(right)))
        raise ValueError(dimension)

    return value(ast.parse(dimension, mode="eval").body)


def locate(file: OnnxFile) -> Path:
    """Return the model's path on this node, in a temporary copy if it came with the job."""
    folder = Path(file.sweep_folder)
    if file.data:
        folder = Path(f"{tempfile.mkdtemp()}{folder}")
    for path, content in file.data:
        copy = Path(os.path.normpath(folder / path))
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)
    paths = [Path(os.path.normpath(folder / path)) for path in file.paths]
    if absent := next((path for path in paths if not path.is_file()), None):
        raise JobError(f"there is no file {absent} on the node")
    return paths[0]


def dependencies(file: OnnxFile) -> dict[str, str]:
    """Return a digest of each of the model's files, as a job on this node reads it."""
    sent = dict(file.data)
    return {
        Dependency("file", path).name: digest_of(sent[path])
        if path in sent
        else fingerprint(Path(file.sweep_folder, path))
        for path in file.paths
    }
