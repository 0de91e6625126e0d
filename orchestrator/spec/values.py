"""One axis's values: a single one, a range, or a list of either."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from orchestrator.spec.axes import Reader, whole_number
from orchestrator.spec.document import Data, Place, read_scalar
from orchestrator.spec.fields import check_keys
from workers.protocol import AxisValue

MAX_POINTS = 2_000_000
_RANGE_KEYS = ("from", "to", "step", "times")


def read_values(data: Data, place: Place, read: Reader) -> list[AxisValue]:
    """In the order written, without repeats."""
    values: dict[AxisValue, None] = {}
    written = 0
    for group in _groups(data, place, read):
        written += len(group)
        if written > MAX_POINTS:
            raise place.error(f"{written:,} values are past the limit of {MAX_POINTS:,} points")
        values.update(dict.fromkeys(group))
    return list(values)


def _groups(data: Data, place: Place, read: Reader) -> Iterator[Sequence[AxisValue]]:
    if isinstance(data, dict):
        yield _range(data, place, read)
    elif isinstance(data, list) and data:
        for index, item in enumerate(data):
            yield from _groups(item, place.at(index), read)
    else:
        yield [_scalar(data, place, read)]


def _scalar(data: Data, place: Place, read: Reader) -> AxisValue:
    if data is None:
        with suppress(ValueError):
            if read("null") is None:  # an argument of a user's model may be
                return None
    return read_scalar(data, place, read)


def _range(data: dict[str, Data], place: Place, read: Reader) -> Sequence[float]:
    check_keys(data, place, _RANGE_KEYS)
    if "step" in data and "times" in data:
        raise place.error("a range takes `step` or `times`, not both")
    first, last = (_scalar(data.get(key), place.at(key), read) for key in ("from", "to"))
    if isinstance(first, float):  # an axis of fractions takes a range of whole ones
        whole = _range(data, place, lambda text: whole_number(text, minimum=0))
        return whole if len(whole) > MAX_POINTS else [float(each) for each in whole]
    words = str(data["from"]).isalpha() or str(data["to"]).isalpha()
    if words or type(first) is not int or type(last) is not int:
        raise place.error("only whole numbers make a range; use a list")
    if first > last:
        raise place.error(f"the range never ends: it rises from {first}, away from {last}")

    key, least = ("times", 2) if "times" in data else ("step", 1)
    by = read_scalar(data.get(key, "1"), place.at(key), lambda text: whole_number(text, -(2**53)))
    if by < least or (key == "times" and first < 1):
        raise place.at(key).error(f"the range never ends; `{key}` must be at least {least}")
    if key == "step":
        return range(first, last + 1, by)
    values = [first]
    while values[-1] * by <= last:
        values.append(values[-1] * by)
    return values
