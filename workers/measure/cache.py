"""The node's cache of compiled programs, autotuning results and ONNX exports.

It lies among the temporary files, because a home folder is often shared between nodes. Loading a
program runs it, so nobody else may be able to write there.
"""

import hashlib
import math
import os
import shutil
import stat
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

import workers
from workers.dependencies.variables import compiler_variables
from workers.device_info import CACHE_VARIABLE, Device, cache_folder
from workers.errors import Unavailable

MOST_BYTES = 4 * 2**30

_PRUNED_EVERY_S = 60
_OWN_ENTRIES = f"orchestrate-{'[0-9a-f]' * 16}/*"  # the user may keep other files beside them
# An export holds all of a model's weights, so exports have room of their own.
_ONNX_PREFIX = "onnx-"
_MOST_ONNX_BYTES = 32 * 2**30
_IN_USE_S = 120  # in which a round that has found an export opens it

_Entry = tuple[float, int, Path]  # its last use, its size and its place


class CompileCache:
    def __init__(self, device: Device, environment: Mapping[str, str]) -> None:
        self._root = Path(cache_folder(environment))
        self._pruned_at = -float("inf")
        # XLA checks no version in its autotuning results, so all that could matter is in the name.
        hardware = device.name, device.machine, device.driver_version, device.surroundings
        self._key = hardware, compiler_variables(environment), _installed(), workers.code_digest()

    def folder(self, room: int | None) -> Path:
        """Return the folder for a compiler that plans for so many threads, or so many bytes."""
        name = hashlib.sha256(repr((self._key, room)).encode()).hexdigest()[:16]
        try:
            self._root.mkdir(mode=0o700, parents=True, exist_ok=True)
            status = self._root.lstat()
            if status.st_uid != os.getuid() or status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
                raise PermissionError(0, "it is a link, or others can write there")
            if time.monotonic() - self._pruned_at > _PRUNED_EVERY_S:
                self._pruned_at = time.monotonic()
                prune(self._root, MOST_BYTES)
            (folder := self._root / f"orchestrate-{name}").mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            problem = f"{self._root} cannot hold compiled programs ({error.strerror})"
            raise Unavailable(f"{problem}; name another folder in {CACHE_VARIABLE}") from None
        return folder


def onnx_entry(cache: Path, key: object, write: Callable[[Path], None]) -> Path:
    """Return the key's folder in the cache. If there is none, `write` first fills an empty one."""
    entry = cache / f"{_ONNX_PREFIX}{hashlib.sha256(repr(key).encode()).hexdigest()[:32]}"
    with suppress(FileNotFoundError):
        os.utime(entry)
        return entry
    with tempfile.TemporaryDirectory() as scratch:  # which goes even if this process is killed
        (made := Path(scratch, "made")).mkdir()
        write(made)
        # The cache may be on another disk, and an entry must appear whole.
        arrived = Path(shutil.move(made, f"{entry}-{os.getpid()}"))
    try:
        arrived.rename(entry)
    except OSError:  # another worker has made it meanwhile
        shutil.rmtree(arrived)
    return entry


def prune(root: Path, most_bytes: int) -> None:
    """Remove what was used longest ago. A compiler's folder goes whole: its files interlock."""
    programs: list[_Entry] = []
    exports: list[_Entry] = []
    for entry in root.glob(_OWN_ENTRIES):
        with suppress(FileNotFoundError):  # another worker is pruning, or renaming a file
            files = [path.lstat() for path in (entry, *entry.rglob("*"))]
            used_at = max(file.st_mtime for file in files)
            alike = exports if entry.name.startswith(_ONNX_PREFIX) else programs
            alike.append((used_at, sum(file.st_size for file in files), entry))
    _remove_oldest(programs, most_bytes, math.inf)
    room_bytes = shutil.disk_usage(root).free + sum(size for _, size, _ in exports)
    _remove_oldest(exports, min(_MOST_ONNX_BYTES, room_bytes // 4), time.time() - _IN_USE_S)


def _remove_oldest(entries: list[_Entry], most_bytes: int, before: float) -> None:
    total_bytes = 0
    for used_at, size, entry in sorted(entries, reverse=True):
        total_bytes += size
        if total_bytes <= most_bytes or used_at > before:
            continue
        if entry.is_dir():
            with suppress(OSError):  # renamed first, so that nobody finds a part of it
                shutil.rmtree(entry.rename(f"{entry}-removed"), ignore_errors=True)
        else:
            entry.unlink(missing_ok=True)


@cache
def _installed() -> list[str]:
    """Return the name and version of every package, cuDNN's and Triton's among them."""
    return sorted(info.name for folder in sys.path for info in Path(folder).glob("*.dist-info"))
