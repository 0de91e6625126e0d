"""`compare`."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from orchestrator.analysis.comparison import DEFAULT_THRESHOLD, Comparison, compare_sides
from orchestrator.analysis.gaps import count_unmeasured
from orchestrator.analysis.selection import SelectedRows, Selection
from orchestrator.analysis.table_rows import as_rows
from orchestrator.api.lookup import PathLike, SweepLike, option, reading
from orchestrator.rows.grouping import age, distinct, of_latest_environments
from orchestrator.rows.imported import read_measurements
from orchestrator.spec.columns import KEY
from orchestrator.store.answers import outdated_keys
from orchestrator.store.facts import read_environments
from orchestrator.store.results import read_history
from orchestrator.store.sweeps import load_sweep, sweep_names

_TABLES = (".csv", ".tsv", ".parquet")


def compare(
    a: SweepLike, b: SweepLike, *, threshold: str | None = None, db: PathLike | None = None
) -> Comparison:
    """Judge B against A, point by point. Each is an exported file or a sweep, perhaps narrowed.

    `threshold`, such as "10%", is the change that counts as faster or slower; by default 5%.
    The result's `exit_status` is that of a gate at this threshold.
    """
    limit = DEFAULT_THRESHOLD if threshold is None else option("threshold", _percentage, threshold)
    first, second = _selection(a, db), _selection(b, db)
    of_a = _open(first.source, db)
    of_b = of_a if second.source == first.source else _open(second.source, db)
    baseline, candidate = of_a.select(first, second), of_b.select(second, first)
    if of_b.sweep:
        candidate = replace(
            candidate, unmeasured=count_unmeasured(candidate, of_b.sweep, of_b.rows)
        )
    return compare_sides(baseline, candidate, limit, of_a.environments or of_b.environments)


def _selection(side: SweepLike, db: PathLike | None) -> Selection:
    if not isinstance(side, Mapping):
        return Selection.parse(os.fspath(side))
    with reading(db, side) as store:
        return Selection(store.name, store.name, {})


def _percentage(text: str) -> float:
    match = re.fullmatch(r"(\d{1,4}(?:\.\d*)?|\.\d+) ?%", text.strip())
    if not match:
        raise ValueError(f"'{text}' is not a percentage such as 10%")
    return float(match[1]) / 100


def _open(source: str, db: PathLike | None) -> "_FileRows | _StoredRows":
    is_table = Path(source).suffix.lower() in _TABLES
    return _FileRows(Path(source)) if is_table else _StoredRows(source, db)


class _FileRows:
    sweep = environments = None

    def __init__(self, path: Path) -> None:
        measurements = read_measurements(path)
        self._notices = measurements.of_columns
        rows = [row.pop("model_axes") | row for row in measurements.rows.values()]
        # Without times, the environment that comes later in the file is the later, as in a store.
        order = {name: -place for place, name in enumerate(distinct(rows, "environment"))}
        rows.sort(key=lambda row: order[row["environment"]])
        # In `export --all` a verdict that needed no try has no time, and may well be the latest.
        rows.sort(key=lambda row: (row["status"] == "ok" or "measured_at" in row, age(row)))
        self.rows = rows

    def select(self, selection: Selection, other: Selection) -> SelectedRows:
        rows = selection.apply(self.rows, other)
        outdated = len(rows) - len(of_latest_environments(rows))
        return SelectedRows(selection, rows, outdated, self._notices)


class _StoredRows:
    def __init__(self, sweep: str, db: PathLike | None) -> None:
        with reading(db, sweep) as store:
            self.rows, self._earlier = map(as_rows, read_history(store.connection, store.name))
            self._outdated = outdated_keys(store.connection)
            self.environments = read_environments(store.connection)
            launched = store.name in sweep_names(store.connection)
            self.sweep = load_sweep(store.connection, store.name)[0] if launched else None

    def select(self, selection: Selection, other: Selection) -> SelectedRows:
        if selection.reaches_back:
            earlier = sorted(self._earlier, key=age)
            return SelectedRows(selection, selection.apply(self.rows + earlier, other))
        rows = selection.apply(self.rows, other)
        outdated = sum(tuple(map(row.get, KEY)) in self._outdated for row in rows)
        return SelectedRows(selection, rows, outdated)
