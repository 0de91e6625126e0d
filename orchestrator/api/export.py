"""`export` and `results`. They work during a launch."""

from pathlib import Path
from typing import TYPE_CHECKING

from orchestrator.api.lookup import PathLike, SweepLike, reading

if TYPE_CHECKING:
    import pyarrow as pa


def results(
    sweep: SweepLike | None = None, *, db: PathLike | None = None, all: bool = False
) -> "pa.Table":
    """Return a row for each finished point, device and label, of one sweep or of every one.

    `all` adds earlier environments, points since removed, and rows that a changed limit overturned.
    """
    from orchestrator.store.results import read_results

    with reading(db, sweep) as store:
        return read_results(store.connection, store.name or None, everything=all)


def export(
    sweep: SweepLike | None = None,
    *,
    output: PathLike,
    db: PathLike | None = None,
    all: bool = False,
) -> int:
    """Write `results` as Parquet or CSV, by the extension. Return the number of rows."""
    from orchestrator.rows.export import write_table

    table = results(sweep, db=db, all=all)
    write_table(table, Path(output))
    return len(table)
