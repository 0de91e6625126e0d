"""Result rows as an Arrow table, read from the same views that SQL users see."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa
from sqlalchemy import Connection, column, select, table

from orchestrator.rows.export import ARROW_TYPES, axis_array
from orchestrator.spec.columns import COLUMN_TYPES, in_order
from orchestrator.store.schema import imported
from orchestrator.store.views import axis_types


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
    rows = connection.execute(query).all()
    columns: list[Sequence[Any]] = list(zip(*rows, strict=True)) or [() for _ in names]
    arrays = [
        axis_array(values, own[name])
        if name in own
        else pa.array(values, ARROW_TYPES[COLUMN_TYPES[name]])
        for name, values in zip(names, columns, strict=True)
    ]
    return pa.table(arrays, names=names)
