"""Rows by what they have in common."""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple, TypeVar

from orchestrator.spec.columns import Row

Key = TypeVar("Key", bound=Hashable)
Item = TypeVar("Item")


def grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    """In the order first seen."""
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
    """Lowest for the latest."""
    return -at.timestamp() if (at := row.get("measured_at")) else 0


def of_latest_environments(rows: Iterable[Row]) -> list[Row]:
    """A launch that was cut short after an upgrade leaves rows from before it."""
    found = []
    columns = "sweep", "label", "device", "framework", "model"
    for alike in grouped(rows, lambda row: tuple(map(row.get, columns))).values():
        latest = min(alike, key=age).get("environment")
        found += [row for row in alike if row.get("environment") in (latest, None, "")]
    return found
