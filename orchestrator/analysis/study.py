"""Rows sorted for analysis: what ran (a shape and a batch), and how (a setup).

Figures are only ever summed up within one setup. Across setups they are compared.
"""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from orchestrator.rows.grouping import age, grouped
from orchestrator.rows.points import model_axes_of
from orchestrator.spec.columns import DEFAULT_LABEL, Row
from orchestrator.units import counted
from workers.protocol import FRAMEWORKS, ModelAxes


class Setup(NamedTuple):
    device: str
    framework: str
    version: str  # with the environment's hash, where one version has several
    precision: str
    mode: str
    optimizer: str | None
    compile: bool
    infeed: str
    threads: int | None
    chips: int
    label: str

    def differences(self, other: "Setup") -> set[str]:
        """Within one mode. Without those that another difference brings with it."""
        found = {name for name, a, b in zip(self._fields, self, other, strict=True) if a != b}
        if found & {"device", "framework", "label"}:
            found.discard("version")
        if "device" in found:
            found -= {"threads", "label"}
        if "framework" in found and (self._always_compiles or other._always_compiles):
            found.discard("compile")
        return found

    def name(self, fields: Collection[str], in_full: bool = False) -> str:
        """What is usual goes without saying, unless it is `in_full`."""
        eager = "eager" if in_full and self.framework == "torch" else ""
        compiled = "compiled" if in_full or not self._always_compiles else ""
        words = self._asdict() | {
            "compile": compiled if self.compile else eager,
            "infeed": (in_full or self.infeed != "resident") and f"{self.infeed} data",
            "threads": self.threads and counted(self.threads, "thread"),
            "chips": (in_full or self.chips > 1) and counted(self.chips, "chip"),
            "label": (in_full or self.label != DEFAULT_LABEL) and f"label {self.label}",
        }
        if "version" in fields:
            words["framework"] = f"{self.framework} {self.version}".strip()
            fields = {*fields, "framework"} - {"version"}
        shown = (str(words[name]) for name in self._fields if name in fields and words[name])
        return ", ".join(shown) or ("uncompiled" if in_full else "")

    @property
    def _always_compiles(self) -> bool:
        return self.framework in FRAMEWORKS and FRAMEWORKS[self.framework].always_compiles


class Shape(NamedTuple):
    model: str
    axes: ModelAxes

    def __str__(self) -> str:
        return " ".join([self.model, *(f"{name}={value}" for name, value in self.axes)])

    @property
    def sizes(self) -> dict[str, float]:
        return {
            name: value
            for name, value in self.axes
            if isinstance(value, int | float) and not isinstance(value, bool)
        }

    @property
    def family(self) -> "Shape":
        """With only the axes that are not sizes, such as an rnn's cell."""
        sizes = self.sizes
        return Shape(self.model, tuple(each for each in self.axes if each[0] not in sizes))


@dataclass(frozen=True, slots=True)
class Measurement:
    setup: Setup
    shape: Shape
    batch: int
    row: Row
    at_limit: bool  # no larger batch can run

    def __str__(self) -> str:
        return f"{self.shape} batch={self.batch}"


class Series(NamedTuple):
    """Measurements that differ only in size."""

    setup: Setup
    family: Shape
    members: list[Measurement]

    def target(self) -> str:
        """The most telling rate that all of them have."""
        rates = "flops_utilization", "flops_per_s", "throughput"
        return next(name for name in rates if all(each.row[name] for each in self.members))


# By setup and shape: the status of each batch that was asked for and did not run.
Refusals = dict[tuple[Setup, Shape], dict[int, str]]


class Study:
    def __init__(self, rows: Sequence[Row], earlier: Sequence[Row] = ()) -> None:
        """`earlier` are from other environments, and serve only to compare those."""
        self.rows = rows
        self.scenarios = [row for row in rows if row.get("network")]
        points = [row for row in rows if not row.get("network")]
        earlier = [row for row in earlier if not row.get("network")]
        self._ambiguous = {
            software
            for software, alike in grouped([*points, *earlier], _software).items()
            if len({row["environment"] for row in alike}) > 1
        }
        self.measurements, self.refusals = self._measure(points)
        ids = {row["measurement_id"] for row in points if row["status"] == "ok"}
        # Those left out for a later one of their workload.
        self.passed_over = max(0, len(ids) - len(self.measurements))
        self.earlier, _ = self._measure(earlier)

    @cached_property
    def series(self) -> list[Series]:
        """The fullest first."""
        groups = grouped(self.measurements, lambda each: (each.setup, each.shape.family))
        found = (Series(*key, members) for key, members in groups.items())
        return sorted(found, key=lambda each: -len(each.members))

    @cached_property
    def by_setup(self) -> dict[Setup, list[Measurement]]:
        return grouped(self.measurements, lambda each: each.setup)

    @cached_property
    def varying(self) -> set[str]:
        """The fields that tell this study's setups apart."""
        setups = {*self.by_setup, *(setup for setup, _ in self.refusals)}
        fields = {
            name for name in Setup._fields if len({getattr(x, name) for x in setups} - {None}) > 1
        }
        editions = {(each.device, each.framework, each.label, each.version) for each in setups}
        if len(editions) == len({each[:-1] for each in editions}):
            fields.discard("version")
        if len({(x.framework, x.compile) for x in setups}) == len({x.framework for x in setups}):
            fields.discard("compile")
        return fields

    def name(self, setup: Setup, without: Iterable[str] = ()) -> str:
        return setup.name(({"framework"} | self.varying) - set(without))

    def _measure(self, rows: Sequence[Row]) -> tuple[list[Measurement], Refusals]:
        """Each counts once, however many requests or sweeps it answers."""
        keyed = grouped(
            rows, lambda row: (self._setup(row), Shape(row["model"], model_axes_of(row)))
        )
        found = []
        refusals: Refusals = {}
        for key, alike in keyed.items():
            ran = grouped((row for row in alike if row["status"] == "ok"), lambda row: row["batch"])
            refused = {
                row["batch_requested"] or row["batch"]: status
                for row in alike
                if (status := _refusal(row))
            }
            if refused:
                refusals[key] = refused
            for batch, same in sorted(ran.items()):
                at_limit = refused.get(2 * batch) in ("does_not_fit", "too_slow") or any(
                    row["capped"] or row["batch_requested"] is None for row in same
                )
                found.append(Measurement(*key, batch, min(same, key=age), at_limit))
        return found, refusals

    def _setup(self, row: Row) -> Setup:
        version = row["framework_version"] or ""
        if _software(row) in self._ambiguous:
            version = f"{version} ({(row['environment'] or row['origin'])[:8]})".strip()
        rest = (row[name] for name in Setup._fields[3:])
        return Setup(row["device"], row["framework"], version, *rest)


def _refusal(row: Row) -> str | None:
    if row["status"] != "ok":
        return str(row["status"])
    return "does_not_fit" if row["capped"] else None


def _software(row: Row) -> tuple[str | None, ...]:
    return row["device"], row["label"], row["model"], row["framework"], row["framework_version"]
