"""The views `all_results` and `results`. They are made anew when a sweep brings a new axis."""

from collections.abc import Iterable

from sqlalchemy import Connection, delete, insert, select

from orchestrator.spec.columns import KEY, common_type, in_order
from orchestrator.store.schema import model_axes
from workers.protocol import AxisValue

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
    WHERE {" AND ".join(f"here.{name} = a.{name}" for name in KEY[:-1])} AND {_SHOWN.format("here")}
)"""

_POSTGRES_TYPES = {bool: "boolean", int: "bigint", float: "double precision", str: "text"}


def axis_types(connection: Connection) -> dict[str, set[str]]:
    """The names of the Python types that each model axis has held, in the order first seen."""
    rows = connection.execute(select(model_axes).order_by(model_axes.c.position))
    return {row.name: set(row.types) for row in rows}


def register_axes(connection: Connection, axes: Iterable[tuple[str, list[AxisValue]]]) -> None:
    before = axis_types(connection)
    types = dict(before)
    for name, values in axes:
        seen = {kind.__name__ for kind in set(map(type, values)) - {type(None)}}
        types[name.lower()] = types.get(name.lower(), set()) | seen
    if types != before:
        connection.execute(delete(model_axes))
        for position, (name, kinds) in enumerate(types.items()):
            row = {"name": name, "position": position, "types": sorted(kinds)}
            connection.execute(insert(model_axes), row)
        create_views(connection)


def create_views(connection: Connection) -> None:
    types = axis_types(connection)
    axes = {name: _axis_column(connection, name, kinds) for name, kinds in types.items()}

    def select_with(special: dict[str, str]) -> str:
        columns = (f'{special.get(name, f"a.{name}")} AS "{name}"' for name in in_order(axes))
        return f"SELECT {', '.join(columns)}"

    measured = f"{select_with(axes | _COMPUTED)} {_TABLES}"
    imported = f"{select_with(axes | _IMPORTED)} FROM imported AS a"
    shown = f"{measured} WHERE {_SHOWN.format('a')} UNION ALL {imported} WHERE {_SHOWN_IMPORTED}"
    for view, query in [("all_results", f"{measured} UNION ALL {imported}"), ("results", shown)]:
        connection.exec_driver_sql(f"DROP VIEW IF EXISTS {view}")
        connection.exec_driver_sql(f"CREATE VIEW {view} AS {query}")


def _axis_column(connection: Connection, name: str, types: set[str]) -> str:
    """Only identifiers can be axes, so the name needs no escaping."""
    if connection.dialect.name == "sqlite":
        return f"""json_extract(a.model_axes, '$."{name}"')"""
    return f"CAST(a.model_axes ->> '{name}' AS {_POSTGRES_TYPES[common_type(types)]})"
