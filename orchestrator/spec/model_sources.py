"""A user's model's file and the local modules that it imports, found by reading the code."""

import ast
import os
import warnings
from collections.abc import Iterator
from pathlib import PurePosixPath

from orchestrator.spec.attachments import MAX_BYTES, Files

Sources = tuple[tuple[str, bytes], ...]


def read_sources(entry: PurePosixPath, files: Files) -> tuple[Sources, int]:
    """Return the files by path from the entry's folder, and the depth of the entry's package.

    Raises ValueError with a message for the user.
    """
    content = files.read(str(entry))
    if content is None:
        raise ValueError(f"there is no file {entry} in {files.folder}")
    depth = _package_depth(entry, parse(content, str(entry)), files)
    packages = [entry.parent / ("../" * level) for level in range(depth + 1)]
    markers = [f"{package}/__init__.py" for package in packages[:-1]]
    found = _with_imports(str(entry), content, markers, (packages[-1], entry.parent), files)
    first = entry.name, found.pop(str(entry))
    folder = PurePosixPath(files.folder)
    others = {os.path.relpath(folder / path, folder / entry.parent): found[path] for path in found}
    return (first, *sorted(others.items())), depth


def read_module_sources(entry: PurePosixPath, files: Files) -> Sources:
    """Return the files of a module beside the sweep, by path from the sweep's folder."""
    markers = [f"{package}/__init__.py" for package in entry.parents[:-1]]
    content = files.used[str(entry)]
    found = _with_imports(str(entry), content, markers, (PurePosixPath(),), files)
    return ((str(entry), found.pop(str(entry))), *sorted(found.items()))


def module_files(stem: str) -> tuple[str, str]:
    """Return the files that a module may be, in the order in which Python tries them."""
    return f"{stem}/__init__.py", f"{stem}.py"


def _with_imports(
    entry: str,
    content: bytes,
    candidates: list[str],
    roots: tuple[PurePosixPath, ...],
    files: Files,
) -> dict[str, bytes]:
    """Return the entry, the candidates that exist, and every local file that those import."""
    found, queue = {entry: content}, [entry]
    while queue:
        if sum(map(len, found.values())) > MAX_BYTES:
            raise ValueError(f"{entry} and its imports are past the limit of {MAX_BYTES >> 20} MiB")
        path = queue.pop()
        candidates += _imported_files(parse(found[path], path), PurePosixPath(path).parent, roots)
        while candidates:
            candidate = os.path.normpath(candidates.pop())
            if candidate not in found and (source := files.read(candidate)) is not None:
                found[candidate] = source
                queue.append(candidate)
    return found


def _package_depth(entry: PurePosixPath, tree: ast.Module, files: Files) -> int:
    """A file with no relative import is run by itself, as `python model.py` would run it."""
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    depth = max((node.level for node in imports), default=0)
    most = len(PurePosixPath(files.folder, entry).parts) - 2
    while 0 < depth < most:
        marker = os.path.normpath(entry.parent / ("../" * depth) / "__init__.py")
        if files.read(marker) is None:
            break
        depth += 1
    return depth


def _imported_files(
    tree: ast.Module, folder: PurePosixPath, roots: tuple[PurePosixPath, ...]
) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            starts, modules = roots, [alias.name.split(".") for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            starts = (folder / ("../" * (node.level - 1)),) if node.level else roots
            parent = node.module.split(".") if node.module else []
            modules = [[*parent, alias.name] for alias in node.names]
        else:
            continue
        for start in dict.fromkeys(starts):
            for parts in modules:
                for length in range(1, len(parts) + 1):
                    yield from module_files(str(start.joinpath(*parts[:length])))


def parse(content: bytes, path: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(content, path)
    except SyntaxError as error:
        raise ValueError(f"{path}:{error.lineno}: {error.msg}") from None
