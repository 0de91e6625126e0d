"""A whole sweep, from a file or from a mapping."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from typing import Any

from orchestrator.kinds import KINDS
from orchestrator.spec.attachments import Files
from orchestrator.spec.axes import EVERY_DEVICE
from orchestrator.spec.document import Place, read_document, read_start
from orchestrator.spec.grid import Grid, read_grid
from orchestrator.spec.kind import KindPoint, SweepKind
from orchestrator.spec.mapping import as_yaml
from orchestrator.spec.point import point_id
from orchestrator.spec.search import Search, read_search
from orchestrator.spec.settings import SECTIONS, Settings, plain_name
from orchestrator.spec.validation import validate
from workers.dependencies import digest_of, fingerprint, sweep_file
from workers.protocol import UNKNOWN_FOLDER

_NO_FILE = "<mapping>"  # ends the path of a sweep that has a folder, but no file


@dataclass(frozen=True)
class Sweep:
    settings: Settings
    grid: Grid
    # The file itself and those of its models, which the store keeps for `resume`.
    content: bytes
    files: dict[str, bytes]
    kind: SweepKind | None = None
    kind_points: Sequence[KindPoint] = ()  # with a kind, `grid` has only their workloads
    search: Search | None = None
    path: Path | None = None  # absolute
    has_own_name: bool = False  # and not only its file's

    def size(self) -> int:
        return self.limited(len(self.kind_points) or self.grid.counts().total())

    def limited(self, points: int) -> int:
        """Return how many points the sweep measures on a device that is asked for so many."""
        return min(points, self.search.trials) if self.search else points

    @property
    def name(self) -> str:
        return self.settings.name

    def selectors_by_id(self) -> dict[str, frozenset[str]]:
        """Return the values of `device` that ask for each of its points."""
        if self.kind:
            return {point.id: frozenset([EVERY_DEVICE]) for point in self.kind_points}
        return {point_id(point): wanted for point, wanted in self.grid.iter_points()}

    def renamed(self, name: str) -> "Sweep":
        return replace(self, settings=self.settings.model_copy(update={"name": name}))

    def outdated_models(self, earlier: "Sweep") -> set[str]:
        """Return the models whose rows from an earlier form of the sweep may no longer hold."""
        method = attrgetter("measure", "max_step", "max_compile")
        if method(self.settings) != method(earlier.settings) or self.searches_anew(earlier):
            return self.grid.models()
        before, now = earlier.grid.model_code(), self.grid.model_code()
        return {name for name in now.keys() & before if now[name].files != before[name].files}

    def searches_anew(self, earlier: "Sweep") -> bool:
        """Return whether the earlier form's trials were chosen for another goal."""
        goal = attrgetter("objective", "maximize", "where")
        return bool(self.search and earlier.search and goal(self.search) != goal(earlier.search))

    def file_values(self, dependencies: Iterable[str]) -> dict[str, str]:
        """Return the present value of each of the dependencies that is a file beside the sweep."""
        paths = {name: path for name in dependencies if (path := sweep_file(name))}
        return {
            name: digest_of(self.files[path])
            if path in self.files
            else fingerprint(self.folder / path)
            for name, path in paths.items()
        }

    @property
    def folder(self) -> Path:
        return self.path.parent if self.path else Path(UNKNOWN_FOLDER)


def has_file(path: Path | None) -> bool:
    """Whether the sweep of this path came from a file, as all of release 0.1.0 did."""
    return path is None or path.name != _NO_FILE


def read_sweep(path: Path) -> Sweep:
    sweep = parse_sweep(read_start(path), str(path), path.stem, Files(path.parent))
    return replace(sweep, path=path.parent.resolve() / path.name)


def sweep_of_mapping(mapping: Mapping[str, Any]) -> Sweep:
    """Its files are relative to the working folder. Its default name ends in a hash of it."""
    content, folder = as_yaml(mapping, Place("", {})).encode(), Path.cwd()
    sweep = replace(parse_sweep(content, "", "unnamed", Files(folder)), path=folder / _NO_FILE)
    if sweep.has_own_name:
        return sweep
    model = re.split("[:/]", min(sweep.grid.models()))[-1]
    return sweep.renamed(f"{plain_name(model)[:60]}-{digest_of(content)[:4]}")


def parse_sweep(content: bytes, origin: str, default_name: str, files: Files) -> Sweep:
    data, root = read_document(content, origin)
    if not isinstance(data, dict):
        raise root.error("a sweep file is a mapping with a `grid`, such as `grid: {model: fc}`")
    # Keys that start with `x-` only hold anchors.
    given = {key: value for key, value in data.items() if key not in SECTIONS and key[:2] != "x_"}
    settings = validate(Settings, {"name": default_name} | given, root)
    if "grid" not in data:
        raise root.error("a sweep needs a `grid`, such as `grid: {model: fc}`")
    kind = next((KINDS[key] for key in data if key in KINDS), None)
    if kind and "search" in data:
        raise root.at("search").error(
            f"has no place beside `{kind.name}`, which solves every point"
        )
    if kind:
        grid, points = kind.read(data[kind.name], data["grid"], root, files)
    else:
        grid, points = read_grid(data["grid"], root.at("grid"), files), ()
    search = None
    if "search" in data:
        search = read_search(data["search"], root.at("search"), grid, bool(settings.prices))
    named = "name" in data
    return Sweep(settings, grid, content, files.used, kind, points, search, has_own_name=named)
