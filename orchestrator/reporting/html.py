"""A report as one HTML file, which holds its script, its chart library and its data."""

import json
import tomllib
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from orchestrator.files import replacing
from orchestrator.kinds import KINDS
from orchestrator.reporting.charts import rounded
from orchestrator.reporting.report import Report
from orchestrator.spec.axes import AXES, DEVICE_TYPES
from orchestrator.spec.columns import COLUMN_TYPES, COLUMNS, Row

_ASSETS = Path(__file__).with_name("assets")
_MOST_VIEWS = 120
_NOT_IN_THE_TABLE = {
    *("point_id", "measurement_id", "measured_at", "environment", "breakdown", "dependencies"),
    *("step_ms_mean", "samples", "bytes_moved", "step_tokens", "peak_flops_per_s"),
    *("memory_estimate_bytes", "batch_requested", "requested_axes", "step_ms_spread"),
    *("row_kind", "detail_code"),
    *(name for kind in KINDS.values() for name in kind.bulky_columns),
}


def write_html(report: Report, path: Path) -> None:
    views = {part.key: part.views[:_MOST_VIEWS] for part in report.sections if part.views}
    data = {
        "views": views,
        "count": len(report.rows),
        "columns": list(_columns(report.rows)),
        "shares": [name for name, column in COLUMNS.items() if column.unit == "fraction"],
        "deviceTypes": DEVICE_TYPES,
    }
    prose = tomllib.loads((_ASSETS / "sections.toml").read_text(encoding="utf-8"))
    loader = FileSystemLoader(_ASSETS)
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    page = templates.get_template("report.html").render(
        report=report,
        prose={part.key: part.prose or prose[part.key] for part in report.sections},
        views=views,
        made=f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        # With no `<`, nothing in it can end its script element.
        data=json.dumps(data, separators=(",", ":"), default=vars).replace("<", "\\u003c"),
        plotly=get_plotlyjs(),
    )
    with replacing(path) as partial:
        partial.write_text(page, encoding="utf-8")


def _columns(rows: Sequence[Row]) -> Iterator[dict[str, Any]]:
    """Yield each column's distinct values, and for every row an index into them."""
    names = [name for name in (rows[0] if rows else ()) if name not in _NOT_IN_THE_TABLE]
    for name in sorted(names, key=lambda name: name == "detail"):
        cells = [row[name] for row in rows]
        # Figures are rounded to keep the file small. An axis keeps the value that was typed.
        if COLUMN_TYPES.get(name) is float and name not in AXES:
            cells = rounded(cells)
        places = {value: place for place, value in enumerate(dict.fromkeys(cells))}
        indices = list(map(places.get, cells)) if len(places) > 1 else None
        yield {"name": name, "values": list(places), "rows": indices}
