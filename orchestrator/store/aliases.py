"""Gives a stored axis its alias, when an upgrade brings a column of its name."""

from collections.abc import Container

from sqlalchemy import Connection, Table, bindparam, select, update

from orchestrator.spec.aliases import aliased_request, axis_of, by_axis
from orchestrator.spec.columns import KEY
from orchestrator.store import postgres_views
from orchestrator.store.dbms import batched
from orchestrator.store.schema import answers, imported, model_axes
from orchestrator.store.views import VIEWS, axis_types


def add_aliases(connection: Connection, known: Container[str]) -> None:
    """`known` are the columns that the store had before."""
    names = [name for name in axis_types(connection) if axis_of(name, known) != name]
    having = select(model_axes.c.sweep).where(model_axes.c.name.in_(names)).distinct()
    for sweep in connection.scalars(having).all():
        for table in (answers, imported):
            _alias_rows(connection, table, sweep, known)
    for name in sorted(names, key=len, reverse=True):  # a name is given up before it is taken
        alias = str(axis_of(name))
        connection.execute(update(model_axes).filter_by(name=name).values(name=alias))
        for view in VIEWS if connection.dialect.name != "sqlite" else ():
            postgres_views.rename_axis(connection, view, name, alias)


def _alias_rows(connection: Connection, table: Table, sweep: str, known: Container[str]) -> None:
    this_row = update(table).where(*(table.c[name] == bindparam(f"its_{name}") for name in KEY))
    query = select(*table.c[*KEY, "model_axes", "requested_axes"]).filter_by(sweep=sweep)
    for rows in batched(connection.execute(query).all()):
        changes = [
            {f"its_{name}": getattr(row, name) for name in KEY}
            | {"model_axes": by_axis(row.model_axes, known)}
            | {"requested_axes": row.requested_axes and aliased_request(row.requested_axes, known)}
            for row in rows
        ]
        connection.execute(this_row, changes)
