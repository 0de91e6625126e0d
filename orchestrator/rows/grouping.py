"""Rows by what they have in common."""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple, TypeVar

from orchestrator.rows.points import auto_axes_of, workload_of
from orchestrator.spec.columns import Row
from workers.models.method import method_version

Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item")


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """Return the items under their keys, in the order first seen."""
    groups: dict[Key, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


class Run(NamedTuple):
    sweep: str
    label: str
    device: str


def by_run(rows: Iterable[Row]) -> dict[Run, list[Row]]:
    return grouped(rows, lambda row: Run(row["sweep"], row["label"], row["device"]))


def distinct(rows: Iterable[Row], column: str) -> list[object]:
    return list(dict.fromkeys(row.get(column) for row in rows))


def age(row: Row) -> float:
    """Return a key that sorts the latest row first, and rows without a time last."""
    return -at.timestamp() if (at := row.get("measured_at")) else 0


def _sharing_an_environment(row: Row) -> Hashable:
    """The method's version is part of an environment, and a model's settings may differ in it."""
    workload = workload_of(row)._replace(**auto_axes_of(row))
    version = method_version(workload, row.get("device_type") or "")
    return version, *map(row.get, ("sweep", "label", "device", "framework", "model"))


def of_latest_environments(rows: Iterable[Row]) -> list[Row]:
    """Leave out the rows from before an upgrade, which a launch that was cut short still has."""
    found = []
    for alike in grouped(rows, _sharing_an_environment).values():
        latest = min(alike, key=age).get("environment")
        found += [row for row in alike if row.get("environment") in (latest, None, "")]
    return found
