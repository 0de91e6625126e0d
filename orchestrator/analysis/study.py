"""Rows grouped once for every analysis: by what ran (a shape and a batch), and how (a setup)."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from orchestrator.analysis.setup import Setup, varying_fields
from orchestrator.kinds import KINDS, kind_of
from orchestrator.rows.grouping import age, by_run, grouped
from orchestrator.rows.points import model_axes_of
from orchestrator.spec.columns import Row
from workers.workload import ModelAxes

_SetupRow = tuple[Setup, Row]


@dataclass(frozen=True)
class Shape:
    """A model with a value for each of its own axes."""

    model: str
    axes: ModelAxes

    def __str__(self) -> str:
        return self._name

    @cached_property
    def _name(self) -> str:
        return " ".join([self.model, *(f"{name}={value}" for name, value in self.axes)])

    @cached_property
    def sizes(self) -> dict[str, float]:
        return {
            name: value
            for name, value in self.axes
            if isinstance(value, int | float) and not isinstance(value, bool)
        }

    @property
    def variant(self) -> "Shape":
        """The shape with only the axes that are not sizes, such as an rnn's cell."""
        return Shape(self.model, tuple(axis for axis in self.axes if axis[0] not in self.sizes))


@dataclass(frozen=True, slots=True, eq=False)
class Measurement:
    setup: Setup
    shape: Shape
    batch: int
    row: Row

    def __str__(self) -> str:
        return f"{self.shape} batch={self.batch}"


@dataclass(frozen=True, slots=True)
class Batches:
    """What became of each batch of one shape in one setup."""

    setup: Setup
    shape: Shape
    ran: dict[int, Measurement]  # the smallest batch first
    refused: dict[int, str]  # the status of each batch that was asked for and did not run
    limit: Measurement | None  # the largest that ran, if no larger batch can

    @classmethod
    def of(cls, setup: Setup, shape: Shape, rows: Sequence[Row]) -> "Batches":
        """Count each measurement once, however many requests or sweeps it answers."""
        by_batch = grouped((row for row in rows if row["status"] == "ok"), lambda row: row["batch"])
        ran = {
            batch: Measurement(setup, shape, batch, min(by_batch[batch], key=age))
            for batch in sorted(by_batch)
        }
        refused = {}
        for row in rows:
            if row["status"] != "ok" or row["capped"]:
                status = "does_not_fit" if row["status"] == "ok" else row["status"]
                refused[row["batch_requested"] or row["batch"]] = status
        top = max(ran, default=0)
        above = {status for batch, status in refused.items() if top < batch <= 2 * top}
        at_limit = above & {"does_not_fit", "too_slow"} or any(
            row["capped"] or row["batch_requested"] is None for row in by_batch.get(top, [])
        )
        return cls(setup, shape, ran, refused, ran[top] if at_limit else None)

    @property
    def first_refusal(self) -> tuple[int, str]:
        """The smallest batch that did not run, and its status."""
        return min(self.refused.items())


class Series(NamedTuple):
    """The shapes of one setup that differ only in size."""

    setup: Setup
    variant: Shape
    groups: list[Batches]
    members: list[Measurement]

    def target(self) -> str:
        """Return the most telling rate that every member has."""
        rates = ["flops_utilization", "flops_per_s", "tokens_per_s", "throughput"]
        if self.setup.mode == "decode":  # which memory bounds, and not arithmetic
            rates = ["bandwidth_utilization", *rates[-2:]]
        return next(name for name in rates if all(member.row[name] for member in self.members))


