"""Which point an imported row is of, and whether its file was edited after the export."""

from collections.abc import Container
from contextlib import suppress

from orchestrator.kinds import kind_of
from orchestrator.rows.cells import BLANK, has_id
from orchestrator.rows.measured import other_precision_note
from orchestrator.rows.points import as_requested
from orchestrator.spec.aliases import by_argument
from orchestrator.spec.axes import AXES
from orchestrator.spec.columns import Row
from orchestrator.spec.point import canonical_json, digest, point_id, requested_axes
from workers.models import MODELS
from workers.workload import Workload


def typed_axes(cells: Row, request: Row, columns: Container[str]) -> Row:
    """Give each cell that still shows its requested value that value's type and name.

    A column has one type and a CSV file none, so a cell cannot tell the text "3.1" from the number.
    """
    axes = {name: cell for name, cell in cells.items() if cell not in BLANK}
    for name, value in request.items():
        if name in AXES:
            continue
        column = name.lower()
        if column in axes:
            is_unedited = _shown(axes[column]) == _shown(value)
        else:
            is_unedited = value in BLANK or column not in columns
        if is_unedited:
            axes.pop(column, None)
            axes[name] = value
    return axes


def identify(row: Row, ran: Workload, request: Row | None) -> tuple[Row, bool]:
    """Return the row's ids and `requested_axes`, and whether the file's ids are another point's."""
    requested = _requested_axes(row, ran, request)
    kind = kind_of(row)
    if request:
        # A kind's id also rests on figures of the sweep file, which no row has.
        other_id = not kind and has_id(row) and row["point_id"] != digest(by_argument(requested))
        edited = other_id or canonical_json(requested) != canonical_json(request)
    else:
        edited = "point_id" in row and row["model"] in MODELS
    if edited:
        requested = _requested_axes(row, ran, None)
    ids = {name: row[name] for name in ("point_id", "measurement_id") if has_id(row, name)}
    ids = {} if edited else ids
    if request or "point_id" not in ids:  # or nothing shows that these axes give its id
        ids["requested_axes"] = canonical_json(requested)
    if "point_id" not in ids:
        ids["point_id"] = digest(by_argument(requested))
        if kind:
            kind_axes = {
                name: row[name] for name in kind.axes if name in kind.columns and name in row
            }
            ids["point_id"] = digest([ids["point_id"], kind_axes])
    ids["environment"] = row.get("environment") or _environment(row)
    if row["status"] == "ok" and "step_ms" in row and "measurement_id" not in ids:
        where = row["device"], row["label"], ids["environment"], str(row.get("measured_at"))
        times = [row.get(name) for name in ("step_ms", "step_ms_low", "step_ms_high")]
        ids["measurement_id"] = digest([point_id(ran), *where, times])
    return ids, edited


def _requested_axes(row: Row, ran: Workload, request: Row | None) -> Row:
    """A row does not show what was asked of an axis that has no effect on its device.

    Nor does it show the precision that was asked of a model that computes in its own.
    """
    unshown: Row = {
        name: request.get(name, axis.default)
        for name, axis in AXES.items()
        if request and axis.device_types and row[name] == axis.idle
    }
    if request and other_precision_note(ran.precision, "") in row.get("detail", ""):
        unshown["precision"] = request.get("precision", AXES["precision"].default)
    return requested_axes(as_requested(ran, row, request)._replace(**unshown))


def _environment(row: Row) -> str:
    versions = row.get("framework_version"), row.get("driver_version")
    return digest(versions) if any(versions) else ""


def _shown(value: object) -> str:
    """Return as much of a value as a spreadsheet keeps."""
    text = str(value).strip()
    with suppress(ValueError):
        return f"{float(text):.15g}"
    return {"true": "1", "false": "0"}.get(text.lower(), text)  # as SQLite's views have them
