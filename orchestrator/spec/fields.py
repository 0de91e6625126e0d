"""Mappings with known keys, and the quantities in them."""

import math
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress

from orchestrator.errors import suggestion
from orchestrator.spec.document import Data, Place, T, read_scalar

_LARGEST = 1e15


def quantity(text: object, positive: bool = False) -> float:
    """Raises ValueError with a message for the user."""
    number = math.nan
    with suppress(ValueError):
        number = float(str(text))
    if not math.isfinite(number):
        hint = "; write a decimal point, and no unit" if isinstance(text, str) else ""
        raise ValueError(f"'{text}' is not a number{hint}" if text else "needs a number")
    if number < 0 or (positive and number < 1 / _LARGEST):
        raise ValueError(f"must be {'above zero' if positive else 'zero or more'}, not {text}")
    if number > _LARGEST:
        raise ValueError(f"is past the limit of {_LARGEST:g}")
    return number


def check_keys(
    given: Iterable[str], place: Place, keys: Collection[str], subject: str = ""
) -> None:
    for key in given:
        if key not in keys:
            hint = "put a space after the colon" if ":" in key else suggestion(key, keys)
            raise place.at(key).error(f"{subject}unknown key; {hint}")


class Fields:
    """A mapping with known keys. `subject` starts each message, to name what the mapping is."""

    def __init__(self, data: Data, place: Place, keys: Collection[str], subject: str = "") -> None:
        self.place, self._subject = place, subject
        if not isinstance(data, dict):
            raise place.error(f"{subject}must be a mapping with keys such as {next(iter(keys))}")
        check_keys(data, place, keys, subject)
        self.data = data

    def error(self, key: str, problem: str) -> Exception:
        return self.place.at(key).error(f"{self._subject}{problem}")

    def read(self, key: str, reader: Callable[[str], T], default: str | None = None) -> T:
        return read_scalar(self.data.get(key, default), self.place.at(key), reader)

    def text(self, key: str) -> str | None:
        value = self.data.get(key)
        if isinstance(value, dict | list):
            raise self.error(key, "must be one value")
        return value

    def optional(self, key: str, positive: bool = False) -> float | None:
        return None if self.data.get(key) is None else self.number(key, positive)

    def number(self, key: str, positive: bool = False) -> float:
        try:
            return quantity(self.text(key), positive)
        except ValueError as error:
            raise self.error(key, str(error)) from None
