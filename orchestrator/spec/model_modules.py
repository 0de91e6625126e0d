"""`model: package.module:function`. The driver finds and reads its source, and imports nothing."""

import ast
import pkgutil
import sys
from difflib import get_close_matches
from importlib.util import find_spec, resolve_name
from pathlib import Path
from typing import NamedTuple

from orchestrator.errors import suggestion
from orchestrator.spec.attachments import Files
from orchestrator.spec.model_sources import module_files, parse
from workers.libraries import MODEL_PREFIXES

# The store keeps the sources of an installed function under this folder, which does not exist.
# The stored sweep can then be read on a machine that lacks the package.
_INSTALLED = "<installed>"


class Module(NamedTuple):
    name: str
    path: str  # from the top of the module path
    tree: ast.Module
    is_local: bool  # whether it lies beside the sweep

    @property
    def package(self) -> str:
        """The package from which its relative imports start."""
        return self.name if self.path.endswith("/__init__.py") else self.name.rpartition(".")[0]


def read_module(name: str, files: Files) -> Module:
    """Return the module, or raise ValueError with a message for the user."""
    if module := _find(name, files):
        return module
    raise ValueError(_why_missing(name, Path(files.folder)))


def find_function(module: Module, name: str, files: Files) -> ast.FunctionDef:
    """Return the function's definition, or raise ValueError with a message for the user."""
    if function := _definition(module, name, files, set()):
        return function
    names = [bound for statement in module.tree.body for bound in _bound_names(statement)]
    problem = f"{module.name} has no top-level function '{name}'"
    if name in names:
        raise ValueError(f"{problem}; that name leads to no plain `def`, so wrap it in one")
    raise ValueError(f"{problem}; {suggestion(name, names) if names else 'it defines none'}")


def _find(name: str, files: Files) -> Module | None:
    """A module beside the sweep comes before an installed one, as it does with `python -m`."""
    paths = module_files(name.replace(".", "/"))
    for is_local, prefix in (True, ""), (False, f"{_INSTALLED}/"):
        for path in paths:
            if (content := files.read(prefix + path)) is not None:
                return Module(name, path, parse(content, path), is_local)
    for path in paths:
        if file := _installed_file(name, path):
            content = files.fetch(f"{_INSTALLED}/{path}", file.read_bytes)
            return Module(name, path, parse(content, str(file)), is_local=False)
    return None


def _installed_file(name: str, path: str) -> Path | None:
    top = name.partition(".")[0]
    # An editable install may keep a package in a folder of another name.
    candidates = (place / path.partition("/")[2] for place in _locations(top))
    return next((file for file in candidates if _is_source_of(file, path)), None)


def _is_source_of(file: Path, path: str) -> bool:
    return file.name == Path(path).name and file.is_file()


def _locations(top: str) -> list[Path]:
    """Return a package's folders or a module's file. Finding a top-level name imports nothing."""
    try:
        spec = find_spec(top)
    except ValueError:  # it was made without an import, as `__main__` is
        return []
    places = spec and (spec.submodule_search_locations or filter(None, [spec.origin]))
    return list(map(Path, places or ()))


def _definition(
    module: Module, name: str, files: Files, seen: set[tuple[str, str]]
) -> ast.FunctionDef | None:
    """Follow the last binding of the name through imports and aliases."""
    if (module.name, name) in seen:
        return None
    seen.add((module.name, name))
    for statement in reversed(module.tree.body):
        match statement:
            case ast.ImportFrom(names=[ast.alias(name="*")]):
                source = _imported(module, statement, files)
                if function := source and _definition(source, name, files, seen):
                    return function
            case _ if name not in _bound_names(statement):
                continue
            case ast.FunctionDef():
                return statement
            case ast.ImportFrom(names=aliases):
                theirs = next(alias.name for alias in aliases if _bound_name(alias) == name)
                source = _imported(module, statement, files)
                return source and _definition(source, theirs, files, seen)
            case ast.Assign(value=ast.Name(id=other)):
                return _definition(module, other, files, seen)
            case _:
                return None
    return None


def _imported(module: Module, statement: ast.ImportFrom, files: Files) -> Module | None:
    try:
        name = resolve_name("." * statement.level + (statement.module or ""), module.package)
    except ImportError:  # it reaches above the top package
        return None
    return _find(name, files)


def _bound_names(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.ImportFrom(names=aliases):
            return [_bound_name(alias) for alias in aliases if alias.name != "*"]
        case ast.Assign(targets=targets):
            return [target.id for target in targets if isinstance(target, ast.Name)]
    return []


def _bound_name(alias: ast.alias) -> str:
    return alias.asname or alias.name


def _why_missing(name: str, folder: Path) -> str:
    """Go down the name's parts, and say what is wrong with the first that is not there."""
    top, *rest = name.split(".")
    places = [folder / top] if (folder / top).is_dir() else []
    places += _locations(top)
    if not places and not (folder / f"{top}.py").exists():
        known = [*MODEL_PREFIXES, *_module_names([folder, *map(Path, sys.path)])]
        hint = "".join(f"; did you mean '{near}'?" for near in get_close_matches(top, known, n=1))
        return f"no module '{top}' is installed or in {folder}{hint}"
    for index, part in enumerate(rest):
        parent, children = ".".join([top, *rest[:index]]), _module_names(places)
        places = [place / part for place in places if (place / part).is_dir()]
        if not places and part not in children:
            hint = suggestion(part, children) if children else "it is not a package"
            return f"{parent} has no module '{part}'; {hint}"
    return f"{name} has no Python source, from which to read the function's arguments"


def _module_names(folders: list[Path]) -> list[str]:
    return [module.name for module in pkgutil.iter_modules(map(str, folders))]
