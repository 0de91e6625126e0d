"""A user's function as a model. The driver reads its source with `ast`, and never runs it."""

import ast
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from orchestrator.errors import suggestion
from orchestrator.spec.attachments import Files
from orchestrator.spec.model_modules import find_function, read_module
from orchestrator.spec.model_sources import parse, read_module_sources, read_sources
from workers.protocol import UserCode
from workers.workload import AxisValue


@dataclass(frozen=True)
class UserModel:
    name: str
    code: UserCode
    defaults: dict[str, AxisValue]  # of the arguments whose default is a plain value
    required: tuple[str, ...]
    arguments: tuple[str, ...]  # all but `batch` and `framework`
    takes_any: bool  # it has **kwargs
    batch: int | None


def read_user_model(text: str, files: Files) -> UserModel:
    """Read the function's signature and files, or raise ValueError with a message for the user."""
    match = re.fullmatch(r"(?:(.+\.py)|(\w+(?:\.\w+)*))\s*::?\s*(\w+)(?:\(\))?", text)
    if not match:
        forms = "file.py:function, package.module:function, hf:ID, timm:NAME or FILE.onnx"
        raise ValueError(f"'{text}' is not of the form {forms}")
    path, module, name = match.groups()
    try:
        if module:
            return _from_module(module, name, files)
        return _from_file(os.path.normpath(path.replace("\\", "/")), name, files)
    except OSError as error:
        raise ValueError(f"{error.filename}: {error.strerror}") from None


def _from_file(path: str, name: str, files: Files) -> UserModel:
    sources, package_depth = read_sources(PurePosixPath(path), files)
    tree = parse(sources[0][1], path)
    functions = {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}
    if name not in functions:
        hint = suggestion(name, functions) if functions else "it defines none"
        raise ValueError(f"{path} has no top-level function '{name}'; {hint}")
    place = str(PurePosixPath(path).parent), files.folder, package_depth
    return _model(f"{path}:{name}", functions[name].args, UserCode(name, False, sources, *place))


def _from_module(module_name: str, name: str, files: Files) -> UserModel:
    module = read_module(module_name, files)
    function = find_function(module, name, files)
    sources = read_module_sources(PurePosixPath(module.path), files) if module.is_local else ()
    code = UserCode(name, False, sources, sweep_folder=files.folder, module=module_name)
    return _model(f"{module_name}:{name}", function.args, code)


def _model(name: str, signature: ast.arguments, code: UserCode) -> UserModel:
    unset = [None] * (len(signature.args) - len(signature.defaults))
    names = [argument.arg for argument in (*signature.args, *signature.kwonlyargs)]
    arguments = dict(
        zip(names, [*unset, *signature.defaults, *signature.kw_defaults], strict=False)
    )
    if "batch" not in arguments or signature.posonlyargs:
        raise ValueError(f"{name} must take `batch`, and all its arguments by name")
    plain = dict(_plain_defaults(arguments))
    batch = plain.get("batch")
    own = tuple(argument for argument in arguments if argument not in ("batch", "framework"))
    return UserModel(
        name,
        replace(code, takes_framework="framework" in arguments),
        {argument: plain[argument] for argument in own if argument in plain},
        tuple(argument for argument in own if arguments[argument] is None),
        own,
        signature.kwarg is not None,
        batch if type(batch) is int and batch > 0 else None,
    )


def _plain_defaults(arguments: Mapping[str, ast.expr | None]) -> Iterator[tuple[str, AxisValue]]:
    for name, default in arguments.items():
        negative = isinstance(default, ast.UnaryOp) and isinstance(default.operand, ast.Constant)
        if default and (negative or isinstance(default, ast.Constant)):
            value = ast.literal_eval(default)
            if isinstance(value, AxisValue):
                yield name, value
