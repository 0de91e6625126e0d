"""How a built-in model declares itself."""

from collections.abc import Callable
from dataclasses import dataclass, field

from workers.models.graph import Graph


@dataclass(frozen=True)
class Size:
    """An axis of a model that takes whole numbers."""

    default: int
    maximum: int = 2**24
    minimum: int = 1
    divides: str | None = None  # an axis whose values must be multiples of this one's
    repeats: bool = False  # whether it counts blocks that are all alike after the first


@dataclass(frozen=True)
class Choice:
    """An axis of a model that takes one of some words."""

    default: str
    options: tuple[str, ...]


@dataclass(frozen=True)
class Model:
    """Defaults are frozen: a point's id leaves them out, so a change would rename stored points."""

    name: str
    summary: str
    build: Callable[..., Graph]
    batch: int
    axes: dict[str, Size | Choice] = field(default_factory=dict)
