"""The query of result rows, and the views `all_results` and `results` that show it to SQL users."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    Connection,
    FromClause,
    Select,
    and_,
    case,
    exists,
    func,
    select,
    union_all,
)

from orchestrator.kinds import KIND_COLUMNS
from orchestrator.rows.rates import apply_formulas
from orchestrator.spec.columns import COLUMN_TYPES, POINT_KEY, AxisTypes, common_type, in_order
from orchestrator.spec.kind import SweepKind
from orchestrator.store import postgres_views
from orchestrator.store.dbms import upsert
from orchestrator.store.schema import answers, imported, model_axes, peaks, prices
from workers.frameworks import IN_INT8

VIEWS = "all_results", "results"
# A view has at most 1,600 columns in PostgreSQL, where an axis that changes type takes up to three.
AXES_IN_VIEWS = 400


def result_rows(sweep: str | None = None, everything: bool = False) -> CompoundSelect[Any]:
    """Select the rows of `results`, or of `all_results`, for one sweep or for every one.

    A model's own axes and a kind's columns are in the JSON column `model_axes`.
    """
    measured = _measured_rows()
    theirs = _select_from(imported, {"environment": func.nullif(imported.c.environment, "")})
    if sweep is not None:
        measured = measured.where(answers.c.sweep == sweep)
        theirs = theirs.where(imported.c.sweep == sweep)
    if not everything:
        same_point = (answers.c[name] == imported.c[name] for name in POINT_KEY)
        measured = measured.where(is_shown())
        theirs = theirs.where(imported.c.latest, ~exists().where(*same_point, is_shown()))
    return union_all(measured, theirs)


def is_shown() -> ColumnElement[bool]:
    """Return the condition under which a measured row is in `results`."""
    return and_(answers.c.in_sweep, answers.c.standing != "superseded")


def _measured_rows() -> Select[Any]:
    """Select rows with their rates. A peak is the published one, or else the highest stored."""
    row = answers.c
    with_flops, flops = _highest("flops_per_s", "device", "threads", "precision")
    with_bandwidth, bandwidth = _highest("bytes_per_s", "device", "threads")
    peak = row.chips * func.coalesce(row.datasheet_flops_per_s, flops)
    source = case(
        (row.datasheet_flops_per_s.is_not(None), "datasheet"), (flops.is_not(None), "measured")
    )
    is_ok = row.status == "ok"
    known = dict(row.items()) | {
        "step_ms": case((is_ok, row.step_ms)),
        "peak_flops_per_s": peak,
        "peak_bytes_per_s": row.chips * func.coalesce(row.datasheet_bytes_per_s, bandwidth),
        "price": prices.c.per_hour,
    }
    computed = {"peak_flops_per_s": case((is_ok, peak)), "peak_source": case((is_ok, source))}
    return (
        _select_from(answers, computed | apply_formulas(known))
        .outerjoin(prices, and_(prices.c.sweep == row.sweep, prices.c.device == row.device))
        .outerjoin(*with_flops)
        .outerjoin(*with_bandwidth)
    )


def _highest(rate: str, *keys: str) -> tuple[tuple[Any, Any], ColumnElement[float]]:
    """Return the join that finds a row the highest peak stored under its keys, and that peak."""
    groups = [peaks.c[key] for key in keys]
    highest = select(*groups, func.max(peaks.c[rate]).label(rate)).group_by(*groups).subquery()
    in_int8 = and_(answers.c.weights == "int8", answers.c.framework.in_(IN_INT8))
    row = {
        "device": answers.c.device,
        "threads": func.coalesce(answers.c.threads, 0),
        "precision": case((in_int8, "int8"), else_=answers.c.precision),
    }
    return (highest, and_(*(highest.c[key] == row[key] for key in keys))), highest.c[rate]


def _select_from(table: FromClause, computed: Mapping[str, ColumnElement[Any]]) -> Select[Any]:
    columns = {**dict(table.c.items()), **computed}
    labelled = (columns[name].label(name) for name in (*COLUMN_TYPES, "model_axes"))
    return select(*labelled).select_from(table)


def axis_types(connection: Connection, sweep: str | None = None) -> AxisTypes:
    """Return the axes of one sweep or of every one, in the order that the store first saw them."""
    query = select(model_axes.c.name, model_axes.c.types).order_by(model_axes.c.position)
    found: AxisTypes = {}
    for name, types in connection.execute(query if sweep is None else query.filter_by(sweep=sweep)):
        found.setdefault(name, set()).update(types)
    return found


def register_sweeps(
    connection: Connection, sweeps: Mapping[str, tuple[AxisTypes, SweepKind | None]]
) -> None:
    """Add to the axes that each sweep has had, and give the views any columns that they lack."""
    before = axis_types(connection)
    positions = {name: position for position, name in enumerate(before)}
    for sweep, (given, kind) in sweeps.items():
        kind_columns = kind.columns if kind else {}
        axes = given | {name: {type_.__name__} for name, type_ in kind_columns.items()}
        stored = axis_types(connection, sweep)
        for name, types in axes.items():
            position = positions.setdefault(name, len(positions))
            held = sorted(types.union(stored.get(name, ())))
            row = {"sweep": sweep, "name": name, "position": position, "types": held}
            connection.execute(upsert(connection, model_axes), row)
    if _with_columns(axis_types(connection)) != _with_columns(before):
        update_views(connection)


def _with_columns(axes: AxisTypes) -> AxisTypes:
    """Return the axes that have columns in the views: those that came first, and every kind's."""
    return {
        name: types
        for position, (name, types) in enumerate(axes.items())
        if (position < AXES_IN_VIEWS or name in KIND_COLUMNS) and name != "model_axes"
    }


