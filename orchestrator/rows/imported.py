"""A file of measurements as whole result rows, with all derived that can be."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

from orchestrator.datasheets import imported_peaks
from orchestrator.errors import InputError
from orchestrator.rows.cells import Numbers
from orchestrator.rows.rates import rates
from orchestrator.rows.sheet import Sheet, read_sheet
from orchestrator.rows.typed import REQUIRED, TypedSheet
from orchestrator.spec.axes import MAX_BATCH, PRECISIONS
from orchestrator.spec.columns import (
    COLUMN_TYPES,
    DEFAULT_LABEL,
    KEY,
    LARGEST_INTEGER,
    OFFLOAD_COLUMNS,
    Row,
)
from orchestrator.spec.model_axes import LONGEST_NAME, axis_reader
from orchestrator.spec.offload import SCENARIO_AXES
from orchestrator.spec.point import digest, point_id, without_idle_axes
from orchestrator.units import counted, format_flops
from workers.models import MODELS, costs_of
from workers.models.model import Size
from workers.models.optimizers import STATE_TENSORS
from workers.protocol import MAX, SETTINGS, AxisValue, ModelAxes, Workload

_PROBLEMS_SHOWN = 5
_SHORTEST_STEP_MS = 1e-6
_USUAL_THREADS = 256
_RATES = ("throughput", "flops_per_s", "flops_utilization")  # never taken from the file


@dataclass(frozen=True)
class Measurements:
    """A row leaves out what is unknown, and has its model's own axes under `model_axes`."""

    rows: dict[str, Row]  # by place in the file
    of_columns: list[str]  # notices of how they were read
    of_figures: list[str]  # and of what was assumed or could not be derived


def read_measurements(path: Path, **names: str) -> Measurements:
    """`names` replace the file's own `sweep`, `label` or `device`."""
    sheet = read_sheet(path)
    typed = TypedSheet(sheet)
    deriver = _Deriver(sheet, typed.numbers)
    defaults = {"sweep": path.stem, "label": DEFAULT_LABEL}
    found: dict[tuple[str, ...], tuple[int, Row]] = {}
    problems, devices = [], set()
    for number, cells in sheet.rows:
        try:
            given = typed.row(cells)
            devices.add(given.get("device"))
            if "device" in names and len(devices) > 1:
                raise InputError(f"{path}: has several devices, which cannot all take one name")
            row = deriver.complete(defaults | given | names)
            first, earlier = found.setdefault(tuple(row[key] for key in KEY), (number, row))
            if not same_result(row, earlier):
                raise ValueError(
                    f"row {first} has another result for the same point and device; "
                    "tell them apart in a `label` column"
                )
        except ValueError as error:
            problems.append(f"{sheet.place(number)}: {error}")
    if len(problems) > _PROBLEMS_SHOWN:
        problems[_PROBLEMS_SHOWN:] = [
            f"and {counted(len(problems) - _PROBLEMS_SHOWN, 'more bad row')}"
        ]
    if problems or not found:
        raise InputError("\n".join(problems) or f"{path}: has headings but no rows")
    rows = {sheet.place(number): row for number, row in found.values()}
    return Measurements(rows, deriver.of_columns(), list(deriver.notices))


def same_result(one: Row, other: Row) -> bool:
    """To the digits that a spreadsheet keeps."""
    times = (row.get("step_ms") or row["model_axes"].get("latency_ms") or 0 for row in (one, other))
    alike = all(one[name] == other[name] for name in ("status", "batch"))
    return alike and math.isclose(*times, rel_tol=1e-6)


