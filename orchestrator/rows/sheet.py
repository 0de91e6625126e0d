"""The cells of a Parquet file, or of a CSV file as a spreadsheet may have saved it."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from orchestrator.errors import InputError
from orchestrator.rows.export import unguarded
from orchestrator.spec.document import read_start

MAX_BYTES = 512 * 2**20
MAX_ROWS = 1_000_000
_LINES_ABOVE_HEADER = 50
_LANDMARKS = {"model", "batch", "framework", "device", "status", "step_ms"}


@dataclass(frozen=True)
class Sheet:
    path: Path
    header: list[str]
    rows: list[tuple[int, Sequence[Any]]]  # each with its number; an empty cell is None
    delimiter: str | None = None  # None for Parquet, whose cells have types

    def place(self, number: int) -> str:
        return f"{self.path}:{number}" if self.delimiter else f"{self.path}: row {number}"


def column_name(heading: str) -> str:
    """`Step (ms)` is `step_ms`."""
    name = heading.strip().lower()
    if name.startswith(("unnamed:", "__index_level_")):  # the row numbers of pandas
        return ""
    return name if name.isidentifier() else "_".join(re.findall(r"\w+", name))


def read_sheet(path: Path) -> Sheet:
    if path.is_file() and path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path}: larger than the limit of {MAX_BYTES // 2**20} MiB")
    content = read_start(path, MAX_BYTES)
    if content.startswith(b"PAR1"):
        return _parquet(path, content)
    if path.suffix.lower() in (".xlsx", ".xls", ".ods", ".numbers"):
        raise InputError(f"{path}: a workbook cannot be read; save its sheet as CSV")
    try:
        return _csv(path, content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path}: neither Parquet nor UTF-8 text; save it as CSV UTF-8") from None


def _parquet(path: Path, content: bytes) -> Sheet:
    try:
        file = pyarrow.parquet.ParquetFile(pa.BufferReader(content))
        _check_size(path, file.metadata.num_rows)
        table = file.read()
        rows = zip(*(column.to_pylist() for column in table.columns), strict=True)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise InputError(f"{path}: not a whole Parquet file: {error}") from None
    return Sheet(path, list(map(column_name, table.column_names)), list(enumerate(rows, 1)))


def _csv(path: Path, text: str) -> Sheet:
    lines = io.StringIO(text, newline="")
    first, delimiter, header = _find_header(path, lines)
    rows: list[tuple[int, Sequence[Any]]] = []
    for number, cells in _records(path, lines, delimiter, first):
        if not any(cells) or (cells[0].startswith("#") and len(cells) < len(header)):
            continue
        if column_name(cells[0]) == header[0] and list(map(column_name, cells)) == header:
            continue  # where two files were joined
        if any(cells[len(header) :]):
            hint = "; put quotes around a number with a comma" if delimiter == "," else ""
            raise InputError(f"{path}:{number}: more cells than the {len(header)} headings{hint}")
        rows.append((number, [unguarded(cell) or None for cell in cells]))
        _check_size(path, len(rows))
    return Sheet(path, header, rows, delimiter)


def _find_header(path: Path, lines: Iterator[str]) -> tuple[int, str, list[str]]:
    """The first line that names some of the needed columns; titles may stand above it."""
    for number, line in enumerate(islice(lines, _LINES_ABOVE_HEADER), 1):
        for delimiter in ",;\t|":
            header = [column_name(cell) for cell in line.split(delimiter)]
            if len(_LANDMARKS.intersection(header)) >= 2:
                _, cells = next(_records(path, iter([line]), delimiter, number - 1))
                return number, delimiter, list(map(column_name, cells))
    raise InputError(f"{path}: no line has headings such as model, batch, device and step_ms")


def _records(
    path: Path, lines: Iterator[str], delimiter: str, above: int
) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = above + 1
    try:
        for cells in reader:
            yield number, [cell.strip() for cell in cells]
            number = above + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}:{number}: not valid CSV; check its quotes ({error})") from None


def _check_size(path: Path, rows: int) -> None:
    if rows > MAX_ROWS:
        raise InputError(f"{path}: past the limit of {MAX_ROWS:,} rows")
