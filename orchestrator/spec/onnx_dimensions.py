"""From the dimensions of an ONNX file's inputs to its batch and its axes."""

import keyword
import re
from collections.abc import Iterator
from typing import NamedTuple

from orchestrator.kinds import FIXED_COLUMNS
from orchestrator.spec.axes import GENERAL_AXES
from orchestrator.spec.model_axes import LONGEST_NAME
from workers.onnx_file import Signature, size_of

NO_DEFAULT = -1

_USUAL_LENGTH, _USUAL_SIDE, _COLORS = 128, 224, 3
_SEQUENCE = re.compile(r"seq|length|token|time|frame", re.IGNORECASE)
_PAST = re.compile(r"past|cache", re.IGNORECASE)
_MADE_UP = re.compile(r"unk_*\d+|s\d+|.*_(dim|dynamic_axes)_\d+")  # by an exporter
_NAME = re.compile(r"[A-Za-z_]\w*")


class Input(NamedTuple):
    name: str
    shape: list[int | str]  # each dimension's size, or else its name
    whole_numbers: bool


def read_dimensions(inputs: list[Input]) -> tuple[Signature, dict[str, int]]:
    """Return the signature, and each of its axes with its default."""
    batches = _batch_dimensions(inputs)
    named = list(dict.fromkeys(name for _, _, name in _named(inputs) if name not in batches))
    plain = [name for name in named if not _is_formula(name, [*named, *batches])]
    past = next(filter(_PAST.search, plain), None)
    totals = [name for name in named if past and _is_total(name, past)]
    terms = dict.fromkeys(batches, "batch")
    for name in plain:
        if name not in totals:
            terms[name] = _axis_name(name, set(terms.values()))
    defaults = {terms[name]: _default(name, inputs) for name in plain if name not in totals}
    if past:
        # With new tokens of any number, the first step has an empty cache.
        new = next((terms.get(str(x.shape[1])) for x in inputs if _holds_tokens(x)), None)
        defaults[terms[past]] = 0 if new else _USUAL_LENGTH
        terms |= dict.fromkeys(totals, f"{terms[past]} + {new or 1}")
    for formula in named:
        if formula not in terms:
            terms[formula] = _NAME.sub(lambda name: f"({terms[name[0]]})", formula)
    shapes = {x.name: [terms.get(str(size), str(size)) for size in x.shape] for x in inputs}
    fixed_batch = None if batches else int(_size_of_batch(inputs))
    return Signature(shapes, fixed_batch, terms[past] if past else None), defaults


def _named(inputs: list[Input]) -> Iterator[tuple[Input, int, str]]:
    for tensor in inputs:
        for position, size in enumerate(tensor.shape):
            if isinstance(size, str):
                yield tensor, position, size


def _size_of_batch(inputs: list[Input]) -> int | str:
    """Return the dimension in the batch's place, in the first input that has room for a batch."""
    shapes = [tensor.shape for tensor in inputs if tensor.shape] or [[1]]
    shape = next((shape for shape in shapes if len(shape) > 1), shapes[0])
    if isinstance(shape[0], int):
        return shape[0] if len(shape) > 1 else 1
    if _SEQUENCE.search(shape[0]) and not _MADE_UP.fullmatch(shape[0]):  # time comes first
        return shape[1] if len(shape) > 2 else 1
    return shape[0]


def _batch_dimensions(inputs: list[Input]) -> set[str]:
    names = [name for _, _, name in _named(inputs)]
    found = {name for name in names if "batch" in name.lower() and not _is_formula(name, names)}
    if not found and isinstance(size := _size_of_batch(inputs), str):
        found = {size}
    leading = {name for _, position, name in _named(inputs) if position == 0}
    return found and found | set(filter(_MADE_UP.fullmatch, leading))


def _is_formula(dimension: str, others: list[str]) -> bool:
    """Whether a dimension such as `2*height` follows from others."""
    try:
        size_of(dimension, dict.fromkeys(set(others) - {dimension}, 1))
    except (ValueError, SyntaxError, ZeroDivisionError):
        return False
    return True


def _is_total(dimension: str, past: str) -> bool:
    """Whether it spans the cache and the new tokens. Optimum calls that `past + 1` for any."""
    return dimension.lower().startswith("total") or dimension.replace(" ", "") == f"{past}+1"


def _holds_tokens(tensor: Input) -> bool:
    return len(tensor.shape) > 1 and bool(re.search("input_ids|embeds|tokens", tensor.name))


def _axis_name(dimension: str, taken: set[str]) -> str:
    """Return a name that a sweep file, a column and a formula can all have."""
    name = re.sub(r"[^a-z0-9]+", "_", dimension.lower()).strip("_")[-(LONGEST_NAME - 16) :]
    if not name[:1].isalpha():
        name = f"dim_{name}".rstrip("_")
    while name in (*taken, *FIXED_COLUMNS, *GENERAL_AXES) or keyword.iskeyword(name):
        name += "_dim"
    return name


def _default(dimension: str, inputs: list[Input]) -> int:
    for tensor, position, name in _named(inputs):
        rank = len(tensor.shape)
        if name != dimension:
            continue
        # A row of floats is sound or features, of which no number is usual.
        if (tensor.whole_numbers and rank == 2) or (rank > 2 and _SEQUENCE.search(name)):
            if not _MADE_UP.fullmatch(name) or tensor.whole_numbers:
                return _USUAL_LENGTH
        elif rank == 4 and "channel" in name.lower():
            return _COLORS
        elif (rank == 4 and re.search("height|width|^[hw]$", name, re.IGNORECASE)) or (
            rank == 4 and _COLORS in tensor.shape[1::2] and position
        ):
            return _USUAL_SIDE
    return NO_DEFAULT
