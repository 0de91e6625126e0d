"""Result rows as an Arrow table, read from the same views that SQL users see."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from sqlalchemy import Connection, column, select, table

from orchestrator.rows.export import ARROW_TYPES, axis_array
from orchestrator.spec.columns import COLUMN_TYPES, in_order
from orchestrator.store.schema import imported
from orchestrator.store.views import axis_types

_READ_AT_ONCE = 10_000


def read_results(connection: Connection, sweep: str | None, everything: bool = False) -> pa.Table:
    """A column's type follows from its name and the grid, and never from which rows there are."""
    own = axis_types(connection, sweep)
    names = in_order(own)
    typed = (column(name, None if name in own else imported.c[name].type) for name in names)
    view = table("all_results" if everything else "results", *typed)
    order = [*names[:2], *names[names.index("model") : names.index("device") + 1], "point_id"]
    query = select(view).order_by(*(view.c[name].nulls_first() for name in order))
    if sweep is not None:
        query = query.where(view.c.sweep == sweep)

    def array(name: str, values: Sequence[Any]) -> pa.Array:
        if name in own:
            return axis_array(values, own[name])
        return pa.array(values, ARROW_TYPES[COLUMN_TYPES[name]])

    # In parts, because a row takes several times the memory as Python's objects.
    parts = connection.execute(query).partitions(_READ_AT_ONCE)
    batches = (list(map(array, names, zip(*rows, strict=True))) for rows in parts)
    schema = pa.schema((name, array(name, ()).type) for name in names)
    return pa.Table.from_batches((pa.record_batch(each, schema=schema) for each in batches), schema)
