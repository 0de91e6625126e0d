"""How a built-in model declares itself."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from workers.models.graph import Graph

Values = dict[str, list[Any]]  # by axis; every combination of them is a shape


class BadSize(ValueError):
    """A value of one axis does not go with those of the others."""

    def __init__(self, axis: str, problem: str) -> None:
        super().__init__(f"{axis}: {problem}")
        self.axis = axis
        self.problem = problem


@dataclass(frozen=True)
class Size:
    """An axis of a model that takes whole numbers."""

    default: int
    maximum: int = 2**24
    minimum: int = 1
    divides: str | None = None  # an axis whose values must be multiples of this one's
    # Unless it is given, its value is this function of another axis, as its default is.
    follows: tuple[str, Callable[[int], int]] | None = None
    picks_layers: bool = False  # the model has other layers at 1 than above it


@dataclass(frozen=True)
class Choice:
    """An axis of a model that takes one of some words."""

    default: str
    options: tuple[str, ...]


@dataclass(frozen=True)
class Model:
    """A built-in model. Never change a default: a stored point's id leaves it out.

    `build` may get NumPy arrays for its sizes, so only a choice, the depth or a size that says so
    may pick its layers.
    """

    name: str
    summary: str
    build: Callable[..., Graph]
    batch: int
    axes: dict[str, Size | Choice] = field(default_factory=dict)
    depth: str | None = None  # the axis that counts blocks which are all alike after the first
    refine: Callable[[Values], Iterable[Values]] = lambda values: [values]  # its own rules

    def products(self, given: Values) -> list[Values]:
        """Return the values of all axes for those given, as products. Raise `BadSize` for a clash.

        There are several products where the values of one axis depend on those of another.
        """
        products = [{name: given.get(name, [axis.default]) for name, axis in self.axes.items()}]
        sizes = {name: axis for name, axis in self.axes.items() if isinstance(axis, Size)}
        for name, size in sizes.items():
            if size.follows and name not in given:
                products = [part for own in products for part in _follow(own, name, *size.follows)]
            for values in products if size.divides else ():
                _check_divides(values, name, str(size.divides))
        return [part for values in products for part in self.refine(values)]


def _follow(values: Values, name: str, leader: str, rule: Callable[[int], int]) -> Iterator[Values]:
    leaders = defaultdict(list)
    for value in values[leader]:
        leaders[rule(value)].append(value)
    return (values | {leader: own, name: [value]} for value, own in leaders.items())


def _check_divides(values: Values, name: str, multiple: str) -> None:
    common = math.gcd(*values[multiple])
    if odd := next((value for value in values[name] if common % value), None):
        raise BadSize(name, f"{odd} does not divide every value of `{multiple}`")