class _Deriver:
    def __init__(self, sheet: Sheet, numbers: Numbers) -> None:
        self._header = sheet.header
        self._numbers = numbers
        self._unused: dict[str, None] = {}
        self._taken: dict[str, dict[str, None]] = {}  # the axes of models that are not built in
        self.notices: dict[str, None] = {}

    def of_columns(self) -> list[str]:
        found = [(f"Taken as axes of {model}", axes) for model, axes in self._taken.items()]
        found.append(("Left out, as no column or axis of the model", self._unused))
        return [f"{what}: {', '.join(names)}." for what, names in found if names]

    def complete(self, given: Row) -> Row:
        _check(given)
        axes = self._model_axes(given)
        settings = {name: given[name] for name in SETTINGS if name in given}
        ran = without_idle_axes(Workload(given["model"], axes, given["batch"], **settings))
        offload = {name: given[name] for name in OFFLOAD_COLUMNS if name in given}
        if "network" not in offload:
            self._unused |= dict.fromkeys(offload)
            offload = {}
        row = {name: given[name] for name in given if name in COLUMN_TYPES and name not in _RATES}
        row |= ran._asdict() | _counts(ran)
        row |= {"model_axes": dict(axes) | offload, "origin": "imported"}
        if "batch_requested" not in self._header:
            row["batch_requested"] = ran.batch
        row["capped"] = ran.batch < row.get("batch_requested", 0)
        if row["status"] != "ok":
            row.pop("step_ms", None)
        return row | self._rates(row) | _identity(row, ran, offload)

    def _model_axes(self, given: Row) -> ModelAxes:
        name = given["model"]
        own = [key for key in given if key not in COLUMN_TYPES and key not in OFFLOAD_COLUMNS]
        if name not in MODELS:
            if "params" not in given and ":" not in name:
                self.notices[f"'{name}' is not a built-in model, so its size is unknown."] = None
            self._taken.setdefault(name, {}).update(dict.fromkeys(own))
            for key in own:
                if not key.isidentifier() or len(key.encode()) > LONGEST_NAME:
                    raise ValueError(f"'{key}' cannot name an axis; rename its column")
            return tuple((key, given[key]) for key in sorted(own))
        axes = MODELS[name].axes
        self._unused |= dict.fromkeys(key for key in own if key not in axes)
        return tuple((key, self._axis(name, key, given.get(key))) for key in axes)

    def _axis(self, model: str, name: str, value: object) -> AxisValue:
        axis = MODELS[model].axes[name]
        try:
            value = self._numbers.whole(value) if isinstance(axis, Size) else value
            if value is None:
                raise ValueError(f"needs a value for {model}")
            return axis_reader(axis)(str(value))
        except ValueError as error:
            raise ValueError(f"{name}: {error}") from None

    def _rates(self, row: Row) -> Row:
        if "step_ms" not in row:
            return {}
        peak, bandwidth = imported_peaks(row["device"], row["precision"], row["chips"])
        if row.get("peak_flops_per_s"):
            return rates(row, row["peak_flops_per_s"], bandwidth)
        where = f"{row['device']} in {row['precision']}"
        if not peak:
            lacks = "has no known peak; give `peak_flops_per_s` for its utilization"
            self.notices[f"{where} {lacks}."] = None
            return rates(row, None, bandwidth)
        self.notices[f"{where} is taken to peak at {format_flops(peak)}/s."] = None
        return rates(row, peak, bandwidth) | {"peak_source": "datasheet"}


def _check(given: Row) -> None:
    for name in REQUIRED:
        if name not in given:
            raise ValueError(f"{name}: needs a value")
    for name in ("batch", "batch_requested", "threads", "chips", "rounds"):
        if not 1 <= given.get(name, 1) <= MAX_BATCH:
            raise ValueError(f"{name}: must be between 1 and {MAX_BATCH:,}, not {given[name]}")
    if given["batch"] > given.get("batch_requested", MAX_BATCH):
        raise ValueError("batch: is more than batch_requested")
    if given["status"] != "ok":
        return
    needed = ["step_ms"]
    if "network" in given:
        needed = ["latency_ms", "mobile_only_latency_ms", "cloud_only_latency_ms"]
    for name in needed:
        if given.get(name, 0) < _SHORTEST_STEP_MS:
            raise ValueError(f"{name}: needs a time above zero where the status is ok")
    if not 0 < given.get("step_ms_low", 1e-9) <= given.get("step_ms_high", math.inf):
        raise ValueError("step_ms_low: must be above zero and at most step_ms_high")


def _counts(ran: Workload) -> Row:
    """A built-in model's are our own, so that they mean the same in every row."""
    costs = costs_of(ran)
    if costs is None:
        return {}
    if costs.flops(ran) > LARGEST_INTEGER:
        raise ValueError("its step is past the limit of 9.2e18 FLOP")
    counts = {"params": costs.params, "flops": costs.flops(ran)}
    if ran.precision in PRECISIONS and ran.optimizer in (None, *STATE_TENSORS):
        counts["bytes_moved"] = costs.bytes_moved(ran)
    return counts


def _identity(row: Row, ran: Workload, offload: Row) -> Row:
    """A spreadsheet may take an id for a number and round it; such a one is made anew."""
    point = ran.with_batch(row.get("batch_requested", MAX))
    scenario = {name: offload[name] for name in SCENARIO_AXES if name in offload}
    versions = row.get("framework_version"), row.get("driver_version")
    made = {
        "point_id": digest([point_id(point), scenario]) if offload else point_id(point),
        "environment": row.get("environment") or (digest(versions) if any(versions) else ""),
    }
    if "step_ms" in row:
        where = row["device"], row["label"], made["environment"], str(row.get("measured_at"))
        times = [row.get(name) for name in ("step_ms", "step_ms_low", "step_ms_high")]
        made["measurement_id"] = digest([point_id(ran), *where, times])
    if ran.model in MODELS and not offload and not _is_id_of(point, row.get("point_id")):
        # An export that was edited, or used as a template.
        row = {"environment": row.get("environment", "")}
    return {
        name: row[name] if re.fullmatch("[0-9a-f]{16}", row.get(name, "")) else value
        for name, value in made.items()
    }


def _is_id_of(point: Workload, given: str | None) -> bool:
    """A row has the threads that ran: a count for `all`, and none on an accelerator."""
    counts = [point.threads] if point.threads else range(1, _USUAL_THREADS + 1)
    asked = (point._replace(threads=count) for count in (None, *counts))
    return not given or given in map(point_id, asked)
