"""Which stored sweep a file or a mapping is. Two of one name never replace each other's rows."""

from collections.abc import Iterator
from itertools import count
from pathlib import Path
from typing import Any

from sqlalchemy import Connection, select

from orchestrator.errors import InputError
from orchestrator.spec.selector import any_selects
from orchestrator.spec.sweep import Sweep, has_file
from orchestrator.store.schema import answers, sweeps

_UPLOADS = "working_dir_files"  # each `ray job submit` unpacks its folder to a new one in there


def with_stored_name(connection: Connection, sweep: Sweep, label: str | None = None) -> Sweep:
    """Return the sweep under the name that it has in the store, or would get there.

    `label` is that of a launch, which may go on with another checkout's sweep under a new one.
    """
    assert sweep.path
    stored = {row.name: row for row in connection.execute(select(sweeps))}
    for name in _names(sweep.name, sweep.path):
        if name not in stored or _is_same(connection, stored[name], sweep, label):
            break
        if sweep.has_own_name:
            raise _name_taken(stored[name], sweep)
    return sweep.renamed(name)


def _name_taken(stored: Any, sweep: Sweep) -> InputError:
    path = Path(stored.path or "an earlier file")
    owner = path if has_file(path) else f"another sweep from {path.parent}"
    problem = (
        f"name: '{stored.name}' is taken by {owner}, "
        "whose rows this sweep would replace; give it another name"
    )
    return InputError(f"{sweep.path}: {problem}" if has_file(sweep.path) else problem)


def _names(stem: str, path: Path) -> Iterator[str]:
    yield stem
    yield f"{path.parent.name}-{stem}"
    yield from (f"{path.parent.name}-{stem}-{number}" for number in count(2))


def _is_same(connection: Connection, stored: Any, sweep: Sweep, label: str | None) -> bool:
    assert sweep.path
    is_copy = bool(stored.content == sweep.content)
    if has_file(stored.path and Path(stored.path)) != has_file(sweep.path):
        return False
    # No path tells an edited mapping from another one, so it may only add to a sweep of its name.
    is_unrelated = not (has_file(sweep.path) or is_copy or _extends(connection, sweep, stored.name))
    if is_unrelated:
        return False
    if stored.path is None:  # release 0.1.0 stored none, so the models must tell
        measured = select(answers.c.model).filter_by(sweep=stored.name).distinct()
        models = set(connection.scalars(measured))
        related = not models or not models.isdisjoint(sweep.grid.models())
        return is_copy or sweep.has_own_name or related
    theirs, ours = _without_upload(Path(stored.path)), _without_upload(sweep.path)
    if theirs == ours:
        return True
    source = theirs if has_file(theirs) else theirs.parent
    if not (source.is_absolute() and source.exists()):  # it has moved, or is on another machine
        return is_copy or sweep.has_own_name or theirs.parts[-2:] == ours.parts[-2:]
    return is_copy and (not sweep.files or label not in (None, stored.label))


def _extends(connection: Connection, sweep: Sweep, name: str) -> bool:
    """Whether the sweep asks for this name, and for every point that is measured under it."""
    if not sweep.has_own_name:
        return False
    wanted = sweep.selectors_by_id()
    measured = select(*answers.c["point_id", "device", "device_type"])
    rows = connection.execute(measured.filter_by(sweep=name, status="ok", in_sweep=True)).all()
    return all(any_selects(wanted.get(id_, ()), *device) for id_, *device in rows)


def _without_upload(path: Path) -> Path:
    parts = path.parts
    return Path(*parts[parts.index(_UPLOADS) + 2 :]) if _UPLOADS in parts else path
