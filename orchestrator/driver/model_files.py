"""Users' data files and ONNX files. The driver's are the ones that count, on every node."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.spec.attachments import MAX_BYTES
from orchestrator.spec.sweep import Sweep
from workers.dependencies import ABSENT, OUTPUT, entries, sweep_file
from workers.protocol import Job, OnnxFile, StepJob, UserCode

_TIME_GRAIN_S = 2  # of the coarsest file systems

_Stamp = tuple[float, ...] | None


class TooLargeToTravel(Exception):
    pass


class ModelFiles:
    """Sends a data file with jobs, once a round has looked for it on a node that lacks it."""

    def __init__(self, sweep: Sweep) -> None:
        self._sweep = sweep
        self._folder = sweep.folder
        self._travelling: dict[str, bytes] = {}
        self._digests: dict[str, tuple[_Stamp, str]] = {}  # by dependency

    def present_values(self, dependencies: Iterable[str]) -> dict[str, str]:
        """Return `Sweep.file_values`, without reading again a file that has not been touched."""
        values = {}
        for name in filter(sweep_file, dependencies):
            stamp = _stamp(self._folder / str(sweep_file(name)))
            known_stamp, value = self._digests.get(name, (None, ""))
            if stamp is None or stamp != known_stamp:
                value = self._sweep.file_values([name])[name]
                self._digests[name] = stamp, value
            values[name] = value
        return values

    def check_present(self, loaded: Mapping[str, str]) -> None:
        """Refuse a stored copy whose data files are gone, since a model might run without them."""
        if self._folder.is_dir():
            return
        for name, value in self.present_values(loaded).items():
            if value == ABSENT != loaded[name]:
                raise InputError(
                    f"The sweep's model reads {sweep_file(name)} from {self._folder}, "
                    "and there is no such folder here. Launch the sweep's file."
                )

    def attach(self, job: Job) -> Job:
        if not (isinstance(job, StepJob) and isinstance(job.code, UserCode | OnnxFile)):
            return job
        data = self._travelling
        if isinstance(job.code, OnnxFile):
            data = {path: data[path] for path in job.code.paths if path in data}
        return replace(job, code=replace(job.code, data=tuple(data.items()))) if data else job

    def send_missing(self, loaded: Mapping[str, str], job: Job) -> bool:
        """Return whether the job, as it was sent, lacked files that `attach` adds from now on."""
        code = job.code if isinstance(job, StepJob) else None
        sent = dict(code.data) if isinstance(code, UserCode | OnnxFile) else {}
        differing = [
            name
            for name, value in self.present_values(loaded).items()
            if value not in (loaded[name], ABSENT) and loaded[name] != OUTPUT
        ]
        paths = [path for name in differing for path in self._files(str(sweep_file(name)))]
        if paths and isinstance(code, OnnxFile):  # its external data must lie beside it
            paths += [path for path in code.paths if (self._folder / path).is_file()]
        room = MAX_BYTES - sum(map(len, self._travelling.values()))
        new = [path for path in dict.fromkeys(paths) if path not in self._travelling]
        for path in new:
            if (room := room - (self._folder / path).stat().st_size) < 0:
                raise TooLargeToTravel(
                    f"it reads {path}, which the node lacks, and only {MAX_BYTES >> 20} MiB "
                    f"travel; put {self._folder} at the same path on every node"
                )
        self._travelling |= {path: (self._folder / path).read_bytes() for path in new}
        return any(path not in sent for path in paths)

    def _files(self, path: str) -> Iterator[str]:
        """Yield the file itself, or all that are in a folder which the model listed."""
        if (listed := entries(self._folder / path)) is None and path not in self._sweep.files:
            yield path
        for entry in listed or ():
            yield from self._files(os.path.relpath(entry, self._folder))


def _stamp(path: Path) -> _Stamp:
    """Return a file's size and times, unless it is so new that a write might not change them."""
    with suppress(OSError):
        stat = path.stat()
        if path.is_file() and time.time() - stat.st_ctime > _TIME_GRAIN_S:
            return stat.st_size, stat.st_mtime, stat.st_ctime, stat.st_ino
    return None
