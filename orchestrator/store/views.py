"""The views `all_results` and `results`. They are made anew when a sweep brings a new axis."""

from sqlalchemy import Connection, select

from orchestrator.spec.columns import OFFLOAD_COLUMNS, POINT_KEY, common_type, in_order
from orchestrator.store.backend import upsert
from orchestrator.store.schema import model_axes

_PEAK = "(a.chips * COALESCE(a.datasheet_flops_per_s, peak.flops_per_s))"
_BANDWIDTH = "(a.chips * COALESCE(a.datasheet_bytes_per_s, bandwidth.bytes_per_s))"

_COMPUTED = {
    "throughput": "1000.0 * a.batch / a.step_ms",
    "examples_per_cost": "3600000.0 * a.batch / a.step_ms / (prices.per_hour * a.chips)",
    "flops_per_s": "1000.0 * a.flops / a.step_ms",
    "flops_utilization": f"1000.0 * a.flops / a.step_ms / {_PEAK}",
    "peak_flops_per_s": f"CASE WHEN a.status = 'ok' THEN {_PEAK} END",
    "peak_source": """CASE WHEN a.status != 'ok' THEN NULL
        WHEN a.datasheet_flops_per_s IS NOT NULL THEN 'datasheet'
        WHEN peak.flops_per_s IS NOT NULL THEN 'measured' END""",
    "bandwidth_utilization": f"1000.0 * a.bytes_moved / a.step_ms / {_BANDWIDTH}",
}

_TABLES = """
FROM answers AS a
LEFT JOIN prices ON prices.sweep = a.sweep AND prices.device = a.device
LEFT JOIN (
    SELECT device, threads, precision, MAX(flops_per_s) AS flops_per_s
    FROM peaks GROUP BY device, threads, precision
) AS peak ON peak.device = a.device AND peak.threads = COALESCE(a.threads, 0)
    AND peak.precision = a.precision
LEFT JOIN (
    SELECT device, threads, MAX(bytes_per_s) AS bytes_per_s FROM peaks GROUP BY device, threads
) AS bandwidth ON bandwidth.device = a.device AND bandwidth.threads = COALESCE(a.threads, 0)
"""

_IMPORTED = {"environment": "NULLIF(a.environment, '')"}

_SHOWN = "{0}.in_sweep AND {0}.standing != 'superseded'"
_SHOWN_IMPORTED = f"""a.latest AND NOT EXISTS (
    SELECT 1 FROM answers AS here
    WHERE {" AND ".join(f"here.{name} = a.{name}" for name in POINT_KEY)}
        AND {_SHOWN.format("here")}
)"""

_POSTGRES_TYPES = {bool: "boolean", int: "bigint", float: "double precision", str: "text"}


def axis_types(connection: Connection, sweep: str | None = None) -> dict[str, set[str]]:
    """The names of the Python types that each model axis has held, in the order first seen.

    The axes of `sweep` have only the types that they have held in it.
    """
    rows = connection.execute(select(model_axes).order_by(model_axes.c.position)).all()
    types: dict[str, set[str]] = {}
    for row in rows:
        types.setdefault(row.name, set()).update(row.types)
    return types | {row.name: set(row.types) for row in rows if row.sweep == sweep}


def register_axes(
    connection: Connection, sweep: str, given: dict[str, set[str]], offload: bool
) -> None:
    if offload:
        given = given | {name: {kind.__name__} for name, kind in OFFLOAD_COLUMNS.items()}
    before = axis_types(connection)
    order = list(before | given)
    stored = connection.execute(select(model_axes).filter_by(sweep=sweep))
    own = {row.name: row.types for row in stored}
    for name, kinds in given.items():
        types = sorted(kinds.union(own.get(name, ())))
        row = {"sweep": sweep, "name": name, "position": order.index(name), "types": types}
        connection.execute(upsert(connection, model_axes), row)
    if axis_types(connection) != before:
        create_views(connection)


def drop_views(connection: Connection) -> None:
    for view in ("results", "all_results"):
        connection.exec_driver_sql(f"DROP VIEW IF EXISTS {view}")


def create_views(connection: Connection) -> None:
    types = axis_types(connection)
    axes = {name: _axis_column(connection, name, kinds) for name, kinds in types.items()}

    def select_with(special: dict[str, str]) -> str:
        columns = (f'{special.get(name, f"a.{name}")} AS "{name}"' for name in in_order(axes))
        return f"SELECT {', '.join(columns)}"

    measured = f"{select_with(axes | _COMPUTED)} {_TABLES}"
    imported = f"{select_with(axes | _IMPORTED)} FROM imported AS a"
    shown = f"{measured} WHERE {_SHOWN.format('a')} UNION ALL {imported} WHERE {_SHOWN_IMPORTED}"
    drop_views(connection)
    connection.exec_driver_sql(f"CREATE VIEW all_results AS {measured} UNION ALL {imported}")
    connection.exec_driver_sql(f"CREATE VIEW results AS {shown}")


def _axis_column(connection: Connection, name: str, types: set[str]) -> str:
    """Only identifiers can be axes, so the name needs no escaping."""
    if connection.dialect.name == "sqlite":
        return f"""json_extract(a.model_axes, '$."{name}"')"""
    return f"CAST(a.model_axes ->> '{name}' AS {_POSTGRES_TYPES[common_type(types)]})"
