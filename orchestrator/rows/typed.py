"""A sheet's cells as the values that their columns hold."""

import re
from collections.abc import Callable, Collection
from contextlib import suppress
from datetime import datetime
from difflib import get_close_matches
from functools import partial
from typing import Any

from pydantic import TypeAdapter, ValidationError

from orchestrator.errors import InputError
from orchestrator.kinds import FIXED_COLUMNS, KINDS
from orchestrator.records import STATUSES
from orchestrator.rows.cells import BLANK, MISSING, Numbers, moment, text, truth
from orchestrator.rows.sheet import Sheet
from orchestrator.spec.aliases import NEWER_NAMES
from orchestrator.spec.axes import AXES, DEVICE_TYPES, GENERAL_AXES, GeneralAxis
from orchestrator.spec.columns import COLUMNS, STEP_ROW, Row
from orchestrator.spec.scalars import one_of
from orchestrator.spec.settings import check_name
from workers.models import MODELS
from workers.models.model import Size
from workers.workload import AxisValue

REQUIRED = ("model", "batch", "framework", "device", "status")

_NAMES = ("sweep", "label", "device", "model")
_SIZES = {
    name for model in MODELS.values() for name, axis in model.axes.items() if isinstance(axis, Size)
}
_SYNONYMS = {
    **{"pytorch": "torch", "tf": "tensorflow", "inference": "forward", "training": "train"},
    **{"float32": "fp32", "float16": "fp16", "bfloat16": "bf16", "oom": "does_not_fit"},
}

Reader = Callable[[Any], Any]


def _any_name(axis: GeneralAxis, word: str) -> AxisValue:
    return axis.keywords[word] if word in axis.keywords else check_name(word)


_WORDS: dict[str, Reader] = {
    **{name: axis.read for name, axis in AXES.items() if axis.choices},
    **{name: partial(_any_name, axis) for name, axis in AXES.items() if axis.open_ended},
    "status": one_of(STATUSES),
    "device_type": one_of(DEVICE_TYPES),
    "row_kind": one_of([STEP_ROW, *KINDS]),
}


class TypedSheet:
    def __init__(self, sheet: Sheet) -> None:
        _check_header(sheet)
        self._sheet = sheet
        self._problems: dict[int, str] = {}  # the first of each row
        self._own = [name for name in sheet.columns if name not in FIXED_COLUMNS]
        self.numbers = _numbers_of(sheet)
        self.columns = {name: self._read_column(name) for name in sheet.columns}
        lacking = ", ".join(f"column {number}" for number in sheet.unnamed)
        self.notices = [f"Left out, for lack of a heading: {lacking}."] if lacking else []
        if with_na := ", ".join(filter(self._reads_na_as_empty, self._own)):
            self.notices.append(f"NA is read as empty among the numbers or booleans of: {with_na}.")

    def row(self, index: int) -> Row:
        """Return a row without its empty cells, or raise ValueError with a message for the user."""
        if index in self._problems:
            raise ValueError(self._problems[index])
        columns = self.columns.items()
        return {name: values[index] for name, values in columns if values[index] is not None}

    def written(self, index: int) -> Row:
        """Return a row's cells in the models' own columns, as they stand in the file."""
        cells = {name: self._sheet.columns[name][index] for name in self._own}
        return {name: cell for name, cell in cells.items() if cell is not None}

    def _reads_na_as_empty(self, name: str) -> bool:
        pairs = zip(self._sheet.columns[name], self.columns[name], strict=True)
        return any(value is None and cell in MISSING for cell, value in pairs)

    def _read_column(self, name: str) -> list[Any]:
        cells = self._sheet.columns[name]
        read = self._axis_reader(name) if name in self._own else _reader(name, self.numbers)
        values, problems = {}, {}
        for cell in set(cells) - {None, *self._empty_cells(name, read)}:
            try:
                values[cell] = read(cell)
            except ValueError as error:
                problems[cell] = f"{name}: {error}"
        for index, cell in enumerate(cells if problems else ()):
            if cell in problems:
                self._problems.setdefault(index, problems[cell])
        return list(map(values.get, cells))

    def _empty_cells(self, name: str, read: Reader) -> Collection[str]:
        """`NA` is a value in a name, in an axis that holds text, and in Parquet's text."""
        if name in self._own and not self._sheet.delimiter:
            return ()
        is_typed_text = not self._sheet.delimiter and FIXED_COLUMNS[name] is str
        return [""] if name in _NAMES or read is _plain or is_typed_text else BLANK

    def _axis_reader(self, name: str) -> Reader:
        """CSV has no types, so a column takes the narrowest that all of its cells have."""
        cells = set(self._sheet.columns[name]).difference(BLANK)
        if not (cells and self._sheet.delimiter):
            return _plain
        if all(cell.lower() in ("true", "false") for cell in cells):
            return truth
        readers: list[Reader] = [self.numbers.whole] if name in _SIZES else []
        readers += [partial(_as_a_program_writes, type_, self.numbers) for type_ in (int, float)]
        for read in readers:
            with suppress(ValueError):
                return {cell: read(cell) for cell in cells}.get
        return _plain