class Study:
    def __init__(
        self, rows: Sequence[Row], earlier: Sequence[Row] = (), finished: Collection[str] = ()
    ) -> None:
        """`earlier` rows are of other environments. `finished` names sweeps with no point left.

        A setup that still has a current row gets its earlier rows back. What a later version left
        of it would be no fair sample. The other earlier rows serve only to compare environments.
        """
        self.rows, self._finished = rows, finished
        self.runs = by_run(rows)
        by_kind = grouped(rows, kind_of)
        self.kind_rows = {kind: by_kind.get(kind, []) for kind in KINDS.values()}
        current, replaced = _with_setups(by_kind.get(None, []), earlier)
        self.in_use = {setup for setup, row in current if row["status"] == "ok"}
        shown = {(setup, row["point_id"]) for setup, row in current}
        current += [
            (setup, row)
            for setup, row in replaced
            if setup in self.in_use and (setup, row["point_id"]) not in shown
        ]
        self.groups = sorted(_by_shape(current), key=lambda group: not group.ran)
        self.measurements = measurements_in(self.groups)
        self.earlier = _by_shape(pair for pair in replaced if pair[0] not in self.in_use)
        ids = {row["measurement_id"] for _, row in current if row["status"] == "ok"}
        # The measurements that were left out for a later one of their workload.
        self.passed_over = max(0, len(ids) - len(self.measurements))

        self.shapes: dict[Setup, dict[Shape, Batches]] = defaultdict(dict)
        for group in self.groups:
            self.shapes[group.setup][group.shape] = group
        self.setups = list(self.shapes)  # the current ones, also those in which nothing ran
        self.varying = varying_fields(self.setups)
        for group in self.earlier:
            if group.ran:  # an earlier environment's failures are no part of the study
                self.shapes[group.setup][group.shape] = replace(group, refused={})

    def name(self, setup: Setup, without: Iterable[str] = ()) -> str:
        return setup.name(({"framework"} | self.varying) - set(without))

    def having(self, column: str) -> list[Measurement]:
        """Return the measurements whose cell in this column is neither empty nor zero."""
        return [measured for measured in self.measurements if measured.row[column]]

    def sweeps_batch(self, setup: Setup, model: str) -> bool:
        """Return whether a shape has several batches. Published tables choose one for each."""
        return (setup, model) in self._swept

    def has_every_batch(self, measured: Measurement) -> bool:
        """Return whether no other batch of the measurement's shape is still to come."""
        if measured.row["origin"] == "imported":
            return not self.sweeps_batch(measured.setup, measured.shape.model)
        return measured.row["sweep"] in self._finished

    @cached_property
    def _swept(self) -> set[tuple[Setup, str]]:
        groups = (group for shapes in self.shapes.values() for group in shapes.values())
        swept = (group for group in groups if len({*group.ran, *group.refused}) > 1)
        return {(group.setup, group.shape.model) for group in swept}

    @cached_property
    def series(self) -> list[Series]:
        """The series in which something ran, the fullest first."""
        by_variant = grouped(self.groups, lambda group: (group.setup, group.shape.variant))
        every = (
            Series(*key, groups, measurements_in(groups)) for key, groups in by_variant.items()
        )
        measured = (series for series in every if series.members)
        return sorted(measured, key=lambda series: -len(series.members))


def measurements_in(groups: Iterable[Batches]) -> list[Measurement]:
    return [measured for group in groups for measured in group.ran.values()]


def _with_setups(*parts: Sequence[Row]) -> list[list[_SetupRow]]:
    """Give each part's rows their setups, and leave out those of other kinds of sweep.

    Where a model ran in several environments of one version, all but the first part's latest
    carry their hash. That one thus shares its setup with the other models.
    """
    plain = [[(Setup.of(row), row) for row in part if not kind_of(row)] for part in parts]
    latest: dict[tuple[Setup, str], str | None] = {}
    for part in plain:
        for setup, row in sorted(part, key=lambda pair: age(pair[1])):
            latest.setdefault((setup, row["model"]), row["environment"])

    def marked(setup: Setup, row: Row) -> _SetupRow:
        if row["environment"] == latest[setup, row["model"]]:
            return setup, row
        version = f"{setup.version} ({(row['environment'] or row['origin'])[:8]})"
        return setup._replace(version=version.strip()), row

    return [[marked(setup, row) for setup, row in part] for part in plain]


def _by_shape(rows: Iterable[_SetupRow]) -> list[Batches]:
    groups = defaultdict(list)
    for setup, row in rows:
        groups[setup, row["model"], model_axes_of(row)].append(row)
    return [
        Batches.of(setup, Shape(model, axes), alike)
        for (setup, model, axes), alike in groups.items()
    ]
