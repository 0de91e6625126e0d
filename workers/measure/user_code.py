"""A user's model on a worker. It runs in its own folder, or in a copy where the node lacks that."""

import ast
import json
import os
import re
import shutil
import sys
import traceback
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType

from workers.backends.base import UserModel
from workers.dependencies import digest_of, fingerprint
from workers.measure.import_memory import ImportMemory
from workers.protocol import UserCode
from workers.workload import ListValue, Workload

_FILE_NAME = re.compile(r"[\w~./ -]{1,200}\.[a-zA-Z]\w{0,11}")


def unpack(code: UserCode, copy_root: Path) -> Path:
    """Return the sweep file's folder if its files here are the driver's, or else a copy of it."""
    shutil.rmtree(copy_root, ignore_errors=True)
    folder, files = Path(code.sweep_folder), code.all_files()
    same = (fingerprint(folder / path) == digest_of(content) for path, content in files.items())
    if folder.is_dir() and all(same):
        return folder
    for path, content in files.items():
        copy = Path(f"{copy_root}{os.path.normpath(folder / path)}")
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_bytes(content)
    (folder := Path(f"{copy_root}{folder}")).mkdir(parents=True, exist_ok=True)
    return folder


def named_files(code: UserCode, workload: Workload) -> Iterator[Path]:
    """Yield the files that its text or its axes name, which compiled code might read unseen."""
    own, *imported = [ast.parse(content) for _, content in code.files] or [ast.parse("")]
    called = {code.function, *(node.id for node in ast.walk(own) if isinstance(node, ast.Name))}
    statements = [
        node for node in own.body if not isinstance(node, ast.FunctionDef) or node.name in called
    ]
    statements += [statement for tree in imported for statement in tree.body]
    values: list[object] = [value for _, value in workload.model_axes]
    for statement in statements:
        if not isinstance(statement, ast.If):  # at the top level, mostly a test of `__name__`
            values += [node.value for node in ast.walk(statement) if isinstance(node, ast.Constant)]
    for text in values:
        if isinstance(text, str) and _FILE_NAME.fullmatch(text) and not text.endswith(".py"):
            yield from {Path(text), Path(code.folder, text)}


def own_modules(code: UserCode) -> set[str]:
    """Return the names under which its files and their packages may be imported."""
    paths = (Path(code.folder, name).with_suffix("") for name, _ in code.files)
    return {part for path in paths for part in path.parts} | _top_package(code)


def _top_package(code: UserCode) -> set[str]:
    return {code.module.partition(".")[0]} if code.module else set()


def import_model(code: UserCode, workload: Workload) -> tuple[UserModel, int]:
    """Return the model and the bytes that its files took. Call this in the folder of `unpack`."""
    own = {
        name: json.loads(value) if isinstance(value, ListValue) else value
        for name, value in workload.arguments().items()
    }
    written_in = "torch" if workload.framework == "onnxruntime" else workload.framework
    framework = {"framework": written_in} if code.takes_framework else {}
    with ImportMemory(own_modules(code)) as memory:
        function = getattr(_import_entry(code), code.function)
    return partial(function, batch=workload.batch, **own, **framework), memory.own_bytes


def _import_entry(code: UserCode) -> ModuleType:
    for name, _ in code.files:
        # A local `utils` or `models` comes before one that a framework has imported.
        sys.modules.pop(Path(name).parts[0].removesuffix(".py"), None)
    if code.module:
        sys.path.insert(0 if code.files else len(sys.path), str(Path.cwd()))
        return import_module(code.module)
    entry = Path(os.path.abspath(Path(code.folder, code.files[0][0])))  # noqa: PTH100 (lexical)
    root = entry.parents[code.package_depth]
    sys.path[:0] = map(str, dict.fromkeys([root, entry.parent]))
    sys.path.append(str(Path.cwd()))
    if code.package_depth:
        return import_module(".".join(entry.relative_to(root).with_suffix("").parts))
    spec = spec_from_file_location(entry.stem, entry)
    assert spec and spec.loader
    module = sys.modules[entry.stem] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def users_line(error: BaseException, code: UserCode) -> str | None:
    """Return the innermost place in the user's files that the error passed, as `model.py:12`."""
    folder = Path(code.sweep_folder, code.folder)
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        file, module = frame.f_code.co_filename, str(frame.f_globals.get("__name__"))
        for name, _ in code.files:
            if file.endswith(os.path.normpath(folder / name)):  # a copy's path does too
                return f"{name}:{line}"
        if module.partition(".")[0] in _top_package(code):
            return f"{module}:{line}"
    return None
