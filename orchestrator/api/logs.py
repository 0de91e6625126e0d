"""`logs`. It works during a launch."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import datetime
from functools import partial
from itertools import chain
from operator import itemgetter

from orchestrator.api.lookup import PathLike, SweepLike, option, reading
from orchestrator.rows.export import ARROW_TYPES
from orchestrator.rows.points import describe_row
from orchestrator.spec.columns import KEY
from orchestrator.spec.conditions import read_conditions
from orchestrator.store.logs import read_logs
from orchestrator.store.results import read_results

_CONVERTED_AT_ONCE = 5_000  # a row takes several times the memory as Python's objects
_PYTHON_TYPES = {arrow: python for python, arrow in ARROW_TYPES.items()}


@dataclass(frozen=True)
class FailureLog:
    """A point whose status is not `ok`. All but `point` and `log` are columns of its row."""

    point: str  # its axes, in words
    log: str | None  # the traceback and last output, if they were kept
    point_id: str
    label: str
    device: str
    host: str | None
    measured_at: datetime | None
    status: str
    detail: str | None


_key = itemgetter(*KEY)
_cells = itemgetter(*(column.name for column in fields(FailureLog)[2:]))


def logs(
    sweep: SweepLike, *, where: str | Iterable[str] = (), db: PathLike | None = None
) -> list[FailureLog]:
    """Return the points of a sweep that failed and meet all conditions, such as "batch >= 64"."""
    with reading(db, sweep) as store:
        table = read_results(store.connection, store.name, only_failed=True)
        kept = read_logs(store.connection, store.name)
    types = {column.name: _PYTHON_TYPES[column.type] for column in table.schema}
    read = partial(read_conditions, types=types)
    texts = [where] if isinstance(where, str) else where
    conditions = [condition for text in texts for condition in option("where", read, text)]
    batches = table.to_batches(_CONVERTED_AT_ONCE)
    return [
        FailureLog(describe_row(row), kept.get(_key(row)), *_cells(row))
        for row in chain.from_iterable(batch.to_pylist() for batch in batches)
        if all(condition.holds(row) for condition in conditions)
    ]
