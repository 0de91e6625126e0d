"""A file of measurements as whole result rows, with all derived that can be."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from operator import itemgetter
from pathlib import Path

from orchestrator.errors import InputError
from orchestrator.kinds import KIND_COLUMNS, KINDS, kind_of
from orchestrator.rows.derived import Deriver, some
from orchestrator.rows.sheet import Sheet, read_sheet
from orchestrator.rows.typed import REQUIRED, TypedSheet
from orchestrator.spec.aliases import aliased_request, axis_of
from orchestrator.spec.axes import AXES
from orchestrator.spec.columns import DEFAULT_LABEL, KEY, LEADING_COLUMNS, STEP_ROW, Row
from orchestrator.units import abridged
from workers.workload import MAX_BATCH

_PROBLEMS_SHOWN = 5
_SHORTEST_STEP_MS = 1e-6
# Other people's machines may be larger than those that a sweep can ask for.
_LARGEST_COUNTS = dict.fromkeys(["batch_requested", "rounds"], MAX_BATCH) | {
    name: max(axis.maximum, MAX_BATCH) for name, axis in AXES.items() if axis.type is int
}

_key = itemgetter(*KEY)


@dataclass(frozen=True)
class Measurements:
    """A row may leave out what is unknown, and has its model's own axes under `model_axes`."""

    rows: dict[str, Row]  # by place in the file
    of_columns: list[str]  # notices of how they were read
    of_figures: list[str]  # and of what was assumed or could not be derived


def read_measurements(path: Path, **names: str) -> Measurements:
    """Read a CSV or Parquet file. `names` replace its own `sweep`, `label` or `device`."""
    sheet = _with_aliases(read_sheet(path))
    typed = TypedSheet(sheet)
    if "device" in names and len(set(typed.columns["device"])) > 1:
        raise InputError(f"{path}: has several devices, which cannot all take one name")
    deriver = Deriver(typed.numbers, sheet.columns)
    defaults = {"sweep": path.stem, "label": DEFAULT_LABEL}
    found: dict[tuple[str, ...], tuple[int, Row]] = {}
    problems, repeats = [], []
    for index, number in enumerate(sheet.row_numbers):
        try:
            given = defaults | typed.row(index) | names
            kinds = (name for name, kind in KINDS.items() if kind.axes[0] in given)
            given.setdefault("row_kind", next(kinds, STEP_ROW))
            _check(given)
            row = deriver.complete(given, typed.written(index))
            first, earlier = found.setdefault(_key(row), (number, row))
            if first != number:
                _check_repeat(row, earlier, first)
                repeats.append(str(number))
        except ValueError as error:
            problems.append(f"{sheet.place(number)}: {error}")
    if problems:
        raise InputError("\n".join(abridged(problems, _PROBLEMS_SHOWN, "bad row")))
    if not found:
        raise InputError(f"{path}: has headings but no rows")
    rows = {sheet.place(number): row for number, row in found.values()}
    notices = typed.notices + deriver.column_notices()
    if repeats:
        notices.append(f"Left out, as an earlier row has the same result: row {some(repeats)}.")
    return Measurements(rows, notices, deriver.figure_notices())


def _with_aliases(sheet: Sheet) -> Sheet:
    """Rename each axis of an older export that has the name of a newer column.

    An export has the models' own axes between its leading columns and `batch`.
    """
    names, start = list(sheet.columns), len(LEADING_COLUMNS)
    if tuple(names[:start]) != LEADING_COLUMNS or not {"batch", "measurement_id"} <= set(names):
        return sheet
    known = set(names[names.index("batch") :])
    if "row_kind" in known:  # which release 0.1.0 lacked, like the newer columns of kinds
        known |= KIND_COLUMNS.keys()
    columns = {
        name if name in known else axis_of(name, known): cells
        for name, cells in sheet.columns.items()
    }
    if list(columns) != names and (requests := columns.get("requested_axes")):
        with suppress(ValueError, AttributeError):  # such a cell is refused later, with its place
            columns["requested_axes"] = [cell and aliased_request(cell, known) for cell in requests]
    return replace(sheet, columns=columns)


def same_result(one: Row, other: Row) -> bool:
    """Return whether two rows agree, to the digits that a spreadsheet keeps."""
    alike = all(one[name] == other[name] for name in ("status", "batch"))
    same_time = math.isclose(_time_ms(one), _time_ms(other), rel_tol=1e-6)
    return alike and same_time and _same_axes(one, other)


def _time_ms(row: Row) -> float:
    kind = kind_of(row)
    return (row["model_axes"].get(kind.times[0]) if kind else row.get("step_ms")) or 0


def _same_axes(one: Row, other: Row) -> bool:
    """An id that cannot be checked may be an edited row's. A change of type proves no edit."""
    theirs = other["model_axes"]
    return one["model"] == other["model"] and all(
        value == theirs.get(name)
        for name, value in one["model_axes"].items()
        if name not in KIND_COLUMNS and type(value) is type(theirs.get(name))
    )


def _check_repeat(row: Row, earlier: Row, its_number: int) -> None:
    if not _same_axes(row, earlier):
        raise ValueError(f"row {its_number} has the same point_id and other axes; empty it")
    if not same_result(row, earlier):
        raise ValueError(
            f"row {its_number} has another result for the same point and device; "
            "tell them apart in a `label` column"
        )


def _check(given: Row) -> None:
    kind = kind_of(given)
    for name in (*REQUIRED, *(kind.axes[:1] if kind else ())):
        if name not in given:
            raise ValueError(f"{name}: needs a value")
    for name, largest in _LARGEST_COUNTS.items():
        if not 1 <= given.get(name, 1) <= largest:
            raise ValueError(f"{name}: must be between 1 and {largest:,}, not {given[name]}")
    if given["batch"] > given.get("batch_requested", MAX_BATCH):
        raise ValueError("batch: is more than batch_requested")
    if kind:
        kind.check_imported(given)
    if given["status"] != "ok":
        return
    for name in kind.times if kind else ["step_ms"]:
        if given.get(name, 0) < _SHORTEST_STEP_MS:
            raise ValueError(f"{name}: needs a time above zero where the status is ok")
    if not 0 < given.get("step_ms_low", 1e-9) <= given.get("step_ms_high", math.inf):
        raise ValueError("step_ms_low: must be above zero and at most step_ms_high")