def _numbers_of(sheet: Sheet) -> Numbers:
    def texts(type_: type, *others: str) -> set[str]:
        names = (
            name for name in sheet.columns if FIXED_COLUMNS.get(name) is type_ or name in others
        )
        return {cell for name in names for cell in sheet.columns[name] if isinstance(cell, str)}

    fractions = texts(float)
    in_doubt = sheet.delimiter == ";" or any("," in cell for cell in fractions)
    return Numbers.of(fractions | texts(int, *_SIZES), None if in_doubt else ".")


def _reader(name: str, numbers: Numbers) -> Reader:
    if name in _WORDS:
        return partial(_word, _WORDS[name])
    if name in _NAMES:
        return _model if name == "model" else lambda cell: check_name(" ".join(text(cell).split()))
    if name in COLUMNS and (json := COLUMNS[name].json):
        return partial(_json, TypeAdapter(json.shape), json.example)
    readers: dict[type, Reader] = {
        str: text,
        bool: truth,
        datetime: moment,
        int: partial(_not_negative, numbers.whole),
        float: partial(_not_negative, numbers.real),
    }
    return readers[FIXED_COLUMNS[name]]


def _as_a_program_writes(type_: type[float], numbers: Numbers, cell: str) -> float:
    """Raise ValueError for such as `64,128` and `1.10`, which may be text."""
    written = cell.replace(numbers.mark or ".", ".").lower()
    value = type_(written)
    is_small = re.fullmatch(r"-?(0\.0000\d*[1-9]|\d(\.\d+)?e[+-]\d+)", written)
    if abs(value) <= 2**53 and (is_small or written in (str(value), f"{value:.15g}")):
        return value
    raise ValueError(cell)


def _plain(cell: object) -> object:
    if isinstance(cell, int | float):
        return cell if Numbers(".").real(cell) is not None else None
    return text(cell)


def _not_negative(read: Callable[[object], float | None], cell: object) -> float | None:
    number = read(cell)
    if number is not None and number < 0:
        raise ValueError(f"must be zero or more, not {cell}")
    return number


def _word(read: Reader, cell: object) -> Any:
    word = text(cell).lower()
    return read(_SYNONYMS.get(word, word))


def _model(cell: object) -> str:
    with suppress(ValueError):
        return one_of(MODELS)(text(cell))
    return check_name(text(cell))


def _json(shape: TypeAdapter[Any], example: str, cell: object) -> str:
    try:
        shape.validate_json(text(cell), strict=True)
    except ValidationError:
        raise ValueError(f"must be JSON such as {example}") from None
    return text(cell)


def _check_header(sheet: Sheet) -> None:
    # A misspelt column would leave its axis at the default, and so give wrong rows.
    # An older file lacks the newer axes, and may have a `weight` of its own.
    absent = {*GENERAL_AXES, "status", "step_ms", "label"} - NEWER_NAMES - sheet.columns.keys()
    for name in sheet.columns:
        meant = name not in FIXED_COLUMNS and get_close_matches(name, absent, n=1, cutoff=0.85)
        if meant:
            raise InputError(f"{sheet.path}: unknown column '{name}'; did you mean '{meant[0]}'?")
    if missing := [name for name in REQUIRED if name not in sheet.columns]:
        raise InputError(f"{sheet.path}: needs a column for {', '.join(missing)}")
