"""`compare`."""

import os
import re
from pathlib import Path

from orchestrator.analysis.comparison import DEFAULT_THRESHOLD, Comparison, compare_sides
from orchestrator.analysis.matching import Side
from orchestrator.analysis.selection import Selection
from orchestrator.api.lookup import PathLike, option
from orchestrator.api.reading import earlier_results, results
from orchestrator.rows.grouping import age, of_latest_environments
from orchestrator.rows.imported import read_measurements
from orchestrator.spec.columns import KEY, Row
from orchestrator.store.answers import outdated_keys
from orchestrator.store.database import Database
from orchestrator.store.facts import read_environments
from orchestrator.store.location import locate

_TABLES = (".csv", ".tsv", ".parquet")


def compare(
    a: PathLike, b: PathLike, *, threshold: str | None = None, db: PathLike | None = None
) -> Comparison:
    """Judge B against A, point by point. Each is an exported file or a sweep, perhaps narrowed.

    `threshold`, such as "10%", is the change that counts as faster or slower; by default 5%.
    """
    limit = DEFAULT_THRESHOLD if threshold is None else option("threshold", _percentage, threshold)
    first, second = selections = [Selection.parse(os.fspath(each)) for each in (a, b)]
    sides = _side(first, second, db), _side(second, first, db)
    environments = {}
    if not all(map(_is_table, selections)):
        with Database(locate(db)) as database, database.transaction() as connection:
            environments = read_environments(connection)
    return compare_sides(*sides, limit, environments)


def _percentage(text: str) -> float:
    match = re.fullmatch(r"(\d{1,4}(?:\.\d*)?|\.\d+) ?%", text.strip())
    if not match:
        raise ValueError(f"'{text}' is not a percentage such as 10%")
    return float(match[1]) / 100


def _is_table(selection: Selection) -> bool:
    return Path(selection.source).suffix.lower() in _TABLES


def _side(selection: Selection, other: Selection, db: PathLike | None) -> Side:
    return _of_file(selection, other) if _is_table(selection) else _of_store(selection, other, db)


def _of_file(selection: Selection, other: Selection) -> Side:
    found = read_measurements(Path(selection.source))
    rows = [row.pop("model_axes") | row for row in found.rows.values()]
    # In `export --all` a verdict that needed no try has no time, and may well be the latest.
    rows.sort(key=lambda row: (row["status"] == "ok" or "measured_at" in row, age(row)))
    rows = selection.apply(_without_label_of(other, selection, rows))
    return Side(selection, rows, len(rows) - len(of_latest_environments(rows)), found.of_columns)


def _of_store(selection: Selection, other: Selection, db: PathLike | None) -> Side:
    rows = _without_label_of(other, selection, results(selection.source, db=db).to_pylist())
    if selection.reaches_back:
        earlier = sorted(earlier_results(rows, selection.source, db), key=age)
        return Side(selection, selection.apply(rows + earlier))
    rows = selection.apply(rows)
    with Database(locate(db)) as database, database.transaction() as connection:
        outdated = outdated_keys(connection)
    return Side(selection, rows, sum(tuple(map(row.get, KEY)) in outdated for row in rows))


def _without_label_of(other: Selection, own: Selection, rows: list[Row]) -> list[Row]:
    """In `compare fc fc@label=new`, the first means the rest."""
    label = other.wanted.get("label")
    if label and own.source == other.source and "label" not in own.wanted:
        return [row for row in rows if row["label"] != label] or rows
    return rows
