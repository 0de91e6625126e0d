"""Which row of one side stands for the same point as which of the other."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from orchestrator.analysis.selection import Selection, values_asked
from orchestrator.errors import InputError
from orchestrator.rows.grouping import distinct, grouped
from orchestrator.rows.points import describe_row, point_of
from orchestrator.spec.columns import COLUMN_TYPES, OFFLOAD_COLUMNS, Row
from orchestrator.spec.offload import SCENARIO_AXES
from workers.protocol import SETTINGS

_BRINGS = {"framework": "compile", "mode": "optimizer"}  # a change of one may force the other


@dataclass(frozen=True)
class Side:
    selection: Selection
    rows: list[Row]
    outdated: int = 0  # rows that a launch has still to replace
    notices: Sequence[str] = ()

    def only(self, column: str) -> list[object]:
        """The column's value in a list, if it has just one."""
        values = values_asked(self.rows, column)
        return values if len(values) == 1 else []


@dataclass(frozen=True)
class Matches:
    pairs: list[tuple[Row, Row]]
    only_a: list[Row]
    only_b: list[Row]


def match(a: Side, b: Side) -> Matches:
    """Points match in every axis, but for those by which the two sides were chosen."""
    named = {*a.selection.wanted, *b.selection.wanted, "device"}
    named |= {_BRINGS[name] for name in named & _BRINGS.keys() if _differ(a, b, name)}
    free = {name for name in named if _differ(a, b, name)}
    key = _key_without(free)
    first, second = (_one_each(side, key) for side in (a, b))
    return Matches(
        [(row, second[point]) for point, row in first.items() if point in second],
        [row for point, row in first.items() if point not in second],
        [row for point, row in second.items() if point not in first],
    )


def why_apart(a: Side, b: Side) -> str | None:
    """How to compare two sides that differ in a setting throughout."""
    apart = [name for name in ("model", *SETTINGS) if _differ(a, b, name)]
    apart = [name for name in apart if None not in a.only(name) + b.only(name)]
    if not apart:
        return None
    sides = (
        side.selection.text + "".join(f"@{name}={side.only(name)[0]}" for name in apart)
        for side in (a, b)
    )
    return (
        f"The sides differ in {', '.join(apart)}; to compare across that, write {' '.join(sides)}"
    )


def _differ(a: Side, b: Side, column: str) -> bool:
    first, second = a.only(column), b.only(column)
    return bool(first and second) and first != second


def _key_without(free: set[str]) -> Callable[[Row], Hashable]:
    any_device = "device" in free
    axes = {"model", "batch", "batch_requested", *SETTINGS, *SCENARIO_AXES}
    free = {name for name in free if name in axes or name not in COLUMN_TYPES | OFFLOAD_COLUMNS}
    free |= {"batch"} if "batch_requested" in free else set()

    def key(row: Row) -> Hashable:
        device = None if any_device else row["device"]
        if not free:
            return row["point_id"], device
        scenario = {name: row.get(name) for name in SCENARIO_AXES}
        asked = point_of(row).axes() | scenario
        return tuple(item for item in asked.items() if item[0] not in free), device

    return key


def _one_each(side: Side, key: Callable[[Row], Hashable]) -> dict[Hashable, Row]:
    found = {}
    for point, rows in grouped(side.rows, key).items():
        for column in ("sweep", "label"):
            if len(values := distinct(rows, column)) > 1:
                raise InputError(
                    f"{side.selection.text} has a point under several values of {column} "
                    f"({', '.join(map(str, values))}); write, say, "
                    + side.selection.narrowed(column, values[0])
                )
        if len(distinct(rows, "measurement_id")) > 1:
            name = describe_row(rows[0])
            raise InputError(
                f"{side.selection.text} has several rows for {name}; narrow it further"
            )
        found[point] = rows[0]
    return found
