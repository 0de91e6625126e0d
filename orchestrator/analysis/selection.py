"""One side of a comparison: the rows of a sweep or file, narrowed as in `fc@label=new`."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from operator import itemgetter

from orchestrator.errors import InputError, suggestion
from orchestrator.rows.grouping import grouped
from orchestrator.rows.points import auto_axes_of
from orchestrator.spec.axes import AUTO, AUTO_AXES
from orchestrator.spec.columns import COLUMN_TYPES, POINT_KEY, Row
from orchestrator.spec.document import normal_key
from orchestrator.spec.selector import selects
from orchestrator.units import abridged

_VERSIONS = ("framework_version", "driver_version")
_OF_A_TRY = ("host", "measured_at")  # empty for a verdict that needed no try
# To name one of these is to ask for earlier environments too.
_OF_THE_ENVIRONMENT = {"environment", "origin", *_VERSIONS, *_OF_A_TRY}
_VALUES_SHOWN = 8


@dataclass(frozen=True)
class Selection:
    text: str
    source: str
    wanted: dict[str, str]

    @classmethod
    def parse(cls, text: str) -> "Selection":
        source, *rest = re.split(r"@\s*(?=[\w -]+=)", text, maxsplit=1)
        parts = re.split(r"\s*[@,]\s*(?=[\w -]+=)", rest[0]) if rest else []
        pairs = [part.split("=", 1) for part in parts]
        wanted = {normal_key(name): value.strip() for name, value in pairs}
        if len(wanted) < len(pairs):
            raise InputError(f"{text}: names a column twice")
        return cls(text, source, wanted)

    @property
    def reaches_back(self) -> bool:
        return not _OF_THE_ENVIRONMENT.isdisjoint(self.wanted)

    def apply(self, rows: list[Row], other: "Selection") -> list[Row]:
        """Return the first row of each point that matches. `other` is the opposite side."""
        if not rows:
            raise InputError(f"{self.source} has no finished point yet.")
        # In `compare fc fc@label=new`, the first means the rest.
        if self.source == other.source and "label" not in self.wanted:
            rows = [row for row in rows if row["label"] != other.wanted.get("label")] or rows
        columns = set(COLUMN_TYPES).union(*rows)
        for column, value in self.wanted.items():
            if column not in columns:
                raise InputError(
                    f"{self.text}: unknown column '{column}'; {suggestion(column, sorted(columns))}"
                )
            rows = self._matching(rows, column, value)
        return [alike[0] for alike in grouped(rows, itemgetter(*POINT_KEY)).values()]

    def admits(self, axes: Row) -> bool:
        """Return whether a point that has no row yet would be selected, as far as its axes tell."""
        return all(
            _equals(axes, column, value) for column, value in self.wanted.items() if column in axes
        )

    def _matching(self, rows: list[Row], column: str, value: str) -> list[Row]:
        """A value written out wins over those that it only begins or has the words of."""
        for test in (_spelled, _equals, _abbreviates):
            if any(test(row, column, value) for row in rows):
                keep_empty = column in _OF_A_TRY
                return [
                    row
                    for row in rows
                    if test(row, column, value) or (keep_empty and not row.get(column))
                ]
        values = [
            str(other) for other in SelectedRows(self, rows).values(column) if other is not None
        ]
        has = f"there is {', '.join(abridged(values, _VALUES_SHOWN))}" if values else "it is empty"
        raise InputError(f"{self.text}: no row has {column} {value}; {has}")


@dataclass(frozen=True)
class SelectedRows:
    selection: Selection
    rows: list[Row]
    outdated: int = 0  # rows that a launch has still to replace
    notices: Sequence[str] = ()
    unmeasured: int = 0  # points of its sweep that have no row

    def values(self, column: str) -> list[object]:
        return list(dict.fromkeys(_asked(row, column) for row in self.rows))


def _asked(row: Row, column: str) -> object:
    """The batch is that of the request, or a point that is newly capped would drop out."""
    if column in AUTO_AXES:
        return auto_axes_of(row)[column] or AUTO
    return (row.get("batch_requested") or "max") if column == "batch" else row.get(column)


def _spelled(row: Row, column: str, value: str) -> bool:
    return bool(_asked(row, column) == value)


def _equals(row: Row, column: str, value: str) -> bool:
    actual = _asked(row, column)
    if isinstance(actual, int | float) and not isinstance(actual, bool):
        return bool(re.fullmatch(r"-?\d+\.?\d*(e-?\d+)?", value)) and actual == float(value)
    if column in ("sweep", "label"):
        return actual == value
    return ("" if actual is None else str(actual).lower()) == value.lower()


def _abbreviates(row: Row, column: str, value: str) -> bool:
    actual = row.get(column)
    if not value or actual is None:
        return False
    if column in AUTO_AXES:  # what `auto` came to
        return bool(actual == value.lower())
    if column == "device":
        return selects(value.lower(), actual, row.get("device_type"))
    if column in _VERSIONS:  # 2.1 means 2.1.3, and not 2.13
        return bool(re.match(rf"{re.escape(value)}(?!\d)", actual))
    if isinstance(actual, datetime):
        return actual.isoformat().startswith(value)
    return column == "environment" and bool(actual.startswith(value))
