"""A sweep that is given as Python's values, written as the text of a sweep file.

The text is what is checked and stored, so such a sweep behaves as its file would.
"""

import os
import re
from collections.abc import Collection, Mapping, Set
from decimal import Decimal
from inspect import isroutine
from numbers import Real
from typing import Any

from orchestrator.spec.document import MAX_DEPTH, Place, normal_key
from orchestrator.spec.model_function import model_name
from orchestrator.spec.values import NUMBER


class Yaml(str):
    """A value that is written in YAML already, as a command line's is."""


def as_yaml(value: Any, place: Place) -> str:
    """Return one line of YAML, which is the same for mappings that are equal."""
    if len(place.path) > MAX_DEPTH:
        raise Place(place.origin, {}, place.path[:1]).error("is nested too deeply")
    if isinstance(value, Mapping):
        return _mapping(value, place)
    if isinstance(value, range) and value and value.step > 0:
        return _mapping({"from": value[0], "to": value[-1], "step": value.step}, place)
    is_array_scalar = getattr(value, "ndim", None) == 0
    if is_array_scalar or isinstance(value, str | bytes) or not isinstance(value, Collection):
        return _scalar(value, place)
    items = [as_yaml(item, place.at(index)) for index, item in enumerate(value)]
    return f"[{', '.join(sorted(items) if isinstance(value, Set) else items)}]"


def _mapping(mapping: Mapping[Any, Any], place: Place) -> str:
    entries: dict[str, str] = {}
    for written, value in mapping.items():
        if (key := normal_key(str(written))) in entries:
            raise place.at(key).error("is given twice")
        entries[key] = f"{_quoted(key)}: {as_yaml(value, place.at(key))}"
    return f"{{{', '.join(entries[key] for key in sorted(entries))}}}"


def _scalar(value: Any, place: Place) -> str:
    if isinstance(value, Yaml):
        return value
    if isinstance(value, str | os.PathLike):
        return _quoted(os.fsdecode(value))
    if value is None or isinstance(value, bool):
        return "null" if value is None else str(value).lower()
    if isinstance(value, Real | Decimal):  # NumPy's float32 prints as 0.1, which its item is not
        if not re.fullmatch(NUMBER, str(value)):
            raise place.error(f"{value} is not a number that a sweep can hold")
        return str(value)
    if getattr(value, "ndim", None) == 0:
        return _scalar(value.item(), place)
    if isroutine(value) and "model" in place.path:
        try:
            return _quoted(model_name(value))
        except ValueError as error:
            raise place.error(str(error)) from None
    kinds = "numbers, text, booleans, None, paths, and lists or mappings of those"
    raise place.error(f"is of the type {type(value).__name__}; a sweep holds only {kinds}")


def _quoted(text: str) -> str:
    """YAML has Python's escapes. It lacks JSON's pairs of surrogates."""
    return '"' + text.encode("unicode_escape").decode().replace('"', r"\"") + '"'
