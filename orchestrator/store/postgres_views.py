"""Changes PostgreSQL's views in place, so that users' grants, comments and own views outlive it.

PostgreSQL lets a view gain columns only at its end, and never changes a column's type. So an axis
that needs another type gets a new column, and its former one stays under a name like `bigint:lr`.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path

from sqlalchemy import Connection, text

from orchestrator.spec.columns import COLUMN_TYPES

_FIXED = {*COLUMN_TYPES, "model_axes"}
_SQL_TYPES = {bool: "boolean", int: "bigint", float: "double precision", str: "text"}
_LONGEST_NAME_BYTES = 63
_FUNCTION = Path(__file__).with_name("replace_view.sql")

_COLUMNS = text("""
SELECT attname, format_type(atttypid, NULL) FROM pg_attribute
WHERE attrelid = to_regclass(:view) ORDER BY attnum
""")
_OPTIONS = text("""
SELECT COALESCE('WITH (' || array_to_string(reloptions, ', ') || ')', '') FROM pg_class
WHERE oid = to_regclass(:view)
""")
_IS_OURS_ALONE = text("""
SELECT pg_has_role(relowner, 'USAGE') AND relacl IS NULL AND reloptions IS NULL
    AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attacl IS NOT NULL)
    AND NOT EXISTS (SELECT FROM pg_description WHERE classoid = c.tableoid AND objoid = c.oid)
    AND NOT EXISTS (
        SELECT FROM pg_depend WHERE refobjid IN (c.oid, reltype) AND deptype = 'n'
            AND objid NOT IN (SELECT oid FROM pg_rewrite WHERE ev_class = c.oid)
    )
FROM pg_class AS c WHERE oid = to_regclass(:view)
""")
_REPLACE = text("""
SELECT replace_view(:view, CAST(:names AS text[]), CAST(:axes AS text[]), CAST(:types AS text[]))
""")


def detach_view(connection: Connection, view: str) -> None:
    """Leave the view its columns, but let it read no table."""
    if columns := connection.execute(_COLUMNS, {"view": view}).all():
        nulls = ", ".join(f'CAST(NULL AS {sql_type}) AS "{name}"' for name, sql_type in columns)
        options = connection.scalar(_OPTIONS, {"view": view})
        connection.exec_driver_sql(f"CREATE OR REPLACE VIEW {view} {options} AS SELECT {nulls}")


def rename_axis(connection: Connection, view: str, old: str, new: str) -> None:
    """Rename an axis's columns. Grants and users' own views follow a column, and not its name."""
    present = {name for name, _ in connection.execute(_COLUMNS, {"view": view})}
    for prefix in ("", *(f"{sql_type}:" for sql_type in _SQL_TYPES.values())):
        if prefix + old in present:
            renaming = f'RENAME "{prefix}{old}" TO "{prefix}{new}"'
            connection.exec_driver_sql(f"ALTER TABLE {view} {renaming}")


def install_function(connection: Connection, queries: Mapping[str, str]) -> None:
    """Install `replace_view`. Each view's query gives the fixed columns and `model_axes`."""
    cases = " ".join(f"WHEN '{view}' THEN $query${query}$query$" for view, query in queries.items())
    schema = connection.scalar(text("SELECT quote_ident(current_schema)"))
    source = _FUNCTION.read_text().format(cases=cases, schema=schema)
    connection.exec_driver_sql(source, execution_options={"no_parameters": True})


def replace_view(
    connection: Connection, view: str, wanted: Iterable[str], axes: Mapping[str, type]
) -> None:
    """Give the view the wanted columns beside those that it has. `axes` has every axis's type."""
    if connection.scalar(_IS_OURS_ALONE, {"view": view}):
        connection.exec_driver_sql(f"DROP VIEW {view}")  # its columns can then be put in order
    types = {axis: _SQL_TYPES[type_] for axis, type_ in axes.items() if axis not in _FIXED}
    axis_by_column = {
        _shortened(name): axis
        for axis in types
        for name in (axis, *(f"{sql_type}:{axis}" for sql_type in _SQL_TYPES.values()))
    }
    # Each column is an axis with its SQL type, or a fixed column with None.
    present = [
        (axis_by_column.get(name, name), None if name in _FIXED else sql_type)
        for name, sql_type in connection.execute(_COLUMNS, {"view": view})
    ]
    columns = dict.fromkeys([*present, *((name, types.get(name)) for name in wanted)])
    names = [
        name if sql_type == types.get(name, sql_type) else f"{sql_type}:{name}"
        for name, sql_type in columns
    ]
    sources, sql_types = map(list, zip(*columns, strict=True))
    arguments = {"view": view, "names": names, "axes": sources, "types": sql_types}
    connection.execute(_REPLACE, arguments)


def _shortened(name: str) -> str:
    return name.encode()[:_LONGEST_NAME_BYTES].decode(errors="ignore")
