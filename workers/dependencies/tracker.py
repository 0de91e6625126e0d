"""Finds the dependencies of the round that has just ended, and the values of others on request."""

import json
import pickle
import subprocess
import sys
import time
from collections.abc import Collection, Mapping
from functools import lru_cache
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from workers.dependencies import Dependency, entries, fingerprint, resolve
from workers.dependencies.resolve import Event, TracedRun
from workers.device_info import cache_folder
from workers.errors import Unavailable
from workers.frameworks import FRAMEWORKS
from workers.libraries import LIBRARIES, Stack
from workers.measure.scratch import Scratch

_SYSTEM_FOLDERS = ("/proc/", "/sys/", "/dev/", "/run/", "/etc/", "/private/etc/")
_REMEMBERED_RUNS = 32


class RoundDependencies(NamedTuple):
    dependencies: dict[str, str]
    changed_meanwhile: list[str]  # files that changed during the round, and so have no one value


class _FileState(NamedTuple):
    is_file: bool = False
    inode: int = 0
    size: int = 0
    modified: float = 0

    def changed_since(self, started: float) -> bool:
        """A time well in the future comes from another machine's clock, and is no change."""
        return self.is_file and started < self.modified < time.time() + 1


class DependencyTracker:
    def __init__(self, environment: Mapping[str, str]) -> None:
        self._environment = environment
        self._libraries: dict[Stack, dict[str, str]] = {}
        # Rounds mostly load the same files, whose sizes and times show that nothing has changed.
        self._resolve = lru_cache(_REMEMBERED_RUNS)(lambda run, _: self._run_resolver(run))

    def present_values(self, dependencies: Collection[str]) -> dict[str, str]:
        return self._run_resolver(list(dependencies)) if dependencies else {}

    def libraries(self, stack: Stack, device_type: str) -> dict[str, str]:
        """Return what every step in the stack rests on, as it was when first asked."""
        if stack not in self._libraries:
            unpinned = FRAMEWORKS[stack.framework].libraries.get(device_type, ())
            packages = "python", *unpinned, *stack.libraries
            names = [Dependency("package", package).name for package in packages]
            names += [name for library in stack.libraries for name in LIBRARIES[library].rests_on]
            self._libraries[stack] = self._run_resolver(names)
        return self._libraries[stack]

    def collect(self, scratch: Scratch, framework: str, started: float) -> RoundDependencies:
        """Read and remove the trace of a round that began at `started`, on the wall clock."""
        lines = scratch.trace.read_text().split("\n")[:-1] if scratch.trace.exists() else []
        scratch.trace.unlink(missing_ok=True)
        if not lines:
            return RoundDependencies({}, [])
        start, *events = (Event(*json.loads(line)) for line in lines)
        events = self._relevant(events, start.subject, scratch)
        paths = _subjects(events, "read", "stat", "list")
        copies = {path for path in paths if path.startswith(str(scratch.copy_root))}
        listed = _subjects(events, "list") - copies
        states = {path: _state(path) for path in paths - copies}
        changed = {path for path, state in states.items() if state.changed_since(started)}
        kept = {event for event in events if event.subject not in changed}
        kept |= {Event("output", path) for path in listed if _has_grown(Path(path), started)}
        run = TracedRun(frozenset(kept), framework, Path(start.subject), scratch.copy_root)
        # Each round makes its copies anew, and a pattern has no time.
        contents = ((path, fingerprint(Path(path))) for path in copies | listed)
        values = self._resolve(run, frozenset([*states.items(), *contents]))
        return RoundDependencies(values, sorted(changed & _subjects(events, "read")))

    def _relevant(self, events: list[Event], folder: str, scratch: Scratch) -> list[Event]:
        """Drop the files that the model wrote, those of the system, and our own."""
        ignored = (*_SYSTEM_FOLDERS, str(scratch.folder), cache_folder(self._environment))
        spared = str(scratch.copy_root), *([folder] if folder.startswith(ignored) else [])
        written = _subjects(events, "write")
        return [
            event
            for event in events
            if event.subject not in written
            and (event.subject.startswith(spared) or not f"{event.subject}/".startswith(ignored))
        ]

    def _run_resolver(self, query: TracedRun | list[str]) -> dict[str, str]:
        command = [sys.executable, "-P", "-c", f"from {resolve.__name__} import main; main()"]
        process = subprocess.run(
            command, input=pickle.dumps(query), env=self._environment, capture_output=True
        )
        if process.returncode:
            cause = process.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise Unavailable(f"what your model loads cannot be looked up there ({cause})")
        values: dict[str, str] = pickle.loads(process.stdout)
        return values


def _subjects(events: list[Event], *kinds: str) -> set[str]:
    return {event.subject for event in events if event.kind in kinds}


def _has_grown(listed: Path, started: float) -> bool:
    """Whether a folder, or what a pattern matches, has gained an entry since `started`."""
    if _state(listed if listed.exists() else listed.parent).modified <= started:
        return False
    return any(_state(entry).modified > started for entry in entries(listed) or ())


def _state(path: str | Path) -> _FileState:
    try:
        status = Path(path).stat()
    except (OSError, ValueError):
        return _FileState()
    return _FileState(S_ISREG(status.st_mode), status.st_ino, status.st_size, status.st_mtime)
