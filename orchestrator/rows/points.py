"""From a row back to its workload."""

from contextlib import suppress
from functools import lru_cache

from orchestrator.spec.columns import COLUMN_TYPES, OFFLOAD_COLUMNS, Row
from orchestrator.spec.point import describe, point_id
from workers.models import MODELS
from workers.models.model import Size
from workers.protocol import MAX, SETTINGS, AxisValue, ModelAxes, Workload


def model_axes_of(row: Row) -> ModelAxes:
    """A column that models share may hold one model's numbers as fractions or as text."""
    if model := MODELS.get(row["model"]):
        return tuple(
            (name, int(float(row[name])) if isinstance(axis, Size) else row[name])
            for name, axis in model.axes.items()
        )
    own = sorted(name for name in row if name not in COLUMN_TYPES and name not in OFFLOAD_COLUMNS)
    return tuple((name, _narrowest(row[name])) for name in own if row[name] is not None)


def workload_of(row: Row) -> Workload:
    """As it ran."""
    settings = (row.get(name) for name in SETTINGS)
    return Workload(row["model"], model_axes_of(row), row["batch"], *settings)  # type: ignore[arg-type]


def point_of(row: Row) -> Workload:
    """As it was asked for. Only its id tells a count of threads from `all`."""
    point = workload_of(row).with_batch(row.get("batch_requested") or MAX)
    all_cores = point._replace(threads=None)
    return all_cores if point.threads and point_id(all_cores) == row["point_id"] else point


def describe_row(row: Row) -> str:
    words = describe(point_of(row).with_batch(row["batch"]))
    if row.get("network"):
        return f"{words} on {row['network']}, least {row.get('minimize') or 'latency'}"
    return words


@lru_cache(maxsize=4096, typed=True)
def _narrowest(value: AxisValue) -> AxisValue:
    with suppress(ValueError):
        if isinstance(value, str) and value in (str(float(value)), f"{float(value):.0f}"):
            return float(value) if "." in value else int(value)
    return value
