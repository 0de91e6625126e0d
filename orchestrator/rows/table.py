"""Result rows as a table for people: the axes that vary, and the main figures."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from orchestrator.rows.grouping import grouped
from orchestrator.rows.points import point_of
from orchestrator.spec.axes import AXES
from orchestrator.spec.columns import Row
from orchestrator.spec.point import idle_axes
from orchestrator.table import Table
from orchestrator.units import format_number, format_share, format_size
from workers.workload import SETTINGS

_PLACE = ("sweep", "label", "device", "model")


@dataclass(frozen=True)
class RowsTable:
    title: str  # the model and the device, if all rows share them
    table: Table
    notes: list[str]  # the rows' details, by the marks in the table's last column


def rows_table(rows: Sequence[Row]) -> RowsTable:
    """Return a line for each row, in their order. A figure that no row has gets no column."""
    requests = list(map(_request, rows))
    axes = _shown_axes(rows, requests)
    details = dict.fromkeys(row["detail"] for row in rows if row.get("detail"))
    marks = {detail: f"[{number}]" for number, detail in enumerate(details, 1)}
    figures = [_figures(row) | {"note": marks.get(row.get("detail"))} for row in rows]
    headers = [name for name in figures[0] if any(cells[name] for cells in figures)]
    lines = [
        [_axis_cell(name, row, request) for name in axes] + [cells[name] or "" for name in headers]
        for row, request, cells in zip(rows, requests, figures, strict=True)
    ]
    title = " on ".join(rows[0][name] for name in ("model", "device") if name not in axes)
    notes = [f"{mark} {detail}" for detail, mark in marks.items()]
    return RowsTable(title, Table([*axes, *headers], lines, len(axes)), notes)


def in_reading_order(rows: Sequence[Row]) -> list[Row]:
    """Sort rows by the table's axes, from left to right."""
    axes = _shown_axes(rows, list(map(_request, rows)))

    def key(row: Row) -> list[tuple[bool, Any]]:
        request = _request(row) | {"batch": row["batch_requested"] or row["batch"]}
        values = (request.get(name) for name in axes)
        return [(True, value) if _is_number(value) else (False, str(value)) for value in values]

    return sorted(rows, key=key)


def _is_number(value: object) -> bool:
    return isinstance(value, int | float)


def _request(row: Row) -> Row:
    """Return what the row's point asked for, without the axes that have no effect on it."""
    point = point_of(row)
    idle = set(idle_axes(point.framework, point.mode))
    for name, axis in AXES.items():
        if axis.device_types and row.get("device_type") not in axis.device_types:
            idle.add(name)
    axes = {name: row.get(name) for name in _PLACE} | point.axes()
    return {name: value for name, value in axes.items() if name not in idle}


def _shown_axes(rows: Sequence[Row], requests: Sequence[Row]) -> list[str]:
    """Return the axes that vary, and the batch if a limit chose it for any row."""
    shown = {name for name in (*_PLACE, *AXES) if _varies(name, requests)}
    if any(row["batch"] != row.get("batch_requested") for row in rows):
        shown.add("batch")
    own = dict.fromkeys(
        name
        for alike in grouped(requests, lambda request: request["model"]).values()
        for name in alike[0]
        if name not in (*_PLACE, *AXES) and _varies(name, alike)
    )
    return [name for name in (*_PLACE, *SETTINGS, *own, "batch") if name in shown or name in own]


def _varies(name: str, requests: Sequence[Row]) -> bool:
    return len({repr(request[name]) for request in requests if name in request}) > 1


def _axis_cell(name: str, row: Row, request: Row) -> str:
    """Return what was asked for, and what that came to if it differs, as in `max→128`."""
    if name not in request:
        return ""
    asked = request[name]
    if name not in AXES:
        return _word(asked)
    keywords = {value: word for word, value in AXES[name].keywords.items()}
    came_to = row["status"] == "ok" and row[name] not in (asked, None)
    return _word(keywords.get(asked, asked)) + (f"→{_word(row[name])}" if came_to else "")


def _word(value: object) -> str:
    if value is None:
        return "null"
    return str(value).lower() if isinstance(value, bool) else str(value)


def _figures(row: Row) -> dict[str, str | None]:
    """Return the cell under every header that a table may have."""
    is_ok = row["status"] == "ok"
    cells = {
        header: write(value) if is_ok and value is not None else None
        for header, value, write in _values(row)
    }
    return cells if is_ok else cells | {"step ms": row["status"]}


def _values(row: Row) -> Iterator[tuple[str, float | None, Callable[[float], str]]]:
    high_ms, tokens_per_s = row.get("step_ms_high"), row.get("tokens_per_s")
    examples_per_cost = None if tokens_per_s else row.get("examples_per_cost")
    bandwidth = row.get("bandwidth_utilization") if row["mode"] == "decode" else None
    yield "step ms", row.get("step_ms"), format_number
    yield "±", high_ms and high_ms / row["step_ms"] - 1, format_share
    yield "p90 ms", row.get("step_ms_p90"), format_number
    yield "p99 ms", row.get("step_ms_p99"), format_number
    yield "tokens/s", tokens_per_s, format_number
    yield "examples/s", None if tokens_per_s else row.get("throughput"), format_number
    yield "FLOP util", row.get("flops_utilization"), format_share
    yield "BW util", bandwidth, format_share
    yield "memory", row.get("peak_memory_bytes"), format_size
    yield "cost/M tokens", row.get("cost_per_million_tokens"), format_number
    yield "cost/M examples", examples_per_cost and 1e6 / examples_per_cost, format_number
