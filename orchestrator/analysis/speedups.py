"""One setup against another, on the workloads that both have measured."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from statistics import median
from typing import NamedTuple

from orchestrator.analysis.study import Measurement, Setup, Shape, Study
from orchestrator.rows.grouping import grouped

_Batches = dict[Shape, dict[int, Measurement]]

Ceilings = Mapping[tuple[str, str], float]  # the largest batch asked for, by sweep and model

_MOST_SETUPS = 200  # the fullest; their pairs are the square of this
_BITS = {"fp32": 32, "tf32": 19, "bf16": 16, "fp16": 16}


class Pair(NamedTuple):
    base: Measurement
    other: Measurement

    def ratio(self, column: str = "throughput") -> float | None:
        base, other = self.base.row[column], self.other.row[column]
        return other / base if base and other else None


@dataclass(frozen=True)
class Speedup:
    """Of `other` over `base`, in examples a second."""

    base: Setup
    other: Setup
    pairs: list[Pair]
    short_of_largest: int = 0  # pairs at a common batch, as a side's largest is not yet known

    @property
    def differences(self) -> set[str]:
        return self.base.differences(self.other)

    def ratios(self, column: str = "throughput") -> list[float]:
        return [ratio for pair in self.pairs if (ratio := pair.ratio(column))]

    @property
    def median(self) -> float:
        return median(self.ratios())

    def reversed(self) -> "Speedup":
        pairs = [Pair(other, base) for base, other in self.pairs]
        return Speedup(self.other, self.base, pairs, self.short_of_largest)


class Scaling(NamedTuple):
    """From fewer chips or threads to more."""

    axis: str
    speedup: Speedup

    @property
    def counts(self) -> tuple[int, int]:
        return getattr(self.speedup.base, self.axis), getattr(self.speedup.other, self.axis)

    @property
    def serial_fraction(self) -> float | None:
        """The part of the step that Amdahl's law would need to be serial, if any would do."""
        (few, many), speedup = self.counts, self.speedup.median
        gained = speedup * (1 - 1 / many) - (1 - 1 / few)
        fraction = (1 / few - speedup / many) / gained if gained > 0 else -1
        return fraction if 0 <= fraction <= 1 else None


def platforms(study: Study, ceilings: Ceilings) -> list[Speedup]:
    """For each two devices, their most alike setups, with each shape at its largest batch.

    A CPU is taken at the most threads that it ran with.
    """
    batches = _batches(study.measurements)
    by_threads = sorted(batches, key=lambda setup: setup.threads or 0)
    widest = {setup._replace(threads=None): setup for setup in by_threads}
    candidates = [
        speedup
        for a, b in combinations(widest.values(), 2)
        if a.device != b.device and a.mode == b.mode
        if (speedup := _at_largest(a, b, batches, ceilings)).pairs
    ]
    found = []
    for rivals in grouped(
        candidates, lambda each: (frozenset([each.base.device, each.other.device]), each.base.mode)
    ).values():
        least = min(map(_unlikeness, rivals))
        found += [each for each in rivals if _unlikeness(each) == least]
    return _faster_second(found)


def software(study: Study) -> list[Speedup]:
    """Setups of one device that differ in one thing: framework, version, precision or the like."""
    hardware = {"chips", "threads"}
    found = _one_difference([*study.measurements, *study.earlier])
    current = [
        each
        for each in found
        if {each.base, each.other} <= study.by_setup.keys() or each.differences == {"version"}
    ]
    return _faster_second([each for each in current if not each.differences & hardware])


def scalings(study: Study) -> list[Scaling]:
    """Each count of chips or threads against the lowest."""
    found = []
    speedups = _one_difference(study.measurements)
    for axis in ("chips", "threads"):
        along = [
            each if getattr(each.base, axis) < getattr(each.other, axis) else each.reversed()
            for each in speedups
            if each.differences == {axis} and getattr(each.base, axis) and getattr(each.other, axis)
        ]
        above = {each.other for each in along}
        found += [Scaling(axis, each) for each in along if each.base not in above]
    return found


def _batches(measurements: Sequence[Measurement]) -> dict[Setup, _Batches]:
    found: dict[Setup, _Batches] = {}
    for each in measurements:
        found.setdefault(each.setup, {}).setdefault(each.shape, {}).setdefault(each.batch, each)
    fullest = sorted(found, key=lambda setup: -sum(map(len, found[setup].values())))
    return {setup: found[setup] for setup in fullest[:_MOST_SETUPS]}


def _one_difference(measurements: Sequence[Measurement]) -> list[Speedup]:
    batches = _batches(measurements)
    return [
        Speedup(a, b, pairs)
        for a, b in combinations(batches, 2)
        if len(a.differences(b)) == 1 and a.device == b.device and a.mode == b.mode
        if (pairs := list(_at_same_batch(batches[a], batches[b])))
    ]


def _at_same_batch(base: _Batches, other: _Batches) -> Iterator[Pair]:
    """Or where both have reached their limit, each at that."""
    for shape in base:
        if shape in other:
            a, b = base[shape], other[shape]
            tops = Pair(a[max(a)], b[max(b)])
            if a.keys().isdisjoint(b) or all(each.row["batch_requested"] is None for each in tops):
                if all(each.at_limit for each in tops):
                    yield tops
            else:
                yield from (Pair(a[batch], b[batch]) for batch in a if batch in b)


def _at_largest(a: Setup, b: Setup, batches: dict[Setup, _Batches], ceilings: Ceilings) -> Speedup:
    """In an unfinished sweep, the largest batch so far would flatter the side that is further."""
    pairs, short = [], 0
    for shape, base in batches[a].items():
        if other := batches[b].get(shape):
            tops = Pair(base[max(base)], other[max(other)])
            ceiling = max(ceilings[each.row["sweep"], shape.model] for each in tops)
            if all(each.at_limit or each.batch >= ceiling for each in tops):
                pairs.append(tops)
            elif common := base.keys() & other.keys():
                pairs.append(Pair(base[max(common)], other[max(common)]))
                short += 1
    return Speedup(a, b, pairs, short)


def _unlikeness(speedup: Speedup) -> tuple[bool, int]:
    base, other = (_BITS.get(each.precision) for each in (speedup.base, speedup.other))
    return base != other, len(speedup.differences)


def _faster_second(speedups: list[Speedup]) -> list[Speedup]:
    turned = (each if each.median >= 1 else each.reversed() for each in speedups)
    return sorted(turned, key=lambda each: -len(each.pairs))
