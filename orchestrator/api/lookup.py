"""Reading what a caller gave: an option, a store, or a sweep as a file, mapping or name.

The store's modules are imported late, because `plan` of a file starts faster without them.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from orchestrator.errors import InputError
from orchestrator.spec.sweep import Sweep, read_sweep, sweep_of_mapping

if TYPE_CHECKING:
    from sqlalchemy import Connection

    from orchestrator.store.database import Database

PathLike = str | os.PathLike[str]
SweepLike = PathLike | Mapping[str, Any]  # a file, a stored name, or what a file would hold
T = TypeVar("T")


@dataclass(frozen=True)
class OpenStore:
    """A store within one read transaction, and the sweep that was looked up in it."""

    database: Database
    connection: Connection
    name: str = ""  # under which the sweep is stored; empty if none was asked for
    file: Sweep | None = None  # the sweep as it is now, if it was given as a file or a mapping

    def sweep(self) -> Sweep:
        """Return the sweep as it was given, or for a name the stored copy."""
        from orchestrator.store.sweeps import load_sweep

        return self.file or load_sweep(self.connection, self.name)[0]


@contextmanager
def reading(db: PathLike | None, sweep: SweepLike | None = None) -> Iterator[OpenStore]:
    """Open a store for reading. A `sweep` must have been launched or imported there."""
    from orchestrator.store.database import Database, NoStore
    from orchestrator.store.location import locate, shown
    from orchestrator.store.names import with_stored_name
    from orchestrator.store.sweeps import check_stored, stored_names

    file = None if sweep is None else given_sweep(sweep)
    name = "" if sweep is None or isinstance(sweep, Mapping) else os.fspath(sweep)
    location = locate(db)
    try:
        with Database(location) as database, database.transaction() as connection:
            if file:
                file = with_stored_name(connection, file)
                name = file.name
                if name not in stored_names(connection):
                    raise InputError(
                        f"'{name}' has been neither launched nor imported on this store."
                    )
            elif sweep is not None:
                check_stored(connection, name)
            yield OpenStore(database, connection, name, file)
    except NoStore:
        if file or sweep is None:
            raise
        problem = f"'{name}' is not a file, and there is no store at {shown(location)}"
        raise InputError(problem) from None


def option(name: str, read: Callable[[str], T], value: object) -> T:
    """Parse an option's value, and name the option in the error if that fails."""
    try:
        return read(str(value))
    except ValueError as error:
        raise InputError(f"{name}: {error}") from None


def _names_a_file(sweep: PathLike) -> bool:
    path = Path(sweep)
    if path.suffix.lower() in (".yaml", ".yml", ".json"):
        return True
    return os.path.exists(path) and not path.is_dir()  # noqa: PTH110 (it takes overlong names)


def given_sweep(sweep: SweepLike) -> Sweep | None:
    """Return the sweep of a file or a mapping, and None for a stored name."""
    if not isinstance(sweep, Mapping):
        return read_sweep(Path(sweep)) if _names_a_file(sweep) else None
    found = sweep_of_mapping(sweep)
    if _names_a_file(found.name) or found.name.startswith("-"):  # commands have only its name
        raise InputError(f"name: '{found.name}' would be taken for a file or an option")
    return found


def find_sweep(sweep: SweepLike, db: PathLike | None) -> Sweep:
    """Return the sweep of a file or a mapping, which needs no store, or a name's stored copy."""
    if given := given_sweep(sweep):
        return given
    with reading(db, sweep) as store:
        return store.sweep()
