"""The files that a sweep names: its models, their configs and its traces."""

from collections.abc import Callable, Mapping
from pathlib import Path

from workers.protocol import UNKNOWN_FOLDER

MAX_BYTES = 8 * 2**20  # for a trace, or a model's files together, which travel with every task


class Files:
    """The files beside a sweep file, or the store's copies. `used` has those that were read."""

    def __init__(self, where: Path | Mapping[str, bytes], folder: str = UNKNOWN_FOLDER) -> None:
        """`folder` is where stored files once lay."""
        self.used: dict[str, bytes] = {}
        self.folder = str(where.resolve()) if isinstance(where, Path) else folder
        self._where = where

    def read(self, path: str) -> bytes | None:
        if not isinstance(self._where, Path):
            content = self._where.get(path)
        elif (found := self._where / Path(path).expanduser()).is_file():
            with found.open("rb") as file:
                content = file.read(MAX_BYTES + 1)
        else:
            content = None
        if content is not None:
            self.used[path] = content
        return content

    def fetch(self, name: str, get: Callable[[], bytes]) -> bytes:
        """Return what lies elsewhere, such as on a hub. A stored sweep has its own copy."""
        stored = None if isinstance(self._where, Path) else self._where.get(name)
        self.used[name] = self.used.get(name) or stored or get()
        return self.used[name]
