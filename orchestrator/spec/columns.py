"""The one table of a result row's columns, other than a model's own axes.

A column that is added here is stored, exported, imported, searchable and listed in the manual. A
metric needs only a place that puts its value into a round's `Timing.metrics`, under the same name.
"""

from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass
from datetime import datetime
from inspect import signature
from statistics import median
from typing import Annotated, Any, NamedTuple

from pydantic import Field

from orchestrator.spec.axes import AXES
from workers.workload import SETTINGS

Row = dict[str, Any]
AxisTypes = dict[str, set[str]]  # for each axis, the names of the Python types that it has held

LARGEST_INTEGER = 2**63 - 1  # that the store holds
DEFAULT_LABEL = "default"
STEP_ROW = "step"  # the `row_kind` of a grid's or a search's rows
POINT_KEY = ("sweep", "label", "device", "point_id")
KEY = (*POINT_KEY, "environment")
LEADING_COLUMNS = ("sweep", "label", "point_id", "model")  # the model's own axes follow these
# The axes that give a sequence's length: ours, then the names that it has in ONNX files.
LENGTH_AXES = (
    *("length", "sequence_length", "seq_length", "seq_len", "sequence", "seq"),
    "encoder_sequence_length",
)


class Json(NamedTuple):
    """What a column of JSON text holds. An import checks it."""

    shape: Any
    example: str


@dataclass(frozen=True)
class Column:
    name: str
    type: type
    help: str
    unit: str = ""
    # For a metric: its value in a row, from those of the rounds that measured it.
    over_rounds: Callable[[Sequence[Any]], Any] | None = None
    # For a rate: arithmetic that serves Python and SQL alike. Each parameter is a column of the
    # row, `peak_bytes_per_s` for all of its chips, or `price` for one chip and hour.
    formula: Callable[..., Any] | None = None
    searchable: bool = True
    json: Json | None = None


class Percentile(NamedTuple):
    rank: int
    fewest_steps: int  # that leave three above it


PERCENTILES = {"step_ms_p90": Percentile(90, 30), "step_ms_p99": Percentile(99, 300)}

_Exact = Annotated[int, Field(ge=-LARGEST_INTEGER, le=LARGEST_INTEGER)]


def _every_reason(rounds: Sequence[str]) -> str:
    return ", ".join(sorted({reason for reasons in rounds for reason in reasons.split(", ")}))


