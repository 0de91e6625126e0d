"""`status` and `sweeps`. They work during a launch."""

from orchestrator.api.lookup import OpenStore, PathLike, SweepLike, given_sweep, reading
from orchestrator.spec.columns import DEFAULT_LABEL
from orchestrator.spec.sweep import Sweep
from orchestrator.store.database import NoStore
from orchestrator.store.edits import as_edited
from orchestrator.store.names import with_stored_name
from orchestrator.store.status import Status, Tally, read_status
from orchestrator.store.sweeps import stored_names


def sweeps(*, db: PathLike | None = None) -> list[Status]:
    """Return the status of every stored sweep, the latest launch first."""
    try:
        with reading(db) as store:
            return [status_in(store, name) for name in stored_names(store.connection)]
    except NoStore:
        return []


def status(sweep: SweepLike, *, db: PathLike | None = None) -> Status:
    """Return how far a sweep has come. A file is taken as it is now, launched or not."""
    file = given_sweep(sweep)
    if file is None:
        with reading(db, sweep) as store:
            return status_in(store, store.name)
    try:
        with reading(db) as store:
            file = with_stored_name(store.connection, file)
            return status_in(store, file.name, file)
    except NoStore:
        return _all_pending(file, imported=0)


def status_in(store: OpenStore, name: str, file: Sweep | None = None) -> Status:
    """Return the status of a stored sweep, or of `file` as a newer form of it."""
    stored = read_status(store.connection, name, store.database.holder(name))
    if not file:
        return stored
    if stored.only_imported:
        return _all_pending(file, stored.imported)
    return as_edited(store.connection, stored, file)


def _all_pending(file: Sweep, imported: int) -> Status:
    tally = Tally.of(file.size(), {})
    return Status(**vars(tally), sweep=file.name, label=DEFAULT_LABEL, imported=imported)
