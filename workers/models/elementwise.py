"""Arithmetic that costs need beyond operators, for whole numbers and for NumPy arrays of them.

Arrays stand in for the annotated numbers. NumPy is imported only for arrays,
so that a command on a few points starts without it.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

T = TypeVar("T")


def cached_unless_arrays(function: Callable[..., T], maxsize: int = 2**16) -> Callable[..., T]:
    cached = lru_cache(maxsize)(function)

    def call(*arguments: Any) -> T:
        try:
            return cached(*arguments)
        except TypeError:  # an array has no hash
            return function(*arguments)

    return call


def larger(first: int, second: int) -> int:
    if isinstance(first, int) and isinstance(second, int):
        return max(first, second)
    import numpy as np

    return np.maximum(first, second)


def is_one(size: int) -> bool:
    """In an array of a size that picks layers, either all entries are 1 or none is."""
    entries: Any = size
    return bool((size if isinstance(size, int) else entries[0]) == 1)


def rounded_down(value: float) -> int:
    if isinstance(value, int | float):
        return int(value)
    import numpy as np

    return np.frompyfunc(int, 1, 1)(value)