def detach_views(connection: Connection) -> None:
    """Free the tables for a migration, which cannot alter those that a view reads."""
    for view in VIEWS:
        if connection.dialect.name == "sqlite":
            connection.exec_driver_sql(f"DROP VIEW IF EXISTS {view}")
        else:
            postgres_views.detach_view(connection, view)


def define_views(connection: Connection) -> None:
    """Give PostgreSQL the views' queries, which a migration may have changed."""
    if connection.dialect.name != "sqlite":
        postgres_views.install_function(connection, _queries(connection))


def update_views(connection: Connection) -> None:
    """Give the views their columns."""
    every_axis = axis_types(connection)
    axes = _with_columns(every_axis)
    if connection.dialect.name != "sqlite":
        types = {name: common_type(held) for name, held in every_axis.items()}
        for view in VIEWS:
            postgres_views.replace_view(connection, view, [*in_order(axes), "model_axes"], types)
        return
    columns = ", ".join(
        f'{_sqlite_axis(name, axes[name])} AS "{name}"' if name in axes else f'"{name}"'
        for name in in_order(axes)
    )
    detach_views(connection)
    for view, query in _queries(connection).items():
        statement = f"CREATE VIEW {view} AS SELECT {columns}, model_axes FROM ({query})"
        connection.exec_driver_sql(statement)


def _sqlite_axis(name: str, types: set[str]) -> str:
    place = f"""model_axes, '$."{name}"'"""  # only identifiers can be axes
    if "bool" not in types or len(types) == 1:
        return f"json_extract({place})"
    # SQLite would give 1 for true, and the axis holds numbers or text too.
    words = "WHEN 'true' THEN 'true' WHEN 'false' THEN 'false'"
    return f"CASE json_type({place}) {words} ELSE json_extract({place}) END"


def _queries(connection: Connection) -> dict[str, str]:
    queries = {view: result_rows(everything=view == "all_results") for view in VIEWS}
    return {
        view: str(query.compile(connection, compile_kwargs={"literal_binds": True}))
        for view, query in queries.items()
    }
