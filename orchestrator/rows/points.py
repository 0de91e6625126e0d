"""From a row back to its workload."""

from contextlib import suppress
from functools import lru_cache

from pydantic_core import from_json

from orchestrator.kinds import FIXED_COLUMNS, kind_of
from orchestrator.rows.release_0_1 import guess_request
from orchestrator.spec.axes import AUTO_AXES, AXES
from orchestrator.spec.columns import Row
from orchestrator.spec.point import describe
from workers.models import MODELS
from workers.models.model import Size
from workers.workload import MAX, SETTINGS, Argument, AxisValue, ModelAxes, Workload

_NOT_AXES = frozenset(FIXED_COLUMNS)
_LAUNCH_COLUMNS = ("samples", "first_step_ms", "host")
# For a word such as `threads: all`, a row holds the value that ran.
_WITH_KEYWORDS = [AXES[name] for name in SETTINGS if AXES[name].keywords]
_ALL_AUTO = dict.fromkeys(AUTO_AXES)


def own_cells(row: Row) -> Row:
    """Return the row's values in columns that can only be a model's own axes, sorted by name."""
    return {name: row[name] for name in sorted(row.keys() - _NOT_AXES) if row[name] is not None}


def request_of(row: Row, cells: Row | None = None) -> Row | None:
    """Return the row's `requested_axes`. For an older row, they are guessed from its own cells."""
    if stored := row.get("requested_axes"):
        return dict(from_json(stored))
    return guess_request(row, own_cells(row) if cells is None else cells)


def auto_axes_of(row: Row) -> Row:
    """Return what was asked of each axis that has `auto`, for which it gives None."""
    if not (stored := row.get("requested_axes")):
        return {name: row.get(name) for name in AUTO_AXES}
    if not any(name in stored for name in AUTO_AXES):  # which spares most rows the parsing
        return _ALL_AUTO
    request = from_json(stored)
    return {name: request.get(name) for name in AUTO_AXES}


def is_built_in(row: Row) -> bool:
    """Return False for an imported namesake, which never has just the axes of our model."""
    model = MODELS.get(row["model"])
    if model is None:
        return False
    return row.get("origin") != "imported" or own_cells(row).keys() == model.axes.keys()


def was_launched(row: Row) -> bool:
    """Return whether a launch made the row, here or before an export."""
    return row.get("origin") == "measured" or all(map(row.get, _LAUNCH_COLUMNS))


def model_axes_of(row: Row) -> ModelAxes:
    """Return the model's own axes. A shared column may hold their numbers as fractions or text."""
    if is_built_in(row):
        return tuple(
            (name, int(float(row[name])) if isinstance(axis, Size) else row[name])
            for name, axis in MODELS[row["model"]].axes.items()
        )
    if was_launched(row) and (request := request_of(row)):
        own = {name.lower(): value for name, value in request.items() if name not in AXES}
        return tuple(map(Argument, sorted(own.items())))
    return tuple((name, _narrowest(cell)) for name, cell in own_cells(row).items())


def workload_with(row: Row, axes: ModelAxes, built_in: bool) -> Workload:
    """Return the workload that ran. A namesake gets a prefix, so that nothing uses our graph."""
    name = row["model"]
    model = f"imported:{name}" if name in MODELS and not built_in else name
    return Workload(model, axes, row["batch"], *map(row.get, SETTINGS))  # type: ignore[arg-type]


def workload_of(row: Row) -> Workload:
    """Return the row's workload as it ran."""
    return workload_with(row, model_axes_of(row), is_built_in(row))


def point_of(row: Row) -> Workload:
    """Return the row's workload as it was asked for."""
    return as_requested(workload_of(row), row, request_of(row))


def as_requested(ran: Workload, row: Row, request: Row | None) -> Workload:
    """Put back the batch that was asked for, and each keyword in place of what it came to."""
    asked: Row = {"batch": row.get("batch_requested") or MAX}
    for axis in _WITH_KEYWORDS:
        value = (request or {}).get(axis.name, axis.default)
        has_no_effect = axis.name in AUTO_AXES and row.get(axis.name) is None
        if request and (has_no_effect or value in axis.keywords.values()):
            asked[axis.name] = value
    return ran._replace(**asked)


def describe_row(row: Row) -> str:
    words = describe(point_of(row).with_batch(row["batch"]))
    return f"{words} {kind.describe(row)}" if (kind := kind_of(row)) else words


@lru_cache(maxsize=4096, typed=True)
def _narrowest(value: AxisValue) -> AxisValue:
    with suppress(ValueError):
        if isinstance(value, str) and value in (str(float(value)), f"{float(value):.0f}"):
            return float(value) if "." in value else int(value)
    return value
