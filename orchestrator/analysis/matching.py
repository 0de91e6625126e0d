"""Which row of one side stands for the same point as which of the other."""

import math
from collections.abc import Callable, Hashable, Iterator
from heapq import nsmallest
from itertools import product
from typing import NamedTuple

from orchestrator.analysis.selection import SelectedRows
from orchestrator.errors import InputError
from orchestrator.kinds import FIXED_COLUMNS, KINDS, kind_of
from orchestrator.rows.grouping import distinct, grouped
from orchestrator.rows.points import auto_axes_of, describe_row, point_of, was_launched
from orchestrator.spec.axes import AUTO_AXES, AXES
from orchestrator.spec.columns import Row
from workers.workload import SETTINGS

RowPair = tuple[Row, Row]

_AXIS_COLUMNS = {*AXES, "batch_requested"}.union(*(kind.axes for kind in KINDS.values()))


class Matches(NamedTuple):
    pairs: list[RowPair]
    only_a: list[Row]
    only_b: list[Row]


def match(a: SelectedRows, b: SelectedRows) -> Matches:
    """Pair the points that agree in every axis, but for those by which the sides were chosen."""
    free, across_devices = _free_axes(a, b), _differ(a, b, "device")

    def point(row: Row) -> Hashable:
        # As text, because 1, 1.0 and True are equal in Python and are three values of an axis.
        axes = repr(_axes_without(row, free)) if free else row["point_id"]
        return axes, across_devices or row["device"]

    def workload(row: Row) -> Hashable:
        return _axes_without(row, free | {"batch", *AUTO_AXES}), across_devices or row["device"]

    def ran_alike(pair: RowPair) -> bool:
        """Another tool's file may spell out what `auto` came to."""
        asked_a, asked_b = map(auto_axes_of, pair)
        cell_a, cell_b = (row.get for row in pair)
        return all(
            asked_a[name] == asked_b[name] or (cell_a(name) and cell_a(name) == cell_b(name))
            for name in set(AUTO_AXES) - free
        )

    first, second = _by_point(a, point), _by_point(b, point)
    pairs = [(row, second[key]) for key, row in first.items() if key in second]
    only_a = {id(row): row for key, row in first.items() if key not in second}
    only_b = {id(row): row for key, row in second.items() if key not in first}
    # Other people's rows pair by their axes alone, and where no batch agrees, at the nearest two.
    # A sweep asks for its batches, so between two launches another batch is another point.
    if only_a and only_b and not all(map(was_launched, a.rows + b.rows)):
        by_workload = grouped(second.values(), workload)
        for key, in_a in grouped(first.values(), workload).items():
            in_b = by_workload.get(key, [])
            candidates = list(filter(ran_alike, _at_equal_batches(in_a, in_b)))
            if not candidates and all(id(row) in only_a for row in in_a):
                comparable = filter(_is_comparable, filter(ran_alike, product(in_a, in_b)))
                candidates = nsmallest(1, comparable, key=_batch_distance)
            for row_a, row_b in candidates:
                launched = was_launched(row_a) and was_launched(row_b)
                if id(row_a) in only_a and id(row_b) in only_b and not launched:
                    pairs.append((only_a.pop(id(row_a)), only_b.pop(id(row_b))))
    return Matches(pairs, list(only_a.values()), list(only_b.values()))


def why_apart(a: SelectedRows, b: SelectedRows) -> str | None:
    """Return advice on how to compare two sides that differ in a setting throughout."""
    apart = [name for name in ("model", *SETTINGS) if _differ(a, b, name)]
    apart = [name for name in apart if None not in a.values(name) + b.values(name)]
    if not apart:
        return None
    sides = " ".join(
        side.selection.text + "".join(f"@{name}={side.values(name)[0]}" for name in apart)
        for side in (a, b)
    )
    return f"The sides differ in {', '.join(apart)}; to compare across that, write {sides}"


def _differ(a: SelectedRows, b: SelectedRows, column: str) -> bool:
    """Return whether each side has one value in the column, and not the same one."""
    first, second = a.values(column), b.values(column)
    return len(first) == len(second) == 1 and first != second


def _free_axes(a: SelectedRows, b: SelectedRows) -> set[str]:
    """Return the axes by which the sides were chosen, and those that such a choice changes."""
    free = {name for name in a.selection.wanted | b.selection.wanted if _differ(a, b, name)}
    forced = {"compile"} if "framework" in free else set()  # a framework may always compile
    if "mode" in free:  # an axis may have no effect in one of the modes
        modes = {*a.values("mode"), *b.values("mode")}
        forced |= {name for name, axis in AXES.items() if axis.modes and modes - set(axis.modes)}
    free |= {name for name in forced if _differ(a, b, name)}
    if "batch_requested" in free:
        free.add("batch")
    return {name for name in free if name in _AXIS_COLUMNS or name not in FIXED_COLUMNS}


def _axes_without(row: Row, free: set[str]) -> tuple[tuple[str, object], ...]:
    kind = kind_of(row)
    axes = point_of(row).axes() | (kind.identity(row, free) if kind else {})
    return tuple((name, value) for name, value in axes.items() if name not in free)


def _by_point(side: SelectedRows, point: Callable[[Row], Hashable]) -> dict[Hashable, Row]:
    text, groups = side.selection.text, grouped(side.rows, point)
    for rows in (rows for rows in groups.values() if len(rows) > 1):
        for column in "sweep", "label":
            if len(values := distinct(rows, column)) > 1:
                raise InputError(
                    f"{text} has a point under several values of {column} "
                    f"({', '.join(map(str, values))}); write, say, {text}@{column}={values[0]}"
                )
        if len(distinct(rows, "measurement_id")) > 1:
            name = describe_row(rows[0])
            raise InputError(f"{text} has several rows for {name}; narrow it further")
    return {key: rows[0] for key, rows in groups.items()}


def _at_equal_batches(in_a: list[Row], in_b: list[Row]) -> Iterator[RowPair]:
    by_batch = grouped(in_b, lambda row: row["batch"])
    return ((a, b) for a in in_a for b in by_batch.get(a["batch"], []))


def _is_comparable(pair: RowPair) -> bool:
    """A failure says nothing about the other side's batch, unless B fails at a smaller one."""
    a, b = pair
    return bool(a["status"] == "ok" and (b["status"] == "ok" or b["batch"] < a["batch"]))


def _batch_distance(pair: RowPair) -> tuple[bool, float]:
    a, b = pair
    return b["status"] != "ok", abs(math.log(b["batch"] / a["batch"]))
