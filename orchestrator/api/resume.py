"""`resume`."""

from collections.abc import Collection

from orchestrator.api.launch import amended, retried_statuses
from orchestrator.api.lookup import OpenStore, PathLike, SweepLike, reading
from orchestrator.driver.launch import run_launch
from orchestrator.driver.progress import Watcher
from orchestrator.driver.request import Request
from orchestrator.driver.summary import Summary
from orchestrator.errors import InputError
from orchestrator.spec.sweep import Sweep, has_file
from orchestrator.store.location import locate
from orchestrator.store.status import read_status
from orchestrator.store.sweeps import load_sweep, sweep_names
from workers.clock import awake_s
from workers.dependencies import ABSENT, digest_of, fingerprint


def resume(
    name: SweepLike | None = None,
    *,
    db: PathLike | None = None,
    time_limit: str | float | None = None,
    memory_limit: str | int | None = None,
    address: str | None = None,
    wait: str | float | None = None,
    retry: str | Collection[str] = (),
    watcher: Watcher | None = None,
) -> Summary:
    """`launch` a sweep with its last options, less any given here.

    A file is taken as it is now, and a name means the stored copy. By default it is the latest
    unfinished sweep, or the latest of all if none is unfinished.
    """
    started = awake_s()
    with reading(db, name) as store:
        stored, last_options = load_sweep(store.connection, store.name or _latest_name(store))
    options = amended(
        last_options, time_limit=time_limit, memory_limit=memory_limit, address=address, wait=wait
    )
    watcher = watcher or Watcher()
    if not store.file and _was_edited(stored):
        how = f"resume {stored.path}" if has_file(stored.path) else "repeat the call that began it"
        watcher.notice(f"This is the stored copy. To take up your edits, {how}.")
    request = Request(store.file or stored, False, options, retried_statuses(retry), started)
    return run_launch(request, locate(db), watcher)


def _latest_name(store: OpenStore) -> str:
    names = sweep_names(store.connection)
    if not names:
        raise InputError(f"{store.database.name} holds no sweep to resume.")
    return next((name for name in names if read_status(store.connection, name).pending), names[0])


def _was_edited(stored: Sweep) -> bool:
    files = {stored.path.name: stored.content, **stored.files} if stored.path else {}
    return any(
        fingerprint(stored.folder / path) not in (ABSENT, digest_of(content))
        for path, content in files.items()
    )