_COLUMNS = (
    Column("sweep", str, "The sweep's name.", searchable=False),
    Column("label", str, "The launch's `--label`.", searchable=False),
    Column(
        "point_id",
        str,
        "A hash of the requested axes other than `device`. "
        "It is the same on every machine and in every release.",
        searchable=False,
    ),
    *(Column(name, AXES[name].type, AXES[name].help) for name in ("model", "batch", *SETTINGS)),
    Column("device", str, "The model of the device."),
    Column("device_type", str, "`cpu`, `gpu` or `tpu`."),
    Column("status", str, "One of [the statuses](#statuses)."),
    Column("detail", str, "The reason for the status, or another note on the row, in words."),
    Column(
        "batch_requested",
        int,
        "The batch that the sweep asked for. It is empty for `max`, where `detail` says what "
        "stopped twice the batch.",
    ),
    Column("capped", bool, "Whether memory lowered the batch."),
    Column("params", int, "Trainable parameters."),
    Column(
        "flops",
        int,
        "Twice the multiply-adds of the step's matrix products and convolutions. See [how FLOPs "
        "are counted](method.md#counting-flops).",
        "FLOP",
    ),
    Column("step_ms", float, "The step's time: the median of the rounds' medians.", "ms"),
    Column(
        "step_ms_low",
        float,
        "The lower end of the [95% interval](method.md#the-interval) of `step_ms`. It is empty "
        "below three rounds.",
        "ms",
    ),
    Column("step_ms_high", float, "The upper end of the 95% interval of `step_ms`.", "ms"),
    Column("step_ms_mean", float, "The mean over rounds of each round's mean.", "ms"),
    *(
        Column(
            name,
            float,
            f"The {percentile.rank}th percentile of [steps timed one by one]"
            "(method.md#percentiles), without gradients only. "
            f"It is empty under {percentile.fewest_steps} such steps.",
            "ms",
        )
        for name, percentile in PERCENTILES.items()
    ),
    Column("samples", int, "The number of timed blocks in all rounds."),
    Column("rounds", int, "The number of rounds."),
    Column(
        "first_step_ms",
        float,
        "Building, plus the first step. It includes all of the compiling only with "
        "[`measure.cold`](method.md#the-compile-cache).",
        "ms",
    ),
    Column(
        "throughput",
        float,
        "Examples a second.",
        "1/s",
        formula=lambda batch, step_ms: 1000.0 * batch / step_ms,
    ),
    Column(
        "examples_per_cost",
        float,
        "Examples for one unit of `prices`.",
        formula=lambda throughput, price, chips: 3600.0 * throughput / (price * chips),
    ),
    Column(
        "step_tokens",
        int,
        "For a model of sequences, the batch times `length`. In `decode` it is the batch.",
    ),
    Column(
        "tokens_per_s",
        float,
        "`step_tokens` over the step's time.",
        "1/s",
        formula=lambda step_tokens, step_ms: 1000.0 * step_tokens / step_ms,
    ),
    Column(
        "cost_per_million_tokens",
        float,
        "What a million tokens cost at the hourly `prices`, on a device that never idles.",
        formula=lambda tokens_per_s, price, chips: 1e6 / 3600 * price * chips / tokens_per_s,
    ),
    Column(
        "flops_per_s",
        float,
        "`flops` over the step's time.",
        "FLOP/s",
        formula=lambda flops, step_ms: 1000.0 * flops / step_ms,
    ),
    Column(
        "flops_utilization",
        float,
        "`flops_per_s` as a fraction of `peak_flops_per_s`.",
        "fraction",
        formula=lambda flops_per_s, peak_flops_per_s: flops_per_s / peak_flops_per_s,
    ),
    Column("peak_flops_per_s", float, "The peak of all of the row's chips.", "FLOP/s"),
    Column(
        "peak_source",
        str,
        "Whether the peak is from a [`datasheet`](devices.md#published-peaks) or was "
        "[`measured`](method.md#utilization). A measured peak can rise, and utilization follows "
        "it.",
    ),
    Column(
        "bytes_moved",
        int,
        "The step's memory traffic. It is [modelled](method.md#where-the-time-goes), and not "
        "measured. In `decode` it counts the weights and the cache.",
        "bytes",
    ),
    Column(
        "bandwidth_utilization",
        float,
        "The rate of `bytes_moved` as a fraction of the peak bandwidth.",
        "fraction",
        formula=lambda bytes_moved, step_ms, peak_bytes_per_s: (
            1000.0 * bytes_moved / step_ms / peak_bytes_per_s
        ),
    ),
    Column(
        "peak_memory_bytes",
        int,
        "One chip's [peak memory](method.md#peak-memory), beyond the idle framework's. For JAX on "
        "an accelerator it is the compiler's analysis.",
        "bytes",
    ),
    Column("memory_estimate_bytes", int, "The memory that was predicted before the run.", "bytes"),
    Column(
        "infeed_share",
        float,
        "With `infeed: host`, the share of a step that is spent waiting for data.",
        "fraction",
        over_rounds=median,
    ),
    Column(
        "step_energy_mj",
        float,
        "A step's energy, [from a GPU's meter](devices.md#gpus).",
        "mJ",
        over_rounds=median,
    ),
    Column(
        "throttled",
        str,
        "Why a GPU lowered its clocks, if it did: `power`, `heat` or `slowdown`.",
        over_rounds=_every_reason,
    ),
    Column(
        "breakdown",
        str,
        "On request, JSON with [each kind of operation's share](method.md#where-the-time-goes) "
        "of a step.",
        searchable=False,
        json=Json(dict[str, Annotated[float, Field(ge=0, le=1)]], '{"matmul": 0.8}'),
    ),
    Column(
        "measurement_id",
        str,
        "Requests that were capped to one batch share a measurement and this id, so count it once. "
        "Further rounds keep it. The same point measured in another store has another.",
        searchable=False,
    ),
    Column(
        "measured_at",
        datetime,
        "When the point was measured. It is empty for a status that needed no try.",
        searchable=False,
    ),
    Column("host", str, "The node of the latest try. It is empty for a status that needed no try."),
    Column("origin", str, "Whether the row was `measured` or [`imported`](importing.md)."),
    Column(
        "environment",
        str,
        "A hash of [all that decides the step's speed beyond its "
        "axes](results.md#the-environment).",
    ),
    Column("framework_version", str, "The framework's version, as its package states it."),
    Column("driver_version", str, "The version of an accelerator's driver."),
    Column(
        "dependencies",
        str,
        "JSON of the steering variables, Python's version, the framework's libraries, and "
        "[what your model loaded](your-own-model.md#what-its-rows-rest-on).",
        json=Json(dict[str, str], '{"package numpy": "2.3.1"}'),
    ),
    Column(
        "row_kind", str, "`step` for a row of a grid or a search, or else the kind of its sweep."
    ),
    Column(
        "detail_code",
        str,
        "The reason in `detail` as one of [a few codes](#statuses), for programs.",
    ),
    Column(
        "step_ms_spread",
        float,
        "The standard deviation of the logarithms of the rounds' medians. It is empty below three "
        "rounds.",
    ),
    Column(
        "requested_axes",
        str,
        "JSON of the requested axes that are not at their defaults, each with its type.",
        searchable=False,
        json=Json(dict[str, str | bool | _Exact | float], '{"model": "fc", "layers": 8}'),
    ),
)
COLUMNS = {column.name: column for column in _COLUMNS}
COLUMN_TYPES = {column.name: column.type for column in _COLUMNS}
METRICS = {column.name: column.over_rounds for column in _COLUMNS if column.over_rounds}
RATES = {column.name: column.formula for column in _COLUMNS if column.formula}
INPUTS = {name: tuple(signature(formula).parameters) for name, formula in RATES.items()}


def _following_from(source: str) -> tuple[str, ...]:
    """Return the rates that need this input. The table lists each after those that it needs."""
    found = [source]
    for name, inputs in INPUTS.items():
        if not set(inputs).isdisjoint(found):
            found.append(name)
    return tuple(found[1:])


PRICED = _following_from("price")
OF_TOKENS = ("step_tokens", *_following_from("step_tokens"))


def type_names(axes: Iterable[tuple[str, Iterable[object]]]) -> AxisTypes:
    """Return the types among each axis's values, under the name of its column."""
    found: AxisTypes = {}
    for name, values in axes:
        types = set(map(type, values)) - {type(None)}
        found.setdefault(name.lower(), set()).update(type_.__name__ for type_ in types)
    return found


def common_type(types: Set[str]) -> type:
    """Return the type of the column of an axis that has held these. Mixed ones are text."""
    if types == {"bool"}:
        return bool
    return int if types <= {"int"} else float if types <= {"int", "float"} else str


def in_order(own: Iterable[str]) -> list[str]:
    """Return every column of a table that has these axes of models."""
    return list(dict.fromkeys([*LEADING_COLUMNS, *own, *COLUMN_TYPES]))
